//! A normal posterior of some things' utilities, which follows answers one by one without a refit.
//!
//! It is an assumed-density filter. The utilities are their means, plus sparse features times
//! independent weights, plus dense loadings times standard normal numbers. An update keeps that
//! form, and loses only the correlation that it would make between the independent weights.

use crate::likelihood::{Likelihood, Link};
use crate::vector::{add_scaled, dot, vectorised};

/// A chance's slope is taken over this share of the margin's spread, or of a logit.
const SLOPE_STEP: f64 = 1e-4;
/// No answer takes away more than this share of its margin's variance. The logit's most is 2 / pi.
const MOST_LEARNED: f64 = 0.9;

pub type Pair = (usize, usize);

#[derive(Clone)]
pub struct Marginal {
    pub means: Vec<f64>,
    /// Where each thing's entries start, and those entries by rising column.
    pub starts: Vec<usize>,
    pub entries: Vec<(usize, f64)>,
    /// Of each column's weight.
    pub variances: Vec<f64>,
    /// A row for each thing.
    pub loadings: Vec<f64>,
}

impl Marginal {
    #[inline(always)]
    fn rank(&self) -> usize {
        self.loadings.len() / self.means.len().max(1)
    }

    #[inline(always)]
    fn features(&self, thing: usize) -> &[(usize, f64)] {
        &self.entries[self.starts[thing]..self.starts[thing + 1]]
    }

    /// Calls `each` with the columns of the first thing's features less the second's.
    #[inline(always)]
    fn sparse_lead(&self, (first, second): Pair, mut each: impl FnMut(usize, f64)) {
        let mut others = self.features(second).iter().peekable();
        for &(column, value) in self.features(first) {
            while let Some(&(earlier, other)) = others.next_if(|other| other.0 < column) {
                each(earlier, -other);
            }
            each(column, value - others.next_if(|other| other.0 == column).map_or(0.0, |x| x.1));
        }
        others.for_each(|&(column, other)| each(column, -other));
    }

    /// Writes the lead's loadings, and gives the sparse and the dense part of its variance.
    #[inline(always)]
    fn lead(&self, pair: Pair, loadings: &mut [f64]) -> (f64, f64) {
        let rank = loadings.len();
        let [first, second] = [pair.0, pair.1].map(|row| &self.loadings[row * rank..][..rank]);
        for ((loading, first), second) in loadings.iter_mut().zip(first).zip(second) {
            *loading = first - second;
        }
        let mut sparse = 0.0;
        self.sparse_lead(pair, |column, value| sparse += value * value * self.variances[column]);
        (sparse, dot(loadings, loadings))
    }

    /// The variance of each pair's margin.
    pub fn lead_variances(&self, pairs: impl Iterator<Item = Pair>) -> Vec<f64> {
        let (mut loadings, mut variances) = (vec![0.0; self.rank()], Vec::new());
        vectorised(
            #[inline(always)]
            || {
                for pair in pairs {
                    let (sparse, dense) = self.lead(pair, &mut loadings);
                    variances.push(sparse + dense);
                }
            },
        );
        variances
    }

    /// Matches the moments after `weight` answers of which the first thing won `share`. With no
    /// share the question is still open: how much it narrows does not depend on the answer.
    pub fn update(&mut self, link: &Link, pair: Pair, share: Option<f64>, weight: f64) {
        let mut lead = vec![0.0; self.rank()];
        let (sparse, dense) = self.lead(pair, &mut lead);
        let (mean, variance) = (self.means[pair.0] - self.means[pair.1], sparse + dense);
        // The underdog's chance keeps its digits.
        let (step, sign) = (SLOPE_STEP * (1.0 + variance).sqrt(), mean.signum());
        let [low, upset, high] =
            [-step, 0.0, step].map(|by| link.chance(by - mean.abs(), variance));
        let rise = (high - low) / (2.0 * step);
        let gain = weight * rise / (upset * (1.0 - upset)).max(f64::MIN_POSITIVE);
        let shift = share.map_or(0.0, |share| gain * (share - 0.5 - sign * (0.5 - upset)));
        let narrowing = (gain * rise).min(MOST_LEARNED / variance);
        // The answer's precision, as the loadings see it through the noise of the sparse part.
        let precision = narrowing / (1.0 - narrowing * dense);
        let root = (1.0 + precision * dense).sqrt();
        let shrinkage = precision / (root * (1.0 + root));

        let mut by_column = vec![0.0; self.variances.len()];
        let mut variances = self.variances.clone();
        self.sparse_lead(pair, |column, value| {
            by_column[column] = value * variances[column];
            variances[column] -= precision * by_column[column].powi(2);
        });
        self.variances = variances;
        vectorised(
            #[inline(always)]
            || {
                for thing in 0..self.means.len() {
                    let own: f64 = self.features(thing).iter().map(|x| x.1 * by_column[x.0]).sum();
                    let row = &mut self.loadings[thing * lead.len()..][..lead.len()];
                    let shared = dot(row, &lead);
                    self.means[thing] += shift * (own + shared);
                    add_scaled(row, -(precision * own / root + shrinkage * shared), &lead);
                }
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::FRAC_2_PI;

    use super::*;

    #[test]
    fn a_win_under_a_wide_prior_gives_the_half_normal() {
        // The lead's variance is a million: all dense, or half in one sparse weight.
        for sparse in [0.0, 5e5] {
            let mut marginal = Marginal {
                means: vec![0.0; 2],
                starts: vec![0, 1, 1],
                entries: vec![(0, 1.0)],
                variances: vec![sparse],
                loadings: vec![0.0, (1e6 - sparse).sqrt()],
            };
            marginal.update(&Link::Logit, (0, 1), Some(1.0), 1.0);
            let variance = marginal.lead_variances([(0, 1)].into_iter())[0];
            assert!(
                ((marginal.means[0] - marginal.means[1]) / 1e3 - FRAC_2_PI.sqrt()).abs() < 1e-4
            );
            assert!((variance / 1e6 - (1.0 - FRAC_2_PI)).abs() < 1e-4);
        }
    }
}
