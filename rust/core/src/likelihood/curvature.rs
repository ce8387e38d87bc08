//! The Hessian of the loss in the margins, in a form as large as the answers.

use super::tasks::{Stage, level_chance, log_times, rung, softmax};
use super::{Likelihood, Link};
use crate::vector::add_scaled;

/// A pivot below this is rounding.
const FLAT: f64 = 1e-13;

/// A diagonal, plus each row's outer product times its factor. Pairs make no rows.
#[derive(Default)]
pub struct Curvature {
    pub diagonal: Vec<f64>,
    /// The rows, as a compressed sparse matrix. Each lies within one task.
    pub starts: Vec<usize>,
    pub margins: Vec<usize>,
    pub values: Vec<f64>,
    pub factors: Vec<f64>,
}

impl Curvature {
    pub(super) fn with_room(n_margins: usize) -> Self {
        Self { diagonal: Vec::with_capacity(n_margins), starts: vec![0], ..Self::default() }
    }

    #[inline(always)]
    pub(super) fn rows(
        &self,
    ) -> impl Iterator<Item = (impl Iterator<Item = (usize, f64)> + Clone, f64)> {
        self.starts.windows(2).zip(&self.factors).map(|(ends, &factor)| {
            ((ends[0]..ends[1]).map(|at| (self.margins[at], self.values[at])), factor)
        })
    }

    /// Appends the margins of a task that counts `weight` times.
    pub(super) fn add_task(
        &mut self,
        stages: &[Stage],
        link: &Link,
        utilities: &[f64],
        weight: f64,
    ) {
        let start = self.diagonal.len();
        self.diagonal.resize(start + utilities.len() - 1, 0.0);
        for &stage in stages {
            match *utilities {
                [first, second] => {
                    self.diagonal[start] += weight * link.win(first - second, 0.0).curvature;
                }
                _ => self.add_stage(stage, start, utilities, weight),
            }
        }
    }

    /// The row is by slot. The first slot is what the others are measured from, so it has no margin.
    fn push(&mut self, start: usize, row: impl Iterator<Item = (usize, f64)>, factor: f64) {
        for (slot, value) in row.filter(|entry| entry.0 > 0) {
            self.margins.push(start + slot - 1);
            self.values.push(value);
        }
        self.starts.push(self.margins.len());
        self.factors.push(factor);
    }

    /// The covariance of one pick with these chances from `first_slot` on, times `factor`.
    fn add_pick(&mut self, start: usize, first_slot: usize, chances: &[f64], factor: f64) {
        let row = (first_slot..).zip(chances.iter().copied());
        for (slot, chance) in row.clone().filter(|entry| entry.0 > 0) {
            self.diagonal[start + slot - 1] += factor * chance;
        }
        self.push(start, row, -factor);
    }

    fn add_stage(&mut self, stage: Stage, start: usize, utilities: &[f64], weight: f64) {
        let ((picked, rest), sign) = (stage.parts(), stage.sign());
        let among = if picked.len() == 1 { stage.all() } else { rest };
        let mut chances = vec![0.0; among.len()];
        let odds = softmax(&utilities[among.clone()], sign, &mut chances);
        if picked.len() == 1 {
            return self.add_pick(start, among.start, &chances, weight);
        }
        let (slope, mut hessian) = level_hessian(&utilities[picked.clone()], sign, odds);
        self.add_pick(start, among.start, &chances, weight * slope);
        // Eliminating one lead at a time turns their Hessian into a sum of outer products.
        while let Some(row) = hessian.pop() {
            let pivot = row[row.len() - 1];
            if pivot > FLAT {
                for (earlier, &entry) in hessian.iter_mut().zip(&row) {
                    add_scaled(earlier, -entry / pivot, &row);
                }
                let total: f64 = row.iter().sum();
                let ahead = (picked.start..).zip(row.iter().copied());
                let behind = (among.start..).zip(chances.iter().map(|each| -total * each));
                self.push(start, ahead.chain(behind), weight / pivot);
            }
        }
    }
}

/// For the leads of a level's things over the rest: the sum of the log chance's slopes, and the
/// lower triangle of minus its Hessian.
fn level_hessian(picked: &[f64], sign: f64, rest: f64) -> (f64, Vec<Vec<f64>>) {
    let mut scores = vec![0.0; picked.len()];
    let log_chance = level_chance(picked, sign, rest, &mut scores);
    let mut hessian: Vec<_> = (1..=picked.len()).map(|length| vec![0.0; length]).collect();
    for (log_time, log_weight) in log_times(picked.len()) {
        let exposures = picked.iter().map(|utility| sign * utility - rest + log_time);
        let (logs, slopes): (Vec<f64>, Vec<f64>) = exposures.clone().map(rung).unzip();
        let share = (log_weight + logs.iter().sum::<f64>() - log_chance).exp();
        let offsets: Vec<f64> = slopes.iter().zip(&scores).map(|(a, b)| a - b).collect();
        for (index, (row, exposure)) in hessian.iter_mut().zip(exposures).enumerate() {
            add_scaled(row, -share * offsets[index], &offsets);
            row[index] += share * slopes[index] * (exposure.min(50.0).exp() + slopes[index] - 1.0);
        }
    }
    (scores.iter().sum(), hessian)
}
