//! A Cholesky factor that follows a matrix as it gains and loses rows and columns.

use crate::vector::{add_scaled, dot};

/// The upper triangle `R` of `G = RᵀR`. Row `i` starts at its diagonal entry.
#[derive(Clone, Default)]
pub struct Cholesky {
    rows: Vec<Vec<f64>>,
    reciprocals: Vec<f64>,
}

impl Cholesky {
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

    /// Solves `Gx = b` in place.
    #[inline(always)]
    pub fn solve(&self, b: &mut [f64]) {
        self.forward(b);
        self.backward(b);
    }

    /// Appends a column of `R`.
    #[inline(always)]
    pub fn push(&mut self, above_diagonal: &[f64], diagonal: f64) {
        for (row, &value) in self.rows.iter_mut().zip(above_diagonal) {
            row.push(value);
        }
        self.rows.push(vec![diagonal]);
        self.reciprocals.push(diagonal.recip());
    }

    /// Removes a row and column of `G`. `solved`, a result of [`Self::forward`], stays one.
    #[inline(always)]
    pub fn remove(&mut self, index: usize, solved: &mut Vec<f64>) {
        for (above, row) in self.rows[..index].iter_mut().enumerate() {
            row.remove(index - above);
        }
        let leaving = self.rows.remove(index);
        self.reciprocals.remove(index);
        let mut spare = leaving;
        let mut spare_solved = solved.remove(index);
        for (offset, row) in self.rows[index..].iter_mut().enumerate() {
            let spare = &mut spare[offset + 1..];
            let reciprocal = (row[0] * row[0] + spare[0] * spare[0]).sqrt().recip();
            let (cos, sin) = (row[0] * reciprocal, spare[0] * reciprocal);
            for (kept, spare) in row.iter_mut().zip(spare) {
                (*kept, *spare) = (cos * *kept + sin * *spare, cos * *spare - sin * *kept);
            }
            let kept = &mut solved[index + offset];
            (*kept, spare_solved) =
                (cos * *kept + sin * spare_solved, cos * spare_solved - sin * *kept);
            self.reciprocals[index + offset] = reciprocal;
        }
    }
}
