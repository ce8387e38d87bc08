//! The presolve for rows of few bits: Wolfe's method, with products of rows found by counting the
//! bits that they share. No row is written out.

use super::features::Features;
use super::inverse::Hull;
use super::sample::Sample;
use super::sides::{Sides, sign};
use crate::bits::BitMatrix;
use crate::byte_table::ByteTable;
use crate::monitor::{Cancelled, Monitor};
use crate::separation::{Decision, MARGIN_SHARE, Pool, Rows, ZERO_LENGTH, proves_inseparable};
use crate::vector::{add_scaled, dot, norm, scale, vectorised};

/// Rows whose products are worked out after each look at the pool.
const SHORTLIST: usize = 16;
/// Below this length, or after so many rounds, rounding errors are worked off.
const SHORT: f64 = 3e-6;
const ROUNDS_TO_REFINE: usize = 32;
/// An inverse that leaves a larger residual is made afresh.
const DRIFT: f64 = 1e-9;
/// Rounds in which the point may fail to shorten.
const STALLS: usize = 4;

/// The product of two rows, with a 1 appended to each, is
/// `sign * sign' * (square * shared bits - offset - offset') + 1`.
#[derive(Clone, Copy)]
struct Row<const WORDS: usize> {
    id: usize,
    words: [u64; WORDS],
    sign: f64,
    offset: f64,
}

impl<const WORDS: usize> Row<WORDS> {
    #[inline(always)]
    fn product(&self, other: &Self, square: f64) -> f64 {
        let shared = |at: usize| (self.words[at] & other.words[at]).count_ones();
        let shared = f64::from((0..WORDS).map(shared).sum::<u32>());
        self.sign * other.sign * (square * shared - self.offset - other.offset) + 1.0
    }
}

pub struct Narrow<'a, const WORDS: usize> {
    sample: &'a Sample,
    bits: &'a BitMatrix,
    means: ByteTable,
    hull: Hull,
    /// By slot of the hull.
    rows: Vec<Row<WORDS>>,
    pool: Pool,
}

impl<'a, const WORDS: usize> Narrow<'a, WORDS> {
    /// `None` unless the sample's features are bits that fit in `WORDS` words.
    pub fn new(sample: &'a Sample) -> Option<Self> {
        let Features::Bits(bits) = &sample.features else { return None };
        (bits.n_columns() <= 64 * WORDS).then(|| {
            let hull = Hull::new(sample.dimension());
            let rows =
                vec![Row { id: 0, words: [0; WORDS], sign: 0.0, offset: 0.0 }; hull.n_slots()];
            let means = ByteTable::new(&sample.means);
            Self { sample, bits, means, hull, rows, pool: Pool::default() }
        })
    }

    /// Starts from the rows that mattered to the last pair.
    pub fn decide(&mut self, sides: &mut Sides, monitor: &Monitor) -> Result<Decision, Cancelled> {
        let decision = vectorised(
            #[inline(always)]
            || self.run(sides, monitor),
        )?;
        if decision == Decision::Undecided {
            self.hull = Hull::new(self.sample.dimension());
        }
        Ok(decision)
    }

    #[inline(always)]
    fn run(&mut self, sides: &mut Sides, monitor: &Monitor) -> Result<Decision, Cancelled> {
        self.pool.retain(|id| sides.contains(id));
        for slot in self.hull.used_slots().collect::<Vec<_>>() {
            if !sides.contains(self.rows[slot].id) {
                self.hull.remove(slot);
            }
        }
        self.hull.settle();
        let (mut shortest, mut stalls) = (f64::INFINITY, 0);
        for round in 0.. {
            monitor.check()?;
            let mut point = self.point();
            if self.hull.used_slots().next().is_some() {
                let length = norm(&point);
                let has_stalled = length >= shortest || length.is_nan();
                stalls += usize::from(has_stalled);
                shortest = shortest.min(length);
                if length < SHORT || has_stalled || round % ROUNDS_TO_REFINE == 0 {
                    point = self.refined(sides, point, length < SHORT);
                }
                if norm(&point) <= ZERO_LENGTH && proves_inseparable(sides, &self.combination()) {
                    return Ok(Decision::Inseparable(self.combination()));
                }
            }
            if stalls > STALLS {
                break;
            }
            sides.aim(&point);
            let ids = self.pool.worst(sides, MARGIN_SHARE * dot(&point, &point), SHORTLIST);
            if ids.is_empty() {
                return Ok(Decision::Separable(point));
            }
            self.pivot(&ids);
        }
        Ok(Decision::Undecided)
    }

    fn square(&self) -> f64 {
        self.sample.scale * self.sample.scale
    }

    #[inline(always)]
    fn row(&self, id: usize, mean_square: f64) -> Row<WORDS> {
        let set = self.bits.row(id / 2);
        let words = std::array::from_fn(|at| set.get(at).copied().unwrap_or(0));
        let offset = self.square() * (self.means.sum(set) - mean_square / 2.0) - 0.5;
        Row { id, words, sign: sign(id), offset }
    }

    fn combination(&self) -> Vec<(usize, f64)> {
        self.hull.used_slots().map(|slot| (self.rows[slot].id, self.hull.weights()[slot])).collect()
    }

    /// The nearest point of the hull, or zero while it is empty.
    #[inline(always)]
    fn point(&self) -> Vec<f64> {
        const NIBBLES: [[f64; 4]; 16] = {
            let (mut table, mut at) = ([[0.0; 4]; 16], 0);
            while at < 64 {
                table[at / 4][at % 4] = ((at / 4) >> (at % 4) & 1) as f64;
                at += 1;
            }
            table
        };
        let Sample { means, scale: unit, .. } = self.sample;
        let weights = self.hull.weights();
        let mut point = vec![0.0; means.len().next_multiple_of(32) + 1];
        for (half, entries) in point.chunks_exact_mut(32).enumerate() {
            let mut sums = [[0.0; 4]; 8];
            for (row, weight) in self.rows.iter().zip(weights) {
                let bits = row.words[half / 2] >> (half % 2 * 32);
                for (at, sum) in sums.iter_mut().enumerate() {
                    add_scaled(sum, row.sign * weight, &NIBBLES[(bits >> (4 * at)) as usize & 15]);
                }
            }
            entries.copy_from_slice(sums.as_flattened());
        }
        let signed: f64 = self.rows.iter().zip(weights).map(|(row, each)| row.sign * each).sum();
        point.truncate(means.len());
        add_scaled(&mut point, -signed, means);
        scale(&mut point, *unit);
        point.push(signed);
        scale(&mut point, weights.iter().sum::<f64>().max(f64::MIN_POSITIVE).recip());
        point
    }

    /// The point again, after refinement against the rows themselves.
    #[inline(always)]
    fn refined(&mut self, sides: &mut Sides, mut point: Vec<f64>, is_short: bool) -> Vec<f64> {
        for _ in 0..if is_short { 3 } else { 1 } {
            sides.aim(&point);
            let total: f64 = self.hull.weights().iter().sum();
            let mut residuals = vec![0.0; self.hull.n_slots()];
            for slot in self.hull.used_slots() {
                residuals[slot] = 1.0 - total - total * sides.product(self.rows[slot].id);
            }
            if norm(&residuals) > DRIFT {
                self.invert_afresh();
            } else {
                self.hull.refine(&residuals);
            }
            point = self.point();
            if norm(&point) <= ZERO_LENGTH {
                break;
            }
        }
        point
    }

    #[inline(always)]
    fn invert_afresh(&mut self) {
        let (slots, square): (Vec<usize>, _) = (self.hull.used_slots().collect(), self.square());
        self.hull.forget();
        for slot in slots {
            let row = self.rows[slot];
            let products: Vec<f64> = self.rows.iter().map(|x| x.product(&row, square)).collect();
            self.hull.insert(slot, &products, products[slot]);
        }
        self.hull.settle();
    }

    /// Hands the hull the worst of these rows until none is violated.
    #[inline(always)]
    fn pivot(&mut self, ids: &[usize]) {
        let (width, square) = (self.hull.n_slots(), self.square());
        let mean_square = dot(&self.sample.means, &self.sample.means);
        let mut candidates: Vec<_> = ids.iter().map(|&id| self.row(id, mean_square)).collect();
        let mut table = vec![0.0; ids.len() * width];
        for (products, candidate) in table.chunks_exact_mut(width).zip(&candidates) {
            for (product, row) in products.iter_mut().zip(&self.rows) {
                *product = row.product(candidate, square);
            }
        }
        while let Some(slot) = self.hull.free_slot() {
            // The weights sum to less than 1 by about the point's squared length.
            let weights = self.hull.weights();
            let total: f64 = weights.iter().sum();
            let mut worst = (0, f64::INFINITY);
            for (index, products) in table.chunks_exact(width).enumerate() {
                let product = dot(products, weights) - total;
                worst = if product < worst.1 { (index, product) } else { worst };
            }
            let is_done = worst.1 > MARGIN_SHARE * (1.0 - total) || 1.0 - total < SHORT * SHORT;
            if is_done && candidates.len() < ids.len() {
                return;
            }
            let row = candidates.swap_remove(worst.0);
            let place = worst.0 * width;
            if self.hull.insert(slot, &table[place..][..width], row.product(&row, square)) {
                self.rows[slot] = row;
                self.hull.settle();
            }
            table.copy_within(candidates.len() * width.., place);
            table.truncate(candidates.len() * width);
            for (products, candidate) in table.chunks_exact_mut(width).zip(&candidates) {
                products[slot] = self.rows[slot].product(candidate, square);
            }
        }
    }
}
