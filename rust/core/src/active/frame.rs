//! Coordinates in which a cone of weights looks round.
//!
//! The cone gets so thin that its barrier's Hessian could not be factored in fixed coordinates.
//! So the axes follow it: after each answer the centre is found, and the axes are changed to make
//! the Hessian there the identity. The unit ball around the centre then lies inside the cone.

use crate::cholesky::Cholesky;
use crate::separation::DenseRows;
use crate::vector::{add_scaled, dot, norm, scale, vectorised};

#[derive(Clone)]
pub struct Frame {
    /// Weights are combinations of these. There is one fewer for each tie.
    axes: Vec<Vec<f64>>,
    /// The analytic centre, as a combination of the axes.
    pub centre: Vec<f64>,
}

impl Frame {
    pub fn new(dimension: usize) -> Self {
        let axis = |index| (0..dimension).map(|column| f64::from(column == index)).collect();
        Self { axes: (0..dimension).map(axis).collect(), centre: vec![0.0; dimension] }
    }

    pub fn dimension(&self) -> usize {
        self.axes.len()
    }

    pub fn axes(&self) -> &[Vec<f64>] {
        &self.axes
    }

    /// A row's products with the axes.
    #[inline(always)]
    pub fn express(&self, row: &[f64]) -> Vec<f64> {
        let mut products = Vec::with_capacity(self.axes.len());
        for axis in &self.axes {
            products.push(dot(axis, row));
        }
        products
    }

    pub fn express_all(&self, rows: &[Vec<f64>]) -> DenseRows {
        let mut expressed = DenseRows::new(self.dimension());
        rows.iter().for_each(|row| expressed.push(&self.express(row)));
        expressed
    }

    pub fn weights(&self, length: usize) -> Vec<f64> {
        let mut weights = vec![0.0; length];
        for (axis, share) in self.axes.iter().zip(&self.centre) {
            add_scaled(&mut weights, *share, axis);
        }
        weights
    }

    /// Keeps only the weights orthogonal to `row`, as the centre must already be.
    pub fn restrict(&mut self, row: &[f64]) {
        let products = self.express(row);
        let largest = |a: &usize, b: &usize| products[*a].abs().total_cmp(&products[*b].abs());
        let Some(pivot) = (0..products.len()).max_by(largest) else { return };
        let leaving = self.axes[pivot].clone();
        for (axis, product) in self.axes.iter_mut().zip(&products) {
            add_scaled(axis, -product / products[pivot], &leaving);
        }
        self.axes.remove(pivot);
        self.centre.remove(pivot);
    }

    /// Newton's method on `|w|²/2 - Σ log(row · w)` from the present centre.
    /// `None` if that is not inside the cone.
    pub fn recentre(&mut self, rows: &[Vec<f64>]) -> Option<()> {
        vectorised(
            #[inline(always)]
            || {
                for _ in 0..200 {
                    if self.newton_step(rows)? < 0.05 {
                        break;
                    }
                }
                Some(())
            },
        )
    }

    /// Returns the step's length in the Hessian's norm.
    #[inline(always)]
    fn newton_step(&mut self, rows: &[Vec<f64>]) -> Option<f64> {
        let (size, length) = (self.axes.len(), self.axes.first().map_or(0, Vec::len));
        let weights = self.weights(length);
        // Column `c` of the rows over their slacks, then of the axes: the Hessian is their Gram matrix.
        let mut columns = vec![Vec::with_capacity(rows.len() + length); size];
        let mut descent = vec![0.0; size];
        for row in rows {
            let slack = dot(row, &weights);
            if slack.is_nan() || slack <= 0.0 {
                return None;
            }
            for ((column, axis), descent) in columns.iter_mut().zip(&self.axes).zip(&mut descent) {
                let entry = dot(axis, row) / slack;
                column.push(entry);
                *descent += entry;
            }
        }
        let mut hessian = Vec::with_capacity(size);
        for ((column, axis), descent) in columns.iter_mut().zip(&self.axes).zip(&mut descent) {
            column.extend_from_slice(axis);
            *descent -= dot(axis, &weights);
        }
        for (index, column) in columns.iter().enumerate() {
            let mut upper = Vec::with_capacity(size - index);
            for other in &columns[index..] {
                upper.push(dot(column, other));
            }
            hessian.push(upper);
        }
        let factor = Cholesky::factor(hessian)?;
        factor.forward(&mut descent);
        let decrement = norm(&descent);
        factor.backward(&mut descent);
        let mut changes = vec![0.0; rows.len() + length];
        for (column, share) in columns.iter().zip(&descent) {
            add_scaled(&mut changes, *share, column);
        }
        let (slack_changes, weight_change) = changes.split_at(rows.len());
        scale(&mut descent, best_step(slack_changes, &weights, weight_change));
        add_scaled(&mut self.centre, 1.0, &descent);
        factor.change_basis(&mut self.axes, &mut self.centre);
        Some(decrement)
    }
}

/// The minimum of the barrier along a direction that changes the slacks by these shares.
fn best_step(slack_changes: &[f64], weights: &[f64], weight_change: &[f64]) -> f64 {
    let (linear, quadratic) = (dot(weights, weight_change), dot(weight_change, weight_change));
    let mut step = 0.0;
    for _ in 0..12 {
        let (mut slope, mut curvature) = (linear + step * quadratic, quadratic);
        for change in slack_changes {
            let share = change / (1.0 + step * change);
            slope -= share;
            curvature += share * share;
        }
        let decrement = slope.abs() / curvature.sqrt();
        if decrement.is_nan() || decrement < 0.01 {
            break;
        }
        // Damped so that no slack can reach zero.
        step -= slope / curvature / (1.0 + decrement);
    }
    step
}
