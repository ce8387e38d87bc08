//! Ask about the neighbours whose boundary passes closest to the centre of the cone.
//!
//! Such a question roughly halves the cone. Once every pair of neighbours in the centre's ranking
//! is settled, so is the ranking.

use std::cmp::Ordering;

use super::{Answers, Cone, Knowledge, Pair, Ranker, Suspect};
use crate::monitor::{Cancelled, Monitor};
use crate::vector::{add_scaled, vectorised};

pub struct CentreRule {
    cone: Cone,
    /// Items in play, by rising score at the centre.
    order: Vec<usize>,
    asked: Answers,
    /// A proof holds until an answer is withdrawn, since otherwise the cone only shrinks.
    proved: Answers,
    /// Each item's place among the groups of tied items, once all is proved.
    places: Option<Vec<f64>>,
}

impl CentreRule {
    pub fn new(cone: Cone) -> Self {
        Self {
            order: (0..cone.points().n_rows()).collect(),
            cone,
            asked: Answers::default(),
            proved: Answers::default(),
            places: None,
        }
    }

    /// Sorts from the last order, which is nearly right. Equal scores go by item, so the result
    /// does not depend on it.
    fn sorted(&self, scores: &[f64]) -> Vec<usize> {
        // Whole numbers in the same order as the scores, which compare faster.
        let key = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
        let mut keyed: Vec<_> =
            self.order.iter().map(|&item| (key(scores[item].to_bits() as i64), item)).collect();
        // Insertion is linear once few items move. Early on many do, and it gives way.
        let (mut moves_left, mut next) = (4 * keyed.len(), 1);
        while next < keyed.len() && moves_left > 0 {
            let (item, mut place) = (keyed[next], next);
            while place > 0 && item < keyed[place - 1] {
                keyed[place] = keyed[place - 1];
                place -= 1;
            }
            keyed[place] = item;
            (moves_left, next) = (moves_left.saturating_sub(next - place), next + 1);
        }
        if next < keyed.len() {
            keyed.sort_unstable();
        }
        keyed.into_iter().map(|(_, item)| item).collect()
    }

    /// For each pair of neighbours, the squared distance from the centre to their boundary.
    fn distances(&self, scores: &[f64]) -> Vec<(f64, usize)> {
        const BLOCK: usize = 64;
        let (points, axes) = (self.cone.points(), self.cone.frame().axes());
        let mut distances = Vec::with_capacity(self.order.len());
        let mut differences = vec![[0.0; BLOCK]; points.dimension];
        vectorised(
            #[inline(always)]
            || {
                for start in (0..self.order.len().saturating_sub(1)).step_by(BLOCK) {
                    let block = &self.order[start..self.order.len().min(start + BLOCK + 1)];
                    for (lane, pair) in block.windows(2).enumerate() {
                        for ((column, low), high) in
                            differences.iter_mut().zip(points.row(pair[0])).zip(points.row(pair[1]))
                        {
                            column[lane] = high - low;
                        }
                    }
                    let mut spreads = [0.0; BLOCK];
                    for axis in axes {
                        let mut products = [0.0; BLOCK];
                        for (column, weight) in differences.iter().zip(axis) {
                            add_scaled(&mut products, *weight, column);
                        }
                        for (spread, product) in spreads.iter_mut().zip(products) {
                            *spread += product * product;
                        }
                    }
                    for ((pair, spread), position) in block.windows(2).zip(spreads).zip(start..) {
                        let gap = scores[pair[1]] - scores[pair[0]];
                        if spread > 0.0 {
                            distances.push((gap * gap / spread, position));
                        }
                    }
                }
            },
        );
        distances
    }

    fn places(&self, order: &[usize]) -> Vec<f64> {
        let mut places = vec![f64::NAN; self.cone.points().n_rows()];
        order.iter().take(1).for_each(|&lowest| places[lowest] = 0.0);
        for pair in order.windows(2) {
            places[pair[1]] = places[pair[0]] + f64::from(!self.cone.is_tied((pair[0], pair[1])));
        }
        places
    }
}

impl Ranker for CentreRule {
    fn tell(&mut self, pair: Pair, answer: Ordering, monitor: &Monitor) -> Result<bool, Cancelled> {
        let fits = self.cone.learn(pair, answer, monitor)?;
        self.asked.insert(pair, answer);
        Ok(fits)
    }

    fn withdraw(&mut self, pair: Pair, monitor: &Monitor) -> Result<(), Cancelled> {
        self.asked.remove(pair);
        (self.proved, self.places) = (Answers::default(), None);
        self.cone.forget(pair, monitor)
    }

    fn retire(&mut self, item: usize) {
        self.order.retain(|&other| other != item);
    }

    fn propose(&mut self, count: usize, monitor: &Monitor) -> Result<Vec<Pair>, Cancelled> {
        let mut open = Vec::new();
        if self.places.is_some() {
            return Ok(open);
        }
        let scores = self.cone.scores();
        self.order = self.sorted(&scores);
        let mut distances = self.distances(&scores);
        let closer = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        let mut n_sorted = 0;
        for index in 0..distances.len() {
            // The closest few nearly always hold an open pair, so the rest can wait unsorted.
            if index == n_sorted {
                n_sorted = distances.len().min(8 * index + 4);
                distances[index..].select_nth_unstable_by(n_sorted - index - 1, closer);
                distances[index..n_sorted].sort_unstable_by(closer);
            }
            let pair = (self.order[distances[index].1], self.order[distances[index].1 + 1]);
            if self.asked.get(pair).or(self.proved.get(pair)).is_some() {
                continue;
            }
            match self.cone.infer(pair, monitor)? {
                Some(order) => self.proved.insert(pair, order),
                // By item number, so that the side shown first says nothing of our guess.
                None => open.push((pair.0.min(pair.1), pair.0.max(pair.1))),
            }
            if open.len() == count {
                break;
            }
        }
        if open.is_empty() {
            self.places = Some(self.places(&self.order));
        }
        Ok(open)
    }

    fn compare(&mut self, pair: Pair, monitor: &Monitor) -> Result<Option<Ordering>, Cancelled> {
        match self.places.as_ref().and_then(|places| places[pair.0].partial_cmp(&places[pair.1])) {
            Some(order) => Ok(Some(order)),
            None => self.cone.infer(pair, monitor),
        }
    }

    fn walls(&mut self, monitor: &Monitor) -> Result<Vec<Pair>, Cancelled> {
        Ok(self.cone.walls(monitor)?.unwrap_or_default())
    }

    fn suspects(&mut self, _: &Monitor) -> Result<Vec<Suspect>, Cancelled> {
        Ok(self.cone.suspects())
    }

    fn has_model(&self) -> bool {
        true
    }

    fn standing(&self) -> Vec<f64> {
        self.places.clone().unwrap_or_else(|| self.places(&self.sorted(&self.cone.scores())))
    }

    fn weights(&self) -> Option<Vec<f64>> {
        Some(self.cone.centre().to_vec())
    }
}
