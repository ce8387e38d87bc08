//! The few products that together earn most from people who choose by a logit.
//!
//! A shopper buys a product of the line with the chance of its odds over the sum of all the line's
//! odds and their `outside` ones. With a price of 1 for everything, earnings are a share.

use crate::monitor::{Cancelled, Monitor};
use crate::vector::vectorised;

const LANES: usize = 16;
/// Earnings within this share of each other are equal but for rounding.
const ROUNDING: f64 = 1e-6;

pub struct Market {
    /// A row for each product, with an entry for each shopper.
    pub odds: Vec<f32>,
    pub prices: Vec<f32>,
    /// By shopper.
    pub outside: Vec<f32>,
    pub weights: Vec<f32>,
}

/// By shopper: the odds of all that is on offer, and what they are expected to pay.
#[derive(Clone)]
struct Shelf {
    totals: Vec<f32>,
    payments: Vec<f32>,
}

impl Market {
    fn odds(&self, product: usize) -> &[f32] {
        &self.odds[product * self.outside.len()..][..self.outside.len()]
    }

    fn shelf(&self, line: &[usize]) -> Shelf {
        let empty = Shelf { totals: self.outside.clone(), payments: vec![0.0; self.outside.len()] };
        line.iter().fold(empty, |shelf, &product| self.stocked(shelf, product))
    }

    fn stocked(&self, mut shelf: Shelf, product: usize) -> Shelf {
        let shoppers = shelf.totals.iter_mut().zip(&mut shelf.payments);
        for ((total, payment), odds) in shoppers.zip(self.odds(product)) {
            *total += odds;
            *payment += (self.prices[product] - *payment) * (odds / *total);
        }
        shelf
    }

    fn earnings(&self, shelf: &Shelf) -> f64 {
        shelf.payments.iter().zip(&self.weights).map(|(paid, weight)| (paid * weight) as f64).sum()
    }

    /// What one more product adds, where no shopper's part counts as less than `floor`.
    fn gain(&self, shelf: &Shelf, product: usize, floor: f32) -> f64 {
        let (price, odds) = (self.prices[product], self.odds(product));
        let part = |odds: f32, total: f32, payment: f32, weight: f32| {
            (price - payment).max(floor) * weight * (odds / (total + odds))
        };
        let (totals, payments, weights) = (&shelf.totals, &shelf.payments, &self.weights);
        vectorised(
            #[inline(always)]
            || {
                let mut sums = [0.0; LANES];
                let [a, b, c, d] =
                    [odds, totals, payments, weights].map(|x| x.as_chunks::<LANES>());
                for (((a, b), c), d) in a.0.iter().zip(b.0).zip(c.0).zip(d.0) {
                    for lane in 0..LANES {
                        sums[lane] += part(a[lane], b[lane], c[lane], d[lane]) as f64;
                    }
                }
                let rest = (0..a.1.len()).map(|at| part(a.1[at], b.1[at], c.1[at], d.1[at]) as f64);
                sums.iter().sum::<f64>() + rest.sum::<f64>()
            },
        )
    }
}

struct Search<'a> {
    market: &'a Market,
    size: usize,
    best: (Vec<usize>, f64),
    /// How many more times a product may be shown to a shopper.
    allowance: usize,
    monitor: &'a Monitor,
}

impl Search<'_> {
    /// The products by falling gain.
    fn gains(
        &mut self,
        shelf: &Shelf,
        products: impl Iterator<Item = usize>,
        floor: f32,
    ) -> Result<Vec<(usize, f64)>, Cancelled> {
        self.monitor.check()?;
        let mut gains: Vec<_> =
            products.map(|product| (product, self.market.gain(shelf, product, floor))).collect();
        self.allowance = self.allowance.saturating_sub((gains.len() + 2) * shelf.totals.len());
        gains.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(gains)
    }

    fn is_better(&self, earnings: f64) -> bool {
        self.best.0.is_empty() || earnings > self.best.1 + ROUNDING * self.best.1.abs()
    }

    /// The line with the product that adds most to it, and what it then earns.
    fn extended(&mut self, line: &[usize]) -> Result<(Vec<usize>, f64), Cancelled> {
        let (market, shelf) = (self.market, self.market.shelf(line));
        let others = (0..market.prices.len()).filter(|product| !line.contains(product));
        let (product, gain) = self.gains(&shelf, others, f32::NEG_INFINITY)?[0];
        Ok(([line, &[product]].concat(), market.earnings(&shelf) + gain))
    }

    /// A greedy line, and then swaps until none helps.
    fn climb(&mut self) -> Result<(), Cancelled> {
        while self.best.0.len() < self.size {
            self.best = self.extended(&self.best.0.clone())?;
        }
        let mut n_futile = 0;
        while n_futile < self.size {
            self.best.0.rotate_left(1);
            let rest = self.best.0[1..].to_vec();
            let swapped = self.extended(&rest)?;
            n_futile += 1;
            if self.is_better(swapped.1) && !self.best.0.contains(&swapped.0[self.size - 1]) {
                (self.best, n_futile) = (swapped, 0);
            }
        }
        Ok(())
    }

    /// Tries each way to fill the line from `open`, and says whether it got through them all.
    /// Products add no more together than each does alone from the shoppers whose payment it raises.
    fn branch(&mut self, line: &[usize], shelf: &Shelf, open: &[usize]) -> Result<bool, Cancelled> {
        if self.allowance == 0 {
            return Ok(false);
        }
        let (room, earnings) = (self.size - line.len(), self.market.earnings(shelf));
        let floor = if room == 1 { f32::NEG_INFINITY } else { 0.0 };
        let (products, gains): (Vec<_>, Vec<_>) =
            self.gains(shelf, open.iter().copied(), floor)?.into_iter().unzip();
        for (at, next) in gains.windows(room).enumerate() {
            let bound = earnings + next.iter().sum::<f64>();
            if !self.is_better(bound) {
                break;
            }
            let longer = [line, &[products[at]]].concat();
            if room == 1 {
                self.best = (longer, bound);
                break;
            }
            let fuller = self.market.stocked(shelf.clone(), products[at]);
            if !self.branch(&longer, &fuller, &products[at + 1..])? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The line, and whether branch and bound proved it best within its allowance of work.
pub fn best_line(
    market: &Market,
    size: usize,
    allowance: usize,
    monitor: &Monitor,
) -> Result<(Vec<usize>, bool), Cancelled> {
    let mut search = Search { market, size, best: (Vec::new(), 0.0), allowance, monitor };
    search.climb()?;
    search.allowance = allowance;
    let everything: Vec<usize> = (0..market.prices.len()).collect();
    let is_proved = search.branch(&[], &market.shelf(&[]), &everything)?;
    Ok((search.best.0, is_proved))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_specialists_beat_the_product_that_sells_best_alone() {
        let odds = vec![2.0, 2.0, 50.0, 0.0, 0.0, 50.0];
        let market =
            Market { odds, prices: vec![1.0; 3], outside: vec![1.0; 2], weights: vec![0.5; 2] };
        let found = |size| best_line(&market, size, 1000, &Monitor::default()).unwrap();
        assert_eq!(found(1), (vec![0], true));
        assert!(found(2).1 && !found(2).0.contains(&0));
    }
}
