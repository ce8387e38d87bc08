//! The Hessian of tasks' losses in their slots' utilities, in a form as large as the answers.

use super::tasks::{Stage, Tasks, level_chance, log_times, rung, softmax};
use crate::pack::Real;
use crate::vector::add_scaled;

/// A pivot below this is rounding.
const FLAT: f64 = 1e-13;

/// A diagonal, plus each row's outer product times its factor.
#[derive(Default)]
pub struct Curvature {
    pub diagonal: Vec<f64>,
    /// The rows, as a compressed sparse matrix, less its first start.
    pub ends: Vec<usize>,
    pub slots: Vec<usize>,
    pub values: Vec<f64>,
    pub factors: Vec<f64>,
}

impl Curvature {
    /// Each task counts as often as its weight says. There may be no thresholds.
    pub fn of(tasks: &Tasks, utilities: &[f64], thresholds: &[f64], weights: &[f64]) -> Self {
        let mut all = Self { diagonal: vec![0.0; tasks.n_slots()], ..Self::default() };
        for (task, &weight) in weights.iter().enumerate() {
            let slots = tasks.slots(task..task + 1);
            let (start, utilities, stages) = (slots.start, &utilities[slots], tasks.stages(task));
            if let &[first, second] = utilities {
                let threshold = thresholds.get(task).copied();
                let bend = |lead: f64| {
                    let chance = (threshold.unwrap_or(0.0) - lead).softplus().1;
                    chance * (1.0 - chance)
                };
                let bends = match (stages.is_empty(), threshold) {
                    (false, _) => bend(first - second),
                    (true, Some(_)) => bend(first - second) + bend(second - first),
                    (true, None) => 0.0,
                };
                all.push([(start, 1.0), (start + 1, -1.0)].into_iter(), weight * bends);
                continue;
            }
            for &stage in stages {
                all.add_stage(stage, start, utilities, weight);
            }
        }
        all
    }

    fn push(&mut self, row: impl Iterator<Item = (usize, f64)>, factor: f64) {
        for (slot, value) in row {
            self.slots.push(slot);
            self.values.push(value);
        }
        self.ends.push(self.slots.len());
        self.factors.push(factor);
    }

    /// The covariance of one pick with these chances, times `factor`.
    fn add_pick(&mut self, start: usize, chances: &[f64], factor: f64) {
        for (entry, chance) in self.diagonal[start..].iter_mut().zip(chances) {
            *entry += factor * chance;
        }
        self.push((start..).zip(chances.iter().copied()), -factor);
    }

    fn add_stage(&mut self, stage: Stage, start: usize, utilities: &[f64], weight: f64) {
        let ((picked, rest), sign) = (stage.parts(), stage.sign());
        let among = if picked.len() == 1 { stage.all() } else { rest };
        let mut chances = vec![0.0; among.len()];
        let odds = softmax(&utilities[among.clone()], sign, &mut chances);
        if picked.len() == 1 {
            return self.add_pick(start + among.start, &chances, weight);
        }
        let (pulls, mut bends) = level_bends(&utilities[picked.clone()], sign, odds);
        self.add_pick(start + among.start, &chances, weight * pulls);
        // Eliminating one lead at a time turns their Hessian into a sum of outer products.
        while let Some(row) = bends.pop() {
            let pivot = row[row.len() - 1];
            if pivot > FLAT {
                for (earlier, &entry) in bends.iter_mut().zip(&row) {
                    add_scaled(earlier, -entry / pivot, &row);
                }
                let total: f64 = row.iter().sum();
                let ahead = (start + picked.start..).zip(row.iter().copied());
                let behind = (start + among.start..).zip(chances.iter().map(|each| -total * each));
                self.push(ahead.chain(behind), weight / pivot);
            }
        }
    }
}

/// For the leads of a level's things over the rest: the sum of the log chance's slopes, and the
/// lower triangle of minus its Hessian.
fn level_bends(picked: &[f64], sign: f64, rest: f64) -> (f64, Vec<Vec<f64>>) {
    let mut pulls = vec![0.0; picked.len()];
    let log_chance = level_chance(picked, sign, rest, &mut pulls);
    let mut bends: Vec<_> = (1..=picked.len()).map(|length| vec![0.0; length]).collect();
    for (log_time, log_weight) in log_times(picked.len()) {
        let exposures = picked.iter().map(|utility| sign * utility - rest + log_time);
        let (logs, slopes): (Vec<f64>, Vec<f64>) = exposures.clone().map(rung).unzip();
        let share = (log_weight + logs.iter().sum::<f64>() - log_chance).exp();
        let offsets: Vec<f64> = slopes.iter().zip(&pulls).map(|(a, b)| a - b).collect();
        for (index, (row, exposure)) in bends.iter_mut().zip(exposures).enumerate() {
            add_scaled(row, -share * offsets[index], &offsets);
            row[index] += share * slopes[index] * (exposure.min(50.0).exp() + slopes[index] - 1.0);
        }
    }
    (pulls.iter().sum(), bends)
}
