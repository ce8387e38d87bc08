//! Hamiltonian Monte Carlo, for parameters whose prior is standard normal.
//!
//! A chain is plain data, so it can be copied, and moved on under a target that has changed.

use std::f32::consts::TAU;

use fastrand::Rng;

use crate::elementary::Elementary;
use crate::monitor::{Cancelled, Monitor};
use crate::vector::vectorised;

/// Near the best for long trajectories in many dimensions.
const ACCEPTANCE: f32 = 0.7;
/// How far one trajectory moves the logarithm of the step, and the estimate of mass.
const STEP_GAIN: f32 = 0.35;
const MASS_GAIN: f32 = 0.15;
/// About where tuning ends up.
const FIRST_STEP: f32 = 0.15;
/// Leapfrog on the prior alone turns unstable at 2.
const LONGEST_STEP: f32 = 1.0;
/// A trajectory that gains this much energy has flown off, and says nothing about mass.
const DIVERGENT: f64 = 30.0;

/// For `burn_in`: the longest step that stayed stable, the share of momentum kept at each, and the
/// pace of retuning. Long steps heat a chain, so it is given less noise than exact dynamics would.
const BURN_IN_STEP: f32 = 0.45;
const GLIDE: f32 = 0.96;
const BURN_IN_GAIN: f32 = 0.02;
const BURN_IN_HEAT: f32 = 0.55;

/// One steep spot can neither fling a chain in burn-in, nor give a coordinate so much mass that it freezes.
const STEEPEST: f32 = 4.0;
/// One trajectory in this many takes short steps, which frees a chain from a narrow place.
const CAREFUL_EVERY: u8 = 6;

pub trait Target {
    /// Minus the log likelihood, whose gradient is written to `gradient`.
    fn loss(&mut self, position: &[f32], gradient: &mut [f32]) -> f64;
}

#[derive(Clone, Copy)]
pub struct Schedule {
    /// Steps of `burn_in`, for a chain that is far from where the posterior lies.
    pub n_burn_in: usize,
    /// Trajectories that tune the step and the masses.
    pub n_tuning: usize,
    /// Positions reported after that, each at the end of a trajectory.
    pub n_kept: usize,
    pub n_leaps: usize,
}

#[derive(Clone)]
pub struct Chain {
    pub position: Vec<f32>,
    /// Each coordinate's mean squared slope of the loss, which estimates its curvature.
    mass: Vec<f32>,
    step: f32,
}

#[derive(Clone)]
struct Point {
    position: Vec<f32>,
    gradient: Vec<f32>,
    loss: f64,
}

/// Box and Muller's method. The sine and cosine come from the series of half the angle.
pub fn fill_normal(values: &mut [f32], rng: &mut Rng) {
    for value in values.iter_mut() {
        *value = (rng.u32(..1 << 23) as f32 + 0.5) / (1 << 23) as f32;
    }
    let (radii, angles) = values.split_at_mut(values.len() / 2);
    if angles.len() > radii.len() {
        let (mut radius, mut angle) = (rng.f32().max(f32::EPSILON), angles[radii.len()]);
        to_normals(&mut radius, &mut angle);
        angles[radii.len()] = angle;
    }
    vectorised(
        #[inline(always)]
        || radii.iter_mut().zip(angles).for_each(|(radius, angle)| to_normals(radius, angle)),
    );
}

#[inline(always)]
fn to_normals(first: &mut f32, second: &mut f32) {
    let (radius, half) = ((-2.0 * first.quick_ln()).abs().sqrt(), TAU / 2.0 * (*second - 0.5));
    let (mut sine, mut cosine) = (1.0, 1.0);
    for order in [10.0, 8.0, 6.0, 4.0, 2.0] {
        sine = 1.0 - sine * (half * half) * (1.0 / (order * (order + 1.0)));
        cosine = 1.0 - cosine * (half * half) * (1.0 / (order * (order - 1.0)));
    }
    sine *= half;
    (*first, *second) = (radius * 2.0 * sine * cosine, radius * (cosine * cosine - sine * sine));
}

#[inline(always)]
fn half_square(values: &[f32]) -> f64 {
    let (blocks, rest) = values.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for block in blocks {
        for lane in 0..8 {
            lanes[lane] += f64::from(block[lane] * block[lane]);
        }
    }
    (lanes.iter().sum::<f64>() + rest.iter().map(|&x| f64::from(x * x)).sum::<f64>()) / 2.0
}

#[inline(always)]
fn steepest(mass: f32) -> f32 {
    STEEPEST * (1.0 + mass).sqrt()
}

impl Chain {
    pub fn at(position: Vec<f32>) -> Self {
        Self { mass: vec![0.0; position.len()], position, step: FIRST_STEP }
    }

    /// Moves on, and calls `keep` with each position that the schedule reports.
    pub fn advance<T: Target>(
        &mut self,
        target: &mut T,
        schedule: Schedule,
        (rng, monitor): (&mut Rng, &Monitor),
        mut keep: impl FnMut(&mut T, &[f32]),
    ) -> Result<(), Cancelled> {
        self.burn_in(target, schedule.n_burn_in, rng, monitor)?;
        let mut gradient = vec![0.0; self.position.len()];
        let loss = target.loss(&self.position, &mut gradient);
        let mut current = Point { position: self.position.clone(), gradient, loss };
        let mut trajectory = Trajectory::new(&current);
        for index in 0..schedule.n_tuning + schedule.n_kept {
            // A varied step avoids trajectories that return to their start.
            let care = if rng.u8(..CAREFUL_EVERY) == 0 { 0.25 } else { 1.0 };
            let step = self.step * care * (0.7 + 0.6 * rng.f32());
            trajectory.start(&current, &self.mass, step, rng);
            let excess = trajectory.follow(target, schedule.n_leaps, monitor)?;
            let chance = if excess.is_nan() { 0.0 } else { (-excess.max(0.0)).quick_exp() as f32 };
            if rng.f32() < chance {
                std::mem::swap(&mut current, &mut trajectory.end);
            }
            if index < schedule.n_tuning {
                let factor = (care * STEP_GAIN * (chance - ACCEPTANCE)).quick_exp();
                self.step = LONGEST_STEP.min(self.step * factor);
                if excess < DIVERGENT {
                    for (mass, sum) in self.mass.iter_mut().zip(&trajectory.squares) {
                        let square = (sum / schedule.n_leaps as f32).min(steepest(*mass).powi(2));
                        *mass += MASS_GAIN * (square - *mass);
                    }
                } else {
                    self.raise_mass(&current.gradient);
                }
            } else {
                keep(target, &current.position);
            }
            monitor.advance(1);
        }
        self.position = current.position;
        Ok(())
    }

    /// Langevin dynamics that rejects nothing and retunes its masses at every step. It is biased,
    /// but reaches the bulk of the posterior sooner than exact trajectories do.
    fn burn_in(
        &mut self,
        target: &mut impl Target,
        n_steps: usize,
        rng: &mut Rng,
        monitor: &Monitor,
    ) -> Result<(), Cancelled> {
        let is_new = self.mass.iter().all(|&mass| mass == 0.0);
        let n = self.position.len() * usize::from(n_steps > 0);
        let (mut gradient, mut momentum, mut noise) = (vec![0.0; n], vec![0.0; n], vec![0.0; n]);
        let mut last = self.position[..n].to_vec();
        for index in 0..n_steps {
            monitor.check()?;
            let loss = target.loss(&self.position, &mut gradient);
            if !(loss + half_square(&gradient)).is_finite() {
                self.position.copy_from_slice(&last);
                momentum.fill(0.0);
                continue;
            }
            last.copy_from_slice(&self.position);
            fill_normal(&mut noise, rng);
            let gain = BURN_IN_GAIN.max(f32::from(is_new) / (index + 1) as f32);
            let shake = (BURN_IN_HEAT * (1.0 - GLIDE * GLIDE)).sqrt();
            let (position, mass) = (&mut self.position[..n], &mut self.mass[..n]);
            for at in 0..n {
                let limit = steepest(mass[at]);
                let slope = gradient[at].min(limit).max(-limit);
                mass[at] += gain * (slope * slope - mass[at]);
                let own = BURN_IN_STEP / (1.0 + mass[at]).sqrt();
                momentum[at] = GLIDE * momentum[at] + shake * noise[at];
                momentum[at] -= own * (slope + position[at]);
                position[at] += own * momentum[at];
            }
        }
        Ok(())
    }

    fn raise_mass(&mut self, gradient: &[f32]) {
        for (mass, slope) in self.mass.iter_mut().zip(gradient) {
            *mass = mass.max(MASS_GAIN * slope.abs().min(steepest(*mass)).powi(2));
        }
    }
}

struct Trajectory {
    end: Point,
    momentum: Vec<f32>,
    /// The step in each coordinate, whose mass is its curvature.
    steps: Vec<f32>,
    /// Sums of the squared slopes met on the way.
    squares: Vec<f32>,
}

impl Trajectory {
    fn new(point: &Point) -> Self {
        let zeros = vec![0.0; point.position.len()];
        Self { end: point.clone(), momentum: zeros.clone(), steps: zeros.clone(), squares: zeros }
    }

    fn start(&mut self, point: &Point, mass: &[f32], step: f32, rng: &mut Rng) {
        self.end.position.copy_from_slice(&point.position);
        self.end.gradient.copy_from_slice(&point.gradient);
        self.end.loss = point.loss;
        fill_normal(&mut self.momentum, rng);
        self.squares.fill(0.0);
        for (own, mass) in self.steps.iter_mut().zip(mass) {
            *own = step / (1.0 + mass).sqrt();
        }
    }

    fn energy(&self) -> f64 {
        self.end.loss + half_square(&self.end.position) + half_square(&self.momentum)
    }

    /// Pushes the momentum by a share of a step, then moves by a share of one.
    fn leap(&mut self, push: f32, stride: f32) {
        let Point { position, gradient, .. } = &mut self.end;
        let n = position.len();
        let (momentum, steps) = (&mut self.momentum[..n], &self.steps[..n]);
        let (gradient, squares) = (&gradient[..n], &mut self.squares[..n]);
        vectorised(
            #[inline(always)]
            || {
                for index in 0..n {
                    momentum[index] -= push * steps[index] * (gradient[index] + position[index]);
                    position[index] += stride * steps[index] * momentum[index];
                    squares[index] += push * gradient[index] * gradient[index];
                }
            },
        );
    }

    /// Returns the energy gained, which is infinite or not a number if the trajectory flew off.
    fn follow(
        &mut self,
        target: &mut impl Target,
        n_leaps: usize,
        monitor: &Monitor,
    ) -> Result<f64, Cancelled> {
        let before = self.energy();
        for index in 0..n_leaps {
            monitor.check()?;
            self.leap(if index == 0 { 0.5 } else { 1.0 }, 1.0);
            self.end.loss = target.loss(&self.end.position, &mut self.end.gradient);
            if !self.end.loss.is_finite() {
                return Ok(f64::INFINITY);
            }
        }
        self.leap(0.5, 0.0);
        Ok(self.energy() - before)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Answers with a product for a margin, which bends the posterior far from a normal.
    struct Bent;

    impl Target for Bent {
        fn loss(&mut self, position: &[f32], gradient: &mut [f32]) -> f64 {
            let (x, y) = (position[0], position[1]);
            let margins = [(6.0 * x * y, [6.0 * y, 6.0 * x]), (2.0 * x, [2.0, 0.0])];
            gradient.fill(0.0);
            let mut loss = 0.0;
            for (margin, slopes) in margins {
                loss += 3.0 * f64::from(-margin).exp().ln_1p();
                for (sum, slope) in gradient.iter_mut().zip(slopes) {
                    *sum -= 3.0 * slope / (1.0 + margin.exp());
                }
            }
            loss
        }
    }

    fn add_moments(sums: &mut [f64; 6], point: &[f32], weight: f64) {
        let (x, y) = (f64::from(point[0]), f64::from(point[1]));
        for (sum, term) in sums.iter_mut().zip([1.0, x, y, x * x, x * y, y * y]) {
            *sum += weight * term;
        }
    }

    #[test]
    fn moments_agree_with_quadrature() {
        let (mut exact, mut sampled) = ([0.0; 6], [0.0; 6]);
        for cell in 0..200 * 200 {
            let point = [cell / 200, cell % 200].map(|index| index as f32 / 20.0 - 5.0);
            let energy = Bent.loss(&point, &mut [0.0; 2]) + half_square(&point);
            add_moments(&mut exact, &point, (-energy).exp());
        }
        let schedule = Schedule { n_burn_in: 50, n_tuning: 200, n_kept: 40_000, n_leaps: 6 };
        let keep = |_: &mut Bent, point: &[f32]| add_moments(&mut sampled, point, 1.0);
        let tools = (&mut Rng::with_seed(0), &Monitor::default());
        Chain::at(vec![0.0; 2]).advance(&mut Bent, schedule, tools, keep).unwrap();
        for (a, b) in exact.iter().zip(sampled) {
            assert!((a / exact[0] - b / sampled[0]).abs() < 0.03, "{exact:?} {sampled:?}");
        }
    }

    #[test]
    fn normals_have_the_right_moments() {
        let mut values = vec![0.0; 200_001];
        fill_normal(&mut values, &mut Rng::with_seed(0));
        for (power, expected, error) in [(1, 0.0, 0.01), (2, 1.0, 0.01), (4, 3.0, 0.08)] {
            let sum: f64 = values.iter().map(|&x| f64::from(x).powi(power)).sum();
            assert!((sum / values.len() as f64 - expected).abs() < error);
        }
    }
}
