//! One drawn valuation, in double precision so that its shape holds to rounding.

use super::prior::Parts;
use super::{LANES, Lanes, PLAIN, lanes, larger, reduce};
use crate::bits::{self, BitMatrix};
use crate::elementary::Elementary;
use crate::monitor::{Cancelled, Monitor};
use crate::threads;
use crate::vector::vectorised;

/// Stored in model files: each need's log size, each need's `1 / p`, then `q`, the weight of the
/// bundle's size, the factor that gives logits, and the tie threshold.
pub const N_TERMS: usize = 2 * LANES + 4;

pub fn terms(parts: &Parts, gain: f32) -> [f64; N_TERMS] {
    let rest = [parts.across, parts.size, gain, parts.threshold];
    let all = [&parts.log_sizes[..], &parts.roots, &rest].concat();
    std::array::from_fn(|index| f64::from(all[index]))
}

#[derive(Clone, Copy)]
pub struct Valuation<'a> {
    table: &'a [Lanes<f64>],
    log_sizes: Lanes<f64>,
    roots: Lanes<f64>,
    across: f64,
    size: f64,
    gain: f64,
}

/// All that a valuation needs to know of a bundle.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    sums: Lanes<f64>,
    size: usize,
}

impl Tally {
    /// Of the union of two bundles that share nothing.
    #[inline(always)]
    pub fn plus(&self, other: &Self) -> Self {
        Self { sums: lanes(|k| self.sums[k] + other.sums[k]), size: self.size + other.size }
    }
}

impl<'a> Valuation<'a> {
    /// One for each run of `N_TERMS` terms.
    pub fn each_of(tables: &'a [f64], terms: &[f64]) -> Vec<Self> {
        let (tables, terms) = (tables.as_chunks::<LANES>().0, terms.as_chunks::<N_TERMS>().0);
        let tables = tables.chunks_exact(tables.len() / terms.len());
        let one = |(table, terms): (&'a [Lanes<f64>], &[f64; N_TERMS])| Self {
            table,
            log_sizes: lanes(|k| terms[k]),
            roots: lanes(|k| terms[LANES + k]),
            across: terms[2 * LANES],
            size: terms[2 * LANES + 1],
            gain: terms[2 * LANES + 2],
        };
        tables.zip(terms).map(one).collect()
    }

    #[inline(always)]
    pub fn with(&self, tally: &Tally, element: usize) -> Tally {
        tally.plus(&Tally { sums: self.table[element], size: 1 })
    }

    #[inline(always)]
    pub fn tally(&self, members: impl Iterator<Item = usize>) -> Tally {
        let mut tally = Tally::default();
        for element in members {
            tally = self.with(&tally, element);
        }
        tally
    }

    /// Appends the value of each to `values`.
    #[inline(always)]
    pub fn value_all(&self, tallies: &[Tally], values: &mut Vec<f64>) {
        const BLOCK: usize = 32;
        for tallies in tallies.chunks(BLOCK) {
            let n = tallies.len();
            let mut rows = [[0.0; LANES]; BLOCK];
            let [mut tops, mut totals, mut sizes] = [[1.0; BLOCK]; 3];
            for (row, tally) in rows.iter_mut().zip(tallies) {
                *row = tally.sums;
            }
            for sum in rows[..n].as_flattened_mut() {
                *sum = larger(*sum, f64::MIN_POSITIVE).quick_ln();
            }
            for (row, top) in rows[..n].iter_mut().zip(&mut tops) {
                let heights = lanes(|k| self.log_sizes[k] + self.roots[k] * row[k]);
                *top = reduce(heights, larger);
                *row = lanes(|k| self.across * (heights[k] - *top));
            }
            for share in rows[..n].as_flattened_mut() {
                *share = share.quick_exp();
            }
            for (index, tally) in tallies.iter().enumerate() {
                totals[index] = reduce(rows[index], |a, b| a + b);
                sizes[index] += tally.size as f64;
            }
            for index in 0..n {
                let norm = (tops[index] + totals[index].quick_ln() / self.across).quick_exp();
                tops[index] = norm + self.size * sizes[index].quick_ln();
            }
            values.extend(tallies.iter().zip(tops).map(|(tally, value)| match tally.size {
                0 => 0.0,
                _ => self.gain * (value + tally.sums[PLAIN]),
            }));
        }
    }
}

/// A row for each set, with its utility under each valuation.
pub fn utilities(
    valuations: &[Valuation],
    sets: &BitMatrix,
    n_jobs: usize,
    monitor: &Monitor,
) -> Result<Vec<f64>, Cancelled> {
    threads::map_blocks(sets.n_rows(), n_jobs, monitor, |rows| {
        let members: Vec<Vec<usize>> =
            rows.map(|row| bits::members(sets.row(row)).collect()).collect();
        let mut all = vec![0.0; members.len() * valuations.len()];
        let (mut tallies, mut values) = (Vec::new(), Vec::new());
        vectorised(
            #[inline(always)]
            || {
                for (column, valuation) in valuations.iter().enumerate() {
                    tallies.clear();
                    values.clear();
                    for set in &members {
                        tallies.push(valuation.tally(set.iter().copied()));
                    }
                    valuation.value_all(&tallies, &mut values);
                    for (row, &value) in values.iter().enumerate() {
                        all[row * valuations.len() + column] = value;
                    }
                }
            },
        );
        all
    })
}
