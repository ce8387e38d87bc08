//! The linear and integer programs. The only file that uses good_lp.
//!
//! Each returns `None` when the solver fails or runs out of time. Callers check what it returns.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use good_lp::solvers::microlp::MicroLpProblem;
use good_lp::{
    DualValues, Expression, ProblemVariables, ResolutionError, Solution, SolutionWithDual,
    SolverModel, Variable, WithTimeLimit, microlp, variable,
};

use crate::monitor::{Cancelled, Monitor};

#[derive(Clone, Copy)]
pub struct Limits<'a> {
    pub deadline: Option<Instant>,
    pub monitor: &'a Monitor,
}

impl<'a> Limits<'a> {
    pub fn none(monitor: &'a Monitor) -> Self {
        Self { deadline: None, monitor }
    }
}

/// Runs a program on a thread of its own. A panic in microlp
/// counts as a failure, and a cancelled program is left to finish unobserved.
fn run<T: Send + 'static>(
    limits: Limits,
    program: impl FnOnce(Option<f64>) -> Option<T> + Send + 'static,
) -> Result<Option<T>, Cancelled> {
    let seconds = limits
        .deadline
        .map(|deadline| deadline.saturating_duration_since(Instant::now()).as_secs_f64());
    if seconds == Some(0.0) {
        return Ok(None);
    }
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(program(seconds)).is_ok());
    loop {
        limits.monitor.check()?;
        match receiver.recv_timeout(Duration::from_millis(20)) {
            Ok(answer) => return Ok(answer),
            Err(RecvTimeoutError::Disconnected) => return Ok(None),
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
}

fn minimise(
    variables: ProblemVariables,
    objective: Expression,
    seconds: Option<f64>,
) -> MicroLpProblem {
    let model = variables.minimise(objective).using(microlp);
    match seconds {
        Some(seconds) => model.with_time_limit(seconds),
        None => model,
    }
}

fn weighted(coefficients: impl IntoIterator<Item = f64>, variables: &[Variable]) -> Expression {
    let mut sum = Expression::with_capacity(variables.len());
    for (coefficient, variable) in coefficients.into_iter().zip(variables) {
        if coefficient != 0.0 {
            sum.add_mul(coefficient, variable);
        }
    }
    sum
}

fn column(rows: &[Vec<f64>], index: usize) -> impl Iterator<Item = f64> + '_ {
    rows.iter().map(move |row| row[index])
}

pub struct Margin {
    /// The least product with `direction`; zero when the rows are inseparable.
    pub width: f64,
    pub direction: Vec<f64>,
    pub row_weights: Vec<f64>,
}

/// The convex combination of the rows with least L1 length. Its dual is the direction of widest
/// margin within `[-1, 1]`, so one program gives either kind of proof.
pub fn widest_margin(rows: Vec<Vec<f64>>, limits: Limits) -> Result<Option<Margin>, Cancelled> {
    run(limits, move |seconds| {
        let dimension = rows[0].len();
        let mut variables = ProblemVariables::new();
        let weights = variables.add_vector(variable().min(0), rows.len());
        let excess = variables.add_vector(variable().min(0), 2 * dimension);
        let mut model = minimise(variables, excess.iter().sum(), seconds);
        model.add_constraint(weights.iter().sum::<Expression>().eq(1));
        let balances: Vec<_> = (0..dimension)
            .map(|index| {
                let length = excess[2 * index] - excess[2 * index + 1];
                model.add_constraint((length - weighted(column(&rows, index), &weights)).eq(0))
            })
            .collect();
        let mut solution = model.solve().ok()?;
        let width = excess.iter().map(|&part| solution.value(part)).sum();
        let row_weights = weights.iter().map(|&weight| solution.value(weight)).collect();
        let duals = solution.compute_dual();
        let direction = balances.into_iter().map(|balance| duals.dual(balance)).collect();
        finite(direction).map(|direction| Margin { width, direction, row_weights })
    })
}

/// The direction of least L1 length, its last coordinate apart, with every product at least 1.
pub fn least_l1(rows: Vec<Vec<f64>>, limits: Limits) -> Result<Option<Vec<f64>>, Cancelled> {
    run(limits, move |seconds| {
        let dimension = rows[0].len();
        let mut variables = ProblemVariables::new();
        let positive = variables.add_vector(variable().min(0), dimension);
        let negative = variables.add_vector(variable().min(0), dimension);
        let length = positive[..dimension - 1].iter().chain(&negative[..dimension - 1]).sum();
        let mut model = minimise(variables, length, seconds);
        for row in &rows {
            let product =
                weighted(row.iter().copied(), &positive) - weighted(row.iter().copied(), &negative);
            model.add_constraint(product.geq(1));
        }
        let solution = model.solve().ok()?;
        finite(
            positive
                .iter()
                .zip(&negative)
                .map(|(&up, &down)| solution.value(up) - solution.value(down))
                .collect(),
        )
    })
}

/// The direction that minimises the sum of `cost × max(0, 1 - product)`. It is posed as the dual,
/// which has a constraint for each coordinate and not for each row.
pub fn least_hinge(
    rows: Vec<Vec<f64>>,
    costs: Vec<f64>,
    limits: Limits,
) -> Result<Option<Vec<f64>>, Cancelled> {
    run(limits, move |seconds| {
        let mut variables = ProblemVariables::new();
        let weights: Vec<_> =
            costs.iter().map(|&cost| variables.add(variable().clamp(0, cost))).collect();
        let mut model = minimise(variables, -weights.iter().sum::<Expression>(), seconds);
        let balances: Vec<_> = (0..rows[0].len())
            .map(|index| model.add_constraint(weighted(column(&rows, index), &weights).eq(0)))
            .collect();
        let mut solution = model.solve().ok()?;
        let duals = solution.compute_dual();
        finite(balances.into_iter().map(|balance| -duals.dual(balance)).collect())
    })
}

/// The chosen rows' costs, by id, may sum to at most `most`.
#[derive(Clone)]
pub struct Budget {
    pub costs: Vec<(usize, usize)>,
    pub most: usize,
}

pub enum Cover {
    Rows(Vec<usize>),
    Impossible,
}

/// The fewest rows that meet every conflict within the budgets: an integer program.
pub fn cheapest_cover(
    conflicts: Vec<Vec<usize>>,
    budgets: Vec<Budget>,
    limits: Limits,
) -> Result<Option<Cover>, Cancelled> {
    run(limits, move |seconds| {
        let mut variables = ProblemVariables::new();
        let mut chosen = BTreeMap::new();
        for &id in conflicts.iter().flatten() {
            chosen.entry(id).or_insert_with(|| variables.add(variable().binary()));
        }
        let mut model = minimise(variables, chosen.values().sum(), seconds);
        for conflict in &conflicts {
            model.add_constraint(conflict.iter().map(|id| chosen[id]).sum::<Expression>().geq(1));
        }
        for Budget { costs, most } in budgets {
            let spent = costs.iter().filter_map(|(id, cost)| Some(*chosen.get(id)? * *cost as f64));
            model.add_constraint(spent.sum::<Expression>().leq(most as f64));
        }
        match model.solve() {
            Ok(solution) => {
                let rows = chosen.into_iter().filter(|&(_, flag)| solution.value(flag) > 0.5);
                Some(Cover::Rows(rows.map(|(id, _)| id).collect()))
            }
            Err(ResolutionError::Infeasible) => Some(Cover::Impossible),
            Err(_) => None,
        }
    })
}

/// Make `values . x` greatest, with each row's product within its bounds.
pub struct Program {
    pub values: Vec<f64>,
    /// The first so many variables are 0 or 1. The rest are any number from 0.
    pub n_flags: usize,
    pub rows: Vec<Vec<(usize, f64)>>,
    pub bounds: Vec<(f64, f64)>,
}

pub struct Choice {
    /// `None` if nothing meets the bounds.
    pub chosen: Option<Vec<f64>>,
    pub proved: bool,
}

/// Short enough for Ctrl-C to feel immediate.
const SLICE: Duration = Duration::from_millis(25);

/// Works in slices of time, so that cancelling it really stops the solver.
pub fn best_choice(program: &Program, limits: Limits) -> Result<Option<Choice>, Cancelled> {
    let mut variables = ProblemVariables::new();
    let mut unknowns = variables.add_vector(variable().binary(), program.n_flags);
    unknowns.extend(variables.add_vector(variable().min(0), program.values.len() - unknowns.len()));
    let objective = -weighted(program.values.iter().copied(), &unknowns);
    let mut model = minimise(variables, objective, None);
    for (row, &(least, most)) in program.rows.iter().zip(&program.bounds) {
        let product: Expression = row.iter().map(|&(index, value)| unknowns[index] * value).sum();
        if least.is_finite() {
            model.add_constraint(product.clone().geq(least));
        }
        model.add_constraint(product.leq(most));
    }
    let mut problem = model.as_inner().clone();
    problem.set_time_limit(SLICE);
    let solve = || {
        let mut outcome = problem.solve();
        loop {
            limits.monitor.check()?;
            let is_late = limits.deadline.is_some_and(|deadline| Instant::now() >= deadline);
            outcome = match outcome {
                Ok(unfinished) if !unfinished.is_optimal() && !is_late => unfinished.resume(),
                Ok(ended) => {
                    return Ok(ended.solution().map(|solution| Choice {
                        chosen: Some(solution.iter().map(|(_, value)| value).collect()),
                        proved: ended.is_optimal(),
                    }));
                }
                Err(error) => {
                    let is_empty = ResolutionError::from(error) == ResolutionError::Infeasible;
                    return Ok(is_empty.then_some(Choice { chosen: None, proved: true }));
                }
            };
        }
    };
    catch_unwind(AssertUnwindSafe(solve)).unwrap_or(Ok(None))
}

fn finite(values: Vec<f64>) -> Option<Vec<f64>> {
    values.iter().all(|value| value.is_finite()).then_some(values)
}
