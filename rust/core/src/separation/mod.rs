//! One question serves both papers: does some `w` give every row a positive product?
//!
//! The answer is a separator or a proof that none exists, each checked here and not taken on a
//! solver's word, or else "undecided".

mod blocks;
mod dense;
mod engine;
mod factor;
mod pool;
pub mod programs;
mod without;
pub(crate) mod wolfe;

pub use dense::DenseRows;
pub use engine::Engine;
pub use pool::{Pool, keep_lowest};
pub use without::Without;

use crate::vector::{add_scaled, norm};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Solver {
    /// The warm presolve, then good_lp for what it cannot certify.
    Auto,
    /// good_lp for everything.
    Lp,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Separable(Vec<f64>),
    /// Row ids and weights of a convex combination that is zero.
    Inseparable(Vec<(usize, f64)>),
    Undecided,
}

/// A row id and its product with the current direction.
pub type Priced = (usize, f64);

/// A family of rows, perhaps too many to write out. Rows should be about 1 long.
pub trait Rows {
    fn dimension(&self) -> usize;

    fn write(&self, id: usize, row: &mut [f64]);

    /// Writes the sum of some rows, each times its weight.
    fn combine(&self, weights: &[(usize, f64)], sum: &mut [f64]) {
        let mut row = vec![0.0; self.dimension()];
        sum.fill(0.0);
        for &(id, weight) in weights {
            self.write(id, &mut row);
            add_scaled(sum, weight, &row);
        }
    }

    /// Sets the direction that `product` and `scan` use.
    fn aim(&mut self, direction: &[f64]);

    /// Positive only if the true product is: a separator is accepted on this word.
    fn product(&self, id: usize) -> f64;

    /// Appends rows whose product is at most `floor`. It may stop once it has `enough`,
    /// and appends nothing only if there is none.
    fn scan(&self, floor: f64, enough: usize, found: &mut Vec<Priced>);
}

/// Wolfe's method stops at this share of the widest possible margin.
pub const MARGIN_SHARE: f64 = 0.3;

/// A combination this short proves that no separator has a wider margin; narrower ones are
/// beyond double precision.
pub const ZERO_LENGTH: f64 = 1e-11;

/// Whether the weights, scaled to sum to 1, combine the rows to zero.
pub fn proves_inseparable(rows: &impl Rows, weights: &[(usize, f64)]) -> bool {
    let mut combination = vec![0.0; rows.dimension()];
    rows.combine(weights, &mut combination);
    let total: f64 = weights.iter().map(|(_, weight)| weight).sum();
    weights.iter().all(|&(_, weight)| weight >= 0.0)
        && total > 0.0
        && norm(&combination) <= ZERO_LENGTH * total
}

pub fn write_rows(rows: &impl Rows, ids: &[usize]) -> Vec<Vec<f64>> {
    let write = |&id: &usize| {
        let mut row = vec![0.0; rows.dimension()];
        rows.write(id, &mut row);
        row
    };
    ids.iter().map(write).collect()
}
