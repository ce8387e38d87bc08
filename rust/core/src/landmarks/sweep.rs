//! Steps 4 to 6 of Algorithm 1: the minimal separable pairs.
//!
//! A separable pair stays separable when widened, so two pointers find the narrowest pair at each
//! lower landmark in under `2m` decisions.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::predict::Separator;
use super::sample::{Sample, Sides};
use crate::bits::BitMatrix;
use crate::features::FeatureMap;
use crate::monitor::{Cancelled, Monitor};
use crate::separation::{Decision, Engine, Solver};
use crate::threads;

/// Lower landmarks in a stretch of the sweep. Stretches start cold, so threads can take them in
/// any order, and their bounds never depend on the number of threads.
const STRETCH: usize = 13;

#[derive(Clone, Copy)]
pub struct Settings {
    pub solver: Solver,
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
    let sweep = Sweep { sample: &sample, n_landmarks, settings, deadline, monitor };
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
    deadline: Option<Instant>,
    monitor: &'a Monitor,
}

impl<'a> Sweep<'a> {
    fn engine(&self) -> Engine<'a> {
        Engine::new(self.sample.dimension(), self.settings.solver, self.deadline, self.monitor)
    }

    /// The narrowest separable pair at each of these lower landmarks.
    fn stretch(&self, lowers: Range<usize>) -> Result<Fit, Cancelled> {
        let mut fit = Fit::default();
        let mut engine = self.engine();
        let mut upper = 0;
        for lower in lowers {
            upper = upper.max(lower + 1);
            while upper < self.n_landmarks {
                let mut sides = Sides::new(self.sample, lower, upper);
                engine.retain(|id| sides.contains(id));
                fit.n_decisions += 1;
                match engine.decide(&mut sides)? {
                    Decision::Separable(direction) => {
                        fit.pairs.push(Pair {
                            lower,
                            upper,
                            separator: self.sample.separator(&direction).0,
                        });
                        break;
                    }
                    Decision::Inseparable(_) => {}
                    Decision::Undecided => fit.n_undecided += 1,
                }
                upper += 1;
            }
            self.monitor.advance(1);
        }
        Ok(fit)
    }

    fn sparsify(&self, fit: &mut Fit) -> Result<(), Cancelled> {
        let directions = threads::map(fit.pairs.len(), self.settings.n_jobs, |index| {
            let Pair { lower, upper, .. } = fit.pairs[index];
            self.engine().sparsest(&mut Sides::new(self.sample, lower, upper))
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
