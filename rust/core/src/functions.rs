//! Set functions with known values, to stand in for an oracle.

use crate::bits::{self, BitMatrix};
use crate::byte_table::{ByteTable, EXACT_LIMIT};
use crate::monitor::{Cancelled, Monitor};
use crate::threads;

pub trait SetFunction: Send + Sync {
    /// `scratch` is working memory that lasts from one set to the next.
    fn value(&self, set: &[u64], scratch: &mut Vec<u64>) -> f64;
}

pub fn evaluate(
    function: &dyn SetFunction,
    sets: &BitMatrix,
    n_jobs: usize,
    monitor: &Monitor,
) -> Result<Vec<f64>, Cancelled> {
    threads::map_blocks(sets.n_rows(), n_jobs, monitor, |rows| {
        let mut scratch = Vec::new();
        let live = rows.take_while(|_| monitor.check().is_ok());
        live.map(|row| function.value(sets.row(row), &mut scratch)).collect()
    })
    .and_then(|values| monitor.check().map(|()| values))
}

/// The sum of the members' weights.
pub struct Additive {
    weights: Vec<f64>,
    /// Only for whole numbers. Its rounding would otherwise break ties among equal weights.
    table: Option<ByteTable>,
}

impl Additive {
    pub fn new(weights: Vec<f64>) -> Self {
        let exact = weights.iter().all(|weight| weight.fract() == 0.0)
            && weights.iter().map(|weight| weight.abs()).sum::<f64>() < EXACT_LIMIT;
        Self { table: (exact && weights.len() <= 4096).then(|| ByteTable::new(&weights)), weights }
    }

    fn sum(&self, set: &[u64]) -> f64 {
        match &self.table {
            Some(table) => table.sum(set),
            None => bits::members(set).fold(0.0, |sum, element| sum + self.weights[element]),
        }
    }
}

impl SetFunction for Additive {
    fn value(&self, set: &[u64], _: &mut Vec<u64>) -> f64 {
        self.sum(set)
    }
}

/// The weight of the union of what the members cover.
pub struct Coverage {
    pub covers: BitMatrix,
    pub weights: Additive,
}

impl SetFunction for Coverage {
    fn value(&self, set: &[u64], covered: &mut Vec<u64>) -> f64 {
        covered.clear();
        covered.resize(bits::words_for(self.covers.n_columns()), 0);
        bits::members(set).for_each(|element| {
            for (covered, word) in covered.iter_mut().zip(self.covers.row(element)) {
                *covered |= word;
            }
        });
        self.weights.sum(covered)
    }
}
