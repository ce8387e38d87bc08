//! Which separators a dense row of bits lies above, by tables of coarse sums.

use super::predict::Separator;
use crate::bits::BitMatrix;

/// Separators handled together, a lane each.
pub const LANES: usize = 16;
/// Tables added in one pass over the sets.
const TOGETHER: usize = 4;
type Lanes = [i32; LANES];

/// Exactly one cache line, so that a look-up never needs two.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Entry(Lanes);

/// Up to `LANES` separators, with coarse sums for every value of each `digit_bits` features.
/// Those take half the cache of exact sums, which only a score close to zero needs.
pub struct Group {
    exact: Vec<Separator>,
    digit_bits: usize,
    sums: Vec<Entry>,
    starts: Lanes,
    rounding: u32,
}

impl Group {
    pub fn new(separators: &[Separator], n_features: usize) -> Self {
        // Tables for whole bytes leave the cache when there are many features.
        let digit_bits = if n_features <= 256 { 8 } else { 4 };
        let mut sums = vec![
            Entry([0; LANES]);
            n_features.div_ceil(digit_bits).next_multiple_of(TOGETHER) << digit_bits
        ];
        let mut starts = [i32::MIN; LANES];
        for (lane, separator) in separators.iter().enumerate() {
            let factor = f64::from(1 << 30) / separator.length();
            starts[lane] = (-separator.threshold * factor) as i32;
            for (sums, weights) in
                sums.chunks_exact_mut(1 << digit_bits).zip(separator.weights.chunks(digit_bits))
            {
                for value in 1..1usize << weights.len() {
                    let weight = (weights[value.trailing_zeros() as usize] * factor) as i32;
                    sums[value].0[lane] = sums[value & (value - 1)].0[lane] + weight;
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
    fn score<const BITS: usize>(&self, features: &BitMatrix, scores: &mut [Lanes]) {
        scores.fill(self.starts);
        for (index, tables) in self.sums.chunks_exact(TOGETHER << BITS).enumerate() {
            let first_bit = index * TOGETHER * BITS;
            for (scores, row) in scores.iter_mut().zip(features.rows()) {
                let digits = (row[first_bit / 64] >> (first_bit % 64)) as u32 as usize;
                let entry = |table: usize| {
                    &tables[(table << BITS) + (digits >> (table * BITS) & ((1 << BITS) - 1))].0
                };
                let (a, b, c, d) = (entry(0), entry(1), entry(2), entry(3));
                *scores = std::array::from_fn(|lane| {
                    scores[lane] + a[lane] + b[lane] + c[lane] + d[lane]
                });
            }
        }
    }

    /// For each set, a bit for each of these separators that it lies above.
    #[inline(always)]
    pub fn above(&self, features: &BitMatrix) -> Vec<u64> {
        let mut scores = vec![[0; LANES]; features.n_rows()];
        match self.digit_bits {
            8 => self.score::<8>(features, &mut scores),
            _ => self.score::<4>(features, &mut scores),
        }
        let mut signs = vec![0; scores.len() * LANES];
        let mut closest = u32::MAX;
        for (sign, &score) in signs.iter_mut().zip(scores.as_flattened()) {
            *sign = u8::from(score > 0);
            closest = closest.min(score.unsigned_abs());
        }
        let mut masks = BitMatrix::from_bytes(&signs, scores.len(), LANES).into_words();
        if closest <= self.rounding {
            for ((mask, scores), row) in masks.iter_mut().zip(&scores).zip(features.rows()) {
                if scores.iter().any(|score| score.unsigned_abs() <= self.rounding) {
                    *mask = self.exactly_above(row);
                }
            }
        }
        masks
    }

    #[cold]
    fn exactly_above(&self, features: &[u64]) -> u64 {
        let lanes = self.exact.iter().enumerate();
        lanes.map(|(lane, separator)| u64::from(separator.is_below(features)) << lane).sum()
    }
}
