//! Decides one family of rows after another, carrying over the rows that mattered.

use super::blocks::PaddedRows;
use super::pool::{Pool, keep_lowest};
use super::programs::{self, Limits};
use super::wolfe::Wolfe;
use super::{Decision, MARGIN_SHARE, Rows, Solver, ZERO_LENGTH, proves_inseparable, write_rows};
use crate::monitor::Cancelled;
use crate::vector::{dot, norm, vectorised};

/// Rows written out in full after each look at the pool.
const SHORTLIST: usize = 24;

pub struct Engine<'a> {
    solver: Solver,
    limits: Limits<'a>,
    wolfe: Wolfe,
    pool: Pool,
    /// The rows of the last linear program that were close to its separator.
    posed: Vec<usize>,
}

impl<'a> Engine<'a> {
    pub fn new(dimension: usize, solver: Solver, limits: Limits<'a>) -> Self {
        Self {
            solver,
            limits,
            wolfe: Wolfe::new(dimension),
            pool: Pool::default(),
            posed: Vec::new(),
        }
    }

    /// Call before `decide` when rows have left the family or changed.
    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        self.pool.retain(&keep);
        self.posed.retain(|&id| keep(id));
        self.wolfe.retain(keep);
    }

    pub fn decide(&mut self, rows: &mut impl Rows) -> Result<Decision, Cancelled> {
        if self.solver == Solver::Auto {
            let decision = self.presolve(rows)?;
            if decision != Decision::Undecided {
                return Ok(decision);
            }
            self.posed = self.wolfe.ids().to_vec();
            self.wolfe = Wolfe::new(rows.dimension());
        }
        self.solve_by_lp(rows)
    }

    fn presolve(&mut self, rows: &mut impl Rows) -> Result<Decision, Cancelled> {
        let dimension = rows.dimension();
        let mut shortlist = PaddedRows::new(dimension);
        let mut shortest = f64::INFINITY;
        let mut stalls = 0;
        loop {
            self.limits.monitor.check()?;
            if !self.wolfe.ids().is_empty() {
                if let Some(proof) = self.proof(rows) {
                    return Ok(proof);
                }
                // In exact arithmetic every round shortens the point.
                let length = norm(self.wolfe.point());
                if length < shortest {
                    shortest = length;
                } else if stalls < 3 {
                    stalls += 1;
                    self.wolfe.refine();
                } else {
                    return Ok(self.last_resort(rows));
                }
            }
            let point = self.wolfe.point();
            let floor = MARGIN_SHARE * dot(point, point);
            rows.aim(point);
            let ids = self.pool.worst(rows, floor, SHORTLIST);
            if ids.is_empty() {
                return Ok(Decision::Separable(self.wolfe.point().to_vec()));
            }
            shortlist.clear();
            for &id in &ids {
                rows.write(id, &mut shortlist.push()[..dimension]);
            }
            self.pivot(ids, &mut shortlist)?;
        }
    }

    fn proof(&mut self, rows: &impl Rows) -> Option<Decision> {
        if norm(self.wolfe.point()) < 1e-6 {
            self.wolfe.refine();
        }
        if norm(self.wolfe.point()) > ZERO_LENGTH {
            return None;
        }
        let weights = self.wolfe.combination();
        proves_inseparable(rows, &weights).then_some(Decision::Inseparable(weights))
    }

    /// Rounding has stopped the margin from growing, but any positive margin will do.
    fn last_resort(&mut self, rows: &mut impl Rows) -> Decision {
        let mut violated = Vec::new();
        rows.aim(self.wolfe.point());
        rows.scan(0.0, 1, &mut violated);
        if violated.is_empty() {
            Decision::Separable(self.wolfe.point().to_vec())
        } else {
            Decision::Undecided
        }
    }

    /// Hands Wolfe's method the worst of the candidates until none is violated.
    fn pivot(&mut self, mut ids: Vec<usize>, candidates: &mut PaddedRows) -> Result<(), Cancelled> {
        while !ids.is_empty() {
            self.limits.monitor.check()?;
            let point = self.wolfe.point();
            let (worst, product) = vectorised(
                #[inline(always)]
                || {
                    let mut worst = (0, f64::INFINITY);
                    for (index, product) in
                        candidates.products(self.wolfe.padded_point()).enumerate()
                    {
                        if product < worst.1 {
                            worst = (index, product);
                        }
                    }
                    worst
                },
            );
            let reached_zero = !self.wolfe.ids().is_empty() && norm(point) <= ZERO_LENGTH;
            if reached_zero || product > MARGIN_SHARE * dot(point, point) {
                break;
            }
            self.wolfe.add(ids.swap_remove(worst), candidates.row(worst).as_flattened());
            candidates.swap_remove(worst);
        }
        Ok(())
    }

    /// Solves on the posed rows, adds those that the answer violates, and repeats.
    fn solve_by_lp(&mut self, rows: &mut impl Rows) -> Result<Decision, Cancelled> {
        let mut direction = vec![0.0; rows.dimension()];
        loop {
            if !self.posed.is_empty() {
                let Some(margin) =
                    programs::widest_margin(write_rows(rows, &self.posed), self.limits)?
                else {
                    return Ok(Decision::Undecided);
                };
                let support = self
                    .posed
                    .iter()
                    .copied()
                    .zip(margin.row_weights)
                    .filter(|&(_, weight)| weight > 0.0);
                let support: Vec<_> = support.collect();
                if let Some(proof) = polished_proof(rows, support, margin.width) {
                    return Ok(Decision::Inseparable(proof));
                }
                direction = margin.direction;
            }
            match pose_rows_below(rows, &direction, 0.0, &mut self.posed) {
                Violations::Posed => {}
                Violations::AlreadyPosed => return Ok(Decision::Undecided),
                Violations::None => {
                    let mut priced: Vec<_> =
                        self.posed.iter().map(|&id| (id, rows.product(id))).collect();
                    keep_lowest(&mut priced, 3 * rows.dimension());
                    self.posed = priced.into_iter().map(|(id, _)| id).collect();
                    return Ok(Decision::Separable(direction));
                }
            }
        }
    }

    /// The separator of least L1 length, the last coordinate being free. `None` if the solver fails.
    pub fn sparsest(&self, rows: &mut impl Rows) -> Result<Option<Vec<f64>>, Cancelled> {
        let mut posed = Vec::new();
        let mut direction = vec![0.0; rows.dimension()];
        loop {
            // The program asks for products of 1; the slack is for the solver's tolerance.
            match pose_rows_below(rows, &direction, 1.0 - 1e-6, &mut posed) {
                Violations::None => return Ok(Some(direction)),
                Violations::AlreadyPosed => return Ok(None),
                Violations::Posed => {}
            }
            match programs::least_l1(write_rows(rows, &posed), self.limits)? {
                Some(solution) => direction = solution,
                None => return Ok(None),
            }
        }
    }
}

enum Violations {
    None,
    Posed,
    /// The solver's answer breaks rows that it was given.
    AlreadyPosed,
}

fn pose_rows_below(
    rows: &mut impl Rows,
    direction: &[f64],
    floor: f64,
    posed: &mut Vec<usize>,
) -> Violations {
    let mut violated = Vec::new();
    rows.aim(direction);
    rows.scan(floor, usize::MAX, &mut violated);
    if violated.is_empty() {
        return Violations::None;
    }
    posed.sort_unstable();
    violated.retain(|(id, _)| posed.binary_search(id).is_err());
    keep_lowest(&mut violated, rows.dimension().clamp(8, 256));
    posed.extend(violated.iter().map(|(id, _)| id));
    if violated.is_empty() { Violations::AlreadyPosed } else { Violations::Posed }
}

/// The solver's weights, if they pass the check. Its tolerance is looser than ours, so weights
/// that come close are first worked out again on the same rows.
fn polished_proof(
    rows: &impl Rows,
    support: Vec<(usize, f64)>,
    width: f64,
) -> Option<Vec<(usize, f64)>> {
    if proves_inseparable(rows, &support) {
        return Some(support);
    }
    if width > 1e-7 {
        return None;
    }
    let ids: Vec<usize> = support.iter().map(|&(id, _)| id).collect();
    let mut wolfe = Wolfe::new(rows.dimension());
    let written = write_rows(rows, &ids);
    for _ in 0..3 {
        for (&id, row) in ids.iter().zip(&written) {
            wolfe.add(id, row);
        }
    }
    wolfe.refine();
    Some(wolfe.combination()).filter(|weights| proves_inseparable(rows, weights))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::monitor::Monitor;
    use crate::separation::DenseRows;

    fn decide(rows: &[Vec<f64>], solver: Solver) -> Decision {
        let mut family = DenseRows::new(rows[0].len());
        rows.iter().for_each(|row| family.push(row));
        Engine::new(rows[0].len(), solver, Limits::none(&Monitor::default()))
            .decide(&mut family)
            .unwrap()
    }

    #[test]
    fn planted_answers_are_found_by_both_solvers() {
        let mut rng = fastrand::Rng::with_seed(3);
        for dimension in 1..12 {
            let mut draw = || (0..dimension).map(|_| rng.f64() - 0.5).collect::<Vec<f64>>();
            let truth = draw();
            let mut rows: Vec<_> = std::iter::repeat_with(draw)
                .filter(|row| dot(row, &truth) > 0.0)
                .take(80)
                .collect();
            for solver in [Solver::Auto, Solver::Lp] {
                let Decision::Separable(direction) = decide(&rows, solver) else {
                    panic!("separable by design")
                };
                assert!(rows.iter().all(|row| dot(row, &direction) > 0.0));
            }
            rows.push((0..dimension).map(|column| -rows[0][column] - rows[1][column]).collect());
            for solver in [Solver::Auto, Solver::Lp] {
                assert!(matches!(decide(&rows, solver), Decision::Inseparable(_)));
            }
        }
    }

    #[test]
    fn a_narrow_margin_is_not_mistaken_for_none() {
        let rows = [vec![1.0, 1e-7], vec![-1.0, 1e-7]];
        assert!(matches!(decide(&rows, Solver::Auto), Decision::Separable(_)));
    }

    #[test]
    fn a_solver_out_of_time_is_undecided() {
        let mut family = DenseRows::new(1);
        family.push(&[1.0]);
        family.push(&[-1.0]);
        let monitor = Monitor::default();
        let limits = Limits { deadline: Some(std::time::Instant::now()), monitor: &monitor };
        let mut engine = Engine::new(1, Solver::Lp, limits);
        assert_eq!(engine.decide(&mut family), Ok(Decision::Undecided));
    }

    #[test]
    fn false_proofs_are_refused() {
        let mut family = DenseRows::new(1);
        family.push(&[1.0]);
        family.push(&[1.0]);
        assert!(!proves_inseparable(&family, &[(0, 1.0), (1, -1.0)]));
        assert!(!proves_inseparable(&family, &[(0, 0.5), (1, 0.5)]));
        assert!(!proves_inseparable(&family, &[]));
    }
}
