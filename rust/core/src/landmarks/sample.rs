//! The training sets in order of level.

use super::features::{Described, Features};
use super::predict::Separator;
use crate::monitor::{Cancelled, Monitor};
use crate::nibbles::Nibbles;
use crate::vector::dot;

pub struct Sample {
    pub features: Features,
    pub nibbles: Option<Nibbles>,
    /// The feature that each column stands for. One that no set has may have no column.
    pub columns: Vec<usize>,
    /// How many times each set was drawn.
    pub counts: Vec<usize>,
    /// The first row of each level, and one past the last.
    pub level_starts: Vec<usize>,
    pub means: Vec<f64>,
    /// Brings the centred features to about the length of the constant coordinate.
    pub scale: f64,
}

impl Sample {
    pub fn new(
        described: Described,
        counts: &[usize],
        levels: &[usize],
        n_landmarks: usize,
        n_jobs: usize,
        monitor: &Monitor,
    ) -> Result<Self, Cancelled> {
        let mut level_starts = vec![0; 2 * n_landmarks + 2];
        for &level in levels {
            level_starts[level + 1] += 1;
        }
        for level in 1..level_starts.len() {
            level_starts[level] += level_starts[level - 1];
        }
        let mut next = level_starts.clone();
        let mut order = vec![0; levels.len()];
        for (set, &level) in levels.iter().enumerate() {
            order[next[level]] = set;
            next[level] += 1;
        }
        let (features, columns) = Features::of(described, &order, n_jobs, monitor)?;
        let (means, variance) = moments(&features, order.len());
        let scale = variance.max(0.01).sqrt().recip();
        let counts = order.iter().map(|&set| counts[set]).collect();
        let nibbles = match &features {
            Features::Bits(matrix) => Nibbles::new(matrix),
            Features::Entries(_) => None,
        };
        Ok(Self { features, nibbles, columns, counts, level_starts, means, scale })
    }

    pub fn dimension(&self) -> usize {
        self.means.len() + 1
    }

    /// A direction among the centred rows as weights of the columns, and a threshold.
    pub fn uncentred<'a>(&self, direction: &'a [f64]) -> (&'a [f64], f64) {
        let (constant, weights) = direction.split_last().expect("there is a constant coordinate");
        (weights, dot(weights, &self.means) - constant / self.scale)
    }

    /// A direction as a separator of the columns, and the factor from the separator's scores back
    /// to the direction's products.
    pub fn separator(&self, direction: &[f64]) -> (Separator, f64) {
        let (weights, threshold) = self.uncentred(direction);
        let (separator, unit) = Separator::rounded(weights, threshold);
        (separator, unit * self.scale)
    }
}

/// The columns' means and their summed variance. They only condition the rows, so a few thousand
/// evenly spread sets are enough.
fn moments(features: &Features, n_rows: usize) -> (Vec<f64>, f64) {
    let step = n_rows.div_ceil(2048).max(1);
    let share = (n_rows.div_ceil(step) as f64).recip();
    let (mut means, mut square) = (vec![0.0; features.n_columns()], 0.0);
    for row in (0..n_rows).step_by(step) {
        features.for_each_entry(row, |column, value| {
            means[column] += share * value;
            square += share * value * value;
        });
    }
    let variance = square - dot(&means, &means);
    (means, variance)
}
