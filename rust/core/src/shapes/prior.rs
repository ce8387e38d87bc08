//! From standard normal numbers to the parts of a valuation, and gradients the other way.

use super::{LANES, Lanes, PLAIN, flushed, lanes, plain_lane, reduce, with_plain};
use crate::elementary::Elementary;

/// Which values are allowed.
#[derive(Clone, Copy)]
pub struct Family {
    /// The least and the greatest `p`.
    pub within: (f32, f32),
    /// The least and the greatest `q`.
    pub across: (f32, f32),
    /// Whether to add plain weights of either sign, and a term for the size of a bundle.
    pub signed: bool,
}

// A position is rows of lanes: these three, a row for each element, then a quality for each.
const SHARED: usize = 0;
const NEED_SIZES: usize = 1;
const NEED_POWERS: usize = 2;
const HEAD: usize = 3;

// The lanes of the shared row.
const WITHIN: usize = 0;
const ACROSS: usize = 1;
const DENSITY: usize = 2;
const DECAY: usize = 3;
const INEQUALITY: usize = 4;
const PLAIN_SPREAD: usize = 5;
const PLAIN_MEAN: usize = 6;
const SIZE: usize = 7;
const SCALE: usize = 8;
const THRESHOLD: usize = 9;
const CONTRAST: usize = 10;

/// A quantity that is `centre + spread * z` for a standard normal `z`.
#[derive(Clone, Copy)]
struct Normal(f32, f32);

impl Normal {
    #[inline(always)]
    fn at(self, z: f32) -> f32 {
        self.0 + self.1 * z
    }
}

// The prior. It was chosen on generated coverage, facility, category and log-additive values.

/// Logits of where `p` and `q` lie in their ranges. Each need's `p` strays a little from the rest.
const WITHIN_LOGIT: Normal = Normal(0.0, 1.5);
const ACROSS_LOGIT: Normal = Normal(-1.5, 3.0);
const POWER_SPREAD: f32 = 0.3;
/// A worth is the logistic of `density + contrast * z`: mostly near 0, and never far above others.
const DENSITY_LOGIT: Normal = Normal(-3.2, 1.5);
const LOG_CONTRAST: Normal = Normal(1.25, 0.4);
/// The spread of a factor on all of an element's worths, which allows one that dwarfs the rest.
const LOG_INEQUALITY: Normal = Normal(-1.5, 0.7);
/// Each need is smaller than the last by about this rate, which sets how many of them matter.
const LOG_DECAY: Normal = Normal(-2.1, 1.0);
const NEED_SPREAD: f32 = 0.4;
/// Plain weights are small beside the needs, unless the answers call for them.
const LOG_PLAIN_SPREAD: Normal = Normal(-4.0, 1.5);
/// The logarithm of a bundle's size varies about a third as much as a sum of its weights.
const SIZE_SPREAD: f32 = 3.0;
/// From a judge who errs on a third of random pairs to one who hardly ever does.
const LOG_SCALE: Normal = Normal(1.8, 1.1);
/// From hardly any ties to nearly all.
const LOG_THRESHOLD: Normal = Normal(-0.7, 1.5);

/// Needs start nearly alike, so that the answers decide how they come to differ.
const FIRST_SPREAD: f32 = 0.3;
/// Switches the plain lane off as a need.
const ABSENT: f32 = -1e4;

#[inline(always)]
fn logistic(x: f32) -> f32 {
    1.0 / (1.0 + (-x).quick_exp())
}

/// The numbers that describe a valuation, or the gradient in each of them.
#[derive(Clone, Default)]
pub struct Parts {
    /// For each element, its worths to the power `p`, and its plain weight.
    pub table: Vec<Lanes<f32>>,
    pub log_sizes: Lanes<f32>,
    /// Each need's `1 / p`.
    pub roots: Lanes<f32>,
    pub across: f32,
    /// The weight of `ln(1 + size)`.
    pub size: f32,
    /// The standard deviation of utility over typical bundles, in logits.
    pub scale: f32,
    pub threshold: f32,
}

pub struct Prior {
    family: Family,
    /// Kept from `unpack` for `pull_back`.
    log_worths: Vec<Lanes<f32>>,
    shortfalls: Vec<Lanes<f32>>,
}

/// What the head of a position says about all elements.
struct Shared {
    power_shares: Lanes<f32>,
    powers: Lanes<f32>,
    across_share: f32,
    density: f32,
    contrast: f32,
    decay: f32,
    inequality: f32,
    plain_spread: f32,
    plain_mean: f32,
}

#[inline(always)]
fn log_width((least, greatest): (f32, f32)) -> f32 {
    (greatest / least).quick_ln()
}

/// The number that lies a share of the way along a range, on a logarithmic scale.
#[inline(always)]
fn along(range: (f32, f32), share: f32) -> f32 {
    range.0 * (log_width(range) * share).quick_exp()
}

impl Family {
    #[inline(always)]
    fn shared(self, head: &[Lanes<f32>]) -> Shared {
        let z = &head[SHARED];
        let centre = WITHIN_LOGIT.at(z[WITHIN]);
        let power_shares = lanes(|lane| logistic(centre + POWER_SPREAD * head[NEED_POWERS][lane]));
        Shared {
            power_shares,
            powers: lanes(|lane| along(self.within, power_shares[lane])),
            across_share: logistic(ACROSS_LOGIT.at(z[ACROSS])),
            density: DENSITY_LOGIT.at(z[DENSITY]),
            contrast: LOG_CONTRAST.at(z[CONTRAST]).quick_exp(),
            decay: LOG_DECAY.at(z[DECAY]).quick_exp(),
            inequality: LOG_INEQUALITY.at(z[INEQUALITY]).quick_exp(),
            plain_spread: f32::from(self.signed) * LOG_PLAIN_SPREAD.at(z[PLAIN_SPREAD]).quick_exp(),
            plain_mean: z[PLAIN_MEAN],
        }
    }
}

pub fn dimension(n_elements: usize) -> usize {
    (HEAD + n_elements) * LANES + n_elements
}

impl Prior {
    pub fn new(family: Family, n_elements: usize) -> Self {
        let rows = vec![[0.0; LANES]; n_elements];
        Self { family, log_worths: rows.clone(), shortfalls: rows }
    }

    #[inline(always)]
    pub fn unpack(&mut self, position: &[f32], parts: &mut Parts) {
        let (rows, qualities) = position.split_at(position.len() - self.log_worths.len());
        let (head, rows) = rows.as_chunks::<LANES>().0.split_at(HEAD);
        let (shared, z) = (self.family.shared(head), &head[SHARED]);
        parts.log_sizes =
            lanes(|lane| NEED_SPREAD * head[NEED_SIZES][lane] - shared.decay * lane as f32);
        parts.log_sizes[PLAIN] = ABSENT;
        parts.roots = lanes(|lane| 1.0 / shared.powers[lane]);
        parts.across = along(self.family.across, shared.across_share);
        parts.size = shared.plain_spread * SIZE_SPREAD * z[SIZE];
        parts.scale = LOG_SCALE.at(z[SCALE]).quick_exp();
        parts.threshold = LOG_THRESHOLD.at(z[THRESHOLD]).quick_exp();
        let (logs, shortfalls) =
            (self.log_worths.as_flattened_mut(), self.shortfalls.as_flattened_mut());
        for ((log, shortfall), z) in logs.iter_mut().zip(shortfalls).zip(rows.as_flattened()) {
            let odds = (-shared.density - shared.contrast * z).quick_exp();
            (*log, *shortfall) = (-(1.0 + odds).quick_ln(), odds / (1.0 + odds));
        }
        for ((row, logs), quality) in
            parts.table.iter_mut().zip(&mut self.log_worths).zip(qualities)
        {
            *logs = lanes(|lane| logs[lane] + shared.inequality * quality);
            *row = lanes(|lane| shared.powers[lane] * logs[lane]);
        }
        for value in parts.table.as_flattened_mut() {
            *value = value.quick_exp();
        }
        for (row, z) in parts.table.iter_mut().zip(rows) {
            row[PLAIN] = shared.plain_spread * (shared.plain_mean + z[PLAIN]);
        }
    }

    /// The gradient in the position last unpacked, from that in its parts.
    #[inline(always)]
    pub fn pull_back(&self, position: &[f32], parts: &Parts, slopes: &Parts, gradient: &mut [f32]) {
        let split = position.len() - self.log_worths.len();
        let (rows, qualities) = position.split_at(split);
        let (head, rows) = rows.as_chunks::<LANES>().0.split_at(HEAD);
        let (row_slopes, quality_slopes) = gradient.split_at_mut(split);
        let (head_slopes, row_slopes) = row_slopes.as_chunks_mut::<LANES>().0.split_at_mut(HEAD);
        let shared = self.family.shared(head);

        let mask = plain_lane();
        let is_need = lanes(|lane| (1 - mask[lane]) as f32);
        let powers = lanes(|lane| shared.powers[lane] * is_need[lane]);
        // Single precision puts a floor under each worth, where it has no slope.
        let floor = f32::MIN.quick_exp();
        let [mut by_log_power, mut by_density, mut by_contrast] = [[0.0; LANES]; 3];
        let (mut by_inequality, mut by_plain_mean) = (0.0, 0.0);
        let mut by_log_plain = slopes.size * parts.size;
        for (element, z) in rows.iter().enumerate() {
            // Unhindered, the optimiser works across elements, with slow gathers.
            let element = std::hint::black_box(element);
            let (value, slope) = (&parts.table[element], &slopes.table[element]);
            let (logs, shortfalls) = (&self.log_worths[element], &self.shortfalls[element]);
            let by_log = lanes(|k| flushed(flushed(slope[k]) * (value[k] - floor)) * powers[k]);
            let by_logit = lanes(|k| flushed(by_log[k] * shortfalls[k]));
            by_log_power = lanes(|k| by_log_power[k] + by_log[k] * logs[k]);
            by_density = lanes(|k| by_density[k] + by_logit[k]);
            by_contrast = lanes(|k| by_contrast[k] + by_logit[k] * z[k]);
            let by_plain = slope[PLAIN] * shared.plain_spread;
            let by_worths = lanes(|k| by_logit[k] * shared.contrast);
            row_slopes[element] = with_plain(&mask, by_worths, [by_plain; LANES]);
            quality_slopes[element] = shared.inequality * reduce(by_log, |a, b| a + b);
            by_inequality += quality_slopes[element] * qualities[element];
            by_plain_mean += by_plain;
            by_log_plain += slope[PLAIN] * value[PLAIN];
        }

        let sum = |values| reduce(values, |a: f32, b| a + b);
        let (range, shares) = (log_width(self.family.within), shared.power_shares);
        let by_power = lanes(|k| {
            (by_log_power[k] - slopes.roots[k] * parts.roots[k])
                * (range * shares[k] * (1.0 - shares[k]) * is_need[k])
        });
        let by_size = lanes(|k| slopes.log_sizes[k] * is_need[k]);
        head_slopes[NEED_POWERS] = lanes(|k| POWER_SPREAD * by_power[k]);
        head_slopes[NEED_SIZES] = lanes(|k| NEED_SPREAD * by_size[k]);
        let bend = shared.across_share * (1.0 - shared.across_share);
        let row = &mut head_slopes[SHARED];
        *row = [0.0; LANES];
        row[WITHIN] = WITHIN_LOGIT.1 * sum(by_power);
        row[ACROSS] =
            ACROSS_LOGIT.1 * slopes.across * parts.across * log_width(self.family.across) * bend;
        row[DENSITY] = DENSITY_LOGIT.1 * sum(by_density);
        row[CONTRAST] = LOG_CONTRAST.1 * shared.contrast * sum(by_contrast);
        row[DECAY] = -LOG_DECAY.1 * shared.decay * sum(lanes(|k| by_size[k] * k as f32));
        row[INEQUALITY] = LOG_INEQUALITY.1 * by_inequality;
        row[PLAIN_SPREAD] = LOG_PLAIN_SPREAD.1 * by_log_plain;
        row[PLAIN_MEAN] = by_plain_mean;
        row[SIZE] = SIZE_SPREAD * shared.plain_spread * slopes.size;
        row[SCALE] = LOG_SCALE.1 * parts.scale * slopes.scale;
        row[THRESHOLD] = LOG_THRESHOLD.1 * parts.threshold * slopes.threshold;
    }
}

/// Turns a draw from the prior into a start: a noisy judge, so that the first steps can roam.
pub fn soften(position: &mut [f32]) {
    position.iter_mut().for_each(|z| *z *= FIRST_SPREAD);
    position[SHARED * LANES + SCALE] = -1.0;
}
