use super::rules::{Bundle, Rules};
use crate::bits::BitMatrix;
use crate::monitor::{Cancelled, Monitor};
use crate::shapes::{Tally, Valuation};
use crate::vector::vectorised;

/// A member is set against this many newcomers, the most promising that the rules allow.
const SHORTLIST: usize = 24;
/// Later rounds gain too little to change a question.
const ROUNDS: usize = 4;

/// For each valuation, a bundle that no small change improves, found from its own start.
pub fn peaks(
    valuations: &[Valuation],
    rules: &Rules,
    starts: &BitMatrix,
    monitor: &Monitor,
) -> Result<BitMatrix, Cancelled> {
    let mut found = BitMatrix::zeros(valuations.len(), rules.n_elements());
    for (row, valuation) in valuations.iter().enumerate() {
        monitor.check()?;
        let bundle = Bundle::new(rules, starts.row(row));
        let mut climber = Climber { valuation, rules, bundle, price: 0.0 };
        // Swaps alone cannot trade one dear element for two cheap ones. A price on the budget can.
        if let Some(price) = climber.fair_price() {
            for share in [1.0, 0.5] {
                climber.climb(share * price);
            }
        }
        climber.climb(0.0);
        climber.bundle.write(found.row_mut(row));
    }
    Ok(found)
}

struct Climber<'a> {
    valuation: &'a Valuation<'a>,
    rules: &'a Rules,
    bundle: Bundle<'a>,
    price: f64,
}

impl Climber<'_> {
    fn cost(&self, element: Option<usize>) -> f64 {
        self.rules.budget.map_or(0.0, |row| self.rules.coefficient(row, element))
    }

    /// The value of the bundle without one member, with each newcomer in turn.
    fn values(&self, leaving: Option<usize>, newcomers: &[Option<usize>]) -> Vec<f64> {
        let (valuation, mut values) = (self.valuation, Vec::with_capacity(newcomers.len()));
        vectorised(
            #[inline(always)]
            || {
                let members = self.bundle.members.iter().copied();
                let base = valuation.tally(members.filter(|&member| Some(member) != leaving));
                let mut tallies: Vec<Tally> = Vec::with_capacity(newcomers.len());
                for coming in newcomers {
                    tallies.push(coming.map_or(base, |element| valuation.with(&base, element)));
                }
                valuation.value_all(&tallies, &mut values);
            },
        );
        values
    }

    /// Each element outside the bundle, with what it would add.
    fn gains(&self) -> Vec<(Option<usize>, f64)> {
        let outside = (0..self.rules.n_elements()).filter(|&element| !self.bundle.holds[element]);
        let newcomers: Vec<_> = outside.map(Some).chain([None]).collect();
        let mut values = self.values(None, &newcomers);
        let now = values.pop().expect("the bundle itself");
        newcomers.into_iter().zip(values).map(|(coming, value)| (coming, value - now)).collect()
    }

    /// The value for money at which the budget runs out, if elements are bought best first.
    fn fair_price(&self) -> Option<f64> {
        let mut left = self.rules.bounds[self.rules.budget?].1;
        let (mut gains, now) = (self.gains(), self.values(None, &[None])[0]);
        for &member in &self.bundle.members {
            gains.push((Some(member), now - self.values(Some(member), &[None])[0]));
        }
        let mut offers: Vec<_> = (gains.into_iter())
            .map(|(element, gain)| (gain / self.cost(element), self.cost(element)))
            .filter(|&(ratio, cost)| ratio > 0.0 && cost > 0.0 && cost <= left)
            .collect();
        offers.sort_by(|a, b| b.0.total_cmp(&a.0));
        offers.into_iter().find_map(|(ratio, cost)| {
            left -= cost;
            (left < 0.0).then_some(ratio)
        })
    }

    fn climb(&mut self, price: f64) {
        self.price = price;
        for _ in 0..ROUNDS {
            let mut gains = self.gains();
            gains.iter_mut().for_each(|(element, gain)| *gain -= price * self.cost(*element));
            gains.sort_by(|a, b| b.1.total_cmp(&a.1));
            let order: Vec<_> = gains.into_iter().map(|(element, _)| element).collect();
            let mut has_moved = false;
            for member in self.bundle.members.clone() {
                has_moved |= self.improve(Some(member), &order);
            }
            while self.improve(None, &order) {
                has_moved = true;
            }
            if !has_moved {
                break;
            }
        }
    }

    /// Makes the best change in which this member leaves, or none does, if it helps.
    fn improve(&mut self, leaving: Option<usize>, order: &[Option<usize>]) -> bool {
        let bundle = &self.bundle;
        let is_outside = |coming: &Option<usize>| coming.is_none_or(|each| !bundle.holds[each]);
        let alone = leaving.map(|_| None);
        let open = alone.into_iter().chain(order.iter().copied()).filter(is_outside);
        let allowed = open.filter(|&coming| bundle.allows(leaving, coming));
        // Putting the member back comes first, and so wins a tie.
        let options: Vec<_> = [leaving].into_iter().chain(allowed.take(SHORTLIST)).collect();
        if options.len() == 1 {
            return false;
        }
        let (mut best, mut highest) = (leaving, f64::NEG_INFINITY);
        for (&coming, value) in options.iter().zip(self.values(leaving, &options)) {
            let worth = value - self.price * self.cost(coming);
            if worth > highest {
                (best, highest) = (coming, worth);
            }
        }
        if best != leaving {
            self.bundle.exchange(leaving, best);
        }
        best != leaving
    }
}
