//! The hinge relaxation of "fewest mistakes", which is NP-hard as it stands.

use super::sides::Sides;
use crate::minimise::minimise;
use crate::monitor::{Cancelled, Monitor};
use crate::separation::programs::{self, Limits};
use crate::separation::{Rows, write_rows};
use crate::vector::{add_scaled, dot};

/// The penalty on the direction's squared length, against a loss of 1 for one set.
const RIDGE: f64 = 0.1;

/// The hinge loss as a linear program.
pub fn by_lp(sides: &Sides, limits: Limits) -> Result<Option<Vec<f64>>, Cancelled> {
    let ids = sides.ids();
    let costs = ids.iter().map(|&id| sides.count(id) as f64).collect();
    programs::least_hinge(write_rows(sides, &ids), costs, limits)
}

/// The hinge loss with its corner rounded, minimised from the given `direction`.
pub fn by_descent(
    sides: &Sides,
    direction: &mut [f64],
    monitor: &Monitor,
) -> Result<(), Cancelled> {
    let total = sides.totals().iter().sum::<usize>() as f64;
    let ids = sides.ids();
    let shares: Vec<_> = ids.iter().map(|&id| sides.count(id) as f64 / total).collect();
    let ridge = RIDGE / total;
    let mut slopes = Vec::new();
    minimise(direction, 1e-6, 300, monitor, |direction, gradient| {
        slopes.clear();
        let mut loss = 0.5 * ridge * dot(direction, direction);
        for ((&id, share), product) in ids.iter().zip(&shares).zip(sides.products(&ids, direction))
        {
            let shortfall = 1.0 - product;
            if shortfall > 0.0 {
                let slope = shortfall.min(1.0);
                loss += share * slope * (shortfall - 0.5 * slope);
                slopes.push((id, -share * slope));
            }
        }
        sides.combine(&slopes, gradient);
        add_scaled(gradient, ridge, direction);
        loss
    })
}
