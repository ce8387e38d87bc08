//! Steps 4 to 6 of Algorithm 1: the minimal separable pairs.
//!
//! A separable pair stays separable when widened, so two pointers find the narrowest pair at each
//! lower landmark in under `2m` decisions. With a tolerance that need not hold, so the search
//! goes both ways from the last pair's width.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::predict::Separator;
use super::sample::{Sample, Sides};
use super::tolerant::{Ruling, Tolerant};
use crate::bits::BitMatrix;
use crate::features::FeatureMap;
use crate::monitor::{Cancelled, Monitor};
use crate::separation::programs::Limits;
use crate::separation::{Decision, Engine, Solver, Without};
use crate::threads;

/// Lower landmarks in a stretch of the sweep. Stretches start cold, so threads can take them in
/// any order, and their bounds never depend on the number of threads.
const STRETCH: usize = 18;

#[derive(Clone, Copy)]
pub struct Settings {
    pub solver: Solver,
    /// The share of a pair's sets that its separator may get wrong.
    pub tolerance: f64,
    /// Settle by an integer program what the hinge fit cannot keep.
    pub exact: bool,
    /// Replace each separator by the one of least L1 length.
    pub sparse: bool,
    /// For all of good_lp's programs together.
    pub time_limit: Option<Duration>,
    pub n_jobs: usize,
}

pub struct Pair {
    pub lower: usize,
    pub upper: usize,
    pub separator: Separator,
}

#[derive(Default)]
pub struct Fit {
    pub pairs: Vec<Pair>,
    pub n_decisions: usize,
    /// Programs that the solver failed or had no time for.
    pub n_undecided: usize,
}

/// `counts` and `levels` describe the rows of `sets`; each landmark must be among them.
/// The monitor advances by one for each lower landmark.
pub fn fit(
    sets: &BitMatrix,
    counts: &[usize],
    levels: &[usize],
    n_landmarks: usize,
    map: &FeatureMap,
    settings: Settings,
    monitor: &Monitor,
) -> Result<Fit, Cancelled> {
    let sample = Sample::new(sets, counts, levels, n_landmarks, map, settings.n_jobs, monitor)?;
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
    Ok(fit)
}

struct Sweep<'a> {
    sample: &'a Sample,
    n_landmarks: usize,
    settings: Settings,
    limits: Limits<'a>,
}

/// Decides pairs in turn, each warm from the last.
struct Judge<'a> {
    sample: &'a Sample,
    engine: Engine<'a>,
    tolerant: Tolerant<'a>,
    fit: Fit,
}

impl Judge<'_> {
    fn pair(&mut self, lower: usize, upper: usize) -> Result<Option<Pair>, Cancelled> {
        let mut sides = Sides::new(self.sample, lower, upper);
        self.engine.retain(|id| sides.contains(id));
        self.fit.n_decisions += 1;
        let ruling = match self.engine.decide(&mut sides)? {
            Decision::Separable(direction) => Ruling::Kept(self.sample.separator(&direction).0),
            Decision::Inseparable(_) => self.tolerant.judge(&mut sides)?,
            Decision::Undecided => Ruling::Undecided,
        };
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

impl<'a> Sweep<'a> {
    fn engine(&self) -> Engine<'a> {
        Engine::new(self.sample.dimension(), self.settings.solver, self.limits)
    }

    /// The narrowest kept pair at each of these lower landmarks.
    fn stretch(&self, lowers: Range<usize>) -> Result<Fit, Cancelled> {
        let Settings { tolerance, exact, solver, .. } = self.settings;
        let direction = vec![0.0; self.sample.dimension()];
        let tolerant = Tolerant { tolerance, exact, solver, limits: self.limits, direction };
        let mut judge =
            Judge { sample: self.sample, engine: self.engine(), tolerant, fit: Fit::default() };
        let mut reached = 0;
        for lower in lowers {
            let start = reached.max(lower + 1);
            let kept = match (tolerance > 0.0, exact) {
                (false, _) => judge.first_kept(lower, start..self.n_landmarks)?,
                (true, true) => judge.first_kept(lower, lower + 1..self.n_landmarks)?,
                (true, false) => judge.kept_near(lower, start, self.n_landmarks - 1)?,
            };
            match &kept {
                Some(pair) => reached = pair.upper,
                None if tolerance == 0.0 => reached = self.n_landmarks,
                None => {}
            }
            judge.fit.pairs.extend(kept);
            self.limits.monitor.advance(1);
        }
        Ok(judge.fit)
    }

    /// Each separator keeps right all the sets that it had right.
    fn sparsify(&self, fit: &mut Fit) -> Result<(), Cancelled> {
        let directions = threads::map(fit.pairs.len(), self.settings.n_jobs, |index| {
            let pair = &fit.pairs[index];
            let mut sides = Sides::new(self.sample, pair.lower, pair.upper);
            let mistakes = sides.mistakes(&pair.separator);
            self.engine().sparsest(&mut Without { rows: &mut sides, dropped: &mistakes })
        })?;
        for (pair, direction) in fit.pairs.iter_mut().zip(directions) {
            match direction {
                Some(direction) => pair.separator = self.sample.separator(&direction).0,
                None => fit.n_undecided += 1,
            }
        }
        Ok(())
    }
}
