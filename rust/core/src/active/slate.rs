//! A normal belief about the utilities of a few hundred things, which follows answers one by one
//! and picks the next pair without a refit.

use super::Pair;
use crate::elementary::Elementary;
use crate::vector::{add_scaled, vectorised};

#[derive(Clone)]
pub struct Slate {
    means: Vec<f64>,
    /// The covariance given the answers, and given also the questions that are still open. How much
    /// an answer narrows it does not depend on the answer. Only the lower triangles are kept.
    settled: Vec<f64>,
    expected: Option<Vec<f64>>,
}

fn start(row: usize) -> usize {
    row * (row + 1) / 2
}

/// Each thing's covariance with the first one's lead over the second.
fn with_lead(triangle: &[f64], count: usize, (first, second): Pair) -> Vec<f64> {
    let entry = |a: usize, b: usize| triangle[start(a.max(b)) + a.min(b)];
    (0..count).map(|thing| entry(thing, first) - entry(thing, second)).collect()
}

/// Matches the moments after an answer, whose chance is the logistic of the lead, averaged by
/// MacKay's approximation. Returns that chance, and how far each mean moves for each unit of surprise.
fn narrow(triangle: &mut [f64], means: &[f64], pair: Pair) -> (f64, Vec<f64>) {
    let mut moves = with_lead(triangle, means.len(), pair);
    let variance = (moves[pair.0] - moves[pair.1]).max(0.0);
    let damping = (1.0 + std::f64::consts::PI / 8.0 * variance).sqrt().recip();
    let chance = 1.0 / (1.0 + (damping * (means[pair.1] - means[pair.0])).quick_exp());
    moves.iter_mut().for_each(|each| *each *= damping);
    vectorised(
        #[inline(always)]
        || {
            for (row, &own) in moves.iter().enumerate() {
                let entries = &mut triangle[start(row)..start(row + 1)];
                add_scaled(entries, -chance * (1.0 - chance) * own, &moves);
            }
        },
    );
    (chance, moves)
}

impl Slate {
    /// The covariance is a whole square, row by row.
    pub fn new(means: Vec<f64>, covariance: &[f64]) -> Self {
        let rows = covariance.chunks_exact(means.len().max(1)).enumerate();
        let settled = rows.flat_map(|(row, entries)| &entries[..=row]).copied().collect();
        Self { means, settled, expected: None }
    }

    pub fn means(&self) -> &[f64] {
        &self.means
    }

    /// Takes the question as open, so that the next ones ask about something else.
    pub fn expect(&mut self, pair: Pair) {
        narrow(self.expected.get_or_insert_with(|| self.settled.clone()), &self.means, pair);
    }

    /// `share` is 1 if the first won, and 0.5 for a tie.
    pub fn tell(&mut self, pair: Pair, share: f64, was_expected: bool) {
        if !was_expected && self.expected.is_some() {
            self.expect(pair);
        }
        let (chance, moves) = narrow(&mut self.settled, &self.means, pair);
        add_scaled(&mut self.means, share - chance, &moves);
    }

    /// The pairs that are both closest and least certain, best first. The seed breaks ties.
    pub fn best_pairs(&self, count: usize, seed: u64) -> Vec<Pair> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let jitter: Vec<f64> = self.means.iter().map(|_| 1.0 + 1e-6 * rng.f64()).collect();
        let (triangle, size) = (self.expected.as_ref().unwrap_or(&self.settled), self.means.len());
        let odds: Vec<f64> =
            self.means.iter().map(|m| m.clamp(-150.0, 150.0).quick_exp()).collect();
        let variances: Vec<f64> = (0..size).map(|row| triangle[start(row) + row]).collect();
        let (mut found, mut worths, mut bar) = (Vec::new(), vec![0.0; size], f64::NEG_INFINITY);
        let order = |a: &(f64, Pair), b: &(f64, Pair)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        vectorised(
            #[inline(always)]
            || {
                for row in 1..size {
                    let others =
                        odds.iter().zip(&variances).zip(&triangle[start(row)..]).zip(&jitter);
                    let (own, own_variance, own_jitter) = (odds[row], variances[row], jitter[row]);
                    let mut has_any = false;
                    for (worth, (((other, variance), shared), jitter)) in
                        worths[..row].iter_mut().zip(others)
                    {
                        let closeness = own * other / ((own + other) * (own + other));
                        let doubt = own_variance + variance - 2.0 * shared;
                        *worth = closeness * doubt * (own_jitter * jitter);
                        has_any |= *worth > bar;
                    }
                    if has_any {
                        let worthy = worths[..row].iter().enumerate().filter(|each| *each.1 > bar);
                        found.extend(worthy.map(|(other, &worth)| (worth, (row, other))));
                    }
                    if found.len() > 2 * count {
                        bar = found.select_nth_unstable_by(count, order).1.0;
                        found.truncate(count);
                    }
                }
            },
        );
        found.sort_unstable_by(order);
        found.into_iter().take(count).map(|(_, pair)| pair).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_win_under_a_wide_prior_gives_the_half_normal() {
        let mut slate = Slate::new(vec![0.0; 2], &[5e5, 0.0, 0.0, 5e5]);
        slate.tell((0, 1), 1.0, false);
        let moves = with_lead(&slate.settled, 2, (0, 1));
        let two_over_pi = std::f64::consts::FRAC_2_PI;
        assert!(((slate.means[0] - slate.means[1]) / 1e3 - two_over_pi.sqrt()).abs() < 1e-4);
        assert!(((moves[0] - moves[1]) / 1e6 - (1.0 - two_over_pi)).abs() < 1e-4);
    }

    #[test]
    fn an_open_question_gives_way_to_another() {
        let identity: Vec<f64> = (0..16).map(|entry| f64::from(entry % 5 == 0)).collect();
        let mut slate = Slate::new(vec![0.0, 0.0, 9.0, 9.1], &identity);
        assert_eq!(slate.best_pairs(2, 0), [(1, 0), (3, 2)]);
        slate.expect((1, 0));
        assert_eq!(slate.best_pairs(1, 0), [(3, 2)]);
    }
}
