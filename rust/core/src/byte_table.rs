//! Weighted sums over bit rows, a byte at a time.

use crate::bits::BitMatrix;
use crate::vector::{add_scaled, total, vectorised};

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

    /// The sums of these rows. It takes a word of all rows at a time, whose tables stay in cache.
    pub fn sums(matrix: &BitMatrix, rows: &[usize], weights: &[f64]) -> Vec<f64> {
        let (mut sums, mut table) = (vec![0.0; rows.len()], Self::default());
        for (word, weights) in weights.chunks(64).enumerate() {
            if weights.iter().any(|&weight| weight != 0.0) {
                vectorised(
                    #[inline(always)]
                    || table.fill(weights),
                );
                for (sum, &row) in sums.iter_mut().zip(rows) {
                    *sum += table.sum(&[matrix.row(row)[word]]);
                }
            }
        }
        sums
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

/// Writes the sum of some rows, each times its weight. Weights are first summed by byte value.
pub fn combine(matrix: &BitMatrix, weights: &[(usize, f64)], sum: &mut [f64]) {
    vectorised(
        #[inline(always)]
        || {
            for (word, sum) in sum.chunks_mut(64).enumerate() {
                let mut tables = [[0.0; 256]; 8];
                for &(row, weight) in weights {
                    for (table, byte) in tables.iter_mut().zip(matrix.row(row)[word].to_le_bytes())
                    {
                        table[usize::from(byte)] += weight;
                    }
                }
                for (table, sum) in tables.iter_mut().zip(sum.chunks_mut(8)) {
                    for (bit, entry) in sum.iter_mut().enumerate().rev() {
                        let (without, with) = table[..2 << bit].split_at_mut(1 << bit);
                        *entry = total(with);
                        add_scaled(without, 1.0, with);
                    }
                }
            }
        },
    );
}
