//! The paper's Figure 1: take items in turn, and ask only what is ambiguous.
//! Each item is placed by binary search, which asks less than trying every earlier item.

use std::cmp::Ordering;
use std::collections::VecDeque;

use super::voting::{Ballot, Voting};
use super::{Answers, Pair, Ranker, Suspect, is_same_pair};
use crate::monitor::{Cancelled, Monitor};

/// What a model can work out from the orders that it has learned.
pub trait Knowledge: Send + Sync {
    /// `None` if the pair is ambiguous.
    fn infer(&mut self, pair: Pair, monitor: &Monitor) -> Result<Option<Ordering>, Cancelled>;

    /// False, and nothing is learned, if the answer contradicts what is known.
    fn learn(&mut self, pair: Pair, answer: Ordering, monitor: &Monitor)
    -> Result<bool, Cancelled>;

    /// Unlearns a pair's answer, and the orders that it has adopted since.
    fn forget(&mut self, pair: Pair, monitor: &Monitor) -> Result<(), Cancelled>;

    /// As for a `Ranker`. `None` if it knows only transitivity, where the walls are neighbours.
    fn walls(&mut self, monitor: &Monitor) -> Result<Option<Vec<Pair>>, Cancelled>;

    fn suspects(&mut self) -> Vec<Suspect> {
        Vec::new()
    }

    fn has_model(&self) -> bool {
        true
    }

    /// Hears of an inferred order that the ranking has taken up.
    fn adopt(&mut self, _pair: Pair, _order: Ordering) {}

    /// Hears that answers will come which the search did not ask for.
    fn expect_foreign(&mut self) {}

    /// Likely scores of the items, and any weights that give them.
    fn guess(&self) -> Option<(Vec<f64>, Option<Vec<f64>>)> {
        None
    }
}

pub struct Insertion {
    knowledge: Box<dyn Knowledge>,
    voting: Option<Voting>,
    /// Told answers wait here until the search reaches their pair.
    answers: Answers,
    /// Told answers that the model has not heard, and those of them that the search has used.
    unheard: Vec<(Pair, Ordering)>,
    used: Answers,
    /// Whether the model hears each answer at once, so that its walls follow from the answers alone.
    is_eager: bool,
    /// Each told pair, and how many items had been placed by then.
    told: Vec<(Pair, usize)>,
    order: Vec<usize>,
    retired: Vec<bool>,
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
        let retired = vec![false; order.len()];
        let waiting = order.iter().map(|&item| (item, false)).collect();
        Self {
            knowledge,
            voting,
            answers: Answers::default(),
            unheard: Vec::new(),
            used: Answers::default(),
            is_eager: false,
            told: Vec::new(),
            order,
            retired,
            waiting,
            groups: Vec::new(),
            low: 0,
            high: 0,
            places: None,
        }
    }

    pub fn eager(order: Vec<usize>, knowledge: Box<dyn Knowledge>) -> Self {
        Self { is_eager: true, ..Self::new(order, knowledge, None) }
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
                voting.hold(pair, &self.answers, &self.retired, self.knowledge.as_mut(), monitor)?
            }
            _ => Ballot::direct(pair, &self.answers),
        };
        if let Ballot::Decided(order) = ballot {
            self.knowledge.learn(pair, order, monitor)?;
            self.used.insert(pair, order);
        }
        Ok(ballot)
    }

    /// Before a question is put, answers to pairs that the search never reached are learned, as
    /// they may imply its answer. A vote trusts no single answer. False if there were none.
    fn hear_the_rest(&mut self, monitor: &Monitor) -> Result<bool, Cancelled> {
        let (unheard, used) = (std::mem::take(&mut self.unheard), std::mem::take(&mut self.used));
        let mut heard = false;
        for (pair, answer) in unheard {
            if self.voting.is_none() && used.get(pair).is_none() {
                monitor.check()?;
                self.knowledge.expect_foreign();
                self.knowledge.learn(pair, answer, monitor)?;
                heard = true;
            }
        }
        Ok(heard)
    }

    /// A retired item takes part until it would need a question. False if neither is retired.
    fn drop_retired(&mut self, item: usize, middle: usize) -> bool {
        if self.retired[item] {
            self.next_item();
        } else if !self.retired[self.groups[middle][0]] {
            return false;
        } else if self.groups[middle].len() > 1 {
            self.groups[middle].remove(0);
        } else {
            self.groups.remove(middle);
            self.high -= 1;
        }
        self.places = None;
        true
    }

    fn next_item(&mut self) {
        self.waiting.pop_front();
        (self.low, self.high, self.places) = (0, self.groups.len(), None);
    }

    fn places(&self) -> Vec<Option<usize>> {
        let mut places = vec![None; self.retired.len()];
        for (place, group) in self.groups.iter().enumerate() {
            group.iter().for_each(|&item| places[item] = Some(place));
        }
        places
    }
}

impl Ranker for Insertion {
    fn tell(&mut self, pair: Pair, answer: Ordering, monitor: &Monitor) -> Result<bool, Cancelled> {
        self.answers.insert(pair, answer);
        self.told.push((pair, self.order.len() - self.waiting.len()));
        if self.is_eager {
            return self.knowledge.learn(pair, answer, monitor);
        }
        self.unheard.push((pair, answer));
        Ok(true)
    }

    /// The items placed since are placed again, mostly by what the other answers imply.
    fn withdraw(&mut self, pair: Pair, monitor: &Monitor) -> Result<(), Cancelled> {
        assert!(self.is_eager, "only an eager search can take an answer back");
        let Some(at) = self.told.iter().position(|told| is_same_pair(told.0, pair)) else {
            return Ok(());
        };
        let (_, n_kept) = self.told.remove(at);
        self.told.iter_mut().for_each(|told| told.1 = told.1.min(n_kept));
        self.answers.remove(pair);
        let mut is_later = vec![false; self.order.len()];
        self.order[n_kept..].iter().for_each(|&item| is_later[item] = true);
        self.groups.iter_mut().for_each(|group| group.retain(|&item| !is_later[item]));
        self.groups.retain(|group| !group.is_empty());
        self.waiting = self.order[n_kept..].iter().map(|&item| (item, false)).collect();
        (self.low, self.high, self.places) = (0, self.groups.len(), None);
        self.knowledge.forget(pair, monitor)
    }

    fn retire(&mut self, item: usize) {
        self.retired[item] = true;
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
                Ballot::Waiting(pairs) => {
                    if !self.hear_the_rest(monitor)? && !self.drop_retired(item, middle) {
                        return Ok(pairs.into_iter().take(count).collect());
                    }
                }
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

    fn walls(&mut self, monitor: &Monitor) -> Result<Vec<Pair>, Cancelled> {
        if let Some(walls) = self.knowledge.walls(monitor)? {
            return Ok(walls);
        }
        // A true answer is soon implied by later ones, so an old wall is the likelier to be wrong.
        let places = self.places();
        let are_neighbours = |&(a, b): &Pair| {
            places[a].zip(places[b]).is_some_and(|(first, second)| first.abs_diff(second) <= 1)
        };
        Ok(self.told.iter().map(|&(pair, _)| pair).filter(are_neighbours).collect())
    }

    fn suspects(&mut self, _: &Monitor) -> Result<Vec<Suspect>, Cancelled> {
        Ok(self.knowledge.suspects())
    }

    fn has_model(&self) -> bool {
        self.knowledge.has_model()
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
        self.knowledge.guess().and_then(|(_, weights)| weights)
    }
}
