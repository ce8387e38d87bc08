//! The factors `G = UᵀDU` of a Gram matrix that gains and loses a row at every pivot.
//!
//! `U` has ones on its diagonal. A row that leaves is zeroed where it stands, and the gaps are
//! closed only now and then. Vectors have an entry for each slot, and solutions are 0 in the gaps.

use super::blocks::{Block, LANES, ZERO, add_product, add_scaled, total};

type Tile = [Block; LANES];

#[derive(Clone, Default)]
pub struct Factor {
    /// The part of `U` above its diagonal, one column of tiles after another.
    tiles: Vec<Tile>,
    /// `D⁻¹`, which is 0 in a gap.
    reciprocals: Vec<Block>,
    /// `D⁻¹U⁻ᵀ` times a vector of ones.
    reduced_ones: Vec<Block>,
    n_slots: usize,
    rotations: Vec<[Rotation; LANES]>,
}

/// Gentleman's rotation without square roots.
#[derive(Clone, Copy, Default)]
struct Rotation {
    pivot: f64,
    kept: f64,
    gained: f64,
}

impl Rotation {
    #[inline(always)]
    fn apply(self, entry: &mut f64, spare: &mut f64) {
        (*entry, *spare) =
            (self.kept * *entry + self.gained * *spare, *spare - self.pivot * *entry);
    }
}

#[inline(always)]
fn column_start(column: usize) -> usize {
    column * (column + 1) / 2
}

impl Factor {
    pub fn n_blocks(&self) -> usize {
        self.reciprocals.len()
    }

    #[inline(always)]
    fn entry(&mut self, row: usize, column: usize) -> &mut f64 {
        &mut self.tiles[column_start(column / LANES) + row / LANES][row % LANES][column % LANES]
    }

    /// Replaces `b` by `D⁻¹U⁻ᵀb`, and returns `bᵀG⁻¹b`.
    #[inline(always)]
    pub fn forward(&self, b: &mut [Block]) -> f64 {
        for column in 0..self.n_blocks() {
            let (above, diagonal) = self.tiles[column_start(column)..].split_at(column);
            let mut sums = [ZERO; 2];
            for (tile, known) in above.iter().zip(&*b) {
                for row in 0..LANES {
                    add_scaled(&mut sums[row % 2], known[row], &tile[row]);
                }
            }
            let [even, odd] = std::hint::black_box(sums);
            let mut block: Block =
                std::array::from_fn(|lane| b[column][lane] - (even[lane] + odd[lane]));
            for row in 0..LANES {
                for lane in row + 1..LANES {
                    block[lane] -= block[row] * diagonal[0][row][lane];
                }
            }
            b[column] = block;
        }
        let mut squares = ZERO;
        for (block, reciprocals) in b.iter_mut().zip(&self.reciprocals) {
            let scaled = std::array::from_fn(|lane| block[lane] * reciprocals[lane]);
            add_product(&mut squares, block, &scaled);
            *block = scaled;
        }
        total(&squares)
    }

    /// Replaces `y` by `U⁻¹y`. After [`Self::forward`], that solves `Gx = b`.
    #[inline(always)]
    pub fn backward(&self, y: &mut [Block]) {
        for index in (0..self.n_blocks()).rev() {
            let mut sums = [ZERO; LANES];
            for (column, known) in y.iter().enumerate().skip(index + 1) {
                for (sum, row) in sums.iter_mut().zip(&self.tiles[column_start(column) + index]) {
                    add_product(sum, row, known);
                }
            }
            let sums = std::hint::black_box(&sums);
            let mut block: Block = std::array::from_fn(|row| y[index][row] - total(&sums[row]));
            let diagonal = &self.tiles[column_start(index) + index];
            for lane in (0..LANES).rev() {
                for row in 0..lane {
                    block[row] -= block[lane] * diagonal[row][lane];
                }
            }
            y[index] = block;
        }
    }

    /// Solves `Gx = 1`.
    #[inline(always)]
    pub fn solve_ones(&self, x: &mut Vec<Block>) {
        x.clone_from(&self.reduced_ones);
        self.backward(x);
    }

    /// Appends a row, given [`Self::forward`] of its products with the others and its squared
    /// distance from their span. Returns its slot.
    #[inline(always)]
    pub fn push(&mut self, column: &[Block], squared_distance: f64) -> usize {
        let slot = self.n_slots;
        self.resize(slot + 1);
        for (row, &value) in column.as_flattened()[..slot].iter().enumerate() {
            *self.entry(row, slot) = value;
        }
        let mut known = ZERO;
        for ((values, ones), reciprocals) in
            column.iter().zip(&self.reduced_ones).zip(&self.reciprocals)
        {
            // In a gap, 0 is divided by the tiny floor.
            let unscaled =
                std::array::from_fn(|lane| values[lane] / reciprocals[lane].max(f64::MIN_POSITIVE));
            add_product(&mut known, ones, &unscaled);
        }
        self.reciprocals.as_flattened_mut()[slot] = squared_distance.recip();
        self.reduced_ones.as_flattened_mut()[slot] = (1.0 - total(&known)) / squared_distance;
        slot
    }

    /// Empties a slot, and folds its row of `U` into the rows below.
    #[inline(always)]
    pub fn remove(&mut self, slot: usize) {
        let (first, lane) = (slot / LANES, slot % LANES);
        let mut slack = std::mem::take(&mut self.reciprocals[first][lane]);
        let mut spare_one = std::mem::take(&mut self.reduced_ones[first][lane]);
        self.rotations.clear();
        for column in first..self.n_blocks() {
            let tiles = &mut self.tiles[column_start(column)..][first..=column];
            let mut spare = std::mem::take(&mut tiles[0][lane]);
            let (diagonal, above) = tiles.split_last_mut().expect("the range is not empty");
            for (tile, rotations) in above.iter_mut().zip(&self.rotations) {
                for (row, rotation) in tile.iter_mut().zip(rotations) {
                    let mut entries = *row;
                    for lane in 0..LANES {
                        rotation.apply(&mut entries[lane], &mut spare[lane]);
                    }
                    *row = entries;
                }
            }
            let mut spare = std::hint::black_box(spare);
            let mut rotations = [Rotation::default(); LANES];
            for row in 0..LANES {
                let (pivot, reciprocal) = (spare[row], &mut self.reciprocals[column][row]);
                let grown = slack + pivot * pivot * *reciprocal;
                let share = grown.recip();
                let kept = slack * share;
                rotations[row] = Rotation { pivot, kept, gained: pivot * *reciprocal * share };
                (slack, *reciprocal) = (grown, *reciprocal * kept);
                for lane in row + 1..LANES {
                    rotations[row].apply(&mut diagonal[row][lane], &mut spare[lane]);
                }
                rotations[row].apply(&mut self.reduced_ones[column][row], &mut spare_one);
            }
            self.rotations.push(rotations);
        }
    }

    /// Closes the gaps if they fill a block, and the next row would need a new one.
    /// `slots` are those in use, and follow their rows.
    #[inline(always)]
    pub fn make_room(&mut self, slots: &mut [usize]) {
        if !self.n_slots.is_multiple_of(LANES) || self.n_slots < slots.len() + LANES {
            return;
        }
        let in_use = |&slot: &usize| self.reciprocals.as_flattened()[slot] > 0.0;
        let old: Vec<usize> = (0..self.n_slots).filter(in_use).collect();
        let mut new = vec![0; self.n_slots];
        for (to, &from) in old.iter().enumerate() {
            new[from] = to;
            if to == from {
                continue;
            }
            let entries = self.tiles.as_flattened_mut().as_flattened_mut();
            let start = |slot| column_start(slot / LANES) * LANES * LANES + slot % LANES;
            let (target, source) = (start(to), start(from));
            for (row, &old_row) in old[..to].iter().enumerate() {
                entries[target + row * LANES] = entries[source + old_row * LANES];
            }
            for values in [&mut self.reciprocals, &mut self.reduced_ones] {
                values.as_flattened_mut().swap(to, from);
            }
        }
        slots.iter_mut().for_each(|slot| *slot = new[*slot]);
        self.resize(old.len());
        if let Some(last) = self.n_blocks().checked_sub(1) {
            let column = self.tiles[column_start(last)..].as_flattened_mut();
            column.iter_mut().for_each(|row| row[old.len() - last * LANES..].fill(0.0));
        }
    }

    #[inline(always)]
    fn resize(&mut self, n_slots: usize) {
        let n_blocks = n_slots.div_ceil(LANES);
        self.n_slots = n_slots;
        self.tiles.resize(column_start(n_blocks), [ZERO; LANES]);
        self.reciprocals.resize(n_blocks, ZERO);
        self.reduced_ones.resize(n_blocks, ZERO);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vector::dot;

    #[test]
    fn the_factor_solves_its_gram_matrix_as_rows_come_and_go() {
        let mut rng = fastrand::Rng::with_seed(5);
        for most in [1, 7, 8, 9, 30] {
            let (mut factor, mut rows, mut slots) = (Factor::default(), Vec::new(), Vec::new());
            for _ in 0..400 {
                if rows.len() == most || (!rows.is_empty() && rng.f64() < 0.3) {
                    let index = rng.usize(..rows.len());
                    factor.remove(slots.swap_remove(index));
                    rows.swap_remove(index);
                } else {
                    let row: Vec<f64> = (0..most + 3).map(|_| rng.f64() - 0.5).collect();
                    factor.make_room(&mut slots);
                    let mut column = vec![ZERO; factor.n_blocks()];
                    for (held, &slot) in rows.iter().zip(&slots) {
                        column.as_flattened_mut()[slot] = dot(&row, Vec::as_slice(held));
                    }
                    let squared_distance = dot(&row, &row) - factor.forward(&mut column);
                    slots.push(factor.push(&column, squared_distance));
                    rows.push(row);
                }
                let mut solution = Vec::new();
                factor.solve_ones(&mut solution);
                for row in &rows {
                    let terms = rows.iter().zip(&slots);
                    let product: f64 = terms
                        .map(|(other, &slot)| dot(row, other) * solution.as_flattened()[slot])
                        .sum();
                    assert!((product - 1.0).abs() < 1e-9, "{product} with {most} rows");
                }
                assert!(factor.n_blocks() <= most / LANES + 3);
            }
        }
    }
}
