//! The Hessian of the loss in the margins, in a form as large as the answers.

use std::iter::successors;
use std::ops::Range;

use super::levels::Level;
use super::tasks::{Stage, chains, nested_softmax};
use super::{Likelihood, Link};
use crate::vector::{add_scaled, scale};

/// A diagonal, plus each row's outer product times its factor. Pairs make no rows.
///
/// A row is its own entries plus a multiple of an earlier row of its task. Each pick of a ranking
/// is among those of the next pick and one more, so a row needs only that one entry.
#[derive(Clone, Default)]
pub struct Curvature {
    pub diagonal: Vec<f64>,
    /// The rows' own entries, as a compressed sparse matrix.
    pub starts: Vec<usize>,
    pub margins: Vec<usize>,
    pub values: Vec<f64>,
    pub factors: Vec<f64>,
    /// By row: the earlier row and its multiple. The two have no margin in common.
    parents: Vec<Parent>,
    /// By task, unless all are pairs.
    pub(super) blocks: Vec<Block>,
}

type Parent = Option<(usize, f64)>;

/// What belongs to one task.
#[derive(Clone)]
pub(super) struct Block {
    pub margins: Range<usize>,
    rows: Range<usize>,
}

impl Curvature {
    pub(super) fn with_room(n_margins: usize) -> Self {
        Self { diagonal: Vec::with_capacity(n_margins), starts: vec![0], ..Self::default() }
    }

    #[inline(always)]
    fn entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let own = self.starts[row]..self.starts[row + 1];
        self.margins[own.clone()].iter().copied().zip(self.values[own].iter().copied())
    }

    /// Returns the row's number.
    fn push(
        &mut self,
        entries: impl Iterator<Item = (usize, f64)>,
        parent: Parent,
        factor: f64,
    ) -> usize {
        for (margin, value) in entries {
            self.margins.push(margin);
            self.values.push(value);
        }
        self.starts.push(self.margins.len());
        self.parents.push(parent);
        self.factors.push(factor);
        self.factors.len() - 1
    }

    /// Appends the margins of a task that counts `weight` times. `chances` is room for each slot.
    pub(super) fn add_task(
        &mut self,
        stages: &[Stage],
        link: &Link,
        utilities: &[f64],
        weight: f64,
        chances: &mut [f64],
    ) {
        let (start, first_row) = (self.diagonal.len(), self.factors.len());
        self.diagonal.resize(start + utilities.len() - 1, 0.0);
        if let (&[first, second], [_]) = (utilities, stages) {
            self.diagonal[start] = weight * link.win(first - second, 0.0).curvature;
        } else {
            chains(stages).for_each(|each| self.add_chain(each, start, utilities, weight, chances));
        }
        let (margins, rows) = (start..self.diagonal.len(), first_row..self.factors.len());
        self.blocks.push(Block { margins, rows });
    }

    /// A pick's Hessian is the diagonal of its chances, less their outer product.
    fn add_chain(
        &mut self,
        chain: &[Stage],
        start: usize,
        utilities: &[f64],
        weight: f64,
        chances: &mut [f64],
    ) {
        // The first slot is what the others are measured from, so it has no margin.
        let by_margin = |(slot, value): (usize, f64)| Some((start + slot.checked_sub(1)?, value));
        let (mut inner, mut last_row) = (None, None);
        for &stage in chain.iter().rev() {
            let (odds, carry) = nested_softmax(stage, inner, utilities, chances);
            let added = stage.slots_beyond(inner.map(|(stage, _)| stage));
            let entries = added.map(|slot| (slot, chances[slot])).filter_map(by_margin);
            let row = self.push(entries, last_row.map(|row| (row, carry)), -weight);
            (inner, last_row) = (Some((stage, odds)), Some(row));
            let picked = stage.picked();
            if picked.len() == 1 {
                continue;
            }
            // A level depends on each thing's lead over the rest, whose slopes are that row.
            let level =
                Level { picked: &utilities[picked.clone()], sign: stage.sign(), rest: odds };
            let hessian = level.hessian();
            self.factors[row] *= hessian.slope;
            for (slot, entry) in picked.clone().zip(hessian.diagonal) {
                self.push(by_margin((slot, 1.0)).into_iter(), Some((row, -1.0)), weight * entry);
            }
            for leads in hessian.rows {
                let parent = Some((row, -leads.iter().sum::<f64>()));
                self.push(picked.clone().zip(leads).filter_map(by_margin), parent, -weight);
            }
        }
        let mut picks = 0.0;
        while let Some(row) = last_row {
            picks -= self.factors[row];
            for at in self.starts[row]..self.starts[row + 1] {
                self.diagonal[self.margins[at]] += picks * self.values[at];
            }
            picks *= self.parents[row].map_or(0.0, |(_, carry)| carry);
            last_row = self.parents[row].map(|(parent, _)| parent);
        }
    }

    /// Multiplies a matrix of `width` columns, with a row for each of the block's margins, by the
    /// block. `totals` is room.
    #[inline(always)]
    pub(super) fn multiply(
        &self,
        block: &Block,
        matrix: &mut [f64],
        width: usize,
        totals: &mut Vec<f64>,
    ) {
        let of_margin = |margin: usize| (margin - block.margins.start) * width;
        let of_row = |row: usize| (row - block.rows.start) * width;
        totals.clear();
        totals.resize(block.rows.len() * width, 0.0);
        for row in block.rows.clone() {
            let (earlier, total) = totals.split_at_mut(of_row(row));
            let total = &mut total[..width];
            for (margin, entry) in self.entries(row) {
                add_scaled(total, entry, &matrix[of_margin(margin)..][..width]);
            }
            if let Some((parent, multiple)) = self.parents[row] {
                add_scaled(total, multiple, &earlier[of_row(parent)..][..width]);
            }
        }
        for row in block.rows.clone() {
            scale(&mut totals[of_row(row)..][..width], self.factors[row]);
        }
        for margin in block.margins.clone() {
            scale(&mut matrix[of_margin(margin)..][..width], self.diagonal[margin]);
        }
        for row in block.rows.clone().rev() {
            let (earlier, total) = totals.split_at_mut(of_row(row));
            let total = &total[..width];
            for (margin, entry) in self.entries(row) {
                add_scaled(&mut matrix[of_margin(margin)..][..width], entry, total);
            }
            if let Some((parent, multiple)) = self.parents[row] {
                add_scaled(&mut earlier[of_row(parent)..][..width], multiple, total);
            }
        }
    }

    /// What the block's rows add to the Hessian's diagonal in the slots: `add` is given that of
    /// each margin's other slot, in parts, and that of the first slot is returned.
    pub(super) fn squares(&self, block: &Block, mut add: impl FnMut(usize, f64)) -> f64 {
        let (first, mut factors) = (block.rows.start, self.factors[block.rows.clone()].to_vec());
        let mut totals: Vec<f64> = Vec::with_capacity(factors.len());
        for row in block.rows.clone() {
            let inherited = self.parents[row].map_or(0.0, |(at, times)| times * totals[at - first]);
            totals.push(inherited + self.entries(row).map(|(_, entry)| entry).sum::<f64>());
        }
        let of_first = factors.iter().zip(totals).map(|(factor, sum)| factor * sum * sum).sum();
        for row in block.rows.clone().rev() {
            let factor = factors[row - first];
            self.entries(row).for_each(|(margin, entry)| add(margin, factor * entry * entry));
            if let Some((parent, multiple)) = self.parents[row] {
                factors[parent - first] += factor * multiple * multiple;
            }
        }
        of_first
    }

    /// Two that sum to it: the tasks of at most so many rows, each written out in full, and any
    /// longer tasks.
    pub fn split(&self, most_rows: usize) -> (Self, Option<Self>) {
        let (short, long): (Vec<Block>, Vec<Block>) =
            self.blocks.iter().cloned().partition(|block| block.rows.len() <= most_rows);
        let mut flat = Self { diagonal: self.diagonal.clone(), ..Self::with_room(0) };
        long.iter().for_each(|block| flat.diagonal[block.margins.clone()].fill(0.0));
        for row in short.into_iter().flat_map(|block| block.rows) {
            let ancestors = successors(Some((row, 1.0)), |&(row, times)| {
                self.parents[row].map(|(parent, multiple)| (parent, times * multiple))
            });
            let entries = ancestors.flat_map(|(row, times)| {
                self.entries(row).map(move |(margin, entry)| (margin, times * entry))
            });
            flat.push(entries, None, self.factors[row]);
        }
        (flat, (!long.is_empty()).then(|| Self { blocks: long, ..self.clone() }))
    }
}
