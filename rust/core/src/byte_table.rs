//! Weighted sums over bit rows, a byte at a time.

use std::ops::Range;

use crate::bits::BitMatrix;

/// For each byte of a row, the sum of weights that each of its 256 values stands for.
/// The order of summation differs from a plain loop's, so results are exact only for whole numbers.
#[derive(Default)]
pub struct ByteTable {
    sums: Vec<[f64; 256]>,
}

/// Whole numbers below this add exactly in an `f64`, with a bit to spare for a half.
pub const EXACT_LIMIT: f64 = (1u64 << 52) as f64;

impl ByteTable {
    pub fn new(weights: &[f64]) -> Self {
        let mut table = Self::default();
        table.fill(weights);
        table
    }

    #[inline(always)]
    pub fn fill(&mut self, weights: &[f64]) {
        self.sums.resize(weights.len().div_ceil(8), [0.0; 256]);
        for (sums, weights) in self.sums.iter_mut().zip(weights.chunks(8)) {
            for (bit, weight) in weights.iter().enumerate() {
                let (without, with) = sums.split_at_mut(1 << bit);
                for (with, without) in with.iter_mut().zip(without) {
                    *with = *without + weight;
                }
            }
        }
    }

    /// Passes the sum of each of these rows to `visit`. Narrow rows get a fully unrolled loop.
    #[inline(always)]
    pub fn for_each_sum(
        &self,
        matrix: &BitMatrix,
        rows: Range<usize>,
        mut visit: impl FnMut(usize, f64),
    ) {
        macro_rules! by_width {
            ($($bytes:literal)*) => {
                match self.sums.len() {
                    $($bytes => self.unrolled::<$bytes>(matrix, rows, visit),)*
                    _ => rows.for_each(|row| visit(row, self.sum(matrix.row(row)))),
                }
            };
        }
        by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)
    }

    #[inline(always)]
    fn unrolled<const BYTES: usize>(
        &self,
        matrix: &BitMatrix,
        rows: Range<usize>,
        mut visit: impl FnMut(usize, f64),
    ) {
        let sums = &self.sums[..BYTES];
        for (words, row) in matrix.words(rows.clone()).chunks_exact(BYTES.div_ceil(8)).zip(rows) {
            let mut totals = [-0.0; 2];
            for byte in 0..BYTES {
                totals[byte % 2] += sums[byte][(words[byte / 8] >> (byte % 8 * 8)) as u8 as usize];
            }
            visit(row, totals[0] + totals[1]);
        }
    }

    #[inline(always)]
    pub fn sum(&self, row: &[u64]) -> f64 {
        let (whole_words, rest) = self.sums.as_chunks::<8>();
        let mut total = 0.0;
        for (sums, word) in whole_words.iter().zip(row) {
            let part = |byte: usize| sums[byte][(word >> (8 * byte)) as u8 as usize];
            total += ((part(0) + part(1)) + (part(2) + part(3)))
                + ((part(4) + part(5)) + (part(6) + part(7)));
        }
        let mut word = row[row.len() - 1];
        for sums in rest {
            total += sums[word as u8 as usize];
            word >>= 8;
        }
        total
    }
}
