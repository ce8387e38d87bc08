//! Wolfe's method for the point of a convex hull nearest the origin.
//!
//! That point is zero exactly when the rows are inseparable, and otherwise it is the separator of
//! widest margin. It is found as non-negative least squares on the rows with a 1 appended, against
//! the target `(0, …, 0, 1)`.

use super::blocks::{Block, PaddedRows, ZERO, zeros};
use super::factor::Factor;
use crate::vector::{add_scaled, dot, scale, vectorised};

/// A row whose squared distance from the span of the others is below this counts as inside it.
const DEPENDENT: f64 = 1e-26;
/// Below this, the squared distance as a difference of squares has lost too many digits.
const CANCELLED: f64 = 1e-9;

#[derive(Clone)]
pub struct Wolfe {
    dimension: usize,
    ids: Vec<usize>,
    rows: PaddedRows,
    weights: Vec<f64>,
    /// Where each row stands in the factor.
    slots: Vec<usize>,
    factor: Factor,
    point: Vec<Block>,
    /// Room for the row being added, and for a number for each slot.
    entering: Vec<Block>,
    by_slot: Vec<Block>,
}

impl Wolfe {
    pub fn new(dimension: usize) -> Self {
        Self {
            dimension,
            ids: Vec::new(),
            rows: PaddedRows::new(dimension),
            weights: Vec::new(),
            slots: Vec::new(),
            factor: Factor::default(),
            point: zeros(dimension),
            entering: zeros(dimension),
            by_slot: Vec::new(),
        }
    }

    /// The point nearest the origin in the hull of the rows held; zero while there is none.
    pub fn point(&self) -> &[f64] {
        &self.point.as_flattened()[..self.dimension]
    }

    pub fn padded_point(&self) -> &[Block] {
        &self.point
    }

    pub fn ids(&self) -> &[usize] {
        &self.ids
    }

    /// The ids and weights that combine to the point, up to scale.
    pub fn combination(&self) -> Vec<(usize, f64)> {
        self.ids.iter().copied().zip(self.weights.iter().copied()).collect()
    }

    /// Takes in a row whose product with the point is below the point's squared length.
    /// Returns false if rounding kept it out.
    pub fn add(&mut self, id: usize, row: &[f64]) -> bool {
        if self.ids.len() > self.dimension || self.ids.contains(&id) {
            return false;
        }

        vectorised(
            #[inline(always)]
            || {
                self.entering.as_flattened_mut()[..row.len()].copy_from_slice(row);
                self.factor.make_room(&mut self.slots);
                let products = self.rows.products(&self.entering).map(|product| product + 1.0);
                scatter(products, &self.slots, &self.factor, &mut self.by_slot);
                let mut squared_distance =
                    dot(row, row) + 1.0 - self.factor.forward(&mut self.by_slot);
                if squared_distance < CANCELLED {
                    squared_distance = self.squared_distance();
                }
                if squared_distance < DEPENDENT {
                    return false;
                }
                self.slots.push(self.factor.push(&self.by_slot, squared_distance));
                self.ids.push(id);
                self.rows.push().copy_from_slice(self.entering.as_flattened());
                self.weights.push(0.0);
                self.settle();
                self.ids.contains(&id)
            },
        )
    }

    /// Forgets the rows that `keep` refuses.
    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        if self.ids.iter().all(|&id| keep(id)) {
            return;
        }
        vectorised(
            #[inline(always)]
            || {
                for index in (0..self.ids.len()).rev() {
                    if !keep(self.ids[index]) {
                        self.remove(index);
                    }
                }
                self.settle();
            },
        );
    }

    /// One step of iterative refinement, which wins back digits lost by the normal equations.
    pub fn refine(&mut self) {
        let total: f64 = self.weights.iter().sum();
        let residuals =
            self.rows.products(&self.point).map(|product| 1.0 - total - total * product);
        scatter(residuals, &self.slots, &self.factor, &mut self.by_slot);
        self.factor.forward(&mut self.by_slot);
        self.factor.backward(&mut self.by_slot);
        for (weight, &slot) in self.weights.iter_mut().zip(&self.slots) {
            *weight = (*weight + self.by_slot.as_flattened()[slot]).max(0.0);
        }
        self.combine();
    }

    /// From the entering row to the span of the others, by way of the residual.
    fn squared_distance(&self) -> f64 {
        let mut solution = self.by_slot.clone();
        self.factor.backward(&mut solution);
        let shares: Vec<f64> =
            self.slots.iter().map(|&slot| solution.as_flattened()[slot]).collect();
        let mut nearest = self.entering.clone();
        self.rows.combine(&shares, &mut nearest);
        let residual = nearest.as_flattened_mut();
        add_scaled(residual, -1.0, self.entering.as_flattened());
        let appended = 1.0 - shares.iter().sum::<f64>();
        dot(residual, residual) + appended * appended
    }

    /// Moves the weights towards the unconstrained optimum, dropping each row that reaches zero.
    #[inline(always)]
    fn settle(&mut self) {
        loop {
            self.factor.solve_ones(&mut self.by_slot);
            let targets = self.slots.iter().map(|&slot| self.by_slot.as_flattened()[slot]);
            let mut blocking: Option<(usize, f64)> = None;
            for (index, (&weight, target)) in self.weights.iter().zip(targets.clone()).enumerate() {
                if target <= 0.0 {
                    let step = if weight > 0.0 { weight / (weight - target) } else { 0.0 };
                    if blocking.is_none_or(|(_, shortest)| step < shortest) {
                        blocking = Some((index, step));
                    }
                }
            }
            let step = blocking.map_or(1.0, |(_, step)| step);
            for (weight, target) in self.weights.iter_mut().zip(targets) {
                *weight = (1.0 - step) * *weight + step * target;
            }
            match blocking {
                Some((index, _)) => self.remove(index),
                None => return self.combine(),
            }
        }
    }

    #[inline(always)]
    fn remove(&mut self, index: usize) {
        self.factor.remove(self.slots.swap_remove(index));
        self.ids.swap_remove(index);
        self.rows.swap_remove(index);
        self.weights.swap_remove(index);
    }

    #[inline(always)]
    fn combine(&mut self) {
        self.rows.combine(&self.weights, &mut self.point);
        if !self.weights.is_empty() {
            scale(self.point.as_flattened_mut(), self.weights.iter().sum::<f64>().recip());
        }
    }
}

#[inline(always)]
fn scatter(
    values: impl Iterator<Item = f64>,
    slots: &[usize],
    factor: &Factor,
    by_slot: &mut Vec<Block>,
) {
    by_slot.clear();
    by_slot.resize(factor.n_blocks(), ZERO);
    for (value, &slot) in values.zip(slots) {
        by_slot.as_flattened_mut()[slot] = value;
    }
}
