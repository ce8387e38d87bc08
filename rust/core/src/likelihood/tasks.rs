//! Plackett and Luce's model: an answer is a series of picks, each among what is left.
//!
//! A task's things lie in consecutive slots, best first. Slots with a negative level were picked as
//! the best, lowest level first. Then those with a positive level were picked as the worst, highest
//! first. Things on one level were picked in an unknown order. A task of two follows its `Link`.

use std::ops::Range;

use super::{Likelihood, Link};
use crate::elementary::Elementary;
use crate::pack::Real;

/// The integral for a level of several things starts at this logarithm of time.
const EARLIEST: f64 = -13.0;

/// The level of a "none of these" that was on offer for the first pick alone, and lost it.
const OPT_OUT: i64 = 1 << 30;

/// Slots are counted from the task's first.
#[derive(Clone, Copy)]
pub(super) struct Stage {
    start: u32,
    split: u32,
    end: u32,
    is_worst: bool,
}

impl Stage {
    /// The slots that were picked, and those that were left.
    #[inline(always)]
    pub fn parts(self) -> (Range<usize>, Range<usize>) {
        let upper = self.start as usize..self.split as usize;
        let lower = self.split as usize..self.end as usize;
        if self.is_worst { (lower, upper) } else { (upper, lower) }
    }

    #[inline(always)]
    pub fn all(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline(always)]
    pub fn sign(self) -> f64 {
        if self.is_worst { -1.0 } else { 1.0 }
    }
}

pub struct Tasks {
    starts: Vec<usize>,
    stage_starts: Vec<usize>,
    stages: Vec<Stage>,
}

/// Writes each slot's chance of being picked among them, and returns the log of their total odds.
#[inline(always)]
pub(super) fn softmax<R: Real>(utilities: &[R], sign: R, chances: &mut [R]) -> R {
    let mut top = sign * utilities[0];
    for &utility in &utilities[1..] {
        top = top.larger(sign * utility);
    }
    let mut total = R::of(0.0);
    for (chance, &utility) in chances.iter_mut().zip(utilities) {
        *chance = (sign * utility - top).quick_exp();
        total += *chance;
    }
    let share = R::of(1.0) / total;
    for chance in chances {
        *chance = *chance * share;
    }
    top + total.quick_ln()
}

/// Replaces the utilities of one task's slots by each one's chance of being picked as the best.
pub fn pick_chances(link: &Link, slots: &mut [f64]) {
    if let [first, second] = slots {
        (*first, *second) =
            (link.chance(*first - *second, 0.0), link.chance(*second - *first, 0.0));
    } else {
        let utilities = slots.to_vec();
        softmax(&utilities, 1.0, slots);
    }
}

/// Things ring like clocks, each at the rate of its odds. A level was picked if all of it rang
/// before the first of the rest, whose time is integrated over. These are the logarithms of the
/// times, each with the logarithm of its weight in the trapezoid rule.
pub(super) fn log_times(n_picked: usize) -> impl Iterator<Item = (f64, f64)> + Clone {
    let step = 0.75 / ((n_picked + 1) as f64).sqrt();
    let count = (((2 * n_picked + 25) as f64).ln() - EARLIEST) / step;
    let log_step = step.ln();
    (0..=count as usize).map(move |node| {
        let log_time = EARLIEST + step * node as f64;
        (log_time, log_step + log_time - log_time.quick_exp())
    })
}

/// For a clock with this log rate times time: the log chance that it has rung, and its slope.
#[inline(always)]
pub(super) fn rung<R: Real>(exposure: R) -> (R, R) {
    let expected = exposure.quick_exp();
    let chance = -(-expected).growth();
    (chance.quick_ln(), expected * (R::of(1.0) - chance) / chance)
}

/// The log chance that all of `picked` come before a rest whose log total odds are `rest`.
/// Its slope in each is written to `scores`.
#[inline(always)]
pub(super) fn level_chance<R: Real>(picked: &[R], sign: R, rest: R, scores: &mut [R]) -> R {
    let (mut top, mut total) = (R::of(-1e30), R::of(0.0));
    let mut slopes = scores.to_vec();
    scores.fill(R::of(0.0));
    for (log_time, log_weight) in log_times(picked.len()) {
        let mut term = R::of(log_weight);
        for (slope, &utility) in slopes.iter_mut().zip(picked) {
            let (log_chance, score) = rung(sign * utility - rest + R::of(log_time));
            term += log_chance;
            *slope = score;
        }
        let higher = top.larger(term);
        let (kept, added) = ((top - higher).quick_exp(), (term - higher).quick_exp());
        for (score, &slope) in scores.iter_mut().zip(&slopes) {
            *score = *score * kept + slope * added;
        }
        (top, total) = (higher, total * kept + added);
    }
    for score in scores {
        *score = *score / total;
    }
    top + total.quick_ln()
}

impl Tasks {
    /// `None` unless the starts cut the slots into tasks whose levels rise.
    pub fn new(starts: Vec<usize>, levels: &[i64]) -> Option<Self> {
        let (mut stages, mut stage_starts) = (Vec::new(), vec![0]);
        for ends in starts.windows(2) {
            let task = levels.get(ends[0]..ends[1]).filter(|task| task.is_sorted())?;
            let (mut start, mut end) = (0, task.len() as u32);
            let task = task.strip_suffix(&[OPT_OUT]).unwrap_or(task);
            for level in task.chunk_by(i64::eq).take_while(|level| level[0] < 0) {
                let split = start + level.len() as u32;
                stages.extend((split < end).then_some(Stage {
                    start,
                    split,
                    end,
                    is_worst: false,
                }));
                (start, end) = (split, task.len() as u32);
            }
            for level in task.chunk_by(i64::eq).rev().take_while(|level| level[0] > 0) {
                let split = end - level.len() as u32;
                stages.extend((start < split).then_some(Stage {
                    start,
                    split,
                    end,
                    is_worst: true,
                }));
                end = split;
            }
            stage_starts.push(stages.len());
        }
        let is_whole = starts.first() == Some(&0) && starts.last() == Some(&levels.len());
        is_whole.then_some(Self { starts, stage_starts, stages })
    }

    pub fn n_tasks(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn n_slots(&self) -> usize {
        self.starts[self.n_tasks()]
    }

    #[inline(always)]
    pub(crate) fn slots(&self, tasks: Range<usize>) -> Range<usize> {
        self.starts[tasks.start]..self.starts[tasks.end]
    }

    #[inline(always)]
    pub(super) fn stages(&self, task: usize) -> &[Stage] {
        &self.stages[self.stage_starts[task]..self.stage_starts[task + 1]]
    }

    /// Minus the log chance of an answer, whose slope in each utility is written to `slopes`.
    /// With a threshold the task is a pair, and a tie if it has one level.
    /// The slope in the threshold is returned too.
    #[inline(always)]
    pub(crate) fn loss<R: Real>(
        &self,
        task: usize,
        link: &Link,
        utilities: &[R],
        threshold: Option<R>,
        slopes: &mut [R],
        scratch: &mut [R],
    ) -> (R, R) {
        let (stages, zero) = (self.stages(task), R::of(0.0));
        if let &[first, second] = utilities
            && (threshold.is_some() || !stages.is_empty())
        {
            let loss = link.of_pair(first - second, threshold.unwrap_or(zero), stages.is_empty());
            (slopes[0], slopes[1]) = (loss.slope, -loss.slope);
            return (loss.value, loss.by_threshold);
        }
        slopes.fill(zero);
        let mut loss = zero;
        for stage in stages {
            let ((picked, rest), sign) = (stage.parts(), R::of(stage.sign()));
            if picked.len() == 1 {
                let chances = &mut scratch[stage.all()];
                loss += softmax(&utilities[stage.all()], sign, chances)
                    - sign * utilities[picked.start];
                for (slope, &chance) in slopes[stage.all()].iter_mut().zip(&*chances) {
                    *slope += sign * chance;
                }
                slopes[picked.start] += -sign;
                continue;
            }
            let odds = softmax(&utilities[rest.clone()], sign, &mut scratch[rest.clone()]);
            let scores = &mut scratch[picked.clone()];
            loss += -level_chance(&utilities[picked.clone()], sign, odds, scores);
            let mut total = zero;
            for slot in picked {
                slopes[slot] += -sign * scratch[slot];
                total += scratch[slot];
            }
            for slot in rest {
                slopes[slot] += sign * total * scratch[slot];
            }
        }
        (loss, zero)
    }

    /// Each task's loss, and its slope in each slot's utility. There may be no thresholds.
    pub fn losses(
        &self,
        link: &Link,
        utilities: &[f64],
        thresholds: &[f64],
    ) -> (Vec<f64>, Vec<f64>) {
        let (mut slopes, mut scratch) = (vec![0.0; self.n_slots()], Vec::new());
        let losses = (0..self.n_tasks())
            .map(|task| {
                let slots = self.slots(task..task + 1);
                scratch.resize(slots.len(), 0.0);
                let (utilities, slopes) = (&utilities[slots.clone()], &mut slopes[slots]);
                self.loss(
                    task,
                    link,
                    utilities,
                    thresholds.get(task).copied(),
                    slopes,
                    &mut scratch,
                )
                .0
            })
            .collect();
        (losses, slopes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chance(levels: &[i64], odds: &[f64]) -> f64 {
        let utilities: Vec<f64> = odds.iter().map(|odds| odds.ln()).collect();
        let tasks = Tasks::new(vec![0, levels.len()], levels).unwrap();
        (-tasks.losses(&Link::Logit, &utilities, &[]).0[0]).exp()
    }

    #[test]
    fn chances_are_those_worked_out_by_hand() {
        let odds = [4.0, 3.0, 2.0, 1.0];
        assert!((chance(&[-1, 0, 0, 0], &odds) - 0.4).abs() < 1e-12);
        assert!((chance(&[-3, -2, -1, 0], &odds) - 0.4 * 0.5 * 2.0 / 3.0).abs() < 1e-12);
        assert!((chance(&[-1, 0, 0, 1], &odds) - 0.4 * 6.0 / 11.0).abs() < 1e-12);
        assert!((chance(&[-1, 0, 1, OPT_OUT], &odds) - 0.4 * 0.6).abs() < 1e-12);
        assert!((chance(&[-3, -2, -1, OPT_OUT], &odds) - 0.4 * 0.6).abs() < 1e-12);
        assert!((chance(&[-1, -1, 0, 0], &odds) - (0.4 * 0.5 + 0.3 * 4.0 / 7.0)).abs() < 1e-6);
    }
}
