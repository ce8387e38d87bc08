//! The paper's Figure 1: take items in turn, and ask only what is ambiguous.
//! Each item is placed by binary search, which asks less than trying every earlier item.

use std::cmp::Ordering;
use std::collections::VecDeque;

use super::voting::{Ballot, Voting};
use super::{Answers, Pair, Ranker};
use crate::monitor::{Cancelled, Monitor};

/// What a model can work out from the orders that it has learned.
pub trait Knowledge: Send + Sync {
    /// `None` if the pair is ambiguous.
    fn infer(&mut self, pair: Pair, monitor: &Monitor) -> Result<Option<Ordering>, Cancelled>;

    /// False, and nothing is learned, if the answer contradicts what is known.
    fn learn(&mut self, pair: Pair, answer: Ordering, monitor: &Monitor)
    -> Result<bool, Cancelled>;

    /// Hears of an inferred order that the ranking has taken up.
    fn adopt(&mut self, _pair: Pair, _order: Ordering) {}

    /// Likely scores of the items, and the weights that give them.
    fn guess(&self) -> Option<(Vec<f64>, Vec<f64>)> {
        None
    }
}

/// Any order is possible, so this is plain sorting.
pub struct Unstructured;

impl Knowledge for Unstructured {
    fn infer(&mut self, _: Pair, _: &Monitor) -> Result<Option<Ordering>, Cancelled> {
        Ok(None)
    }

    fn learn(&mut self, _: Pair, _: Ordering, _: &Monitor) -> Result<bool, Cancelled> {
        Ok(true)
    }
}

pub struct Insertion {
    knowledge: Box<dyn Knowledge>,
    voting: Option<Voting>,
    /// Told answers wait here until the search reaches their pair.
    answers: Answers,
    /// Items yet to be placed, each with whether it was postponed before.
    waiting: VecDeque<(usize, bool)>,
    /// Placed items in groups of ties, lowest first.
    groups: Vec<Vec<usize>>,
    /// The first waiting item belongs in `groups[low..high]` or at either end of it.
    low: usize,
    high: usize,
    /// Each placed item's group, made when first needed.
    places: Option<Vec<Option<usize>>>,
}

impl Insertion {
    /// `order` is a permutation of the items.
    pub fn new(order: Vec<usize>, knowledge: Box<dyn Knowledge>, voting: Option<Voting>) -> Self {
        let waiting = order.into_iter().map(|item| (item, false)).collect();
        Self {
            knowledge,
            voting,
            answers: Answers::default(),
            waiting,
            groups: Vec::new(),
            low: 0,
            high: 0,
            places: None,
        }
    }

    fn settle(
        &mut self,
        pair: Pair,
        postponed: bool,
        monitor: &Monitor,
    ) -> Result<Ballot, Cancelled> {
        if let Some(order) = self.knowledge.infer(pair, monitor)? {
            self.knowledge.adopt(pair, order);
            return Ok(Ballot::Decided(order));
        }
        let ballot = match &mut self.voting {
            Some(voting) if !postponed => {
                voting.hold(pair, &self.answers, self.knowledge.as_mut(), monitor)?
            }
            _ => Ballot::direct(pair, &self.answers),
        };
        if let Ballot::Decided(order) = ballot {
            self.knowledge.learn(pair, order, monitor)?;
        }
        Ok(ballot)
    }

    fn next_item(&mut self) {
        self.waiting.pop_front();
        (self.low, self.high, self.places) = (0, self.groups.len(), None);
    }

    fn places(&self) -> Vec<Option<usize>> {
        let mut places =
            vec![None; self.waiting.len() + self.groups.iter().map(Vec::len).sum::<usize>()];
        for (place, group) in self.groups.iter().enumerate() {
            group.iter().for_each(|&item| places[item] = Some(place));
        }
        places
    }
}

impl Ranker for Insertion {
    fn tell(&mut self, pair: Pair, answer: Ordering, _: &Monitor) -> Result<bool, Cancelled> {
        self.answers.insert(pair, answer);
        Ok(true)
    }

    fn propose(&mut self, count: usize, monitor: &Monitor) -> Result<Vec<Pair>, Cancelled> {
        while let Some(&(item, postponed)) = self.waiting.front() {
            monitor.check()?;
            let middle = (self.low + self.high) / 2;
            if self.low == self.high {
                self.groups.insert(middle, vec![item]);
                self.next_item();
                continue;
            }
            match self.settle((item, self.groups[middle][0]), postponed, monitor)? {
                Ballot::Decided(Ordering::Less) => self.high = middle,
                Ballot::Decided(Ordering::Greater) => self.low = middle + 1,
                Ballot::Decided(Ordering::Equal) => {
                    self.groups[middle].push(item);
                    self.next_item();
                }
                Ballot::TooFewVoters => {
                    self.waiting.push_back((item, true));
                    self.next_item();
                }
                Ballot::Waiting(pairs) => return Ok(pairs.into_iter().take(count).collect()),
            }
        }
        Ok(Vec::new())
    }

    fn compare(&mut self, pair: Pair, monitor: &Monitor) -> Result<Option<Ordering>, Cancelled> {
        let places = self.places.take().unwrap_or_else(|| self.places());
        let placed = places[pair.0].zip(places[pair.1]).map(|(a, b)| a.cmp(&b));
        self.places = Some(places);
        let trusted = self.answers.get(pair).filter(|_| self.voting.is_none());
        placed
            .or(trusted)
            .map_or_else(|| self.knowledge.infer(pair, monitor), |order| Ok(Some(order)))
    }

    fn standing(&self) -> Vec<f64> {
        let middle = (self.groups.len() as f64 - 1.0) / 2.0;
        match self.knowledge.guess() {
            Some((scores, _)) if !self.waiting.is_empty() => scores,
            _ => self
                .places()
                .into_iter()
                .map(|place| place.map_or(middle, |place| place as f64))
                .collect(),
        }
    }

    fn weights(&self) -> Option<Vec<f64>> {
        self.knowledge.guess().map(|(_, weights)| weights)
    }
}
