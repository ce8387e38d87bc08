//! A pair's loss under expectation propagation, as a function of its margin's posterior mean.
//!
//! Without its own answer the margin is normal: its cavity. Averaging over that is taken to flatten
//! the link, as in MacKay's approximation. Newton's method on the loss that results has the fixed
//! points of expectation propagation (Opper and Winther, Expectation consistent approximate
//! inference).

use std::f64::consts::FRAC_PI_2;

use super::{Likelihood, Link, Loss};

/// Newton's method needs about five steps. The rest are for halving, where it overshoots.
const MAX_STEPS: usize = 60;
const TOLERANCE: f64 = 1e-10;
/// A threshold at which a tie pins its margin as sharply as it ever does.
const NARROW: f64 = 1e-2;
/// No answer takes away more than this share of its cavity's variance.
const MOST_LEARNED: f64 = 0.99;

pub struct Cavities<'a> {
    link: &'a Link,
    /// How fast a cavity's variance flattens a win, and a tie.
    rates: [f64; 2],
}

impl<'a> Cavities<'a> {
    pub fn new(link: &'a Link) -> Self {
        let rates =
            [FRAC_PI_2 * link.win(0.0_f64, 0.0).slope.powi(2), link.tie(0.0, NARROW).curvature];
        Self { link, rates }
    }

    /// Also the slope and the curvature of the cavity's own loss in the logarithm of a factor on
    /// the cavity and the threshold.
    pub fn loss(
        &self,
        mean: f64,
        variance: f64,
        threshold: f64,
        is_tie: bool,
    ) -> (Loss<f64>, [f64; 2]) {
        let flattening = self.rates.map(|rate| (1.0 + rate * variance).sqrt().recip());
        let (factor, threshold) = (flattening[usize::from(is_tie)], flattening[0] * threshold);
        let at = |centre: f64| {
            let loss = self.link.of_pair(factor * centre, threshold, is_tie);
            let curvature = (factor * factor * loss.curvature).min(MOST_LEARNED / variance);
            let (slope, by_threshold) = (factor * loss.slope, flattening[0] * loss.by_threshold);
            Loss { value: loss.value, slope, curvature, by_threshold }
        };
        // The cavity's mean is the one that this answer would move to `mean`.
        let (mut centre, mut low, mut high) = (mean, f64::NEG_INFINITY, f64::INFINITY);
        let mut loss = at(centre);
        for _ in 0..MAX_STEPS {
            let excess = centre - variance * loss.slope - mean;
            if excess.abs() <= TOLERANCE * (1.0 + mean.abs()) {
                break;
            }
            *(if excess > 0.0 { &mut high } else { &mut low }) = centre;
            let next = centre - excess / (1.0 - variance * loss.curvature);
            centre = if low < next && next < high { next } else { (low + high) / 2.0 };
            loss = at(centre);
        }
        let shift = centre * factor * factor;
        let by_scale = shift * loss.slope + flattening[0] * threshold * loss.by_threshold;
        let value = loss.value - variance * loss.slope * loss.slope / 2.0;
        let curvature = loss.curvature / (1.0 - variance * loss.curvature);
        (Loss { value, curvature, ..loss }, [by_scale, shift * shift * loss.curvature])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slopes_are_those_of_the_value() {
        let (cavities, step) = (Cavities::new(&Link::Logit), 1e-4);
        for (mean, variance, is_tie) in [(0.3, 0.0, false), (2.0, 30.0, false), (-0.4, 5.0, true)] {
            let [low, loss, high] =
                [-step, 0.0, step].map(|by| cavities.loss(mean + by, variance, 0.7, is_tie).0);
            assert!(((high.value - low.value) / (2.0 * step) - loss.slope).abs() < 1e-5);
            assert!(((high.slope - low.slope) / (2.0 * step) - loss.curvature).abs() < 1e-5);
        }
    }
}
