//! The loss of many answers, as a function of the things' utilities and the covariates' effects.
//!
//! Those two lie in one vector of values. A task of `k` things has `k - 1` margins: the lead of its
//! best thing over each other one.

use super::cavity::Cavities;
use super::{Curvature, Likelihood, Link, Loss, SCRATCH_PER_SLOT, Tasks};
use crate::vector::{add_scaled, dot, scale, vectorised};

/// Margins are worked on this many at a time, so that they stay in the cache.
const CHUNK: usize = 512;

/// A task works on this many columns of a matrix at a time, for the same reason.
const COLUMNS: usize = 64;

/// The least share of a weight's precision that is taken to come from elsewhere than one pair.
const LEAST_UNHEARD: f64 = 1e-6;

pub enum Outcomes {
    /// Every task is a pair. These are the ties, in rising order.
    Pairs(Vec<usize>),
    Tasks(Tasks),
}

pub struct Observations {
    pub n_things: usize,
    pub outcomes: Outcomes,
    /// By task.
    pub weights: Vec<f64>,
    /// By margin: its two things; a factor on their utilities, unless all are 1; and for each
    /// covariate, the first thing's value less the second's.
    pub sides: Vec<[u32; 2]>,
    pub gains: Vec<f64>,
    pub covariates: Vec<Vec<f64>>,
}

pub struct Derivatives {
    pub gradient: Vec<f64>,
    pub by_threshold: f64,
    pub curvature: Curvature,
}

impl Observations {
    pub fn n_values(&self) -> usize {
        self.n_things + self.covariates.len()
    }

    #[inline(always)]
    fn gain(&self, margin: usize) -> f64 {
        self.gains.get(margin).copied().unwrap_or(1.0)
    }

    /// Writes the margins from `start` on. Each loop is plain, so that it runs at full speed.
    #[inline(always)]
    fn margins(&self, start: usize, values: &[f64], margins: &mut [f64]) {
        for (margin, &[first, second]) in margins.iter_mut().zip(&self.sides[start..]) {
            *margin = values[first as usize] - values[second as usize];
        }
        for (margin, gain) in margins.iter_mut().zip(self.gains.get(start..).unwrap_or(&[])) {
            *margin *= gain;
        }
        for (covariate, &effect) in self.covariates.iter().zip(&values[self.n_things..]) {
            add_scaled(margins, effect, &covariate[start..]);
        }
    }

    /// The transpose of `margins`, added to `sums`. It spoils the shares.
    #[inline(always)]
    fn gather(&self, start: usize, shares: &mut [f64], sums: &mut [f64]) {
        for (covariate, sum) in self.covariates.iter().zip(&mut sums[self.n_things..]) {
            *sum += dot(shares, &covariate[start..]);
        }
        for (share, gain) in shares.iter_mut().zip(self.gains.get(start..).unwrap_or(&[])) {
            *share *= gain;
        }
        for (share, &[first, second]) in shares.iter().zip(&self.sides[start..]) {
            sums[first as usize] += share;
            sums[second as usize] -= share;
        }
    }

    /// Here and below, there is one threshold for each task, or one for all.
    pub fn loss(&self, values: &[f64], link: &Link, thresholds: &[f64]) -> f64 {
        let mut total = 0.0;
        match &self.outcomes {
            Outcomes::Pairs(ties) => {
                let add = |_, _: &mut [f64], losses: &[f64]| total += losses.iter().sum::<f64>();
                self.each_chunk(ties, values, (link, thresholds), |loss| loss.value, add);
            }
            Outcomes::Tasks(tasks) => {
                self.each_task(tasks, values, link, |task, _, _, loss| {
                    total += self.weights[task] * loss
                });
            }
        }
        total
    }

    pub fn derivatives(&self, values: &[f64], link: &Link, thresholds: &[f64]) -> Derivatives {
        let (mut gradient, mut by_threshold) = (vec![0.0; self.n_values()], 0.0);
        let mut curvature = Curvature::with_room(self.sides.len());
        match &self.outcomes {
            Outcomes::Pairs(ties) => {
                let add = |start, slopes: &mut [f64], curvatures: &[f64]| {
                    curvature.diagonal.extend(curvatures);
                    self.gather(start, slopes, &mut gradient);
                };
                by_threshold =
                    self.each_chunk(ties, values, (link, thresholds), |loss| loss.curvature, add);
            }
            Outcomes::Tasks(tasks) => {
                self.each_task(tasks, values, link, |task, utilities, slopes, _| {
                    let (start, weight) = (curvature.diagonal.len(), self.weights[task]);
                    scale(slopes, -weight);
                    self.gather(start, &mut slopes[1..], &mut gradient);
                    curvature.add_task(tasks.stages(task), link, utilities, weight, slopes);
                })
            }
        }
        Derivatives { gradient, by_threshold, curvature }
    }

    /// For pairs, under expectation propagation with cavities of these variances. Also the loss,
    /// and its slope and curvature in the scale, as in `Cavities::loss`.
    pub fn propagated(
        &self,
        values: &[f64],
        link: &Link,
        thresholds: &[f64],
        variances: &[f64],
    ) -> (Derivatives, [f64; 3]) {
        let Outcomes::Pairs(ties) = &self.outcomes else { panic!("only pairs have cavities") };
        let (mut margins, mut ties) = (vec![0.0; self.sides.len()], ties.iter().peekable());
        let (mut curvature, cavities) = (Curvature::with_room(margins.len()), Cavities::new(link));
        let (mut gradient, mut by_threshold) = (vec![0.0; self.n_values()], 0.0);
        let mut totals = [0.0; 3];
        self.margins(0, values, &mut margins);
        for (task, (margin, weight)) in margins.iter_mut().zip(&self.weights).enumerate() {
            let threshold = thresholds[task % thresholds.len()];
            let is_tie = ties.next_if_eq(&&task).is_some();
            let (loss, by_scale) = cavities.loss(*margin, variances[task], threshold, is_tie);
            *margin = weight * loss.slope;
            curvature.diagonal.push(weight * loss.curvature);
            by_threshold += weight * loss.by_threshold;
            add_scaled(&mut totals, *weight, &[loss.value, by_scale[0], by_scale[1]]);
        }
        self.gather(0, &mut margins, &mut gradient);
        (Derivatives { gradient, by_threshold, curvature }, totals)
    }

    /// Gives `add` each chunk's start, and its pairs' weighted slopes and one other `part` of their
    /// loss. Returns the slope in the threshold.
    fn each_chunk(
        &self,
        mut ties: &[usize],
        values: &[f64],
        (link, thresholds): (&Link, &[f64]),
        part: impl Fn(Loss<f64>) -> f64,
        mut add: impl FnMut(usize, &mut [f64], &[f64]),
    ) -> f64 {
        let (shared, own) =
            if let [one] = *thresholds { (one, &[][..]) } else { (0.0, thresholds) };
        let ([margins, slopes, parts], mut by_threshold) = (&mut [[0.0; CHUNK]; 3], 0.0);
        vectorised(
            #[inline(always)]
            || {
                for (start, weights) in (0..).step_by(CHUNK).zip(self.weights.chunks(CHUNK)) {
                    let (slopes, parts) =
                        (&mut slopes[..weights.len()], &mut parts[..weights.len()]);
                    self.margins(start, values, slopes);
                    margins[..weights.len()].copy_from_slice(slopes);
                    add_scaled(slopes, -1.0, own.get(start..).unwrap_or(&[]));
                    link.wins(slopes, shared, parts, &part);
                    by_threshold -= dot(weights, slopes);
                    let n_ties = ties.partition_point(|&task| task < start + CHUNK);
                    for &task in ties.split_off(..n_ties).expect("so many") {
                        let at = task - start;
                        let loss = link.tie(margins[at], own.get(task).copied().unwrap_or(shared));
                        by_threshold += weights[at] * (loss.by_threshold + slopes[at]);
                        (slopes[at], parts[at]) = (loss.slope, part(loss));
                    }
                    multiply(slopes, weights);
                    multiply(parts, weights);
                    add(start, slopes, parts);
                }
            },
        );
        by_threshold
    }

    /// Gives `add` each task, its slots' utilities and slopes, and its loss, all unweighted.
    fn each_task(
        &self,
        tasks: &Tasks,
        values: &[f64],
        link: &Link,
        mut add: impl FnMut(usize, &[f64], &mut [f64], f64),
    ) {
        let mut room = Vec::new();
        for task in 0..self.weights.len() {
            let slots = tasks.slots(task..task + 1);
            room.clear();
            room.resize((2 + SCRATCH_PER_SLOT) * slots.len(), 0.0);
            let (utilities, rest) = room.split_at_mut(slots.len());
            let (slopes, scratch) = rest.split_at_mut(slots.len());
            self.margins(slots.start - task, values, &mut utilities[1..]);
            scale(utilities, -1.0);
            let loss = tasks.loss(task, link, utilities, None, slopes, scratch).0;
            add(task, utilities, slopes, loss);
        }
    }

    /// The Hessian times a matrix that has a row for each value.
    pub fn hessian_times(&self, curvature: &Curvature, values: &[f64], width: usize) -> Vec<f64> {
        let mut sums = vec![0.0; values.len()];
        vectorised(
            #[inline(always)]
            || {
                if matches!(self.outcomes, Outcomes::Tasks(_)) {
                    // A vector gets loops of its own, in which the width is known.
                    match width {
                        1 => self.add_tasks_times(curvature, values, 1, &mut sums),
                        _ => self.add_tasks_times(curvature, values, width, &mut sums),
                    }
                } else if width > 1 {
                    self.add_diagonal_times(&curvature.diagonal, values, width, &mut sums);
                } else {
                    let margins = &mut [0.0; CHUNK];
                    for (start, entries) in
                        (0..).step_by(CHUNK).zip(curvature.diagonal.chunks(CHUNK))
                    {
                        let margins = &mut margins[..entries.len()];
                        self.margins(start, values, margins);
                        multiply(margins, entries);
                        self.gather(start, margins, &mut sums);
                    }
                }
            },
        );
        sums
    }

    #[inline(always)]
    fn add_tasks_times(
        &self,
        curvature: &Curvature,
        values: &[f64],
        width: usize,
        sums: &mut [f64],
    ) {
        let (mut leads, mut totals) = (Vec::new(), Vec::new());
        for first in (0..width).step_by(COLUMNS) {
            let count = if width <= COLUMNS { width } else { COLUMNS.min(width - first) };
            for block in &curvature.blocks {
                leads.clear();
                leads.resize(block.margins.len() * count, 0.0);
                for (margin, lead) in block.margins.clone().zip(leads.chunks_exact_mut(count)) {
                    self.each_part(
                        margin,
                        #[inline(always)]
                        |row, entry| {
                            add_scaled(lead, entry, &values[row * width + first..][..count])
                        },
                    );
                }
                curvature.multiply(block, &mut leads, count, &mut totals);
                for (margin, lead) in block.margins.clone().zip(leads.chunks_exact(count)) {
                    self.each_part(
                        margin,
                        #[inline(always)]
                        |row, entry| {
                            add_scaled(&mut sums[row * width + first..][..count], entry, lead)
                        },
                    );
                }
            }
        }
    }

    #[inline(always)]
    fn add_diagonal_times(&self, diagonal: &[f64], values: &[f64], width: usize, sums: &mut [f64]) {
        let (mut total, mut parts) = (vec![0.0; width], Vec::new());
        for (margin, &entry) in diagonal.iter().enumerate() {
            parts.clear();
            self.each_part(margin, |row, entry| parts.push((row, entry)));
            add_outer(&parts, entry, values, &mut total, sums);
        }
    }

    /// Visits the values that a margin is made of, each with its coefficient.
    #[inline(always)]
    fn each_part(&self, margin: usize, mut visit: impl FnMut(usize, f64)) {
        let ([first, second], gain) = (self.sides[margin], self.gain(margin));
        visit(first as usize, gain);
        visit(second as usize, -gain);
        for (row, covariate) in (self.n_things..).zip(&self.covariates) {
            visit(row, covariate[margin]);
        }
    }

    /// The Hessian's diagonal in the things' utilities. Given `variances`, a pair counts for less as
    /// far as other weights could explain it too, as in one round of belief propagation. They are
    /// by thing: of its utility, and of a typical one of its weights.
    pub fn degrees(&self, curvature: &Curvature, variances: Option<[&[f64]; 2]>) -> Vec<f64> {
        let variances = variances.filter(|_| matches!(self.outcomes, Outcomes::Pairs(_)));
        let mut degrees = vec![0.0; self.n_things];
        for (margin, (sides, entry)) in self.sides.iter().zip(&curvature.diagonal).enumerate() {
            let (first, second, gain) = (sides[0] as usize, sides[1] as usize, self.gain(margin));
            let entry = if first == second { 0.0 } else { entry * gain * gain };
            let Some([all, one]) = variances else {
                degrees[first] += entry;
                degrees[second] += entry;
                continue;
            };
            // Had they not heard this pair, the weights would vary so many times more.
            let unheard = |row: usize| (1.0 - entry * one[row]).max(LEAST_UNHEARD).recip();
            let (a, b) = (unheard(first), unheard(second));
            let total = 1.0 + entry * (a * all[first] + b * all[second]);
            degrees[first] += entry / (total - entry * a * one[first]);
            degrees[second] += entry / (total - entry * b * one[second]);
        }
        for block in &curvature.blocks {
            // The margins of a task share their first thing, and their gain.
            let (best, gain) = (self.sides[block.margins.start][0], self.gain(block.margins.start));
            let of_best = curvature.squares(block, |margin, square| {
                degrees[self.sides[margin][1] as usize] += gain * gain * square;
            });
            degrees[best as usize] += gain * gain * of_best;
        }
        degrees.into_iter().map(|degree| degree.max(0.0)).collect()
    }
}

#[inline(always)]
fn multiply(target: &mut [f64], factors: &[f64]) {
    for (target, factor) in target.iter_mut().zip(factors) {
        *target *= factor;
    }
}

/// Adds to `sums` the sparse vector's outer product, times `factor` and the matrix of `values`.
/// `total` is room for one row.
#[inline(always)]
fn add_outer(
    vector: &[(usize, f64)],
    factor: f64,
    values: &[f64],
    total: &mut [f64],
    sums: &mut [f64],
) {
    let width = total.len();
    total.fill(0.0);
    for &(row, entry) in vector {
        add_scaled(total, entry, &values[row * width..][..width]);
    }
    for &(row, entry) in vector {
        add_scaled(&mut sums[row * width..][..width], factor * entry, total);
    }
}
