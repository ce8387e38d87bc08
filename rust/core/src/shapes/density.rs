//! The loss of some answers under a valuation, and its gradient, in single precision.

use super::prior::{Family, Parts, Prior};
use super::valuation::{N_TERMS, terms};
use super::{LANES, Lanes, PLAIN, flushed, lanes, larger, plain_lane, reduce, with_plain};
use crate::bits::{self, BitMatrix};
use crate::elementary::Elementary;
use crate::sampling::Target;
use crate::vector::vectorised;

/// Stands in for the sum over an empty bundle, which has no logarithm.
const NOTHING: f32 = 1e-30;
/// Shares and odds below this change nothing, and their products would be slow subnormals.
const LEAST_LOG: f32 = -25.0;
/// The spread of values counts as at least this share of their size, above rounding's reach.
const LEAST_SPREAD: f32 = 1e-3;

/// `weight` answers in which one set did not lose to another. A tie is a win for each.
#[derive(Clone, Copy)]
pub struct Win {
    pub winner: u32,
    pub loser: u32,
    pub weight: f32,
    /// +1 if the winner had the first side's advantage, -1 if the loser did, 0 if there is none.
    pub side: f32,
}

pub struct Answers {
    n_elements: usize,
    members: Vec<u32>,
    starts: Vec<usize>,
    log_sizes: Vec<f32>,
    n_typical: usize,
    wins: Vec<Win>,
    n_ties: f32,
}

impl Answers {
    /// The first `n_typical` sets stand for all bundles, to give utilities their scale.
    pub fn new(sets: &BitMatrix, n_typical: usize, mut wins: Vec<Win>, n_ties: f32) -> Self {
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
        for win in &mut wins {
            (win.winner, win.loser) = (places[win.winner as usize], places[win.loser as usize]);
        }
        Self { n_elements: sets.n_columns(), members, starts, log_sizes, n_typical, wins, n_ties }
    }

    pub fn n_elements(&self) -> usize {
        self.n_elements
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
    pulls: Vec<f32>,
    // For each win:
    margins: Vec<f32>,
    losses: Vec<f32>,
}

impl<'a> Density<'a> {
    pub fn new(answers: &'a Answers, family: Family) -> Self {
        let (n_sets, n_wins) = (answers.log_sizes.len(), answers.wins.len());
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
            pulls: numbers(n_sets),
            margins: numbers(n_wins),
            losses: numbers(n_wins),
        }
    }

    /// Appends the valuation at a position to `table`, and returns its other terms.
    pub fn describe(&mut self, position: &[f32], table: &mut Vec<f64>) -> [f64; N_TERMS] {
        self.prior.unpack(position, &mut self.parts);
        self.evaluate(self.answers.n_typical);
        table.extend(self.parts.table.as_flattened().iter().map(|&value| f64::from(value)));
        terms(&self.parts, self.parts.scale / self.typical().1)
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

    /// The loss, leaving its slope in each set's value in `pulls`.
    #[inline(always)]
    fn judge(&mut self) -> f64 {
        let Answers { ref wins, n_ties, n_typical, .. } = *self.answers;
        let (mean, spread) = self.typical();
        let (gain, advantage) = (self.parts.scale / spread, self.parts.advantage);
        let threshold = if n_ties > 0.0 { self.parts.threshold } else { 0.0 };
        let lead = |win: &Win| self.values[win.winner as usize] - self.values[win.loser as usize];
        for (margin, win) in self.margins.iter_mut().zip(wins) {
            *margin = gain * lead(win) + win.side * advantage - threshold;
        }
        for (margin, loss) in self.margins.iter_mut().zip(&mut self.losses) {
            let odds = larger(-margin.abs(), LEAST_LOG).quick_exp();
            *loss = larger(-*margin, 0.0) + (1.0 + odds).quick_ln();
            *margin = if *margin > 0.0 { -odds } else { -1.0 } / (1.0 + odds);
        }
        self.pulls.fill(0.0);
        let (mut loss, mut by_gain, mut by_advantage, mut by_threshold) = (0.0, 0.0, 0.0, 0.0);
        for ((win, slope), own) in wins.iter().zip(&self.margins).zip(&self.losses) {
            let slope = win.weight * slope;
            loss += f64::from(win.weight * own);
            by_gain += slope * lead(win);
            by_advantage += slope * win.side;
            by_threshold -= slope;
            self.pulls[win.winner as usize] += gain * slope;
            self.pulls[win.loser as usize] -= gain * slope;
        }
        self.slopes.scale = by_gain / spread;
        self.slopes.advantage = by_advantage;
        let by_spread = -by_gain * gain / (spread * spread * n_typical as f32);
        for (pull, value) in self.pulls.iter_mut().zip(&self.values).take(n_typical) {
            *pull += by_spread * (value - mean + LEAST_SPREAD * LEAST_SPREAD * mean);
        }
        if n_ties > 0.0 {
            let (n_ties, twice) = (f64::from(n_ties), 2.0 * f64::from(threshold));
            let rest = 1.0 - (-twice).quick_exp();
            loss -= n_ties * (twice + rest.quick_ln());
            self.slopes.threshold = by_threshold - (2.0 * n_ties / rest) as f32;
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
        for (set, &pull) in self.pulls.iter().enumerate() {
            let (shares, logs, sums) = (&self.shares[set], &self.logs[set], &mut self.sums[set]);
            let stake = pull * self.norms[set];
            let unit = flushed(stake) / self.totals[set];
            let by_height = lanes(|k| unit * shares[k]);
            by_size = lanes(|k| by_size[k] + by_height[k]);
            by_root = lanes(|k| by_root[k] + by_height[k] * logs[k]);
            by_log_norm += stake * self.log_norms[set];
            by_count += pull * self.answers.log_sizes[set];
            let row = lanes(|k| by_height[k] * roots[k] / sums[k]);
            *sums = with_plain(&mask, row, [pull; LANES]);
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
                self.prior.unpack(position, &mut self.parts);
                self.evaluate(self.values.len());
                let loss = self.judge();
                self.spread_back();
                self.prior.pull_back(position, &self.parts, &self.slopes, gradient);
                loss
            },
        )
    }
}
