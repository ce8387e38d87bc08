//! The chance that all things of one level are picked before the rest, in any order.
//!
//! Things ring like clocks, each at the rate of its odds. A level was picked if all of it rang
//! before the first of the rest, whose time is integrated over by the trapezoid rule.

use crate::pack::Real;
use crate::vector::{add_scaled, dot};

/// The integral starts at this logarithm of time.
const EARLIEST: f64 = -13.0;

/// A wide level's integrand is a narrow peak, so its nodes are spent there and need not grow.
const MOST_NODES: usize = 128;
/// The peak ends where its logarithm has fallen by this much.
const NEGLIGIBLE: f64 = 25.0;
/// Enough halvings to find the peak of a level of a million things.
const N_HALVINGS: usize = 16;

/// A variance below this is rounding.
const FLAT: f64 = 1e-13;

/// The utilities of a level's things, and the log total odds of the rest.
#[derive(Clone, Copy)]
pub(super) struct Level<'a, R> {
    pub picked: &'a [R],
    /// It is -1 if they were picked as the worst.
    pub sign: R,
    pub rest: R,
}

/// For a clock with this log rate times time: the log chance that it has rung, and its slope.
#[inline(always)]
fn rung<R: Real>(exposure: R) -> (R, R) {
    let expected = exposure.quick_exp();
    let chance = -(-expected).growth();
    (chance.quick_ln(), expected * (R::of(1.0) - chance) / chance)
}

/// Narrows the way from `inside` to `outside`, and gives its end at which `excess` is negative.
fn bisect<R: Real>(mut inside: R, mut outside: R, excess: impl Fn(R) -> R) -> R {
    for _ in 0..N_HALVINGS {
        let middle = (inside + outside) * R::of(0.5);
        let [is_in] = excess(middle).lanewise(middle, |excess, _| [f64::from(excess > 0.0)]);
        inside += (middle - inside) * is_in;
        outside = middle + (outside - middle) * is_in;
    }
    outside
}

impl<R: Real> Level<'_, R> {
    #[inline(always)]
    fn exposures(self, log_time: R) -> impl Iterator<Item = R> + Clone {
        self.picked.iter().map(move |&utility| self.sign * utility - self.rest + log_time)
    }

    /// The logarithm of the integrand, which is concave, and its slope.
    fn integrand(self, log_time: R) -> (R, R) {
        let time = log_time.quick_exp();
        let clocks = self.exposures(log_time).map(rung);
        clocks.fold((log_time - time, R::of(1.0) - time), |a, b| (a.0 + b.0, a.1 + b.1))
    }

    /// The logarithms of the times, each with the logarithm of its weight.
    fn nodes(self) -> impl Iterator<Item = (R, R)> + Clone {
        let latest = ((2 * self.picked.len() + 25) as f64).ln();
        let fine_step = 0.75 / ((self.picked.len() + 1) as f64).sqrt();
        let count = 1 + ((latest - EARLIEST) / fine_step) as usize;
        let (mut start, mut step) = (R::of(EARLIEST), R::of(fine_step));
        if count > MOST_NODES {
            let peak = bisect(start, R::of(latest), |at| self.integrand(at).1);
            let floor = self.integrand(peak).0 - R::of(NEGLIGIBLE);
            let end_towards = |far| bisect(peak, R::of(far), |at| self.integrand(at).0 - floor);
            start = end_towards(EARLIEST);
            step = (end_towards(latest) - start) / R::of((MOST_NODES - 1) as f64);
        }
        let log_step = step.quick_ln();
        (0..count.min(MOST_NODES)).map(move |node| {
            let log_time = start + step * R::of(node as f64);
            (log_time, log_step + log_time - log_time.quick_exp())
        })
    }

    /// The log chance. Its slope in each thing's lead over the rest is written to `scores`.
    #[inline(always)]
    pub fn log_chance(self, scores: &mut [R]) -> R {
        let (mut top, mut total) = (R::of(-1e30), R::of(0.0));
        let mut slopes = scores.to_vec();
        scores.fill(R::of(0.0));
        for (log_time, mut term) in self.nodes() {
            for (slope, exposure) in slopes.iter_mut().zip(self.exposures(log_time)) {
                let (log_chance, score) = rung(exposure);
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
}

/// Minus the Hessian of a level's log chance in the leads: a diagonal, less a few outer products.
pub(super) struct LevelHessian {
    /// The sum of the log chance's slopes.
    pub slope: f64,
    pub diagonal: Vec<f64>,
    pub rows: Vec<Vec<f64>>,
}

impl Level<'_, f64> {
    pub fn hessian(self) -> LevelHessian {
        let count = self.picked.len();
        let (mut scores, mut diagonal) = (vec![0.0; count], vec![0.0; count]);
        let log_chance = self.log_chance(&mut scores);
        let mut offsets = Vec::new();
        for (log_time, log_weight) in self.nodes() {
            let exposures = self.exposures(log_time);
            let (logs, mut slopes): (Vec<f64>, Vec<f64>) = exposures.clone().map(rung).unzip();
            let share = (log_weight + logs.iter().sum::<f64>() - log_chance).exp();
            for (at, (slope, exposure)) in slopes.iter_mut().zip(exposures).enumerate() {
                diagonal[at] += share * *slope * (exposure.min(50.0).exp() + *slope - 1.0);
                *slope = share.sqrt() * (*slope - scores[at]);
            }
            offsets.push(slopes);
        }
        LevelHessian { slope: scores.iter().sum(), diagonal, rows: fewest_rows(offsets) }
    }
}

/// Rows with the same sum of outer products, by Gram and Schmidt's method on the columns, largest
/// first. Slopes are smooth in time, so a few rows are enough for any level.
fn fewest_rows(mut rows: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    let (width, mut found) = (rows[0].len(), Vec::new());
    while found.len() < width.min(rows.len()) {
        let mut squares = vec![0.0; width];
        for row in &rows {
            squares.iter_mut().zip(row).for_each(|(square, entry)| *square += entry * entry);
        }
        let pivot = (0..width).max_by(|&a, &b| squares[a].total_cmp(&squares[b])).unwrap_or(0);
        if squares[pivot] <= FLAT {
            break;
        }
        let mut axis: Vec<f64> = rows.iter().map(|row| row[pivot]).collect();
        let length = dot(&axis, &axis).sqrt();
        let mut along = vec![0.0; width];
        for (row, share) in rows.iter().zip(&mut axis) {
            *share /= length;
            add_scaled(&mut along, *share, row);
        }
        for (row, share) in rows.iter_mut().zip(&axis) {
            add_scaled(row, -share, &along);
        }
        found.push(along);
    }
    found
}
