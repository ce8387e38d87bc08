//! The presolve for wide or sparse rows: conjugate gradients on the squared hinge loss. A step
//! costs what the rows' entries cost, where a pivot of Wolfe's method costs the square of the
//! dimension.
//!
//! A row's shortfall is how far its product is below 1, and the way downhill is the rows' sum under
//! those weights. So the descent ends either with a separator, or where that sum is zero, which
//! proves that there is none.

use super::sides::Sides;
use crate::monitor::{Cancelled, Monitor};
use crate::separation::{Decision, Rows, ZERO_LENGTH, proves_inseparable};
use crate::vector::{add_scaled, dot, norm, scale};

/// A separator is taken once every product has reached this.
const LEAST_PRODUCT: f64 = 0.3;
/// Steps take in only the rows whose product was below this at the last look at all rows.
const NEAR: f64 = 1.5;
/// Between those looks, the steps cost as much as so many of them.
const STEPS_A_LOOK: usize = 4;
/// The first steps also shorten the direction. That widens the margin, so that about one more new
/// pair in a hundred is ordered rightly.
const FIRST_RIDGE: f64 = 0.1;
const RIDGE_DECAY: f64 = 0.6;

pub struct Descent {
    /// That of the last separable pair, where the next one starts.
    direction: Vec<f64>,
}

impl Descent {
    pub fn new(dimension: usize) -> Self {
        Self { direction: vec![0.0; dimension] }
    }

    /// Undecided if `budget` look-ups are not enough.
    pub fn decide(
        &mut self,
        sides: &Sides,
        budget: usize,
        monitor: &Monitor,
    ) -> Result<Decision, Cancelled> {
        let all = sides.ids();
        let row_cost = sides.sample.features.row_cost() + 8;
        let cost_of = |n_rows: usize| n_rows * row_cost + sides.dimension();
        let mut walk = Walk::along(self.direction.clone(), sides, &all);
        let (mut spent, mut near, mut expected_loss) = (0, NEAR, f64::INFINITY);
        while spent < budget {
            let products = sides.products(&all, &walk.direction);
            if least(&products) >= LEAST_PRODUCT && sides.are_separated(&all, &walk.direction) {
                self.direction.clone_from(&walk.direction);
                return Ok(Decision::Separable(walk.direction));
            }
            if loss(&products) > 1.2 * expected_loss {
                near *= 1.5; // rows that were left out have come to matter
            }
            let (ids, mut products): (Vec<usize>, Vec<f64>) =
                all.iter().zip(products).filter(|&(_, product)| product < near).unzip();
            spent += cost_of(all.len());
            for _ in 0..STEPS_A_LOOK * cost_of(all.len()) / cost_of(ids.len()) {
                monitor.check()?;
                spent += 2 * cost_of(ids.len());
                if let Some(proof) = walk.step(sides, &ids, &mut products) {
                    return Ok(Decision::Inseparable(proof));
                }
                if least(&products) >= LEAST_PRODUCT {
                    break;
                }
            }
            expected_loss = loss(&products);
        }
        Ok(Decision::Undecided)
    }
}

struct Walk {
    direction: Vec<f64>,
    ridge: f64,
    search: Conjugate,
}

impl Walk {
    /// Starts at the best multiple of a direction, whose own pair may have had another margin.
    fn along(mut direction: Vec<f64>, sides: &Sides, ids: &[usize]) -> Self {
        let rises = sides.products(ids, &direction);
        let stiffness = FIRST_RIDGE * dot(&direction, &direction);
        scale(&mut direction, best_length(&vec![0.0; ids.len()], &rises, 0.0, stiffness));
        Self { direction, ridge: FIRST_RIDGE, search: Conjugate::new(sides.dimension()) }
    }

    /// Takes a step on these rows and updates their products, or else proves them inseparable.
    fn step(
        &mut self,
        sides: &Sides,
        ids: &[usize],
        products: &mut [f64],
    ) -> Option<Vec<(usize, f64)>> {
        let shortfalls = ids.iter().zip(&*products).map(|(&id, product)| (id, 1.0 - product));
        let shortfalls: Vec<_> = shortfalls.filter(|&(_, shortfall)| shortfall > 0.0).collect();
        let mut downhill = vec![0.0; sides.dimension()];
        sides.combine(&shortfalls, &mut downhill);
        let total: f64 = shortfalls.iter().map(|(_, shortfall)| shortfall).sum();
        if norm(&downhill) <= ZERO_LENGTH * total && proves_inseparable(sides, &shortfalls) {
            return Some(shortfalls);
        }
        // Numbers just above zero are slow to multiply.
        self.ridge = if self.ridge > 1e-30 { self.ridge * RIDGE_DECAY } else { 0.0 };
        add_scaled(&mut downhill, -self.ridge, &self.direction);
        let step = self.search.next(downhill);
        let rises = sides.products(ids, step);
        let (along, stiffness) = (dot(&self.direction, step), dot(step, step));
        let length = best_length(products, &rises, self.ridge * along, self.ridge * stiffness);
        add_scaled(&mut self.direction, length, step);
        add_scaled(products, length, &rises);
        None
    }
}

fn loss(products: &[f64]) -> f64 {
    products.iter().map(|product| (1.0 - product).max(0.0).powi(2)).sum()
}

fn least(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::INFINITY, f64::min)
}

/// The search directions of Polak and Ribière.
struct Conjugate {
    step: Vec<f64>,
    downhill: Vec<f64>,
}

impl Conjugate {
    fn new(dimension: usize) -> Self {
        Self { step: vec![0.0; dimension], downhill: vec![0.0; dimension] }
    }

    fn next(&mut self, downhill: Vec<f64>) -> &[f64] {
        let before = dot(&self.downhill, &self.downhill);
        let change = dot(&downhill, &downhill) - dot(&downhill, &self.downhill);
        scale(&mut self.step, if before > 0.0 { (change / before).max(0.0) } else { 0.0 });
        add_scaled(&mut self.step, 1.0, &downhill);
        self.downhill = downhill;
        &self.step
    }
}

/// The length of step with the least sum of squared shortfalls, plus a ridge whose slope is `along`
/// and whose curvature is `stiffness`. That sum is quadratic in pieces, so Newton's method ends
/// once it stays in a piece.
fn best_length(products: &[f64], rises: &[f64], along: f64, stiffness: f64) -> f64 {
    let (mut length, mut too_short, mut too_long) = (0.0, 0.0, f64::INFINITY);
    for _ in 0..30 {
        let (mut slope, mut curvature) = (-along - length * stiffness, stiffness);
        for (product, rise) in products.iter().zip(rises) {
            let shortfall = 1.0 - product - length * rise;
            let counted = if shortfall > 0.0 { *rise } else { 0.0 };
            slope += counted * shortfall;
            curvature += counted * counted;
        }
        *if slope > 0.0 { &mut too_short } else { &mut too_long } = length;
        let newton = if curvature > 0.0 { length + slope / curvature } else { length };
        if (newton - length).abs() <= 0.01 * length {
            return newton;
        }
        let is_inside = too_short < newton && newton < too_long;
        length = if is_inside { newton } else { (too_short + too_long) / 2.0 };
    }
    too_short
}
