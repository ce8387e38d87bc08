//! Whether a pair has a perfect separator: a presolve that suits the rows, then the engine.

use super::descent::Descent;
use super::narrow::Narrow;
use super::sample::Sample;
use super::sides::Sides;
use crate::monitor::Cancelled;
use crate::separation::programs::Limits;
use crate::separation::{Decision, Engine, Rows, Solver};

enum Presolve<'a> {
    OneWord(Box<Narrow<'a, 1>>),
    TwoWords(Box<Narrow<'a, 2>>),
    Wide(Descent),
    None,
}

/// Decides pairs in turn, each warm from the last.
pub struct Separating<'a> {
    presolve: Presolve<'a>,
    engine: Engine<'a>,
    limits: Limits<'a>,
}

impl<'a> Separating<'a> {
    pub fn new(sample: &'a Sample, solver: Solver, limits: Limits<'a>) -> Self {
        let presolve = if solver == Solver::Lp {
            Presolve::None
        } else if let Some(narrow) = Narrow::new(sample) {
            Presolve::OneWord(Box::new(narrow))
        } else if let Some(narrow) = Narrow::new(sample) {
            Presolve::TwoWords(Box::new(narrow))
        } else if is_wide(sample) {
            Presolve::Wide(Descent::new(sample.dimension()))
        } else {
            Presolve::None
        };
        Self { presolve, engine: Engine::new(sample.dimension(), solver, limits), limits }
    }

    pub fn decide(&mut self, sides: &mut Sides) -> Result<Decision, Cancelled> {
        let monitor = self.limits.monitor;
        let decision = match &mut self.presolve {
            Presolve::OneWord(narrow) => narrow.decide(sides, monitor)?,
            Presolve::TwoWords(narrow) => narrow.decide(sides, monitor)?,
            Presolve::Wide(descent) => descent.decide(sides, cost_of_pivots(sides), monitor)?,
            Presolve::None => Decision::Undecided,
        };
        if decision != Decision::Undecided {
            return Ok(decision);
        }
        self.engine.retain(|id| sides.contains(id));
        self.engine.decide(sides)
    }
}

/// Whether passes over the rows cost less than pivots, which write each row out in full.
fn is_wide(sample: &Sample) -> bool {
    let n_columns = sample.features.n_columns();
    n_columns > 512 || n_columns > 128 && 16 * sample.features.row_cost() < n_columns
}

/// About what the engine would spend on a pair, in look-ups.
fn cost_of_pivots(sides: &Sides) -> usize {
    let size = sides.dimension().min(sides.sample.counts.len());
    (size * size).saturating_mul(sides.dimension())
}
