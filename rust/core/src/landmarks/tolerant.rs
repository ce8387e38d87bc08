//! Step 5 of both algorithms: is there a separator with few enough mistakes?

use super::hinge;
use super::predict::Separator;
use super::sample::Sample;
use super::separating::Separating;
use super::settings::Settings;
use super::sides::Sides;
use crate::monitor::Cancelled;
use crate::separation::programs::{self, Budget, Cover, Limits};
use crate::separation::{Decision, Engine, Rows, Solver, Without};

pub enum Ruling {
    Kept(Separator),
    Refused,
    Undecided,
}

/// The most mistakes that a kept separator may make.
struct Allowance {
    in_all: usize,
    /// Under half of each side, so that a constant never passes.
    by_side: [usize; 2],
}

impl Allowance {
    fn new(sides: &Sides, tolerance: f64) -> Self {
        let totals = sides.totals();
        // The nudge keeps 0.29 × 100 from rounding down to 28.
        let in_all = (tolerance * (totals[0] + totals[1]) as f64 + 1e-9) as usize;
        Self { in_all, by_side: totals.map(|total| (total - 1) / 2) }
    }

    /// The separator along `direction` with fewest mistakes, counted exactly, if it is allowed.
    fn best_along(&self, sides: &Sides, direction: &[f64]) -> Option<Separator> {
        let weights = sides.sample.separator(direction).0.weights;
        let ids = sides.ids();
        let mut scored: Vec<_> = sides.scores(&ids, &weights).into_iter().zip(ids).collect();
        scored.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut mistakes = [sides.totals()[0], 0];
        let mut best: Option<(usize, f64)> = None;
        for neighbours in scored.windows(2) {
            let ((score, id), next_score) = (neighbours[0], neighbours[1].0);
            match id % 2 {
                0 => mistakes[0] -= sides.count(id),
                _ => mistakes[1] += sides.count(id),
            }
            let total = mistakes[0] + mistakes[1];
            let allowed = total <= self.in_all
                && mistakes[0] <= self.by_side[0]
                && mistakes[1] <= self.by_side[1];
            let threshold = ((score + next_score) / 2.0).floor() + 0.5;
            let is_between = score < threshold && threshold < next_score;
            if allowed && is_between && best.is_none_or(|(fewest, _)| total < fewest) {
                best = Some((total, threshold));
            }
        }
        best.map(|(_, threshold)| Separator { weights, threshold })
    }
}

/// A pair whose hinge fit gets more than this share of its sets wrong is taken to have no perfect
/// separator, since proving that can take far longer than the fit.
const HOPELESS: f64 = 0.05;
/// With no more features than this the proof is quick. It is needed, too: under heavy tails the
/// hinge fit can be far from a perfect separator.
const ALWAYS_PROVED: usize = 128;

/// Judges pairs in turn, each warm from the last.
pub struct Judge<'a> {
    settings: Settings,
    limits: Limits<'a>,
    perfect: Separating<'a>,
    /// The last hinge fit, from which the next one starts.
    direction: Vec<f64>,
}

impl<'a> Judge<'a> {
    pub fn new(sample: &'a Sample, settings: Settings, limits: Limits<'a>) -> Self {
        let perfect = Separating::new(sample, settings.solver, limits);
        Self { settings, limits, perfect, direction: vec![0.0; sample.dimension()] }
    }

    pub fn rule(&mut self, sides: &mut Sides) -> Result<Ruling, Cancelled> {
        let Settings { tolerance, exact, solver, .. } = self.settings;
        let allowance = (tolerance > 0.0).then(|| Allowance::new(sides, tolerance));
        let Some(allowance) = allowance.filter(|allowance| allowance.in_all > 0) else {
            return self.perfectly(sides);
        };
        match solver {
            Solver::Auto => hinge::by_descent(sides, &mut self.direction, self.limits.monitor)?,
            Solver::Lp => match hinge::by_lp(sides, self.limits)? {
                Some(direction) => self.direction = direction,
                None => return Ok(Ruling::Undecided),
            },
        }
        match allowance.best_along(sides, &self.direction) {
            Some(separator) => Ok(Ruling::Kept(separator)),
            None if exact => self.search(sides, &allowance),
            None if self.is_hopeless(sides) => Ok(Ruling::Refused),
            None => self.perfectly(sides),
        }
    }

    fn is_hopeless(&self, sides: &Sides) -> bool {
        if sides.sample.features.n_columns() <= ALWAYS_PROVED {
            return false;
        }
        let products = sides.products(&sides.ids(), &self.direction);
        let n_wrong = products.iter().filter(|&&product| product <= 0.0).count();
        n_wrong as f64 > HOPELESS * products.len() as f64
    }

    fn perfectly(&mut self, sides: &mut Sides) -> Result<Ruling, Cancelled> {
        Ok(match self.perfect.decide(sides)? {
            Decision::Separable(direction) => Ruling::Kept(sides.sample.separator(&direction).0),
            Decision::Inseparable(_) => Ruling::Refused,
            Decision::Undecided => Ruling::Undecided,
        })
    }

    /// Every proof of inseparability is a conflict: rows of which one must be a mistake. An integer
    /// program picks mistakes that meet all known conflicts, and the engine either separates the
    /// other rows or finds more conflicts. Unlike a big-M program, this misses no narrow margin.
    fn search(&self, sides: &mut Sides, allowance: &Allowance) -> Result<Ruling, Cancelled> {
        let budget = |side: Option<usize>, most| Budget {
            costs: sides
                .ids()
                .into_iter()
                .filter(|id| side.is_none_or(|side| id % 2 == side))
                .map(|id| (id, sides.count(id)))
                .collect(),
            most,
        };
        let budgets = vec![
            budget(None, allowance.in_all),
            budget(Some(0), allowance.by_side[0]),
            budget(Some(1), allowance.by_side[1]),
        ];
        let mut engine = Engine::new(sides.dimension(), self.settings.solver, self.limits);
        let mut conflicts: Vec<Vec<usize>> = Vec::new();
        let mut dropped = vec![false; sides.n_ids()];
        loop {
            engine.retain(|id| !dropped[id]);
            match engine.decide(&mut Without { rows: sides, dropped: &dropped })? {
                Decision::Undecided => return Ok(Ruling::Undecided),
                Decision::Inseparable(proof) => {
                    let heaviest =
                        proof.iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("a proof has rows");
                    dropped[heaviest.0] = true;
                    conflicts.push(
                        proof
                            .iter()
                            .filter(|(_, weight)| *weight > 1e-14)
                            .map(|(id, _)| *id)
                            .collect(),
                    );
                }
                Decision::Separable(direction) => {
                    if let Some(separator) = allowance.best_along(sides, &direction) {
                        return Ok(Ruling::Kept(separator));
                    }
                    match programs::cheapest_cover(conflicts.clone(), budgets.clone(), self.limits)?
                    {
                        Some(Cover::Rows(rows)) => {
                            dropped.fill(false);
                            rows.into_iter().for_each(|id| dropped[id] = true);
                        }
                        Some(Cover::Impossible) => return Ok(Ruling::Refused),
                        None => return Ok(Ruling::Undecided),
                    }
                }
            }
        }
    }
}
