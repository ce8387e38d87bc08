//! Newton's method by conjugate gradients, for designs too wide to factor.

use std::ops::Range;

use super::likelihood::{odds, of_strengths};
use crate::elementary::Elementary;
use crate::monitor::{Cancelled, Monitor};
use crate::vector::{add_scaled, dot, scale};

/// A step is solved until its squared residual has shrunk by this. Newton's method mends the rest.
const SHRINKAGE: f64 = 1e-4;
/// Bounds the work of one step on a badly conditioned design.
const MAX_ITERATIONS: usize = 500;
/// Within this, one exponential for each thing serves all its pairs, and no product overflows.
const MODERATE: f64 = 100.0;

/// The things' features, as a compressed sparse matrix.
pub struct Features {
    pub starts: Vec<usize>,
    pub columns: Vec<usize>,
    pub values: Vec<f64>,
    pub width: usize,
}

/// The design's rows, each the features of one thing less those of another.
pub struct SparseRows {
    features: Features,
    /// A first thing and the number of pairs in a row that have it. Its sums stay in registers.
    runs: Vec<(u32, u32)>,
    seconds: Vec<u32>,
    /// Whether every row also has a 1 in a last column.
    advantage: bool,
}

/// A loss's gradient in the weights, and its Hessian's diagonal. The diagonal is exact where the two
/// sides have no feature in common.
pub struct Gathered {
    pub gradient: Vec<f64>,
    pub diagonal: Vec<f64>,
}

impl SparseRows {
    pub fn new(
        features: Features,
        firsts: impl Iterator<Item = u32>,
        seconds: Vec<u32>,
        advantage: bool,
    ) -> Self {
        let (mut runs, mut run) = (Vec::new(), (0, 0));
        for first in firsts {
            if first != run.0 {
                runs.push(std::mem::replace(&mut run, (first, 0)));
            }
            run.1 += 1;
        }
        runs.push(run);
        Self { features, runs, seconds, advantage }
    }

    pub fn size(&self) -> usize {
        self.seconds.len() + self.features.values.len()
    }

    fn n_things(&self) -> usize {
        self.features.starts.len() - 1
    }

    fn things(&self) -> impl Iterator<Item = impl Iterator<Item = (usize, f64)>> {
        let Features { starts, columns, values, .. } = &self.features;
        starts.windows(2).map(|ends| (ends[0]..ends[1]).map(|at| (columns[at], values[at])))
    }

    fn runs(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.runs.iter().scan(0, |end, &(first, count)| {
            *end += count as usize;
            Some((first as usize, *end - count as usize..*end))
        })
    }

    /// Each thing's utility, and the first side's advantage.
    fn utilities(&self, weights: &[f64]) -> (Vec<f64>, f64) {
        let sums = self.things().map(|thing| thing.map(|(at, value)| value * weights[at]).sum());
        (sums.collect(), if self.advantage { weights[self.features.width] } else { 0.0 })
    }

    /// The sum of the things' features, each through `term` and times its share.
    fn combined(
        &self,
        shares: impl Iterator<Item = f64>,
        of_advantage: f64,
        term: impl Fn(f64) -> f64,
    ) -> Vec<f64> {
        let mut sum = vec![0.0; self.features.width];
        for (thing, share) in self.things().zip(shares) {
            thing.for_each(|(column, value)| sum[column] += share * term(value));
        }
        sum.extend(self.advantage.then_some(of_advantage));
        sum
    }

    /// `derive` gives the slope and curvature of a pair, from its two things and its number.
    fn gathered_by(&self, mut derive: impl FnMut(usize, usize, usize) -> (f64, f64)) -> Gathered {
        let (mut by_thing, mut total) = (vec![[0.0; 2]; self.n_things()], [0.0; 2]);
        for (first, pairs) in self.runs() {
            let mut run = [0.0; 2];
            for (&second, pair) in self.seconds[pairs.clone()].iter().zip(pairs) {
                let (slope, curvature) = derive(first, second as usize, pair);
                let sums = &mut by_thing[second as usize];
                *sums = [sums[0] - slope, sums[1] + curvature];
                run = [run[0] + slope, run[1] + curvature];
            }
            for sums in [&mut by_thing[first], &mut total] {
                *sums = [sums[0] + run[0], sums[1] + run[1]];
            }
        }
        Gathered {
            gradient: self.combined(by_thing.iter().map(|sums| sums[0]), total[0], |x| x),
            diagonal: self.combined(by_thing.iter().map(|sums| sums[1]), total[1], |x| x * x),
        }
    }

    /// From any loss's derivatives in each margin.
    pub fn gathered(&self, slopes: &[f64], curvatures: &[f64]) -> Gathered {
        self.gathered_by(|_, _, pair| (slopes[pair], curvatures[pair]))
    }

    /// The logistic loss's, with each pair's curvature. No margin or slope is written to memory,
    /// which would take most of the time.
    pub fn logistic(&self, weights: &[f64], wins: &[f64], losses: &[f64]) -> (Gathered, Vec<f64>) {
        let (utilities, advantage) = self.utilities(weights);
        let (mut curvatures, losses) = (vec![0.0; wins.len()], &losses[..wins.len()]);
        let mut derive = |own: f64, other: f64, pair: usize| {
            let derivatives = of_strengths(own, other, wins[pair], losses[pair]);
            curvatures[pair] = derivatives.1;
            derivatives
        };
        let gathered = if utilities.iter().chain([&advantage]).all(|each| each.abs() < MODERATE) {
            let strengths: Vec<f64> = utilities.iter().map(|each| each.quick_exp()).collect();
            let boost = advantage.quick_exp();
            self.gathered_by(|a, b, pair| derive(strengths[a] * boost, strengths[b], pair))
        } else {
            let margin = |a: usize, b: usize| utilities[a] - utilities[b] + advantage;
            self.gathered_by(|a, b, pair| derive(odds(margin(a, b)), 1.0, pair))
        };
        (gathered, curvatures)
    }

    /// The loss's Hessian times a direction.
    fn bent(&self, curvatures: &[f64], direction: &[f64]) -> Vec<f64> {
        let (utilities, advantage) = self.utilities(direction);
        // A thing's sum lies beside its utility, so that a pair costs one look-up.
        let mut things: Vec<[f64; 2]> = utilities.into_iter().map(|own| [own, 0.0]).collect();
        let mut total = 0.0;
        for (first, pairs) in self.runs() {
            let (own, mut run) = (things[first][0] + advantage, 0.0);
            for (&second, curvature) in self.seconds[pairs.clone()].iter().zip(&curvatures[pairs]) {
                let [other, sum] = &mut things[second as usize];
                let share = (own - *other) * curvature;
                (*sum, run) = (*sum - share, run + share);
            }
            things[first][1] += run;
            total += run;
        }
        self.combined(things.iter().map(|thing| thing[1]), total, |x| x)
    }

    /// Newton's step. `gathered` includes the part of a Gaussian prior that has these precisions.
    pub fn newton_step(
        &self,
        gathered: &Gathered,
        curvatures: &[f64],
        precisions: &[f64],
        monitor: &Monitor,
    ) -> Result<Vec<f64>, Cancelled> {
        let times = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).collect::<Vec<_>>();
        let inverse: Vec<f64> = gathered.diagonal.iter().map(|entry| entry.recip()).collect();
        let mut residual: Vec<f64> = gathered.gradient.iter().map(|slope| -slope).collect();
        let mut step = vec![0.0; residual.len()];
        let mut direction = times(&inverse, &residual);
        let mut size = dot(&residual, &direction);
        let enough = size * SHRINKAGE;
        for _ in 0..MAX_ITERATIONS {
            if size <= enough {
                break;
            }
            monitor.check()?;
            let mut image = self.bent(curvatures, &direction);
            add_scaled(&mut image, 1.0, &times(precisions, &direction));
            let length = size / dot(&direction, &image);
            add_scaled(&mut step, length, &direction);
            add_scaled(&mut residual, -length, &image);
            let scaled = times(&inverse, &residual);
            let next_size = dot(&residual, &scaled);
            scale(&mut direction, next_size / size);
            add_scaled(&mut direction, 1.0, &scaled);
            size = next_size;
        }
        Ok(step)
    }
}
