//! The loss of each pair's answers as a function of its margin: first utility less second.

use crate::vector::dot;

#[derive(Clone, Copy)]
pub enum Loss {
    Logistic,
    /// RankSVM's hinge, with its corner rounded over `CORNER` so that Newton's method applies.
    Hinge,
}

const CORNER: f64 = 0.1;

impl Loss {
    /// The loss of a win by this margin.
    fn value(self, margin: f64) -> f64 {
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
    fn derivatives(self, margin: f64, wins: f64, losses: f64) -> (f64, f64) {
        match self {
            Self::Logistic => {
                let odds = margin.clamp(-300.0, 300.0).exp();
                let lose = (1.0 + odds).recip();
                let win = odds * lose;
                (losses * win - wins * lose, (wins + losses) * win * lose)
            }
            Self::Hinge => {
                let pull = |margin: f64| (0.5 + (1.0 - margin) / CORNER).clamp(0.0, 1.0);
                let bend = |pull: f64| f64::from(0.0 < pull && pull < 1.0) / CORNER;
                let (up, down) = (pull(margin), pull(-margin));
                (losses * down - wins * up, wins * bend(up) + losses * bend(down))
            }
        }
    }
}

pub struct Likelihood {
    loss: Loss,
    wins: Vec<f64>,
    totals: Vec<f64>,
    pub margins: Vec<f64>,
    pub slopes: Vec<f64>,
    pub curvatures: Vec<f64>,
}

impl Likelihood {
    pub fn new(loss: Loss, wins: Vec<f64>, totals: Vec<f64>, margins: Vec<f64>) -> Self {
        let zeros = vec![0.0; wins.len()];
        let mut likelihood =
            Self { loss, wins, totals, margins, slopes: zeros.clone(), curvatures: zeros.clone() };
        likelihood.shift(0.0, &zeros);
        likelihood
    }

    pub fn value(&self) -> f64 {
        self.value_at(self.margins.iter().copied())
    }

    fn value_at(&self, margins: impl Iterator<Item = f64>) -> f64 {
        let pairs = margins.zip(&self.wins).zip(&self.totals);
        pairs
            .map(|((margin, wins), total)| {
                wins * self.loss.value(margin) + (total - wins) * self.loss.value(-margin)
            })
            .sum()
    }

    fn shift(&mut self, step: f64, changes: &[f64]) {
        let derivatives = self.slopes.iter_mut().zip(&mut self.curvatures);
        let answers = self.wins.iter().zip(&self.totals);
        for (((margin, change), (wins, total)), (slope, curvature)) in
            self.margins.iter_mut().zip(changes).zip(answers).zip(derivatives)
        {
            *margin += step * change;
            (*slope, *curvature) = self.loss.derivatives(*margin, *wins, total - wins);
        }
    }

    /// Moves the margins by `step × changes`, with a step of at most 1 that lowers the loss plus
    /// the prior's `linear × step + quadratic × step² / 2`. Returns the step.
    pub fn advance(&mut self, changes: &[f64], linear: f64, quadratic: f64) -> f64 {
        let promised = -(dot(&self.slopes, changes) + linear);
        let mut step = 1.0;
        self.shift(step, changes);
        // Still going downhill shows a decrease, with no logarithms to pay for.
        while step > 1e-12
            && dot(&self.slopes, changes) + linear + step * quadratic > 1e-3 * promised.max(1e-9)
        {
            let before = self.value_at(
                self.margins.iter().zip(changes).map(|(margin, change)| margin - step * change),
            );
            if self.value() + step * (linear + step * quadratic / 2.0)
                <= before - 0.1 * step * promised
            {
                break;
            }
            step /= 2.0;
            self.shift(-step, changes);
        }
        step
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derivatives_match_differences() {
        for loss in [Loss::Logistic, Loss::Hinge] {
            for margin in [-3.0, -1.02, 0.2, 0.97, 4.0] {
                let at = |margin| Likelihood::new(loss, vec![2.0], vec![5.0], vec![margin]);
                let (low, middle, high) = (at(margin - 1e-5), at(margin), at(margin + 1e-5));
                assert!(((high.value() - low.value()) / 2e-5 - middle.slopes[0]).abs() < 1e-6);
                assert!(
                    ((high.slopes[0] - low.slopes[0]) / 2e-5 - middle.curvatures[0]).abs() < 1e-6
                );
            }
        }
    }
}
