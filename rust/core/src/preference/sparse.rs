//! Newton's method by conjugate gradients, for designs too wide to factor.

use crate::monitor::{Cancelled, Monitor};
use crate::vector::{add_scaled, dot, scale};

/// A step is solved until its squared residual has shrunk by this. Newton's method mends the rest.
const SHRINKAGE: f64 = 1e-4;
/// Bounds the work of one step on a badly conditioned design.
const MAX_ITERATIONS: usize = 500;

/// The design's rows, each the features of one thing less those of another.
pub struct SparseRows {
    /// The things' features, as a compressed sparse matrix.
    pub starts: Vec<usize>,
    pub columns: Vec<usize>,
    pub values: Vec<f64>,
    pub pairs: Vec<(u32, u32)>,
    /// Whether every row also has a 1 in the last column.
    pub advantage: bool,
}

impl SparseRows {
    fn things(&self) -> impl Iterator<Item = impl Iterator<Item = (usize, f64)>> {
        let entries = |ends: &[usize]| {
            (ends[0]..ends[1]).map(|entry| (self.columns[entry], self.values[entry]))
        };
        self.starts.windows(2).map(entries)
    }

    /// Each row's product with the weights.
    fn margins<'a>(&'a self, weights: &[f64]) -> impl Iterator<Item = f64> + use<'a> {
        let utilities: Vec<f64> = self
            .things()
            .map(|thing| thing.map(|(column, value)| value * weights[column]).sum())
            .collect();
        let advantage = if self.advantage { weights[weights.len() - 1] } else { 0.0 };
        self.pairs
            .iter()
            .map(move |&(a, b)| utilities[a as usize] - utilities[b as usize] + advantage)
    }

    /// The sum of the rows times `shares`. With `SQUARED`, of each side's squared features: the
    /// same as the squared rows where the two sides have no feature in common.
    fn combine<const SQUARED: bool>(
        &self,
        shares: impl Iterator<Item = f64>,
        width: usize,
    ) -> Vec<f64> {
        let mut by_thing = vec![0.0; self.starts.len() - 1];
        let mut sum = vec![0.0; width];
        // Pairs come in runs with one first thing, whose sum then stays in a register.
        let (mut current, mut run, mut total) = (0, 0.0, 0.0);
        for (&(a, b), share) in self.pairs.iter().zip(shares) {
            if a != current {
                by_thing[current as usize] += run;
                (current, total, run) = (a, total + run, 0.0);
            }
            run += share;
            by_thing[b as usize] += if SQUARED { share } else { -share };
        }
        by_thing[current as usize] += run;
        for (thing, share) in self.things().zip(by_thing) {
            thing.for_each(|(column, value)| {
                sum[column] += share * if SQUARED { value * value } else { value }
            });
        }
        if self.advantage {
            sum[width - 1] = total + run;
        }
        sum
    }
}

pub struct Step {
    pub weights: Vec<f64>,
    pub margins: Vec<f64>,
    /// The Hessian's diagonal.
    pub diagonal: Vec<f64>,
    /// The squared Newton decrement.
    pub decrement: f64,
}

/// The change that Newton's method makes, given the loss's derivatives in each margin and the
/// gradient (`pull`) and precisions of a Gaussian prior.
pub fn newton_step(
    rows: &SparseRows,
    (slopes, curvatures): (&[f64], &[f64]),
    (pull, precisions): (&[f64], &[f64]),
    monitor: &Monitor,
) -> Result<Step, Cancelled> {
    let width = pull.len();
    let times = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).collect::<Vec<_>>();
    let mut diagonal = rows.combine::<true>(curvatures.iter().copied(), width);
    add_scaled(&mut diagonal, 1.0, precisions);
    let inverse: Vec<f64> = diagonal.iter().map(|entry| entry.recip()).collect();
    let mut residual = rows.combine::<false>(slopes.iter().map(|slope| -slope), width);
    add_scaled(&mut residual, -1.0, pull);
    let descent = residual.clone();

    let mut step = vec![0.0; width];
    let mut direction = times(&inverse, &residual);
    let mut size = dot(&residual, &direction);
    let enough = size * SHRINKAGE;
    for _ in 0..MAX_ITERATIONS {
        if size <= enough {
            break;
        }
        monitor.check()?;
        let bent =
            rows.margins(&direction).zip(curvatures).map(|(change, curvature)| change * curvature);
        let mut image = rows.combine::<false>(bent, width);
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
    let (margins, decrement) = (rows.margins(&step).collect(), dot(&descent, &step));
    Ok(Step { weights: step, margins, diagonal, decrement })
}
