//! The loss of some answers under a valuation, and its gradient, in single precision.

use super::prior::{self, Family, Parts, Prior};
use super::valuation::terms;
use super::{Drawn, LANES, Lanes, PLAIN, flushed, lanes, larger, plain_lane, reduce, with_plain};
use crate::bits::{self, BitMatrix};
use crate::elementary::Elementary;
use crate::likelihood::{Likelihood, Link};
use crate::sampling::Target;
use crate::vector::vectorised;

/// Stands in for the sum over an empty bundle, which has no logarithm.
const NOTHING: f32 = 1e-30;
/// Shares and odds below this change nothing, and their products would be slow subnormals.
const LEAST_LOG: f32 = -25.0;
/// The spread of values counts as at least this share of their size, above rounding's reach.
const LEAST_SPREAD: f32 = 1e-3;

/// `weight` answers in which the first set beat the second, or tied with it.
#[derive(Clone, Copy)]
pub struct Pair {
    pub first: u32,
    pub second: u32,
    pub weight: f32,
}

/// Those that were won come first.
pub struct Pairs {
    pub all: Vec<Pair>,
    pub n_won: usize,
    /// For each covariate and pair, the first set's value less the second's. Their effects end a
    /// position, so they have a standard normal prior.
    pub covariates: Vec<Vec<f32>>,
    pub link: Link,
}

pub struct Answers {
    n_elements: usize,
    members: Vec<u32>,
    starts: Vec<usize>,
    log_sizes: Vec<f32>,
    n_typical: usize,
    pairs: Pairs,
}

impl Answers {
    /// The first `n_typical` sets stand for all bundles, to give utilities their scale.
    pub fn new(sets: &BitMatrix, n_typical: usize, mut pairs: Pairs) -> Self {
        // Runs of one size make the loops over members predictable.
        let mut order: Vec<usize> = (0..sets.n_rows()).collect();
        order.sort_by_cached_key(|&row| (row >= n_typical, bits::count(sets.row(row))));
        let (mut members, mut starts, mut log_sizes) = (Vec::new(), vec![0], Vec::new());
        let mut places = vec![0; order.len()];
        for (place, row) in order.into_iter().enumerate() {
            places[row] = place as u32;
            members.extend(bits::members(sets.row(row)).map(|element| element as u32));
            log_sizes.push((1.0 + (members.len() - starts[place]) as f32).quick_ln());
            starts.push(members.len());
        }
        for pair in &mut pairs.all {
            (pair.first, pair.second) = (places[pair.first as usize], places[pair.second as usize]);
        }
        Self { n_elements: sets.n_columns(), members, starts, log_sizes, n_typical, pairs }
    }

    /// The length of a position.
    pub fn dimension(&self) -> usize {
        prior::dimension(self.n_elements) + self.pairs.covariates.len()
    }

    #[inline(always)]
    fn members_of(&self, set: usize) -> &[u32] {
        &self.members[self.starts[set]..self.starts[set + 1]]
    }
}

pub struct Density<'a> {
    answers: &'a Answers,
    prior: Prior,
    parts: Parts,
    slopes: Parts,
    // For each set:
    sums: Vec<Lanes<f32>>,
    logs: Vec<Lanes<f32>>,
    /// In proportion to each need's part in the norm, which `totals` sums.
    shares: Vec<Lanes<f32>>,
    totals: Vec<f32>,
    log_norms: Vec<f32>,
    norms: Vec<f32>,
    values: Vec<f32>,
    by_value: Vec<f32>,
    // For each pair:
    margins: Vec<f32>,
    losses: Vec<f32>,
}

impl<'a> Density<'a> {
    pub fn new(answers: &'a Answers, family: Family) -> Self {
        let (n_sets, n_pairs) = (answers.log_sizes.len(), answers.pairs.all.len());
        let (rows, numbers) = (|| vec![[0.0; LANES]; n_sets], |count| vec![0.0; count]);
        let parts = Parts { table: vec![[0.0; LANES]; answers.n_elements], ..Parts::default() };
        Self {
            answers,
            prior: Prior::new(family, answers.n_elements),
            slopes: parts.clone(),
            parts,
            sums: rows(),
            logs: rows(),
            shares: rows(),
            totals: numbers(n_sets),
            log_norms: numbers(n_sets),
            norms: numbers(n_sets),
            values: numbers(n_sets),
            by_value: numbers(n_sets),
            margins: numbers(n_pairs),
            losses: numbers(n_pairs),
        }
    }

    /// Appends the valuation at a position to those drawn.
    pub fn describe(&mut self, position: &[f32], drawn: &mut Drawn) {
        let (position, effects) = position.split_at(prior::dimension(self.answers.n_elements));
        self.prior.unpack(position, &mut self.parts);
        self.evaluate(self.answers.n_typical);
        drawn.tables.extend(self.parts.table.as_flattened().iter().map(|&value| f64::from(value)));
        drawn.terms.extend(terms(&self.parts, self.parts.scale / self.typical().1));
        drawn.effects.extend(effects.iter().map(|&effect| f64::from(effect)));
    }

    /// Short loops, one after another, keep many sets in flight at once.
    #[inline(always)]
    fn evaluate(&mut self, n_sets: usize) {
        let Parts { ref table, log_sizes, roots, across, size, .. } = self.parts;
        for set in 0..n_sets {
            let mut sums = [NOTHING; LANES];
            for &element in self.answers.members_of(set) {
                let row = &table[element as usize];
                sums = lanes(|k| sums[k] + row[k]);
            }
            self.sums[set] = sums;
        }
        let sums = self.sums[..n_sets].as_flattened();
        for (log, sum) in self.logs.as_flattened_mut().iter_mut().zip(sums) {
            *log = larger(*sum, NOTHING).quick_ln();
        }
        for set in 0..n_sets {
            let logs = &self.logs[set];
            self.shares[set] = lanes(|k| log_sizes[k] + roots[k] * logs[k]);
        }
        // Without a sum of powers across the needs, nothing can overflow.
        let needs_shift = across > 1.0;
        self.log_norms.fill(0.0);
        for set in 0..n_sets * usize::from(needs_shift) {
            let heights = self.shares[set];
            let top = reduce(heights, larger);
            self.shares[set] = lanes(|k| across * (heights[k] - top));
            self.log_norms[set] = top;
        }
        for share in self.shares[..n_sets].as_flattened_mut() {
            *share = larger(*share, LEAST_LOG).quick_exp();
        }
        for set in 0..n_sets {
            self.totals[set] = reduce(self.shares[set], |a, b| a + b);
            self.values[set] = self.sums[set][PLAIN] + size * self.answers.log_sizes[set];
        }
        let (totals, log_norms) = (&self.totals[..n_sets], &mut self.log_norms[..n_sets]);
        let sizes = &self.answers.log_sizes[..n_sets];
        let (norms, values) = (&mut self.norms[..n_sets], &mut self.values[..n_sets]);
        for set in 0..n_sets {
            log_norms[set] += totals[set].quick_ln() / across;
            norms[set] = log_norms[set].quick_exp() * f32::from(sizes[set] > 0.0);
            values[set] += norms[set];
        }
    }

    /// The mean and the spread of the typical bundles' values.
    #[inline(always)]
    fn typical(&self) -> (f32, f32) {
        let values = &self.values[..self.answers.n_typical];
        let mean = values.iter().sum::<f32>() / values.len() as f32;
        let squares: f32 = values.iter().map(|value| (value - mean) * (value - mean)).sum();
        let least = LEAST_SPREAD * LEAST_SPREAD * (mean * mean + LEAST_SPREAD);
        (mean, (squares / values.len() as f32 + least).sqrt())
    }

    /// The loss, leaving its slope in each set's value in `by_value`.
    #[inline(always)]
    fn score(&mut self, effects: &[f32], by_effect: &mut [f32]) -> f64 {
        let Answers { ref pairs, n_typical, .. } = *self.answers;
        let (mean, spread) = self.typical();
        let (gain, has_ties) = (self.parts.scale / spread, pairs.n_won < pairs.all.len());
        let threshold = if has_ties { self.parts.threshold } else { 0.0 };
        let lead =
            |pair: &Pair| self.values[pair.first as usize] - self.values[pair.second as usize];
        for (margin, pair) in self.margins.iter_mut().zip(&pairs.all) {
            *margin = gain * lead(pair);
        }
        for (covariate, effect) in pairs.covariates.iter().zip(effects) {
            for (margin, value) in self.margins.iter_mut().zip(covariate) {
                *margin += effect * value;
            }
        }
        let (won, tied) = self.margins.split_at_mut(pairs.n_won);
        for margin in won.iter_mut() {
            *margin = -larger(threshold - *margin, LEAST_LOG);
        }
        pairs.link.wins(won, 0.0, &mut self.losses, |loss| loss.value);
        let mut by_threshold = 0.0;
        if has_ties {
            by_threshold -=
                won.iter().zip(&pairs.all).map(|(a, pair)| a * pair.weight).sum::<f32>();
        }
        for (margin, at) in tied.iter_mut().zip(pairs.n_won..) {
            let loss = pairs.link.tie(*margin, threshold);
            by_threshold += pairs.all[at].weight * loss.by_threshold;
            (*margin, self.losses[at]) = (flushed(loss.slope), loss.value);
        }
        self.by_value.fill(0.0);
        let (mut loss, mut by_gain) = (0.0, 0.0);
        for ((pair, slope), own) in pairs.all.iter().zip(&mut self.margins).zip(&self.losses) {
            *slope *= pair.weight;
            loss += f64::from(pair.weight * own);
            by_gain += *slope * lead(pair);
            self.by_value[pair.first as usize] += gain * *slope;
            self.by_value[pair.second as usize] -= gain * *slope;
        }
        for (covariate, sum) in pairs.covariates.iter().zip(by_effect) {
            *sum = covariate.iter().zip(&self.margins).map(|(value, slope)| value * slope).sum();
        }
        (self.slopes.scale, self.slopes.threshold) = (by_gain / spread, by_threshold);
        let by_spread = -by_gain * gain / (spread * spread * n_typical as f32);
        for (slope, value) in self.by_value.iter_mut().zip(&self.values).take(n_typical) {
            *slope += by_spread * (value - mean + LEAST_SPREAD * LEAST_SPREAD * mean);
        }
        // Clamps hide an overflow from the sum above.
        if gain.is_normal() { loss } else { f64::INFINITY }
    }

    #[inline(always)]
    fn spread_back(&mut self) {
        let Parts { log_sizes, roots, across, .. } = self.parts;
        let (table, mask) = (&mut self.slopes.table, plain_lane());
        table.fill([0.0; LANES]);
        let (mut by_size, mut by_root) = ([0.0; LANES], [0.0; LANES]);
        let (mut by_count, mut by_log_norm) = (0.0, 0.0);
        for (set, &slope) in self.by_value.iter().enumerate() {
            let (shares, logs, sums) = (&self.shares[set], &self.logs[set], &mut self.sums[set]);
            let stake = slope * self.norms[set];
            let unit = flushed(stake) / self.totals[set];
            let by_height = lanes(|k| unit * shares[k]);
            by_size = lanes(|k| by_size[k] + by_height[k]);
            by_root = lanes(|k| by_root[k] + by_height[k] * logs[k]);
            by_log_norm += stake * self.log_norms[set];
            by_count += slope * self.answers.log_sizes[set];
            let row = lanes(|k| by_height[k] * roots[k] / sums[k]);
            *sums = with_plain(&mask, row, [slope; LANES]);
        }
        for (set, row) in self.sums.iter().enumerate() {
            let row = *row;
            for &element in self.answers.members_of(set) {
                let sums = &mut table[element as usize];
                *sums = lanes(|k| sums[k] + row[k]);
            }
        }
        let mut heights = lanes(|k| by_size[k] * log_sizes[k] + by_root[k] * roots[k]);
        heights[PLAIN] = 0.0;
        self.slopes.across = (reduce(heights, |a, b| a + b) - by_log_norm) / across;
        (self.slopes.log_sizes, self.slopes.roots, self.slopes.size) = (by_size, by_root, by_count);
    }
}

impl Target for Density<'_> {
    fn loss(&mut self, position: &[f32], gradient: &mut [f32]) -> f64 {
        vectorised(
            #[inline(always)]
            || {
                let split = prior::dimension(self.answers.n_elements);
                let ((position, effects), (gradient, by_effect)) =
                    (position.split_at(split), gradient.split_at_mut(split));
                self.prior.unpack(position, &mut self.parts);
                self.evaluate(self.values.len());
                let loss = self.score(effects, by_effect);
                self.spread_back();
                self.prior.pull_back(position, &self.parts, &self.slopes, gradient);
                loss
            },
        )
    }
}
