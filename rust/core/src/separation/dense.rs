//! Rows held in full.

use super::{Priced, Rows};
use crate::vector::{dot, norm, scale};

/// Rows scaled to unit length, with their position as id.
#[derive(Clone)]
pub struct DenseRows {
    values: Vec<f64>,
    dimension: usize,
    direction: Vec<f64>,
    rounding: f64,
}

impl DenseRows {
    pub fn new(dimension: usize) -> Self {
        Self { values: Vec::new(), dimension, direction: vec![0.0; dimension], rounding: 0.0 }
    }

    pub fn push(&mut self, row: &[f64]) {
        let start = self.values.len();
        self.values.extend_from_slice(row);
        let length = norm(row);
        if length > 0.0 {
            scale(&mut self.values[start..], length.recip());
        }
    }

    pub fn pop(&mut self) {
        self.values.truncate(self.values.len() - self.dimension);
    }

    pub fn n_rows(&self) -> usize {
        self.values.len() / self.dimension
    }

    pub fn row(&self, id: usize) -> &[f64] {
        &self.values[id * self.dimension..][..self.dimension]
    }
}

impl Rows for DenseRows {
    fn dimension(&self) -> usize {
        self.dimension
    }

    fn write(&self, id: usize, row: &mut [f64]) {
        row.copy_from_slice(self.row(id));
    }

    fn aim(&mut self, direction: &[f64]) {
        self.direction.copy_from_slice(direction);
        self.rounding = (self.dimension + 2) as f64 * f64::EPSILON * norm(direction);
    }

    fn product(&self, id: usize) -> f64 {
        dot(self.row(id), &self.direction) - self.rounding
    }

    fn scan(&self, floor: f64, _enough: usize, found: &mut Vec<Priced>) {
        let priced = (0..self.n_rows()).map(|id| (id, self.product(id)));
        found.extend(priced.filter(|&(_, product)| product <= floor));
    }
}
