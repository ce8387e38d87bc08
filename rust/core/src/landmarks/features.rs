//! The features of the training sets, held as bits or as entries, whichever costs less.

use crate::bits::{self, BitMatrix};
use crate::byte_table::{self, ByteTable};
use crate::features::FeatureMap;
use crate::monitor::{Cancelled, Monitor};
use crate::sparse::SparseMatrix;
use crate::threads;

/// Sets to learn from.
#[derive(Clone, Copy)]
pub enum Described<'a> {
    /// By their members, and a map from those to bits.
    Sets(&'a BitMatrix, &'a FeatureMap),
    /// By any numbers, which should be at most about 1 in size.
    Values(&'a SparseMatrix),
}

pub enum Features {
    Bits(BitMatrix),
    Entries(SparseMatrix),
}

impl Features {
    /// The rows in this order, and the feature that each column stands for.
    pub fn of(
        described: Described,
        order: &[usize],
        n_jobs: usize,
        monitor: &Monitor,
    ) -> Result<(Self, Vec<usize>), Cancelled> {
        let mut entries = match described {
            Described::Values(values) => values.select(order.iter().copied()),
            Described::Sets(sets, map) => {
                let encode =
                    |rows: &[usize]| map.encode(&sets.select(rows.to_vec()), 0..rows.len());
                let some: Vec<usize> =
                    order.iter().copied().step_by(1 + order.len() / 64).collect();
                if !encode(&some).is_sparse() {
                    let words = threads::map_blocks(order.len(), n_jobs, monitor, |rows| {
                        encode(&order[rows]).into_words()
                    })?;
                    let matrix =
                        BitMatrix::from_words(words, map.n_features()).expect("whole rows");
                    return Ok((Self::Bits(matrix), (0..map.n_features()).collect()));
                }
                let mut entries = SparseMatrix::new(map.n_features());
                for rows in order.chunks(64) {
                    monitor.check()?;
                    entries.push_bits(&encode(rows));
                }
                entries
            }
        };
        let columns = entries.drop_empty_columns();
        Ok((Self::Entries(entries), columns))
    }

    pub fn n_columns(&self) -> usize {
        match self {
            Self::Bits(matrix) => matrix.n_columns(),
            Self::Entries(matrix) => matrix.n_columns(),
        }
    }

    /// The look-ups that a product with one row takes.
    pub fn row_cost(&self) -> usize {
        match self {
            Self::Bits(matrix) => matrix.n_columns().div_ceil(8),
            Self::Entries(matrix) => matrix.n_entries().div_ceil(matrix.n_rows()),
        }
    }

    #[inline(always)]
    pub fn value(&self, row: usize, column: usize) -> f64 {
        match self {
            Self::Bits(matrix) => f64::from(u8::from(bits::contains(matrix.row(row), column))),
            Self::Entries(matrix) => matrix.value(row, column),
        }
    }

    pub fn for_each_entry(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Bits(matrix) => bits::members(matrix.row(row)).for_each(|at| visit(at, 1.0)),
            Self::Entries(matrix) => matrix.row(row).for_each(|(at, value)| visit(at, value)),
        }
    }

    /// The product of each of these rows with the weights.
    pub fn products(&self, rows: &[usize], weights: &[f64]) -> Vec<f64> {
        match self {
            Self::Bits(matrix) => ByteTable::sums(matrix, rows, weights),
            Self::Entries(matrix) => rows.iter().map(|&row| matrix.dot(row, weights)).collect(),
        }
    }

    /// Writes the sum of some rows, each times its weight.
    pub fn combine(&self, weights: &[(usize, f64)], sum: &mut [f64]) {
        match self {
            Self::Bits(matrix) => byte_table::combine(matrix, weights, sum),
            Self::Entries(matrix) => {
                sum.fill(0.0);
                for &(row, weight) in weights {
                    matrix.row(row).for_each(|(column, value)| sum[column] += weight * value);
                }
            }
        }
    }
}
