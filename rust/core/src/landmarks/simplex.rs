//! The separator of least L1 length with every product at least 1, by the dual simplex method.
//!
//! The basis has only the rows that are tight and the weights that are not zero, so a pivot costs
//! little however many rows and features there are.

use super::sides::Sides;
use crate::monitor::{Cancelled, Monitor};
use crate::separation::{Rows, keep_lowest};
use crate::vector::{add_scaled, dot, scale, vectorised};

/// Rows that are priced at each pivot, between looks at all rows.
const SHORTLIST: usize = 48;
/// By how much a product may fall short of 1, or a weight have the wrong sign.
const SLACK: f64 = 1e-7;
/// No smaller entry is pivoted on.
const LEAST_PIVOT: f64 = 1e-7;
/// Features of bits have many equal ratios, on which the method would cycle. Costs that differ by
/// about this much have none.
const JITTER: f64 = 1e-6;
/// It gives up after so many pivots for each place that the basis could have.
const PATIENCE: usize = 200;

/// What stops a step of the dual variables.
#[derive(Clone, Copy)]
enum Block {
    /// The pressure on a column reaches its cost, so it gets a weight of this sign.
    Column(usize, f64),
    /// The dual variable of the tight row at this index reaches 0.
    Row(usize),
}

struct Basis<'a> {
    sides: &'a Sides<'a>,
    costs: Vec<f64>,
    tight: Vec<usize>,
    /// The dual variable of each tight row, and the rows' sum under those.
    duals: Vec<f64>,
    pressures: Vec<f64>,
    /// The column and sign of each weight in the basis, and its row of the inverse.
    weights: Vec<(usize, f64)>,
    inverse: Vec<Vec<f64>>,
}

/// `None` if rounding gets in the way. The last coordinate costs nothing.
pub fn least_l1(
    sides: &Sides,
    ids: &[usize],
    monitor: &Monitor,
) -> Result<Option<Vec<f64>>, Cancelled> {
    let mut basis = Basis::new(sides);
    let mut pivots_left = PATIENCE * ids.len().min(sides.dimension());
    loop {
        let direction = basis.direction();
        let priced = ids.iter().copied().zip(sides.products(ids, &direction));
        let mut violated: Vec<_> = priced.filter(|&(_, product)| product < 1.0 - SLACK).collect();
        if violated.is_empty() && basis.most_wrongly_signed(&basis.values()).is_none() {
            return Ok(sides.are_separated(ids, &direction).then_some(direction));
        }
        keep_lowest(&mut violated, SHORTLIST);
        let mut shortlist: Vec<usize> = violated.into_iter().map(|(id, _)| id).collect();
        for _ in 0..SHORTLIST / 4 {
            monitor.check()?;
            let has_pivoted = vectorised(
                #[inline(always)]
                || basis.pivot(&mut shortlist),
            );
            if pivots_left == 0 || has_pivoted.is_none() {
                return Ok(None);
            }
            pivots_left -= 1;
            if has_pivoted == Some(false) {
                break;
            }
        }
    }
}

impl<'a> Basis<'a> {
    fn new(sides: &'a Sides<'a>) -> Self {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut costs: Vec<f64> =
            (1..sides.dimension()).map(|_| 1.0 + JITTER * rng.f64()).collect();
        costs.push(0.0);
        let pressures = vec![0.0; costs.len()];
        let (tight, duals, weights, inverse) = Default::default();
        Self { sides, costs, tight, duals, pressures, weights, inverse }
    }

    /// The weights that give each tight row a product of 1.
    #[inline(always)]
    fn values(&self) -> Vec<f64> {
        let ones = vec![1.0; self.tight.len()];
        self.inverse.iter().map(|row| dot(row, &ones)).collect()
    }

    fn direction(&self) -> Vec<f64> {
        let mut direction = vec![0.0; self.costs.len()];
        for (&(column, _), value) in self.weights.iter().zip(self.values()) {
            direction[column] = value;
        }
        direction
    }

    /// The place of a weight, and by how much its sign is wrong.
    #[inline(always)]
    fn most_wrongly_signed(&self, values: &[f64]) -> Option<(usize, f64)> {
        let errors = self.weights.iter().zip(values).map(|(&(column, sign), value)| {
            if self.costs[column] > 0.0 { -sign * value } else { 0.0 }
        });
        errors.enumerate().filter(|&(_, error)| error > SLACK).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    #[inline(always)]
    fn entries_of(&self, id: usize) -> Vec<f64> {
        self.weights.iter().map(|&(column, _)| self.sides.entry(id, column)).collect()
    }

    /// Mends a wrong sign, or else the most violated row of the shortlist. Returns whether there
    /// was either, or `None` if the pivot failed.
    #[inline(always)]
    fn pivot(&mut self, shortlist: &mut Vec<usize>) -> Option<bool> {
        let values = self.values();
        if let Some((place, _)) = self.most_wrongly_signed(&values) {
            return self.release(place).map(|()| true);
        }
        let products = shortlist.iter().map(|&id| dot(&self.entries_of(id), &values));
        match products.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((index, product)) if product < 1.0 - SLACK => {
                self.tighten(shortlist.swap_remove(index)).map(|()| true)
            }
            _ => Some(false),
        }
    }

    /// Makes a violated row tight. Its surplus joins the basis, and at once leaves it.
    #[inline(always)]
    fn tighten(&mut self, id: usize) -> Option<()> {
        let mut surplus = vec![0.0; self.tight.len()];
        for (row, entry) in self.inverse.iter().zip(self.entries_of(id)) {
            add_scaled(&mut surplus, entry, row);
        }
        surplus.push(-1.0);
        self.inverse.iter_mut().for_each(|row| row.push(0.0));
        self.tight.push(id);
        self.duals.push(0.0);
        self.exchange(surplus, 1.0)
    }

    /// Takes out of the basis a weight whose sign is wrong.
    #[inline(always)]
    fn release(&mut self, place: usize) -> Option<()> {
        let (_, sign) = self.weights.swap_remove(place);
        let row = self.inverse.swap_remove(place);
        self.exchange(row, sign)
    }

    /// Fills the place in the basis that had this row of the inverse and this sign.
    #[inline(always)]
    fn exchange(&mut self, mut leaving: Vec<f64>, sign: f64) -> Option<()> {
        let moves: Vec<_> =
            self.tight.iter().zip(&leaving).map(|(&id, x)| (id, -sign * x)).collect();
        let mut rises = vec![0.0; self.costs.len()];
        self.sides.combine(&moves, &mut rises);
        self.weights.iter().for_each(|&(column, _)| rises[column] = 0.0);
        let (block, length) = self.first_block(&moves, &rises)?;
        add_scaled(&mut self.duals, -sign * length, &leaving);
        add_scaled(&mut self.pressures, length, &rises);
        let entering: Vec<f64> = match block {
            Block::Column(column, _) => {
                self.tight.iter().map(|&id| self.sides.entry(id, column)).collect()
            }
            Block::Row(index) => (0..leaving.len()).map(|at| f64::from(at == index)).collect(),
        };
        let pivot = dot(&leaving, &entering);
        scale(&mut leaving, pivot.recip());
        for row in &mut self.inverse {
            let share = dot(row, &entering);
            add_scaled(row, -share, &leaving);
        }
        match block {
            Block::Column(column, sign) => {
                self.weights.push((column, sign));
                self.inverse.push(leaving);
            }
            Block::Row(index) => {
                self.tight.swap_remove(index);
                self.duals.swap_remove(index);
                for row in &mut self.inverse {
                    row.swap_remove(index);
                }
            }
        }
        pivot.is_normal().then_some(())
    }

    /// The ratio test.
    #[inline(always)]
    fn first_block(&self, moves: &[(usize, f64)], rises: &[f64]) -> Option<(Block, f64)> {
        let (mut first, mut shortest) = (None, f64::INFINITY);
        let mut meet = |block, room: f64, speed: f64| {
            if room < shortest * speed && speed > LEAST_PIVOT {
                (first, shortest) = (Some(block), room.max(0.0) / speed);
            }
        };
        for (index, (&dual, (_, change))) in self.duals.iter().zip(moves).enumerate() {
            meet(Block::Row(index), dual, -change);
        }
        for (column, (rise, pressure)) in rises.iter().zip(&self.pressures).enumerate() {
            let sign = rise.signum();
            meet(Block::Column(column, sign), self.costs[column] - sign * pressure, rise.abs());
        }
        first.map(|block| (block, shortest))
    }
}
