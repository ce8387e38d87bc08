//! Jamieson and Nowak (2011): rank items by asking only what earlier answers leave open.

mod careful;
mod centre_rule;
mod cone;
mod frame;
mod insertion;
mod mending;
mod smooth;
mod transitive;
mod votes;
mod voting;
mod walls;

use std::cmp::Ordering;

pub use careful::{Careful, Strain};
pub use centre_rule::CentreRule;
pub use cone::Cone;
pub use insertion::{Insertion, Knowledge};
pub use mending::Mending;
pub use smooth::Smooth;
pub use transitive::Transitive;
pub use voting::Voting;

use crate::monitor::{Cancelled, Monitor};
use crate::sorting::Answers;

pub type Pair = (usize, usize);

fn is_same_pair((a, b): Pair, other: Pair) -> bool {
    other == (a, b) || other == (b, a)
}

/// An answer, and the odds that the truth lies beyond it if nothing but the other answers counts.
pub struct Suspect {
    pub pair: Pair,
    pub odds: f64,
}

/// A way to choose questions. Its state depends on the answers alone, so replaying them restores it.
pub trait Ranker: Send + Sync {
    /// Any pair may be told, proposed or not. False if the answer contradicts the model.
    fn tell(&mut self, pair: Pair, answer: Ordering, monitor: &Monitor) -> Result<bool, Cancelled>;

    /// Forgets a pair's answer, and all that followed from it.
    fn withdraw(&mut self, pair: Pair, monitor: &Monitor) -> Result<(), Cancelled>;

    /// Leaves an item out of questions, though its answers count. Comes before any other call.
    fn retire(&mut self, item: usize);

    /// At most `count` open questions; none once the ranking is settled.
    fn propose(&mut self, count: usize, monitor: &Monitor) -> Result<Vec<Pair>, Cancelled>;

    /// The order of a pair, if the answers settle it.
    fn compare(&mut self, pair: Pair, monitor: &Monitor) -> Result<Option<Ordering>, Cancelled>;

    /// Answered pairs that imply all that is settled, the likeliest to be wrong first.
    fn walls(&mut self, monitor: &Monitor) -> Result<Vec<Pair>, Cancelled>;

    /// The few walls that later answers press against most.
    fn suspects(&mut self, _monitor: &Monitor) -> Result<Vec<Suspect>, Cancelled> {
        Ok(Vec::new())
    }

    fn strain(&mut self, _monitor: &Monitor) -> Result<Strain, Cancelled> {
        Ok(Strain::default())
    }

    /// Whether it infers more than transitivity does, so that a consistent judge could disagree.
    fn has_model(&self) -> bool;

    /// Scores that give the best ranking so far. Tied items score the same.
    fn standing(&self) -> Vec<f64>;

    /// Weights on the items' coordinates that agree with the answers, if the model has any.
    fn weights(&self) -> Option<Vec<f64>>;
}

/// The items' coordinates, a row each.
pub struct Points {
    pub values: Vec<f64>,
    pub dimension: usize,
}

impl Points {
    pub fn n_rows(&self) -> usize {
        self.values.len() / self.dimension
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> &[f64] {
        &self.values[index * self.dimension..][..self.dimension]
    }

    #[inline(always)]
    pub fn difference(&self, (a, b): Pair) -> Vec<f64> {
        self.row(a).iter().zip(self.row(b)).map(|(a, b)| a - b).collect()
    }
}
