//! The loss of each pair's answers as a function of its margin: first utility less second.

use crate::elementary::Elementary;
use crate::vector::vectorised;

#[derive(Clone, Copy)]
pub enum Loss {
    Logistic,
    /// RankSVM's hinge, with its corner rounded over `CORNER` so that Newton's method applies.
    Hinge,
}

const CORNER: f64 = 0.1;

#[inline(always)]
pub(super) fn odds(margin: f64) -> f64 {
    margin.clamp(-300.0, 300.0).quick_exp()
}

/// The logistic loss's slope and curvature, where each side wins in proportion to its strength.
#[inline(always)]
pub(super) fn of_strengths(own: f64, other: f64, wins: f64, losses: f64) -> (f64, f64) {
    let unit = (own + other).recip();
    let (win, lose) = (own * unit, other * unit);
    (losses * win - wins * lose, (wins + losses) * win * lose)
}

impl Loss {
    /// The loss of a win by this margin.
    fn of_win(self, margin: f64) -> f64 {
        match self {
            Self::Logistic => (-margin.abs()).exp().ln_1p() + (-margin).max(0.0),
            Self::Hinge => {
                let shortfall = 1.0 + CORNER / 2.0 - margin;
                let rounded = shortfall.clamp(0.0, CORNER);
                rounded * (shortfall - rounded / 2.0) / CORNER
            }
        }
    }

    /// The slope and curvature of the loss of so many wins and losses.
    #[inline(always)]
    fn of_pair(self, margin: f64, wins: f64, losses: f64) -> (f64, f64) {
        match self {
            Self::Logistic => of_strengths(odds(margin), 1.0, wins, losses),
            Self::Hinge => {
                let pull = |margin: f64| (0.5 + (1.0 - margin) / CORNER).clamp(0.0, 1.0);
                let bend = |pull: f64| f64::from(0.0 < pull && pull < 1.0) / CORNER;
                let (up, down) = (pull(margin), pull(-margin));
                (losses * down - wins * up, wins * bend(up) + losses * bend(down))
            }
        }
    }

    pub fn value(self, margins: &[f64], wins: &[f64], losses: &[f64]) -> f64 {
        let pairs = margins.iter().zip(wins).zip(losses);
        pairs
            .map(|((&margin, wins), losses)| {
                wins * self.of_win(margin) + losses * self.of_win(-margin)
            })
            .sum()
    }

    /// Each pair's slope, and its curvature.
    pub fn derivatives(
        self,
        margins: &[f64],
        wins: &[f64],
        losses: &[f64],
    ) -> (Vec<f64>, Vec<f64>) {
        let (mut slopes, mut curvatures) = (vec![0.0; margins.len()], vec![0.0; margins.len()]);
        vectorised(
            #[inline(always)]
            || {
                let pairs = margins.iter().zip(wins).zip(losses);
                let results = slopes.iter_mut().zip(&mut curvatures);
                for (((&margin, &wins), &losses), (slope, curvature)) in pairs.zip(results) {
                    (*slope, *curvature) = self.of_pair(margin, wins, losses);
                }
            },
        );
        (slopes, curvatures)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derivatives_match_differences() {
        for loss in [Loss::Logistic, Loss::Hinge] {
            for margin in [-3.0, -1.02, 0.2, 0.97, 4.0] {
                let value = |margin| loss.value(&[margin], &[2.0], &[3.0]);
                let slope = |margin| loss.of_pair(margin, 2.0, 3.0).0;
                let (low, high) = (margin - 1e-5, margin + 1e-5);
                let (slopes, curvatures) = loss.derivatives(&[margin], &[2.0], &[3.0]);
                assert!(((value(high) - value(low)) / 2e-5 - slopes[0]).abs() < 1e-6);
                assert!(((slope(high) - slope(low)) / 2e-5 - curvatures[0]).abs() < 1e-6);
            }
        }
    }
}
