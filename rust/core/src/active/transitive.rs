//! Any order is possible, so all that answers imply is what follows by transitivity.

use std::cmp::Ordering;

use super::{Knowledge, Pair};
use crate::monitor::{Cancelled, Monitor};

pub struct Transitive {
    /// For each item, those known to be no higher, and whether they are strictly lower.
    below: Vec<Vec<(usize, bool)>>,
    /// Binary insertion never asks what its own answers imply, so until others come there is
    /// nothing to search for.
    has_foreign: bool,
}

impl Transitive {
    pub fn new(n_items: usize) -> Self {
        Self { below: vec![Vec::new(); n_items], has_foreign: false }
    }

    /// Whether a chain leads down from `top` to `bottom`, and if so whether any step is strict.
    fn descent(&self, top: usize, bottom: usize) -> Option<bool> {
        let mut seen = vec![false; self.below.len()];
        let mut stack = vec![(top, false)];
        // No circle has a strict step, so the chains between two items are all strict or none is.
        while let Some((item, strict)) = stack.pop() {
            if item == bottom {
                return Some(strict);
            }
            for &(next, step) in &self.below[item] {
                if !std::mem::replace(&mut seen[next], true) {
                    stack.push((next, strict || step));
                }
            }
        }
        None
    }

    fn order(&self, (a, b): Pair) -> Option<Ordering> {
        match self.descent(a, b) {
            Some(true) => Some(Ordering::Greater),
            Some(false) => Some(Ordering::Equal),
            None => self.descent(b, a).map(|_| Ordering::Less),
        }
    }

    fn note(&mut self, (a, b): Pair, answer: Ordering) {
        if answer.is_ge() {
            self.below[a].push((b, answer.is_gt()));
        }
        if answer.is_le() {
            self.below[b].push((a, answer.is_lt()));
        }
    }
}

impl Knowledge for Transitive {
    fn infer(&mut self, pair: Pair, _: &Monitor) -> Result<Option<Ordering>, Cancelled> {
        Ok(if self.has_foreign { self.order(pair) } else { None })
    }

    fn learn(&mut self, pair: Pair, answer: Ordering, _: &Monitor) -> Result<bool, Cancelled> {
        let known = if self.has_foreign { self.order(pair) } else { None };
        if known.is_none() {
            self.note(pair, answer);
        }
        Ok(known.is_none_or(|order| order == answer))
    }

    fn forget(&mut self, (a, b): Pair, _: &Monitor) -> Result<(), Cancelled> {
        self.below[a].retain(|&(item, _)| item != b);
        self.below[b].retain(|&(item, _)| item != a);
        Ok(())
    }

    fn walls(&mut self, _: &Monitor) -> Result<Option<Vec<Pair>>, Cancelled> {
        Ok(None)
    }

    fn has_model(&self) -> bool {
        false
    }

    fn expect_foreign(&mut self) {
        self.has_foreign = true;
    }

    /// Each item's longest chain down, less its longest chain up.
    fn guess(&self) -> Option<(Vec<f64>, Option<Vec<f64>>)> {
        self.has_foreign.then(|| {
            let (mut height, mut depth) = (vec![0; self.below.len()], vec![0; self.below.len()]);
            let mut has_grown = true;
            while std::mem::take(&mut has_grown) {
                for (item, lower) in self.below.iter().enumerate() {
                    for &(next, strict) in lower {
                        let (up, down) =
                            (height[next] + i32::from(strict), depth[item] + i32::from(strict));
                        has_grown |= up > height[item] || down > depth[next];
                        (height[item], depth[next]) = (up.max(height[item]), down.max(depth[next]));
                    }
                }
            }
            (
                height.iter().zip(depth).map(|(height, depth)| f64::from(height - depth)).collect(),
                None,
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chains_through_ties_are_followed() {
        let mut known = Transitive::new(5);
        known.note((0, 1), Ordering::Greater);
        known.note((1, 2), Ordering::Equal);
        known.note((3, 2), Ordering::Less);
        assert_eq!(known.order((3, 0)), Some(Ordering::Less));
        assert_eq!(known.order((2, 1)), Some(Ordering::Equal));
        assert_eq!(known.order((4, 0)), None);
    }
}
