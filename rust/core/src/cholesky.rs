//! The Cholesky factor of a small dense matrix.

use crate::vector::{add_scaled, dot, scale};

/// The upper triangle `R` of `G = RᵀR`. Row `i` starts at its diagonal entry.
pub struct Cholesky {
    rows: Vec<Vec<f64>>,
    reciprocals: Vec<f64>,
}

impl Cholesky {
    /// Factors a symmetric matrix given by its upper triangle, laid out like the factor.
    /// `None` if it is not positive definite.
    #[inline(always)]
    pub fn factor(mut rows: Vec<Vec<f64>>) -> Option<Self> {
        let mut reciprocals = Vec::with_capacity(rows.len());
        for index in 0..rows.len() {
            let (done, rest) = rows.split_at_mut(index);
            let row = &mut rest[0];
            for (above, earlier) in done.iter().enumerate() {
                let tail = &earlier[index - above..];
                add_scaled(row, -tail[0], tail);
            }
            if !(row[0] > 0.0 && row[0].is_finite()) {
                return None;
            }
            let reciprocal = row[0].sqrt().recip();
            scale(row, reciprocal);
            reciprocals.push(reciprocal);
        }
        Some(Self { rows, reciprocals })
    }

    /// Replaces the axes `A` by `AR⁻¹` and a point's coordinates `x` by `Rx`: the same point,
    /// on axes for which `G` is the identity.
    #[inline(always)]
    pub fn change_basis(&self, axes: &mut [Vec<f64>], point: &mut [f64]) {
        for (index, row) in self.rows.iter().enumerate() {
            point[index] = dot(row, &point[index..]);
            let (axis, later) = axes[index..].split_first_mut().expect("an axis for each row");
            scale(axis, self.reciprocals[index]);
            for (other, entry) in later.iter_mut().zip(&row[1..]) {
                add_scaled(other, -entry, axis);
            }
        }
    }

    /// Solves `Rᵀy = b` in place.
    #[inline(always)]
    pub fn forward(&self, b: &mut [f64]) {
        for (index, row) in self.rows.iter().enumerate() {
            let value = b[index] * self.reciprocals[index];
            b[index] = value;
            add_scaled(&mut b[index + 1..], -value, &row[1..]);
        }
    }

    /// Solves `Rx = y` in place.
    #[inline(always)]
    pub fn backward(&self, y: &mut [f64]) {
        for (index, row) in self.rows.iter().enumerate().rev() {
            // The newest unknown stays out of the vector sum, which then need not wait for it.
            let known = match row.len() {
                1 => 0.0,
                _ => dot(&row[2..], &y[index + 2..]) + row[1] * y[index + 1],
            };
            y[index] = (y[index] - known) * self.reciprocals[index];
        }
    }
}
