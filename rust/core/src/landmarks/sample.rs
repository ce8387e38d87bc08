//! The training sets in order of level, and the rows that a landmark pair makes of them.

use std::ops::Range;

use super::predict::Separator;
use crate::bits::{self, BitMatrix};
use crate::byte_table::ByteTable;
use crate::features::FeatureMap;
use crate::monitor::{Cancelled, Monitor};
use crate::separation::{Priced, Rows};
use crate::threads;
use crate::vector::{add_scaled, dot, vectorised};

pub struct Sample {
    pub features: BitMatrix,
    /// How many times each set was drawn.
    pub counts: Vec<usize>,
    /// The first row of each level, and one past the last.
    level_starts: Vec<usize>,
    means: Vec<f64>,
    /// Brings the centred features to about the length of the constant coordinate.
    scale: f64,
}

impl Sample {
    pub fn new(
        sets: &BitMatrix,
        counts: &[usize],
        levels: &[usize],
        n_landmarks: usize,
        map: &FeatureMap,
        n_jobs: usize,
        monitor: &Monitor,
    ) -> Result<Self, Cancelled> {
        let mut level_starts = vec![0; 2 * n_landmarks + 2];
        for &level in levels {
            level_starts[level + 1] += 1;
        }
        for level in 1..level_starts.len() {
            level_starts[level] += level_starts[level - 1];
        }
        let mut next = level_starts.clone();
        let mut order = vec![0; levels.len()];
        for (set, &level) in levels.iter().enumerate() {
            order[next[level]] = set;
            next[level] += 1;
        }
        let sorted = sets.select(order.iter().copied());
        let words = threads::map_blocks(order.len(), n_jobs, monitor, |rows| {
            map.encode(&sorted, rows).into_words()
        })?;
        let features =
            BitMatrix::from_words(words, map.n_features()).expect("blocks are whole rows");
        let means = column_means(&features);
        let variance: f64 = means.iter().map(|mean| mean * (1.0 - mean)).sum();
        let scale = variance.max(0.25).sqrt().recip();
        let counts = order.iter().map(|&set| counts[set]).collect();
        Ok(Self { features, counts, level_starts, means, scale })
    }

    pub fn dimension(&self) -> usize {
        self.means.len() + 1
    }

    /// A direction among the centred rows as a separator of the plain features, and the factor
    /// from the separator's scores back to the direction's products.
    pub fn separator(&self, direction: &[f64]) -> (Separator, f64) {
        let (constant, weights) = direction.split_last().expect("there is a constant coordinate");
        let (separator, unit) =
            Separator::rounded(weights, dot(weights, &self.means) - constant / self.scale);
        (separator, unit * self.scale)
    }
}

/// Centring only conditions the rows, so a few thousand evenly spread sets are enough.
fn column_means(features: &BitMatrix) -> Vec<f64> {
    let step = features.n_rows().div_ceil(4096).max(1);
    let n_used = features.n_rows().div_ceil(step) as f64;
    let mut totals = vec![0.0; features.n_columns()];
    for column in features.rows().step_by(step).flat_map(bits::members) {
        totals[column] += 1.0;
    }
    totals.into_iter().map(|total| total / n_used).collect()
}

/// The rows of one landmark pair. Row `2s` is set `s` negated, for the low side; row `2s + 1` is
/// the same set on the high side. A set that changes sides is thus a different row.
pub struct Sides<'a> {
    pub sample: &'a Sample,
    pub low: Range<usize>,
    pub high: Range<usize>,
    table: ByteTable,
    threshold: f64,
    unit: f64,
}

impl<'a> Sides<'a> {
    pub fn new(sample: &'a Sample, lower: usize, upper: usize) -> Self {
        Self {
            sample,
            low: 0..sample.level_starts[2 * lower + 2],
            high: sample.level_starts[2 * upper + 1]..sample.counts.len(),
            table: ByteTable::default(),
            threshold: 0.0,
            unit: 0.0,
        }
    }

    pub fn contains(&self, id: usize) -> bool {
        if id % 2 == 1 { &self.high } else { &self.low }.contains(&(id / 2))
    }

    /// The low side, then the high side.
    pub fn ids(&self) -> impl Iterator<Item = usize> + use<> {
        self.low.clone().map(|set| 2 * set).chain(self.high.clone().map(|set| 2 * set + 1))
    }

    pub fn n_ids(&self) -> usize {
        2 * self.sample.counts.len()
    }

    pub fn count(&self, id: usize) -> usize {
        self.sample.counts[id / 2]
    }

    /// The sets on the low and on the high side, repeats included.
    pub fn totals(&self) -> [usize; 2] {
        [&self.low, &self.high].map(|side| self.sample.counts[side.clone()].iter().sum())
    }

    /// Which rows a separator puts on the wrong side, by id.
    pub fn mistakes(&self, separator: &Separator) -> Vec<bool> {
        let wrong = |id| separator.is_below(self.sample.features.row(id / 2)) != (id % 2 == 1);
        (0..self.n_ids()).map(wrong).collect()
    }

    /// The weighted sum of rows. Weights are first summed by the value of each byte.
    pub fn combine(&self, weights: &[(usize, f64)], sum: &mut [f64]) {
        let Sample { features, means, scale, .. } = self.sample;
        let mut by_byte = vec![[0.0; 256]; means.len().div_ceil(8)];
        let mut total = 0.0;
        for &(id, weight) in weights {
            let signed = sign(id) * weight;
            total += signed;
            for (tables, word) in by_byte.chunks_mut(8).zip(features.row(id / 2)) {
                for (table, byte) in tables.iter_mut().zip(word.to_le_bytes()) {
                    table[usize::from(byte)] += signed;
                }
            }
        }
        for (byte, table) in by_byte.iter_mut().enumerate() {
            for bit in (0..8).rev() {
                let (without, with) = table[..2 << bit].split_at_mut(1 << bit);
                if let Some(mean) = means.get(8 * byte + bit) {
                    sum[8 * byte + bit] = (with.iter().sum::<f64>() - total * mean) * scale;
                }
                add_scaled(without, 1.0, with);
            }
        }
        sum[means.len()] = total;
    }

    fn scan_block(&self, sets: Range<usize>, side: usize, floor: f64, found: &mut Vec<Priced>) {
        let (threshold, factor) = (self.threshold, sign(side) * self.unit);
        self.table.for_each_sum(&self.sample.features, sets, |set, sum| {
            let product = (sum - threshold) * factor;
            if product <= floor {
                found.push((2 * set + side, product));
            }
        });
    }
}

#[inline(always)]
fn sign(id: usize) -> f64 {
    [-1.0, 1.0][id % 2]
}

impl Rows for Sides<'_> {
    fn dimension(&self) -> usize {
        self.sample.dimension()
    }

    fn write(&self, id: usize, row: &mut [f64]) {
        let factor = sign(id) * self.sample.scale;
        let words = self.sample.features.row(id / 2);
        vectorised(
            #[inline(always)]
            || {
                for ((values, means), word) in
                    row.chunks_mut(64).zip(self.sample.means.chunks(64)).zip(words)
                {
                    for (bit, (value, mean)) in values.iter_mut().zip(means).enumerate() {
                        *value = (if word >> bit & 1 == 1 { 1.0 } else { 0.0 } - mean) * factor;
                    }
                }
            },
        );
        row[self.sample.means.len()] = sign(id);
    }

    /// Products come from the rounded separator that is stored, so their signs are exact.
    fn aim(&mut self, direction: &[f64]) {
        let (separator, unit) = self.sample.separator(direction);
        vectorised(
            #[inline(always)]
            || self.table.fill(&separator.weights),
        );
        (self.threshold, self.unit) = (separator.threshold, unit);
    }

    #[inline(always)]
    fn product(&self, id: usize) -> f64 {
        (self.table.sum(self.sample.features.row(id / 2)) - self.threshold) * (sign(id) * self.unit)
    }

    /// Works outwards from the pair, since violated rows crowd next to it.
    fn scan(&self, floor: f64, enough: usize, found: &mut Vec<Priced>) {
        const BLOCK: usize = 256;
        let (mut low_end, mut high_start) = (self.low.end, self.high.start);
        while found.len() < enough && (low_end > 0 || high_start < self.high.end) {
            let (low_start, high_end) =
                (low_end.saturating_sub(BLOCK), self.high.end.min(high_start + BLOCK));
            self.scan_block(low_start..low_end, 0, floor, found);
            self.scan_block(high_start..high_end, 1, floor, found);
            let scanned = high_end - self.high.start + self.low.end - low_start;
            (low_end, high_start) = (low_start, high_end);
            // Past the nearest sets, a few violated rows are not worth a longer search.
            if found.len().saturating_mul(scanned) >= enough.saturating_mul(2 * BLOCK) {
                break;
            }
        }
    }
}
