//! Steps 4 to 6 of Algorithm 1: the minimal separable pairs.
//!
//! A separable pair stays separable when widened, so two pointers find the narrowest pair at each
//! lower landmark in about `2m` decisions. With a tolerance that need not hold, so the search
//! goes both ways from the last pair's width.

use std::ops::Range;
use std::time::Instant;

use super::features::Described;
use super::predict::Separator;
use super::sample::Sample;
use super::settings::Settings;
use super::sides::Sides;
use super::simplex;
use super::tolerant::{Judge, Ruling};
use crate::monitor::{Cancelled, Monitor};
use crate::separation::programs::Limits;
use crate::separation::{Engine, Rows, Solver, Without};
use crate::threads;

/// Lower landmarks in a stretch of the sweep. Stretches start cold, so threads can take them in
/// any order, and their bounds never depend on the number of threads.
const STRETCH: usize = 32;

pub struct Pair {
    pub lower: usize,
    pub upper: usize,
    pub separator: Separator,
}

#[derive(Default)]
pub struct Fit {
    pub pairs: Vec<Pair>,
    /// The features that the separators have weights for. One that no set has may be left out.
    pub features: Vec<usize>,
    pub n_decisions: usize,
    /// Programs that the solver failed or had no time for.
    pub n_undecided: usize,
}

/// `counts` and `levels` describe the sets; each landmark must be among them.
/// The monitor advances by one for each lower landmark.
pub fn fit(
    described: Described,
    counts: &[usize],
    levels: &[usize],
    n_landmarks: usize,
    settings: Settings,
    monitor: &Monitor,
) -> Result<Fit, Cancelled> {
    let sample = Sample::new(described, counts, levels, n_landmarks, settings.n_jobs, monitor)?;
    let deadline = settings.time_limit.and_then(|limit| Instant::now().checked_add(limit));
    let sweep =
        Sweep { sample: &sample, n_landmarks, settings, limits: Limits { deadline, monitor } };
    let n_lower = n_landmarks.saturating_sub(1);
    let n_stretches = n_lower.div_ceil(STRETCH).next_multiple_of(2);
    let stretches = threads::map(n_stretches, settings.n_jobs, |index| {
        sweep.stretch(index * n_lower / n_stretches..(index + 1) * n_lower / n_stretches)
    })?;
    let mut fit = Fit::default();
    for stretch in stretches {
        fit.n_decisions += stretch.n_decisions;
        fit.n_undecided += stretch.n_undecided;
        for pair in stretch.pairs {
            // Lower ends only rise, so a pair that ends no earlier than this one contains it.
            while fit.pairs.last().is_some_and(|last| last.upper >= pair.upper) {
                fit.pairs.pop();
            }
            fit.pairs.push(pair);
        }
    }
    if settings.sparse {
        sweep.sparsify(&mut fit)?;
    }
    Ok(Fit { features: sample.columns, ..fit })
}

struct Sweep<'a> {
    sample: &'a Sample,
    n_landmarks: usize,
    settings: Settings,
    limits: Limits<'a>,
}

/// The search for pairs within one stretch.
struct Search<'a> {
    sample: &'a Sample,
    judge: Judge<'a>,
    fit: Fit,
}

impl Search<'_> {
    fn pair(&mut self, lower: usize, upper: usize) -> Result<Option<Pair>, Cancelled> {
        let ruling = self.judge.rule(&mut Sides::new(self.sample, lower, upper))?;
        self.fit.n_decisions += 1;
        self.fit.n_undecided += usize::from(matches!(ruling, Ruling::Undecided));
        Ok(match ruling {
            Ruling::Kept(separator) => Some(Pair { lower, upper, separator }),
            Ruling::Refused | Ruling::Undecided => None,
        })
    }

    fn first_kept(
        &mut self,
        lower: usize,
        uppers: impl Iterator<Item = usize>,
    ) -> Result<Option<Pair>, Cancelled> {
        uppers.map(|upper| self.pair(lower, upper)).find_map(Result::transpose).transpose()
    }

    /// Where every pair wider than a kept one is kept: gallops until one is, and then bisects.
    fn narrowest(&mut self, lower: usize, uppers: Range<usize>) -> Result<Option<Pair>, Cancelled> {
        let (mut open, mut kept) = (uppers.clone(), None);
        while !open.is_empty() {
            let stride =
                if kept.is_some() { open.len() / 2 } else { (open.start - uppers.start) / 4 };
            let upper = (open.start + stride).min(open.end - 1);
            match self.pair(lower, upper)? {
                Some(pair) => (open.end, kept) = (upper, Some(pair)),
                None => open.start = upper + 1,
            }
        }
        Ok(kept)
    }

    /// Widens from `start` in growing steps until a pair is kept, then narrows while one is.
    fn kept_near(
        &mut self,
        lower: usize,
        start: usize,
        last: usize,
    ) -> Result<Option<Pair>, Cancelled> {
        let wider =
            |&upper: &usize| (upper < last).then(|| last.min(upper + 1 + (upper - start) / 2));
        let uppers: Vec<usize> = std::iter::successors(Some(start), wider).collect();
        let Some(mut kept) = self.first_kept(lower, uppers.iter().copied())? else {
            return Ok(None);
        };
        while kept.upper > lower + 1 && !uppers.contains(&(kept.upper - 1)) {
            let Some(narrower) = self.pair(lower, kept.upper - 1)? else { break };
            kept = narrower;
        }
        Ok(Some(kept))
    }
}

impl Sweep<'_> {
    /// The narrowest kept pair at each of these lower landmarks.
    fn stretch(&self, lowers: Range<usize>) -> Result<Fit, Cancelled> {
        let Settings { tolerance, exact, .. } = self.settings;
        let judge = Judge::new(self.sample, self.settings, self.limits);
        let mut search = Search { sample: self.sample, judge, fit: Fit::default() };
        let mut reached = 0;
        for lower in lowers {
            let start = reached.max(lower + 1);
            let kept = match (tolerance > 0.0, exact) {
                (false, _) => search.narrowest(lower, start..self.n_landmarks)?,
                (true, true) => search.first_kept(lower, lower + 1..self.n_landmarks)?,
                (true, false) => search.kept_near(lower, start, self.n_landmarks - 1)?,
            };
            match &kept {
                Some(pair) => reached = pair.upper,
                None if tolerance == 0.0 => reached = self.n_landmarks,
                None => {}
            }
            search.fit.pairs.extend(kept);
            self.limits.monitor.advance(1);
        }
        Ok(search.fit)
    }

    /// Each separator keeps right all the sets that it had right.
    fn sparsify(&self, fit: &mut Fit) -> Result<(), Cancelled> {
        let directions = threads::map(fit.pairs.len(), self.settings.n_jobs, |index| {
            self.sparsest(&fit.pairs[index])
        })?;
        for (pair, direction) in fit.pairs.iter_mut().zip(directions) {
            match direction {
                Some(direction) => pair.separator = self.sample.separator(&direction).0,
                None => fit.n_undecided += 1,
            }
        }
        Ok(())
    }

    fn sparsest(&self, pair: &Pair) -> Result<Option<Vec<f64>>, Cancelled> {
        let mut sides = Sides::new(self.sample, pair.lower, pair.upper);
        let right = sides.kept_right(&sides.ids(), &pair.separator);
        if self.settings.solver == Solver::Auto
            && let Some(direction) = simplex::least_l1(&sides, &right, self.limits.monitor)?
        {
            return Ok(Some(direction));
        }
        let mut dropped = vec![true; sides.n_ids()];
        right.into_iter().for_each(|id| dropped[id] = false);
        let engine = Engine::new(sides.dimension(), self.settings.solver, self.limits);
        engine.sparsest(&mut Without { rows: &mut sides, dropped: &dropped })
    }
}
