//! Step 7 of Algorithm 1: which separators a set lies above.

use std::ops::Range;
use std::sync::OnceLock;

use super::by_feature::ByFeature;
use super::groups::{Group, LANES};
use super::tiers::Tier;
use crate::bits::{self, BitMatrix};
use crate::byte_table::EXACT_LIMIT;
use crate::features::FeatureMap;
use crate::monitor::{Cancelled, Monitor};
use crate::threads;
use crate::vector::vectorised;

/// A set lies above when the weights of its features sum to more than the threshold.
///
/// Weights are whole numbers and the threshold ends in a half. Sums are then exact in any order
/// and never meet the threshold, so no CPU, batch size or thread count can change an answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Separator {
    pub weights: Vec<f64>,
    pub threshold: f64,
}

impl Separator {
    /// The nearest exact separator, and what one of its units is worth in the given weights.
    pub fn rounded(weights: &[f64], threshold: f64) -> (Self, f64) {
        let unit = length(weights, threshold) / (EXACT_LIMIT / 4.0);
        let factor = if unit > 0.0 { unit.recip() } else { 0.0 };
        let whole = |value: f64| (value * factor) as i64 as f64;
        let weights = weights.iter().map(|&weight| whole(weight)).collect();
        (Self { weights, threshold: whole(threshold) + 0.5 }, unit)
    }

    /// No score is further from zero.
    pub(super) fn length(&self) -> f64 {
        length(&self.weights, self.threshold)
    }

    pub fn is_below(&self, features: &[u64]) -> bool {
        bits::members(features).map(|feature| self.weights[feature]).sum::<f64>() > self.threshold
    }
}

fn length(weights: &[f64], threshold: f64) -> f64 {
    weights.iter().map(|weight| weight.abs()).sum::<f64>() + threshold.abs()
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(i8)]
pub enum Verdict {
    Second = -1,
    Neither = 0,
    First = 1,
    Both = 2,
}

pub struct Separators {
    map: FeatureMap,
    separators: Vec<Separator>,
    tiers: Option<Vec<Tier>>,
    /// Tables for dense and for sparse rows, each made when such rows first come.
    groups: OnceLock<Vec<Group>>,
    by_feature: OnceLock<ByFeature>,
}

impl Separators {
    pub fn new(map: FeatureMap, separators: Vec<Separator>) -> Self {
        let tiers = Tier::all(&separators, map.n_features());
        Self { map, separators, tiers, groups: OnceLock::new(), by_feature: OnceLock::new() }
    }

    pub fn n_elements(&self) -> usize {
        self.map.n_elements()
    }

    /// One bit for each separator that a set lies above.
    fn above(&self, sets: &BitMatrix, rows: Range<usize>) -> BitMatrix {
        let features = self.map.encode(sets, rows);
        if features.is_sparse() {
            return self
                .by_feature
                .get_or_init(|| ByFeature::new(&self.separators))
                .above(&features);
        }
        let groups = self.groups.get_or_init(|| {
            let groups = self.separators.chunks(LANES);
            groups.map(|group| Group::new(group, self.map.n_features())).collect()
        });
        let mut above = BitMatrix::zeros(features.n_rows(), groups.len() * LANES);
        vectorised(
            #[inline(always)]
            || {
                for (index, group) in groups.iter().enumerate() {
                    for (set, mask) in group.above(&features).into_iter().enumerate() {
                        above.row_mut(set)[index * LANES / 64] |= mask << (index * LANES % 64);
                    }
                }
            },
        );
        above
    }

    /// How many separators each set lies above.
    pub fn heights(
        &self,
        sets: &BitMatrix,
        n_jobs: usize,
        monitor: &Monitor,
    ) -> Result<Vec<i32>, Cancelled> {
        threads::map_blocks(sets.n_rows(), n_jobs, monitor, |rows| self.heights_of(sets, rows))
    }

    fn heights_of(&self, sets: &BitMatrix, rows: Range<usize>) -> Vec<i32> {
        let Some(tiers) = &self.tiers else {
            return self.above(sets, rows).rows().map(|all| bits::count(all) as i32).collect();
        };
        let (mut heights, features) = (vec![0; rows.len()], self.map.encode(sets, rows));
        tiers.iter().for_each(|tier| tier.add_heights(&features, &mut heights));
        heights
    }

    /// The sign of each pair's difference in height. The sets are taken a block at a time from
    /// the caller's words, since a whole copy would cost as much as the work.
    pub fn compare(
        &self,
        sides: [&[u64]; 2],
        n_jobs: usize,
        monitor: &Monitor,
    ) -> Result<Vec<i8>, Cancelled> {
        let stride = bits::words_for(self.n_elements());
        threads::map_blocks(sides[0].len() / stride, n_jobs, monitor, |rows| {
            let [first, second] = sides.map(|words| {
                let block = words[rows.start * stride..rows.end * stride].to_vec();
                let sets = BitMatrix::from_words(block, self.n_elements()).expect("no stray bits");
                self.heights_of(&sets, 0..rows.len())
            });
            first.iter().zip(second).map(|(a, b)| (a - b).signum() as i8).collect()
        })
    }

    pub fn verdicts(
        &self,
        first: &BitMatrix,
        second: &BitMatrix,
        n_jobs: usize,
        monitor: &Monitor,
    ) -> Result<Vec<Verdict>, Cancelled> {
        let exceeds = |a: &[u64], b: &[u64]| a.iter().zip(b).any(|(a, b)| a & !b != 0);
        threads::map_blocks(first.n_rows(), n_jobs, monitor, |rows| {
            let (first, second) = (self.above(first, rows.clone()), self.above(second, rows));
            let verdict = |(a, b)| match (exceeds(a, b), exceeds(b, a)) {
                (true, true) => Verdict::Both,
                (true, false) => Verdict::First,
                (false, true) => Verdict::Second,
                (false, false) => Verdict::Neither,
            };
            first.rows().zip(second.rows()).map(verdict).collect()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_score_too_close_for_the_coarse_sums_is_exact() {
        let separator = Separator { weights: vec![1e15, 1.0], threshold: 1e15 + 0.5 };
        let sets = BitMatrix::from_words(vec![0b01, 0b11], 2).unwrap();
        let separators = Separators::new(FeatureMap::linear(2), vec![separator]);
        let heights = separators.heights(&sets, 1, &Monitor::default());
        assert_eq!(heights, Ok(vec![0, 1]));
        let signs =
            separators.compare([&[0b01, 0b11, 0], &[0b11, 0b01, 1]], 1, &Monitor::default());
        assert_eq!(signs, Ok(vec![-1, 1, 0]));
    }

    #[test]
    fn heights_match_plain_sums() {
        let mut rng = fastrand::Rng::with_seed(4);
        for (width, rarity) in [(1, 2), (50, 2), (64, 2), (128, 2), (261, 2), (261, 50)] {
            let bytes: Vec<u8> =
                (0..40 * width).map(|_| u8::from(rng.u8(0..rarity) == 0)).collect();
            let sets = BitMatrix::from_bytes(&bytes, 40, width);
            let mut draw = || (0..width).map(|_| rng.f64() - 0.5).collect::<Vec<f64>>();
            let separators: Vec<_> = (0..70).map(|_| Separator::rounded(&draw(), 0.1).0).collect();
            let height = |set| {
                let above = |s: &&Separator| {
                    bits::members(set).map(|bit| s.weights[bit]).sum::<f64>() > s.threshold
                };
                separators.iter().filter(above).count() as i32
            };
            let heights = Separators::new(FeatureMap::linear(width), separators.clone()).heights(
                &sets,
                2,
                &Monitor::default(),
            );
            assert_eq!(heights.unwrap(), sets.rows().map(height).collect::<Vec<_>>());
        }
    }
}
