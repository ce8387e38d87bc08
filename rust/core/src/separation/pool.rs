//! Rows that were violated lately, which are priced before the whole family is scanned.

use super::{Priced, Rows};

/// Rows kept, per dimension. With fewer, the scans multiply.
const POOL_FACTOR: usize = 4;
/// Rows that a scan adds, per dimension. More would push out those that matter.
const HARVEST_FACTOR: usize = 2;

#[derive(Default)]
pub struct Pool(Vec<Priced>);

impl Pool {
    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        self.0.retain(|&(id, _)| keep(id));
    }

    /// Up to `count` of the lowest rows with a product of at most `floor`. The pool is refilled
    /// when it has none, so there is none only if the family has none.
    pub fn worst(&mut self, rows: &impl Rows, floor: f64, count: usize) -> Vec<usize> {
        let mut violated = vec![(0, 0.0); self.0.len()];
        let mut n_violated = 0;
        for (id, product) in &mut self.0 {
            *product = rows.product(*id);
            violated[n_violated] = (*id, *product);
            n_violated += usize::from(*product <= floor); // a branch would often be mispredicted
        }
        violated.truncate(n_violated);
        if violated.is_empty() {
            let enough = (HARVEST_FACTOR * rows.dimension()).max(count);
            rows.scan(floor, enough, &mut violated);
            keep_lowest(&mut violated, enough);
            self.0.extend(&violated);
            keep_lowest(&mut self.0, POOL_FACTOR * rows.dimension());
        }
        keep_lowest(&mut violated, count);
        violated.into_iter().map(|(id, _)| id).collect()
    }
}

pub fn keep_lowest(priced: &mut Vec<Priced>, count: usize) {
    if priced.len() > count {
        priced.select_nth_unstable_by(count, |a, b| a.1.total_cmp(&b.1));
        priced.truncate(count);
    }
}
