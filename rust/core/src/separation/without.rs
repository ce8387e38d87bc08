//! A family of rows less some of them.

use super::{Priced, Rows};

pub struct Without<'a, R> {
    pub rows: &'a mut R,
    /// By row id.
    pub dropped: &'a [bool],
}

impl<R: Rows> Rows for Without<'_, R> {
    fn dimension(&self) -> usize {
        self.rows.dimension()
    }

    fn write(&self, id: usize, row: &mut [f64]) {
        self.rows.write(id, row);
    }

    fn aim(&mut self, direction: &[f64]) {
        self.rows.aim(direction);
    }

    fn product(&self, id: usize) -> f64 {
        self.rows.product(id)
    }

    /// Scans everything, since an early stop might have found dropped rows only.
    fn scan(&self, floor: f64, _enough: usize, found: &mut Vec<Priced>) {
        self.rows.scan(floor, usize::MAX, found);
        found.retain(|&(id, _)| !self.dropped[id]);
    }
}
