//! Limited-memory BFGS for smooth convex functions.

use std::collections::VecDeque;

use crate::monitor::{Cancelled, Monitor};
use crate::vector::{add_scaled, dot, scale};

const MEMORY: usize = 12;

/// Moves `point` towards the minimum. `objective(point, gradient)` returns the value and fills
/// the gradient. Stops once a full step promises a decrease below `tolerance`.
pub fn minimise(
    point: &mut [f64],
    tolerance: f64,
    max_steps: usize,
    monitor: &Monitor,
    mut objective: impl FnMut(&[f64], &mut [f64]) -> f64,
) -> Result<(), Cancelled> {
    let mut gradient = vec![0.0; point.len()];
    let mut value = objective(point, &mut gradient);
    let mut history = VecDeque::new();
    let (mut trial, mut trial_gradient) = (gradient.clone(), gradient.clone());
    for _ in 0..max_steps {
        let mut step = newton_step(&gradient, &history);
        let mut promised = -dot(&step, &gradient);
        if promised <= 0.0 || (promised < tolerance && history.len() > 1) {
            break;
        }
        loop {
            monitor.check()?;
            trial.copy_from_slice(point);
            add_scaled(&mut trial, 1.0, &step);
            let trial_value = objective(&trial, &mut trial_gradient);
            if trial_value <= value - 1e-4 * promised {
                value = trial_value;
                break;
            }
            scale(&mut step, 0.3);
            promised *= 0.3;
            if promised.is_nan() || promised <= f64::EPSILON * value.abs() {
                return Ok(());
            }
        }
        let change: Vec<f64> =
            trial_gradient.iter().zip(&gradient).map(|(new, old)| new - old).collect();
        let curvature = dot(&step, &change);
        if curvature > 0.0 {
            history.push_front(Update { step, change, curvature });
            history.truncate(MEMORY);
        }
        point.copy_from_slice(&trial);
        std::mem::swap(&mut gradient, &mut trial_gradient);
    }
    Ok(())
}

struct Update {
    step: Vec<f64>,
    change: Vec<f64>,
    curvature: f64,
}

/// The two-loop recursion, with the newest update first in `history`.
fn newton_step(gradient: &[f64], history: &VecDeque<Update>) -> Vec<f64> {
    let mut step: Vec<f64> = gradient.iter().map(|slope| -slope).collect();
    let mut shares = Vec::with_capacity(history.len());
    for update in history {
        let share = dot(&update.step, &step) / update.curvature;
        add_scaled(&mut step, -share, &update.change);
        shares.push(share);
    }
    if let Some(newest) = history.front() {
        scale(&mut step, newest.curvature / dot(&newest.change, &newest.change));
    }
    for (update, share) in history.iter().zip(shares).rev() {
        let correction = share - dot(&update.change, &step) / update.curvature;
        add_scaled(&mut step, correction, &update.step);
    }
    step
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_badly_scaled_bowl_is_minimised() {
        let mut point = [0.0; 6];
        let bowl = |point: &[f64], gradient: &mut [f64]| {
            let mut value = 0.0;
            for (index, (x, slope)) in point.iter().zip(gradient).enumerate() {
                let (steepness, offset) = (5f64.powi(index as i32), x - index as f64);
                *slope = 2.0 * steepness * offset;
                value += steepness * offset * offset;
            }
            value
        };
        minimise(&mut point, 1e-16, 500, &Monitor::default(), bowl).unwrap();
        assert!(point.iter().enumerate().all(|(index, x)| (x - index as f64).abs() < 1e-6));
    }
}
