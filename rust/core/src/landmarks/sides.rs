//! The rows that a pair of landmarks makes of the training sets.

use std::ops::Range;

use super::features::Features;
use super::predict::Separator;
use super::sample::Sample;
use crate::bits;
use crate::byte_table::ByteTable;
use crate::nibbles::{Screen, TOGETHER};
use crate::separation::{Priced, Rows};
use crate::vector::vectorised;

/// Sets that are scanned on each side between looks at what was found.
const BLOCK: usize = 256;

/// Row `2s` is set `s` centred and negated, for the low side; row `2s + 1` is the same set on the
/// high side. A set that changes sides is thus a different row. The last coordinate is a constant.
pub struct Sides<'a> {
    pub sample: &'a Sample,
    low: Range<usize>,
    high: Range<usize>,
    /// What the rows were last aimed at, also as a table for bits.
    separator: Separator,
    table: ByteTable,
    unit: f64,
}

#[inline(always)]
pub fn sign(id: usize) -> f64 {
    [-1.0, 1.0][id % 2]
}

impl<'a> Sides<'a> {
    pub fn new(sample: &'a Sample, lower: usize, upper: usize) -> Self {
        Self {
            sample,
            low: 0..sample.level_starts[2 * lower + 2],
            high: sample.level_starts[2 * upper + 1]..sample.counts.len(),
            separator: Separator { weights: Vec::new(), threshold: 0.0 },
            table: ByteTable::default(),
            unit: 0.0,
        }
    }

    pub fn contains(&self, id: usize) -> bool {
        if id % 2 == 1 { &self.high } else { &self.low }.contains(&(id / 2))
    }

    /// The low side, then the high side.
    pub fn ids(&self) -> Vec<usize> {
        let (low, high) = (self.low.clone(), self.high.clone());
        low.map(|set| 2 * set).chain(high.map(|set| 2 * set + 1)).collect()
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

    /// One coordinate of a row.
    #[inline(always)]
    pub fn entry(&self, id: usize, column: usize) -> f64 {
        let Sample { features, means, scale, .. } = self.sample;
        let centred = |mean| (features.value(id / 2, column) - mean) * scale;
        sign(id) * means.get(column).map_or(1.0, centred)
    }

    /// The weighted sums of the features of these rows' sets. Those of a separator are exact.
    pub fn scores(&self, ids: &[usize], weights: &[f64]) -> Vec<f64> {
        let sets: Vec<usize> = ids.iter().map(|id| id / 2).collect();
        self.sample.features.products(&sets, weights)
    }

    /// The products of many rows with a direction, to within rounding.
    pub fn products(&self, ids: &[usize], direction: &[f64]) -> Vec<f64> {
        let (weights, threshold) = self.sample.uncentred(direction);
        let mut products = self.scores(ids, weights);
        for (product, &id) in products.iter_mut().zip(ids) {
            *product = (*product - threshold) * (sign(id) * self.sample.scale);
        }
        products
    }

    /// Those of these rows that a separator has on their own side.
    pub fn kept_right(&self, ids: &[usize], separator: &Separator) -> Vec<usize> {
        let scored = ids.iter().zip(self.scores(ids, &separator.weights));
        let right = scored.filter(|&(id, score)| (score > separator.threshold) == (id % 2 == 1));
        right.map(|(&id, _)| id).collect()
    }

    /// Whether the separator that would be stored for a direction has all of these rows right.
    pub fn are_separated(&self, ids: &[usize], direction: &[f64]) -> bool {
        self.kept_right(ids, &self.sample.separator(direction).0).len() == ids.len()
    }

    /// Appends the rows of at most `BLOCK` sets whose product is at most `floor`.
    fn scan_block(
        &self,
        sets: Range<usize>,
        side: usize,
        (floor, screen): (f64, Option<&Screen>),
        found: &mut Vec<Priced>,
    ) {
        let mut visit = |set: usize| {
            let product = self.product(2 * set + side);
            if product <= floor {
                found.push((2 * set + side, product));
            }
        };
        let (Some(nibbles), Some(screen)) = (&self.sample.nibbles, screen) else {
            return sets.for_each(visit);
        };
        let (first, end) = (sets.start / TOGETHER, sets.end.div_ceil(TOGETHER));
        let masks = &mut [0; BLOCK / TOGETHER + 1][..end - first];
        let bound = self.separator.threshold + sign(side) * floor / self.unit;
        nibbles.screen(screen, first, (bound, side == 0), masks);
        for (group, &mask) in (first..).zip(&*masks) {
            for place in bits::members(&[u64::from(mask)]) {
                if sets.contains(&(group * TOGETHER + place)) {
                    visit(group * TOGETHER + place);
                }
            }
        }
    }
}

impl Rows for Sides<'_> {
    fn dimension(&self) -> usize {
        self.sample.dimension()
    }

    fn write(&self, id: usize, row: &mut [f64]) {
        let Sample { features, means, scale, .. } = self.sample;
        let factor = sign(id) * scale;
        row.iter_mut().zip(means).for_each(|(entry, mean)| *entry = -mean * factor);
        features.for_each_entry(id / 2, |at, value| row[at] = (value - means[at]) * factor);
        row[means.len()] = sign(id);
    }

    fn combine(&self, weights: &[(usize, f64)], sum: &mut [f64]) {
        let Sample { features, means, scale, .. } = self.sample;
        let signed: Vec<_> = weights.iter().map(|&(id, each)| (id / 2, sign(id) * each)).collect();
        let total: f64 = signed.iter().map(|(_, weight)| weight).sum();
        features.combine(&signed, &mut sum[..means.len()]);
        for (entry, mean) in sum.iter_mut().zip(means) {
            *entry = (*entry - total * mean) * scale;
        }
        sum[means.len()] = total;
    }

    /// Products come from the rounded separator that is stored, so their signs are exact.
    fn aim(&mut self, direction: &[f64]) {
        (self.separator, self.unit) = self.sample.separator(direction);
        if let Features::Bits(_) = self.sample.features {
            vectorised(
                #[inline(always)]
                || self.table.fill(&self.separator.weights),
            );
        }
    }

    #[inline(always)]
    fn product(&self, id: usize) -> f64 {
        let score = match &self.sample.features {
            Features::Bits(matrix) => self.table.sum(matrix.row(id / 2)),
            Features::Entries(matrix) => matrix.dot(id / 2, &self.separator.weights),
        };
        (score - self.separator.threshold) * (sign(id) * self.unit)
    }

    /// Works outwards from the pair, since violated rows crowd next to it.
    fn scan(&self, floor: f64, enough: usize, found: &mut Vec<Priced>) {
        let can_screen = self.sample.nibbles.is_some() && self.unit > 0.0;
        let screen = can_screen.then(|| Screen::new(&self.separator.weights));
        let (mut low_end, mut high_start) = (self.low.end, self.high.start);
        while found.len() < enough && (low_end > 0 || high_start < self.high.end) {
            let (low_start, high_end) =
                (low_end.saturating_sub(BLOCK), self.high.end.min(high_start + BLOCK));
            self.scan_block(low_start..low_end, 0, (floor, screen.as_ref()), found);
            self.scan_block(high_start..high_end, 1, (floor, screen.as_ref()), found);
            let scanned = high_end - self.high.start + self.low.end - low_start;
            (low_end, high_start) = (low_start, high_end);
            // Past the nearest sets, a few violated rows are not worth a longer search.
            if found.len().saturating_mul(scanned) >= enough.saturating_mul(16 * BLOCK) {
                break;
            }
        }
    }
}
