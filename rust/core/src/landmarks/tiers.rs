//! How many separators a set lies above, where features are few enough for 16-bit sums.

use std::hint::black_box;

use super::predict::Separator;
use crate::bits::BitMatrix;
use crate::vector::vectorised;

/// With more, rounding would leave too many scores in doubt.
const MAX_FEATURES: usize = 128;
const LANES: usize = 32;
/// The largest score, with room for rounding.
const REACH: f64 = 32_000.0;

/// Exactly one cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Scores([i16; LANES]);

/// Up to `LANES` separators, with their rounded sums for every value of each byte of features.
pub struct Tier {
    exact: Vec<Separator>,
    /// For each word of features, a table for each byte.
    tables: Vec<[[Scores; 256]; 8]>,
}

impl Tier {
    pub fn all(separators: &[Separator], n_features: usize) -> Option<Vec<Self>> {
        let tiers = separators.chunks(LANES).map(|some| Self::new(some, n_features));
        (1..=MAX_FEATURES).contains(&n_features).then(|| tiers.collect())
    }

    fn new(separators: &[Separator], n_features: usize) -> Self {
        let mut tables = vec![[[Scores([0; LANES]); 256]; 8]; n_features.div_ceil(64)];
        tables[0][0].fill(Scores([i16::MIN; LANES])); // no set is above an unused lane
        for (lane, separator) in separators.iter().enumerate() {
            let factor = REACH / separator.length();
            for (byte, weights) in separator.weights.chunks(8).enumerate() {
                let mut sums = [if byte == 0 { -separator.threshold } else { 0.0 }; 256];
                for value in 1..1usize << weights.len() {
                    sums[value] =
                        sums[value & (value - 1)] + weights[value.trailing_zeros() as usize];
                }
                for (scores, sum) in tables[byte / 8][byte % 8].iter_mut().zip(sums) {
                    scores.0[lane] = (sum * factor).round() as i16;
                }
            }
        }
        Self { exact: separators.to_vec(), tables }
    }

    pub fn add_heights(&self, features: &BitMatrix, heights: &mut [i32]) {
        // Each table rounds by at most a half.
        let doubt = (self.tables.len() * 4) as i16;
        vectorised(
            #[inline(always)]
            || {
                for (height, row) in heights.iter_mut().zip(features.rows()) {
                    let scores = self.scores(row);
                    // One sum counts those that are surely above, and those that may be.
                    let both =
                        |&score: &i16| i16::from(score > doubt) + (i16::from(score >= -doubt) << 8);
                    let halves: [i16; LANES / 2] = std::array::from_fn(|lane| {
                        both(&scores[lane]) + both(&scores[lane + LANES / 2])
                    });
                    // Without this barrier the optimiser takes the lanes apart to sum them.
                    let [sure, possible] = black_box(halves).iter().sum::<i16>().to_le_bytes();
                    *height += i32::from(sure);
                    if sure != possible {
                        *height += self.above_in_doubt(row, doubt);
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn scores(&self, row: &[u64]) -> [i16; LANES] {
        let mut scores = [0i16; LANES];
        for (tables, &word) in self.tables.iter().zip(row) {
            for (table, byte) in tables.iter().zip(word.to_le_bytes()) {
                let entry = &table[usize::from(byte)].0;
                scores = std::array::from_fn(|lane| scores[lane] + entry[lane]);
            }
        }
        scores
    }

    #[inline(never)]
    fn above_in_doubt(&self, row: &[u64], doubt: i16) -> i32 {
        let lanes = self.exact.iter().zip(self.scores(row));
        lanes.filter(|(each, score)| score.abs() <= doubt && each.is_below(row)).count() as i32
    }
}
