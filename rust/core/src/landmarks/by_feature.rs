//! Which separators a sparse row of bits lies above, at the cost of the bits that are set.

use super::predict::Separator;
use crate::bits::{self, BitMatrix};
use crate::vector::{add_scaled, vectorised};

pub struct ByFeature {
    /// For each feature, its weight in each separator.
    weights: Vec<f64>,
    thresholds: Vec<f64>,
}

impl ByFeature {
    pub fn new(separators: &[Separator]) -> Self {
        let n_features = separators.first().map_or(0, |first| first.weights.len());
        let of_feature = |feature| separators.iter().map(move |each| each.weights[feature]);
        Self {
            weights: (0..n_features).flat_map(of_feature).collect(),
            thresholds: separators.iter().map(|each| each.threshold).collect(),
        }
    }

    /// For each row, a bit for each separator that it lies above.
    pub fn above(&self, features: &BitMatrix) -> BitMatrix {
        let count = self.thresholds.len();
        let mut above = BitMatrix::zeros(features.n_rows(), count);
        let mut scores = vec![0.0; count];
        vectorised(
            #[inline(always)]
            || {
                for (index, row) in features.rows().enumerate() {
                    scores.fill(0.0);
                    for feature in bits::members(row) {
                        add_scaled(&mut scores, 1.0, &self.weights[feature * count..][..count]);
                    }
                    let sides = scores.chunks(64).zip(self.thresholds.chunks(64));
                    for (word, (scores, thresholds)) in above.row_mut(index).iter_mut().zip(sides) {
                        let leads = scores.iter().zip(thresholds).enumerate();
                        *word = leads.map(|(at, (score, bar))| u64::from(score > bar) << at).sum();
                    }
                }
            },
        );
        above
    }
}
