//! Wolfe's nearest point of a hull, kept by the explicit inverse of the rows' Gram matrix.
//!
//! A pivot is then a few plain passes over one small matrix. It loses digits sooner than the
//! factor in `separation` does, which is why that engine stands behind it.

use std::ops::Range;

use crate::vector::{add_scaled, dot};

/// A row whose squared distance from the span of the others is below this counts as inside it.
const DEPENDENT: f64 = 1e-11;
const LANES: usize = 4;

/// A matrix that starts on a line of the cache, so that no store of `LANES` numbers spans two.
struct Square {
    cells: Vec<f64>,
    span: Range<usize>,
}

impl Square {
    fn zeros(width: usize) -> Self {
        let cells = vec![0.0; width * width + 8];
        let start = cells.as_ptr().align_offset(64).min(8);
        Self { cells, span: start..start + width * width }
    }

    #[inline(always)]
    fn cells(&mut self) -> &mut [f64] {
        &mut self.cells[self.span.clone()]
    }
}

/// Rows have a 1 appended, and stand in slots. All that belongs to an empty slot is 0.
pub struct Hull {
    inverse: Square,
    /// The solution of `Gx = 1`, towards which the weights move.
    targets: Vec<f64>,
    weights: Vec<f64>,
    is_used: Vec<bool>,
    /// The inverse's last change is along this.
    change: Vec<f64>,
}

impl Hull {
    pub fn new(dimension: usize) -> Self {
        let n_slots = (dimension + 1).next_multiple_of(LANES);
        let zeros = vec![0.0; n_slots];
        Self {
            inverse: Square::zeros(n_slots),
            targets: zeros.clone(),
            weights: zeros.clone(),
            is_used: vec![false; n_slots],
            change: zeros,
        }
    }

    #[inline(always)]
    pub fn n_slots(&self) -> usize {
        self.weights.len()
    }

    #[inline(always)]
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    pub fn used_slots(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.n_slots()).filter(|&slot| self.is_used[slot])
    }

    #[inline(always)]
    pub fn free_slot(&self) -> Option<usize> {
        self.is_used.iter().position(|&is_used| !is_used)
    }

    /// Puts a row in an empty slot, given its products with those of all slots and with itself.
    /// Returns false if it depends on the others.
    #[inline(always)]
    pub fn insert(&mut self, slot: usize, products: &[f64], square: f64) -> bool {
        self.solve(products);
        let distance = square - dot(&self.change, products);
        if distance < DEPENDENT {
            return false;
        }
        self.change[slot] = -1.0;
        let violation = 1.0 - dot(products, &self.targets);
        self.update(distance.recip(), -violation / distance);
        self.is_used[slot] = true;
        true
    }

    #[inline(always)]
    pub fn remove(&mut self, slot: usize) {
        let width = self.n_slots();
        self.change.copy_from_slice(&self.inverse.cells()[slot * width..][..width]);
        let pivot = self.change[slot];
        self.update(-pivot.recip(), -self.targets[slot] / pivot);
        self.inverse.cells()[slot * width..][..width].fill(0.0);
        self.inverse.cells().chunks_exact_mut(width).for_each(|row| row[slot] = 0.0);
        (self.targets[slot], self.weights[slot], self.is_used[slot]) = (0.0, 0.0, false);
    }

    /// Moves the weights to the targets, dropping each row that reaches zero on the way.
    #[inline(always)]
    pub fn settle(&mut self) {
        while let Some((slot, step)) = self.first_to_vanish() {
            for (weight, target) in self.weights.iter_mut().zip(&self.targets) {
                *weight += step * (target - *weight);
            }
            self.remove(slot);
        }
        self.weights.copy_from_slice(&self.targets);
    }

    /// One step of iterative refinement, given what `Gx` lacks of 1 in each slot.
    #[inline(always)]
    pub fn refine(&mut self, residuals: &[f64]) {
        self.solve(residuals);
        add_scaled(&mut self.targets, 1.0, &self.change);
        self.settle();
    }

    /// Empties the inverse but keeps the weights, so that the same rows can be inserted afresh.
    pub fn forget(&mut self) {
        self.inverse.cells().fill(0.0);
        self.targets.fill(0.0);
        self.is_used.fill(false);
    }

    #[inline(always)]
    fn first_to_vanish(&self) -> Option<(usize, f64)> {
        let mut first: Option<(usize, f64)> = None;
        for (chunk, targets) in self.targets.chunks(64).enumerate() {
            // Negative targets are few, so they are found as bits, without a branch for each.
            let flags = targets.iter().enumerate().map(|(at, &each)| u64::from(each < 0.0) << at);
            for place in crate::bits::members(&[flags.fold(0, |all, flag| all | flag)]) {
                let slot = 64 * chunk + place;
                let step = self.weights[slot] / (self.weights[slot] - self.targets[slot]);
                if first.is_none_or(|(_, shortest)| step < shortest) {
                    first = Some((slot, step));
                }
            }
        }
        first
    }

    /// Sets `change` to the inverse times a vector.
    #[inline(always)]
    fn solve(&mut self, vector: &[f64]) {
        let mut start = 0;
        start = self.solve_strips::<32>(vector, start);
        start = self.solve_strips::<16>(vector, start);
        start = self.solve_strips::<8>(vector, start);
        self.solve_strips::<LANES>(vector, start);
    }

    /// Does so for as many strips of `N` columns as fit, each summed in registers.
    #[inline(always)]
    fn solve_strips<const N: usize>(&mut self, vector: &[f64], mut start: usize) -> usize {
        let width = self.n_slots();
        while start + N <= width {
            let mut sums = [0.0; N];
            for (row, &factor) in self.inverse.cells().chunks_exact(width).zip(vector) {
                add_scaled(&mut sums, factor, &row[start..start + N]);
            }
            self.change[start..start + N].copy_from_slice(&sums);
            start += N;
        }
        start
    }

    /// Adds multiples of `change`'s outer product to the inverse, and of itself to the targets.
    #[inline(always)]
    fn update(&mut self, to_inverse: f64, to_targets: f64) {
        let mut start = 0;
        start = self.update_strips::<32>(to_inverse, start);
        start = self.update_strips::<16>(to_inverse, start);
        start = self.update_strips::<8>(to_inverse, start);
        self.update_strips::<LANES>(to_inverse, start);
        add_scaled(&mut self.targets, to_targets, &self.change);
    }

    #[inline(always)]
    fn update_strips<const N: usize>(&mut self, factor: f64, mut start: usize) -> usize {
        let width = self.n_slots();
        while start + N <= width {
            let held: [f64; N] = std::array::from_fn(|at| factor * self.change[start + at]);
            for (row, &entry) in self.inverse.cells().chunks_exact_mut(width).zip(&self.change) {
                add_scaled(&mut row[start..start + N], entry, &held);
            }
            start += N;
        }
        start
    }
}
