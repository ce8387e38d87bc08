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
        let length = weights.iter().map(|weight| weight.abs()).sum::<f64>() + threshold.abs();
        let unit = length / (EXACT_LIMIT / 4.0);
        let factor = if unit > 0.0 { unit.recip() } else { 0.0 };
        let whole = |value: f64| (value * factor) as i64 as f64;
        let weights = weights.iter().map(|&weight| whole(weight)).collect();
        (Self { weights, threshold: whole(threshold) + 0.5 }, unit)
    }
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
type Lanes = [f64; LANES];

pub struct Separators {
    map: FeatureMap,
    groups: Vec<Group>,
}

/// Up to `LANES` separators, with the sums for every value of each `digit_bits` features.
struct Group {
    digit_bits: usize,
    sums: Vec<Lanes>,
    thresholds: Lanes,
}

impl Group {
    fn new(separators: &[Separator], n_features: usize) -> Self {
        // Tables for whole bytes leave the cache when there are many features.
        let digit_bits = if n_features <= 128 { 8 } else { 4 };
        let mut sums = vec![[0.0; LANES]; n_features.div_ceil(digit_bits) << digit_bits];
        let mut thresholds = [f64::INFINITY; LANES];
        for (lane, separator) in separators.iter().enumerate() {
            thresholds[lane] = separator.threshold;
            for (sums, weights) in
                sums.chunks_exact_mut(1 << digit_bits).zip(separator.weights.chunks(digit_bits))
            {
                for value in 1..1usize << weights.len() {
                    sums[value][lane] =
                        sums[value & (value - 1)][lane] + weights[value.trailing_zeros() as usize];
                }
            }
        }
        Self { digit_bits, sums, thresholds }
    }

    #[inline(always)]
    fn above<const BITS: usize>(&self, features: &[u64]) -> u64 {
        let mut scores = [0.0; LANES];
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
        let mut mask = 0;
        for (lane, (score, threshold)) in scores.iter().zip(&self.thresholds).enumerate() {
            mask |= u64::from(score > threshold) << lane;
        }
        mask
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
    fn heights_match_plain_sums() {
        let mut rng = fastrand::Rng::with_seed(4);
        for width in [1, 50, 64, 128, 131] {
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
