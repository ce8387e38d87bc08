use super::rules::{Bundle, Rules};
use crate::bits::BitMatrix;
use crate::monitor::{Cancelled, Monitor};
use crate::shapes::{Tally, Valuation};
use crate::vector::vectorised;

/// A round scores about this many swaps, and sets each member against the most promising newcomers
/// that the rules allow: a number within this range.
const SWAPS_A_ROUND: usize = 200;
const SHORTLIST: (usize, usize) = (6, 24);
/// Later rounds gain too little to change a question.
const ROUNDS: usize = 3;
/// Somewhat below the fair price, so that the budget is nearly used.
const PRICE_SHARE: f64 = 0.8;

/// For each valuation, a good bundle that is found by small changes from its own start.
pub fn peaks(
    valuations: &[Valuation],
    rules: &Rules,
    starts: &BitMatrix,
    monitor: &Monitor,
) -> Result<BitMatrix, Cancelled> {
    let mut found = BitMatrix::zeros(valuations.len(), rules.n_elements());
    let cost = |element| rules.budget.map_or(0.0, |row| rules.coefficient(row, Some(element)));
    let costs: Vec<f64> = (0..rules.n_elements()).map(cost).collect();
    for (row, valuation) in valuations.iter().enumerate() {
        monitor.check()?;
        let bundle = Bundle::new(rules, starts.row(row));
        let mut climber = Climber { valuation, costs: &costs, bundle, price: 0.0, turn: row };
        // Swaps alone cannot trade one dear element for two cheap ones. A price on the budget can.
        if let Some(price) = rules.budget.and_then(|row| climber.fair_price(rules.bounds[row].1)) {
            climber.climb(PRICE_SHARE * price);
        }
        climber.climb(0.0);
        climber.bundle.write(found.row_mut(row));
    }
    Ok(found)
}

struct Climber<'a> {
    valuation: &'a Valuation<'a>,
    costs: &'a [f64],
    bundle: Bundle<'a>,
    price: f64,
    /// In a large bundle, members take turns to be swapped.
    turn: usize,
}

impl Climber<'_> {
    /// The value of `base` with each newcomer in turn, or with none.
    fn values(&self, base: &Tally, newcomers: &[Option<usize>]) -> Vec<f64> {
        let (valuation, mut values) = (self.valuation, Vec::with_capacity(newcomers.len()));
        vectorised(
            #[inline(always)]
            || {
                let mut tallies = Vec::with_capacity(newcomers.len());
                for coming in newcomers {
                    tallies.push(coming.map_or(*base, |element| valuation.with(base, element)));
                }
                valuation.value_all(&tallies, &mut values);
            },
        );
        values
    }

    /// For each place, the tally of the members from there on. Taking a member out by subtraction
    /// would lose the others, whose worths can be smaller by many powers of ten.
    fn tails(&self) -> Vec<Tally> {
        let mut tails = vec![Tally::default(); self.bundle.members.len() + 1];
        for (place, &member) in self.bundle.members.iter().enumerate().rev() {
            tails[place] = self.valuation.with(&tails[place + 1], member);
        }
        tails
    }

    /// Each element outside the bundle, with what it would add.
    fn gains(&self, whole: &Tally) -> Vec<(usize, f64)> {
        let outside = (0..self.costs.len()).filter(|&element| !self.bundle.holds[element]);
        let newcomers: Vec<_> = outside.map(Some).chain([None]).collect();
        let values = self.values(whole, &newcomers);
        let now = values[values.len() - 1];
        newcomers.into_iter().flatten().zip(values.iter().map(|value| value - now)).collect()
    }

    /// The value for money at which the budget runs out, if elements are bought best first.
    fn fair_price(&self, mut left: f64) -> Option<f64> {
        let (tails, mut head) = (self.tails(), Tally::default());
        let mut gains = self.gains(&tails[0]);
        for (&member, tail) in self.bundle.members.iter().zip(&tails[1..]) {
            let values = self.values(&head.plus(tail), &[Some(member), None]);
            gains.push((member, values[0] - values[1]));
            head = self.valuation.with(&head, member);
        }
        let mut offers: Vec<_> = (gains.into_iter())
            .map(|(element, gain)| (gain / self.costs[element], self.costs[element]))
            .filter(|&(ratio, cost)| ratio > 0.0 && cost > 0.0 && cost <= left)
            .collect();
        offers.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        offers.into_iter().find_map(|(ratio, cost)| {
            left -= cost;
            (left < 0.0).then_some(ratio)
        })
    }

    fn climb(&mut self, price: f64) {
        self.price = price;
        for _ in 0..ROUNDS {
            let (tails, members) = (self.tails(), self.bundle.members.clone());
            let mut gains = self.gains(&tails[0]);
            gains.iter_mut().for_each(|(element, gain)| *gain -= price * self.costs[*element]);
            gains.sort_by(|a, b| b.1.total_cmp(&a.1));
            let mut order: Vec<_> = gains.iter().map(|&(element, _)| element).collect();
            let shortlist = (SWAPS_A_ROUND / members.len().max(1)).clamp(SHORTLIST.0, SHORTLIST.1);
            let period = 1 + members.len() * shortlist / (2 * SWAPS_A_ROUND);

            let (mut head, mut has_moved) = (Tally::default(), false);
            self.turn += 1;
            for (place, (&member, tail)) in members.iter().zip(&tails[1..]).enumerate() {
                let count = shortlist * usize::from((place + self.turn).is_multiple_of(period));
                let stays = self.replace(Some(member), &head.plus(tail), &order, count);
                has_moved |= stays != Some(member);
                head = stays.map_or(head, |element| self.valuation.with(&head, element));
            }
            order.truncate(gains.partition_point(|&(_, gain)| gain > 0.0));
            while let Some(element) = self.replace(None, &head, &order, shortlist) {
                (head, has_moved) = (self.valuation.with(&head, element), true);
                order.retain(|&other| other != element);
            }
            if !has_moved {
                break;
            }
        }
    }

    /// Fills a member's place, or a new one, with the best of: itself, nothing, and the first
    /// `count` allowed newcomers. `rest` tallies the other members. Returns what has the place.
    fn replace(
        &mut self,
        leaving: Option<usize>,
        rest: &Tally,
        order: &[usize],
        count: usize,
    ) -> Option<usize> {
        let bundle = &self.bundle;
        let outside = order.iter().filter(|&&each| !bundle.holds[each]).map(|&each| Some(each));
        let allowed = outside.filter(|&coming| bundle.allows(leaving, coming)).take(count);
        let nothing = (leaving.is_some() && bundle.allows(leaving, None)).then_some(None);
        // No change comes first, and so wins a tie.
        let options: Vec<_> = [leaving].into_iter().chain(nothing).chain(allowed).collect();
        let (mut best, mut highest) = (leaving, f64::NEG_INFINITY);
        for (&coming, value) in options.iter().zip(self.values(rest, &options)) {
            let worth = value - coming.map_or(0.0, |element| self.price * self.costs[element]);
            if worth > highest {
                (best, highest) = (coming, worth);
            }
        }
        if best != leaving {
            self.bundle.exchange(leaving, best);
        }
        best
    }
}
