//! Appendix A.3: scores at least 1 apart, from weights of bounded squared length.
//!
//! The least squared length that meets some orders is one over the squared distance from the origin
//! to the hull of their rows, so Wolfe's method bounds it from both sides.

use std::cmp::Ordering;

use super::{Knowledge, Pair, Points, Suspect, is_same_pair};
use crate::monitor::{Cancelled, Monitor};
use crate::separation::wolfe::Wolfe;
use crate::vector::dot;

pub struct Smooth {
    points: Points,
    bound: f64,
    /// The better item first.
    orders: Vec<Pair>,
    /// Each answered pair, and how many orders there were before it.
    told: Vec<(Pair, Ordering, usize)>,
    /// Solved for some of the orders, as a start.
    wolfe: Wolfe,
}

impl Smooth {
    pub fn new(points: Points, bound: f64) -> Self {
        Self {
            wolfe: Wolfe::new(points.dimension),
            points,
            bound,
            orders: Vec::new(),
            told: Vec::new(),
        }
    }

    fn scores(&self, weights: &[f64]) -> Vec<f64> {
        (0..self.points.n_rows()).map(|item| dot(self.points.row(item), weights)).collect()
    }

    /// False only if the orders are shown to cost more than the bound.
    fn is_affordable(
        &self,
        orders: &[Pair],
        wolfe: &mut Wolfe,
        monitor: &Monitor,
    ) -> Result<bool, Cancelled> {
        for _ in 0..20 * orders.len() {
            monitor.check()?;
            let squared = dot(wolfe.point(), wolfe.point());
            if !wolfe.ids().is_empty() && squared * self.bound < 1.0 - 1e-9 {
                return Ok(false);
            }
            let scores = self.scores(wolfe.point());
            let gaps = orders.iter().map(|&(better, worse)| scores[better] - scores[worse]);
            let Some((id, gap)) = gaps.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)) else {
                break;
            };
            let within = gap > 0.0 && squared <= self.bound * gap * gap;
            if within || !wolfe.add(id, &self.points.difference(orders[id])) {
                break;
            }
        }
        Ok(true)
    }
}

impl Knowledge for Smooth {
    fn infer(&mut self, (a, b): Pair, monitor: &Monitor) -> Result<Option<Ordering>, Cancelled> {
        let mut start = self.wolfe.clone();
        let fits = self.is_affordable(&self.orders, &mut start, monitor)?;
        let allows = |order| {
            self.is_affordable(&[&self.orders[..], &[order]].concat(), &mut start.clone(), monitor)
        };
        let order = match (fits && allows((a, b))?, fits && allows((b, a))?) {
            (true, false) => Some(Ordering::Greater),
            (false, true) => Some(Ordering::Less),
            _ => None,
        };
        self.wolfe = start;
        Ok(order)
    }

    fn learn(&mut self, pair: Pair, answer: Ordering, _: &Monitor) -> Result<bool, Cancelled> {
        self.told.push((pair, answer, self.orders.len()));
        self.adopt(pair, answer);
        Ok(true)
    }

    fn forget(&mut self, pair: Pair, monitor: &Monitor) -> Result<(), Cancelled> {
        let Some(at) = self.told.iter().position(|told| is_same_pair(told.0, pair)) else {
            return Ok(());
        };
        self.orders.truncate(self.told[at].2);
        self.wolfe = Wolfe::new(self.points.dimension);
        for (later, answer, _) in self.told.split_off(at) {
            if !is_same_pair(later, pair) {
                self.learn(later, answer, monitor)?;
            }
        }
        Ok(())
    }

    /// Every answer uses up some of the bound, so later inferences rest on all of them.
    fn walls(&mut self, _: &Monitor) -> Result<Option<Vec<Pair>>, Cancelled> {
        Ok(Some(self.told.iter().map(|told| told.0).collect()))
    }

    /// Each will be asked again, and that is best done before anything is built on it.
    fn suspects(&mut self) -> Vec<Suspect> {
        let latest = self.told.last().map(|told| Suspect { pair: told.0, odds: f64::INFINITY });
        latest.into_iter().collect()
    }

    /// An inferred order also holds by a margin of 1, which its premises do not imply.
    fn adopt(&mut self, (a, b): Pair, order: Ordering) {
        match order {
            Ordering::Greater => self.orders.push((a, b)),
            Ordering::Less => self.orders.push((b, a)),
            Ordering::Equal => {}
        }
    }
}
