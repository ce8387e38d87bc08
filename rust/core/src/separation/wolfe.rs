//! Wolfe's method for the point of a convex hull nearest the origin.
//!
//! That point is zero exactly when the rows are inseparable, and otherwise it is the separator of
//! widest margin. It is found as non-negative least squares on the rows with a 1 appended, against
//! the target `(0, …, 0, 1)`.

use crate::cholesky::Cholesky;
use crate::vector::{add_scaled, dot, scale, vectorised};

/// A row whose squared distance from the span of the others is below this counts as inside it.
const DEPENDENT: f64 = 1e-26;
/// Below this, the squared distance as a difference of squares has lost too many digits.
const CANCELLED: f64 = 1e-9;

#[derive(Clone)]
pub struct Wolfe {
    ids: Vec<usize>,
    rows: Vec<Vec<f64>>,
    weights: Vec<f64>,
    factor: Cholesky,
    /// The forward solve of a vector of ones.
    solved_ones: Vec<f64>,
    point: Vec<f64>,
}

impl Wolfe {
    pub fn new(dimension: usize) -> Self {
        Self {
            ids: Vec::new(),
            rows: Vec::new(),
            weights: Vec::new(),
            factor: Cholesky::default(),
            solved_ones: Vec::new(),
            point: vec![0.0; dimension],
        }
    }

    /// The point nearest the origin in the hull of the rows held; zero while there is none.
    pub fn point(&self) -> &[f64] {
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
        vectorised(
            #[inline(always)]
            || {
                let mut column: Vec<f64> = Vec::with_capacity(self.rows.len());
                for held in &self.rows {
                    column.push(dot(held, row) + 1.0);
                }
                self.factor.forward(&mut column);
                let mut squared_distance = dot(row, row) + 1.0 - dot(&column, &column);
                if squared_distance < CANCELLED {
                    squared_distance = self.squared_distance(row, &column);
                }
                if squared_distance < DEPENDENT
                    || self.rows.len() > row.len()
                    || self.ids.contains(&id)
                {
                    return false;
                }
                let diagonal = squared_distance.sqrt();
                self.solved_ones.push((1.0 - dot(&column, &self.solved_ones)) / diagonal);
                self.factor.push(&column, diagonal);
                self.ids.push(id);
                self.rows.push(row.to_vec());
                self.weights.push(0.0);
                self.settle();
                self.ids.last() == Some(&id)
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
        let mut correction: Vec<f64> =
            self.rows.iter().map(|row| 1.0 - total - total * dot(row, &self.point)).collect();
        self.factor.solve(&mut correction);
        for (weight, change) in self.weights.iter_mut().zip(correction) {
            *weight = (*weight + change).max(0.0);
        }
        self.combine();
    }

    fn squared_distance(&self, row: &[f64], column: &[f64]) -> f64 {
        let mut shares = column.to_vec();
        self.factor.backward(&mut shares);
        let mut residual = row.to_vec();
        for (held, share) in self.rows.iter().zip(&shares) {
            add_scaled(&mut residual, -share, held);
        }
        let appended = 1.0 - shares.iter().sum::<f64>();
        dot(&residual, &residual) + appended * appended
    }

    /// Moves the weights towards the unconstrained optimum, dropping each row that reaches zero.
    #[inline(always)]
    fn settle(&mut self) {
        loop {
            let mut target = self.solved_ones.clone();
            self.factor.backward(&mut target);
            let mut blocking: Option<(usize, f64)> = None;
            for (index, (&weight, &target)) in self.weights.iter().zip(&target).enumerate() {
                if target <= 0.0 {
                    let step = if weight > 0.0 { weight / (weight - target) } else { 0.0 };
                    if blocking.is_none_or(|(_, shortest)| step < shortest) {
                        blocking = Some((index, step));
                    }
                }
            }
            let Some((index, step)) = blocking else {
                self.weights = target;
                return self.combine();
            };
            scale(&mut self.weights, 1.0 - step);
            add_scaled(&mut self.weights, step, &target);
            self.remove(index);
        }
    }

    #[inline(always)]
    fn remove(&mut self, index: usize) {
        self.factor.remove(index, &mut self.solved_ones);
        self.ids.remove(index);
        self.rows.remove(index);
        self.weights.remove(index);
    }

    #[inline(always)]
    fn combine(&mut self) {
        self.point.fill(0.0);
        let total: f64 = self.weights.iter().sum();
        for (row, weight) in self.rows.iter().zip(&self.weights) {
            add_scaled(&mut self.point, weight / total, row);
        }
    }
}
