//! Binary insertion that can take an answer back, for items of which any order is possible.
//!
//! Each group in the list has an answer against each neighbour, and each member one that ties it
//! to the group's head. Those are the walls. Where one is withdrawn or missing, and the answer that
//! comes goes against the list, the group placed later is taken out and placed again. Its other
//! answers narrow that search, so a slip costs a few questions.

use std::cmp::Ordering;
use std::collections::VecDeque;

use super::{Answers, Pair, Ranker, Suspect};
use crate::monitor::{Cancelled, Monitor};

pub struct Mending {
    answers: Answers,
    /// For each item, those that it has an answer against, the latest last.
    rivals: Vec<Vec<usize>>,
    /// Tied items, lowest first. The head of a group comes first in it.
    groups: Vec<Vec<usize>>,
    /// For each placed item, its group and how many placings came before.
    places: Vec<Option<usize>>,
    turns: Vec<usize>,
    n_turns: usize,
    waiting: VecDeque<usize>,
    /// Heads whose answer against the group below may be missing or wrong.
    gaps: Vec<usize>,
    latest: Option<usize>,
    has_retired: bool,
}

/// Where an item's answers put it: in a group, or in one of the slots `low..=high`. Slot `k` is
/// just below group `k`.
enum Bracket {
    Tied(usize),
    Slots(usize, usize),
}

impl Mending {
    /// `order` is a permutation of the items.
    pub fn new(order: Vec<usize>) -> Self {
        let n_items = order.len();
        Self {
            answers: Answers::default(),
            rivals: vec![Vec::new(); n_items],
            groups: Vec::new(),
            places: vec![None; n_items],
            turns: vec![0; n_items],
            n_turns: 0,
            waiting: order.into(),
            gaps: Vec::new(),
            latest: None,
            has_retired: false,
        }
    }

    fn head(&self, place: usize) -> usize {
        self.groups[place][0]
    }

    /// An item's answers against the heads of groups, the latest first.
    fn against_heads(&self, item: usize) -> impl Iterator<Item = (usize, Ordering)> {
        self.rivals[item].iter().rev().filter_map(move |&rival| {
            let place = self.places[rival].filter(|&place| self.head(place) == rival)?;
            Some((place, self.answers.get((item, rival))?))
        })
    }

    /// An answer that goes against later ones is passed over.
    fn bracket(&self, item: usize) -> Bracket {
        let (mut low, mut high) = (0, self.groups.len());
        for (place, answer) in self.against_heads(item) {
            match answer {
                _ if place < low || place >= high => {}
                Ordering::Less => high = place,
                Ordering::Greater => low = place + 1,
                Ordering::Equal => return Bracket::Tied(place),
            }
        }
        Bracket::Slots(low, high)
    }

    fn renumber_from(&mut self, start: usize) {
        for (place, group) in self.groups.iter().enumerate().skip(start) {
            group.iter().for_each(|&item| self.places[item] = Some(place));
        }
    }

    fn take_out(&mut self, place: usize) {
        for item in self.groups.remove(place).into_iter().rev() {
            self.places[item] = None;
            self.waiting.push_front(item);
        }
        self.renumber_from(place);
        self.gaps.extend(self.groups.get(place).map(|above| above[0]));
    }

    /// Goes as far as the answers allow, and returns the question that stops it.
    fn advance(&mut self, monitor: &Monitor) -> Result<Option<Pair>, Cancelled> {
        while let Some(&upper) = self.gaps.last() {
            monitor.check()?;
            if let Some(place) = self.places[upper].filter(|&place| place > 0) {
                let (lower, upper) = (self.head(place - 1), self.head(place));
                match self.answers.get((lower, upper)) {
                    None => return Ok(Some((lower.min(upper), lower.max(upper)))),
                    Some(Ordering::Less) => {}
                    Some(_) => {
                        self.take_out(place - usize::from(self.turns[lower] > self.turns[upper]));
                        continue;
                    }
                }
            }
            self.gaps.pop();
        }
        while let Some(&item) = self.waiting.front() {
            monitor.check()?;
            match self.bracket(item) {
                Bracket::Tied(place) => {
                    self.groups[place].push(item);
                    self.places[item] = Some(place);
                }
                Bracket::Slots(low, high) if low == high => {
                    self.groups.insert(low, vec![item]);
                    self.renumber_from(low);
                }
                Bracket::Slots(low, high) => return Ok(Some((item, self.head((low + high) / 2)))),
            }
            self.n_turns += 1;
            (self.turns[item], self.latest) = (self.n_turns, self.waiting.pop_front());
        }
        Ok(None)
    }

    /// The answers that bound an item in the groups `start..end`, which leave it `inside` slots.
    /// The odds against each are the slots that only it rules out, over those.
    fn bounds(&self, item: usize, (start, end): (usize, usize), inside: f64) -> Vec<Suspect> {
        let rivals = |side| self.against_heads(item).filter(move |it| it.1 == side).map(|it| it.0);
        let mut bounds = Vec::new();
        if start > 0 {
            let next = rivals(Ordering::Greater).map(|at| at + 1).filter(|&at| at < start).max();
            bounds.push((start - 1, start - next.unwrap_or(0)));
        }
        if end < self.groups.len() {
            let next = rivals(Ordering::Less).filter(|&at| at > end).min();
            bounds.push((end, next.unwrap_or(self.groups.len()) - end));
        }
        let suspect = |(place, beyond): (usize, usize)| Suspect {
            pair: (item, self.head(place)),
            odds: beyond as f64 / inside,
        };
        bounds.into_iter().map(suspect).collect()
    }

    /// Places in a topological order of all answers, where the guesses decide what those leave.
    fn heeding(&self, guesses: &[f64]) -> Vec<f64> {
        let mut stack: Vec<(usize, bool)> = (0..guesses.len()).map(|item| (item, false)).collect();
        stack.sort_by(|a, b| guesses[b.0].total_cmp(&guesses[a.0]));
        let (mut is_met, mut places, mut next) = (vec![false; stack.len()], guesses.to_vec(), 0.0);
        while let Some((item, is_ready)) = stack.pop() {
            if is_ready {
                (places[item], next) = (next, next + 1.0);
            } else if !std::mem::replace(&mut is_met[item], true) {
                stack.push((item, true));
                for side in [Ordering::Equal, Ordering::Greater] {
                    let rivals = self.rivals[item].iter().map(|&rival| (rival, false));
                    stack.extend(rivals.filter(|it| self.answers.get((item, it.0)) == Some(side)));
                }
            }
        }
        places
    }
}

impl Ranker for Mending {
    fn tell(&mut self, pair: Pair, answer: Ordering, monitor: &Monitor) -> Result<bool, Cancelled> {
        self.answers.insert(pair, answer);
        self.rivals[pair.0].push(pair.1);
        self.rivals[pair.1].push(pair.0);
        self.advance(monitor)?;
        Ok(true)
    }

    fn withdraw(&mut self, (a, b): Pair, _: &Monitor) -> Result<(), Cancelled> {
        self.answers.remove((a, b));
        self.rivals[a].retain(|&rival| rival != b);
        self.rivals[b].retain(|&rival| rival != a);
        let (Some(first), Some(second)) = (self.places[a], self.places[b]) else { return Ok(()) };
        if first != second {
            self.gaps.push(self.head(first.max(second)));
        } else if [a, b].contains(&self.head(first)) {
            let member = if self.head(first) == a { b } else { a };
            self.groups[first].retain(|&item| item != member);
            self.places[member] = None;
            self.waiting.push_front(member);
        }
        Ok(())
    }

    /// Answers about a retired item cannot be confirmed, so no proof rests on them.
    fn retire(&mut self, item: usize) {
        self.waiting.retain(|&other| other != item);
        self.has_retired = true;
    }

    fn propose(&mut self, _: usize, monitor: &Monitor) -> Result<Vec<Pair>, Cancelled> {
        Ok(self.advance(monitor)?.into_iter().collect())
    }

    fn compare(&mut self, (a, b): Pair, _: &Monitor) -> Result<Option<Ordering>, Cancelled> {
        let placed = self.places[a].zip(self.places[b]).map(|(a, b)| a.cmp(&b));
        Ok(placed.or_else(|| self.answers.get((a, b))))
    }

    fn walls(&mut self, _: &Monitor) -> Result<Vec<Pair>, Cancelled> {
        let neighbours = self.groups.windows(2).map(|two| (two[0][0], two[1][0]));
        let ties = self.groups.iter().flat_map(|all| all[1..].iter().map(|&one| (all[0], one)));
        let answered = neighbours.chain(ties).filter(|&pair| self.answers.get(pair).is_some());
        let mut walls: Vec<Pair> = answered.collect();
        walls.sort_by_key(|&(a, b)| self.turns[a].max(self.turns[b]));
        Ok(walls)
    }

    /// A misplaced item misleads each later search that meets it, so a doubt about the latest one
    /// counts for more while the list is short.
    fn suspects(&mut self, _: &Monitor) -> Result<Vec<Suspect>, Cancelled> {
        let mut suspects = Vec::new();
        if let Some((item, place)) = self.latest.and_then(|it| Some((it, self.places[it]?))) {
            let placed = (self.places.len() - self.waiting.len()) as f64 / self.places.len() as f64;
            suspects = match self.head(place) {
                head if head == item => self.bounds(item, (place, place + 1), placed),
                head => vec![Suspect { pair: (item, head), odds: placed.recip() }],
            };
        }
        if let Some(&item) = self.waiting.front()
            && let Bracket::Slots(low, high) = self.bracket(item)
        {
            suspects.extend(self.bounds(item, (low, high), (high - low + 1) as f64));
        }
        Ok(suspects)
    }

    fn has_model(&self) -> bool {
        false
    }

    fn standing(&self) -> Vec<f64> {
        let guess = |item: usize| match self.places[item].map_or(self.bracket(item), Bracket::Tied)
        {
            Bracket::Tied(place) => place as f64,
            Bracket::Slots(low, high) => (low + high) as f64 / 2.0 - 0.5,
        };
        let guesses: Vec<f64> = (0..self.places.len()).map(guess).collect();
        // A search that lost a rival to retirement holds up all later items, answered or not.
        if self.has_retired && !self.waiting.is_empty() { self.heeding(&guesses) } else { guesses }
    }

    fn weights(&self) -> Option<Vec<f64>> {
        None
    }
}
