//! Step 7 of Algorithm 1: which separators a set lies above.

use std::ops::Range;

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

/// Separators handled together, a lane each.
const LANES: usize = 16;
type Lanes = [i32; LANES];

pub struct Separators {
    map: FeatureMap,
    groups: Vec<Group>,
}

/// Up to `LANES` separators, with coarse sums for every value of each `digit_bits` features.
/// Those take half the cache of exact sums, which only a score close to zero needs.
struct Group {
    exact: Vec<Separator>,
    digit_bits: usize,
    sums: Vec<Lanes>,
    starts: Lanes,
    rounding: u32,
}

impl Group {
    fn new(separators: &[Separator], n_features: usize) -> Self {
        // Tables for whole bytes leave the cache when there are many features.
        let digit_bits = if n_features <= 256 { 8 } else { 4 };
        let mut sums = vec![[0; LANES]; n_features.div_ceil(digit_bits) << digit_bits];
        let mut starts = [i32::MIN; LANES];
        for (lane, separator) in separators.iter().enumerate() {
            let factor = f64::from(1 << 30) / length(&separator.weights, separator.threshold);
            starts[lane] = (-separator.threshold * factor) as i32;
            for (sums, weights) in
                sums.chunks_exact_mut(1 << digit_bits).zip(separator.weights.chunks(digit_bits))
            {
                for value in 1..1usize << weights.len() {
                    let weight = (weights[value.trailing_zeros() as usize] * factor) as i32;
                    sums[value][lane] = sums[value & (value - 1)][lane] + weight;
                }
            }
        }
        Self {
            exact: separators.to_vec(),
            digit_bits,
            sums,
            starts,
            rounding: n_features as u32 + 2,
        }
    }

    #[inline(always)]
    fn above<const BITS: usize>(&self, features: &[u64]) -> u32 {
        let mut scores = self.starts;
        for (tables, &word) in self.sums.chunks((64 / BITS) << BITS).zip(features) {
            let mut rest = word;
            for table in tables.chunks_exact(1 << BITS) {
                let sums = &table[rest as usize & ((1 << BITS) - 1)];
                for lane in 0..LANES {
                    scores[lane] += sums[lane];
                }
                rest >>= BITS;
            }
        }
        let (mut mask, mut closest) = (0, u32::MAX);
        for (lane, score) in scores.into_iter().enumerate() {
            mask |= u32::from(score > 0) << lane;
            closest = closest.min(score.unsigned_abs());
        }
        if closest > self.rounding { mask } else { self.exactly_above(features) }
    }

    #[cold]
    fn exactly_above(&self, features: &[u64]) -> u32 {
        let lanes = self.exact.iter().enumerate();
        lanes.map(|(lane, separator)| u32::from(separator.is_below(features)) << lane).sum()
    }
}

impl Separators {
    pub fn new(map: FeatureMap, separators: &[Separator]) -> Self {
        let groups =
            separators.chunks(LANES).map(|group| Group::new(group, map.n_features())).collect();
        Self { map, groups }
    }

    pub fn n_elements(&self) -> usize {
        self.map.n_elements()
    }

    /// One bit for each separator that a set lies above.
    fn above(&self, sets: &BitMatrix, rows: Range<usize>) -> BitMatrix {
        let features = self.map.encode(sets, rows);
        let mut above = BitMatrix::zeros(features.n_rows(), self.groups.len() * LANES);
        vectorised(
            #[inline(always)]
            || {
                for (index, group) in self.groups.iter().enumerate() {
                    for (set, row) in features.rows().enumerate() {
                        let mask = if group.digit_bits == 8 {
                            group.above::<8>(row)
                        } else {
                            group.above::<4>(row)
                        };
                        above.row_mut(set)[index * LANES / 64] |=
                            u64::from(mask) << (index * LANES % 64);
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
        threads::map_blocks(sets.n_rows(), n_jobs, monitor, |rows| {
            self.above(sets, rows).rows().map(|above| bits::count(above) as i32).collect()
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
        let heights = Separators::new(FeatureMap::linear(2), &[separator]).heights(
            &sets,
            1,
            &Monitor::default(),
        );
        assert_eq!(heights, Ok(vec![0, 1]));
    }

    #[test]
    fn heights_match_plain_sums() {
        let mut rng = fastrand::Rng::with_seed(4);
        for width in [1, 50, 64, 128, 261] {
            let bytes: Vec<u8> = (0..40 * width).map(|_| rng.u8(0..2)).collect();
            let sets = BitMatrix::from_bytes(&bytes, 40, width);
            let mut draw = || (0..width).map(|_| rng.f64() - 0.5).collect::<Vec<f64>>();
            let separators: Vec<_> = (0..70).map(|_| Separator::rounded(&draw(), 0.1).0).collect();
            let height = |set| {
                let above = |s: &&Separator| {
                    bits::members(set).map(|bit| s.weights[bit]).sum::<f64>() > s.threshold
                };
                separators.iter().filter(above).count() as i32
            };
            let heights = Separators::new(FeatureMap::linear(width), &separators).heights(
                &sets,
                2,
                &Monitor::default(),
            );
            assert_eq!(heights.unwrap(), sets.rows().map(height).collect::<Vec<_>>());
        }
    }
}
