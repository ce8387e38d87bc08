//! Every answer that each pair has had.

use std::cmp::Ordering;

use hashbrown::HashMap;

use super::Pair;

pub struct Tally {
    /// The lower item first.
    pub pair: Pair,
    /// The answer in force. It gives way only to one with more votes.
    pub held: Ordering,
    /// The sides for asking again: the other way round from last time.
    pub next_sides: Pair,
    /// For less, equal and greater.
    counts: [usize; 3],
}

fn slot(answer: Ordering) -> usize {
    (answer as i8 + 1) as usize
}

impl Tally {
    pub fn total(&self) -> usize {
        self.counts.iter().sum()
    }

    /// Votes for the answer in force, less those for its strongest rival.
    pub fn lead(&self) -> usize {
        let rivals = (0..3).filter(|&rival| rival != slot(self.held));
        self.counts[slot(self.held)] - rivals.map(|rival| self.counts[rival]).max().unwrap_or(0)
    }
}

/// What a vote does to the answer in force.
#[derive(PartialEq)]
pub enum Effect {
    First,
    Upheld,
    Overturned,
}

#[derive(Default)]
pub struct Votes {
    /// In the order in which the pairs were first answered.
    tallies: Vec<Tally>,
    places: HashMap<Pair, usize>,
    pub total: usize,
    /// Votes against the answers in force.
    pub dissent: usize,
}

impl Votes {
    pub fn cast(&mut self, (a, b): Pair, answer: Ordering) -> Effect {
        let (pair, answer) = if a < b { ((a, b), answer) } else { ((b, a), answer.reverse()) };
        let place = *self.places.entry(pair).or_insert_with(|| {
            self.tallies.push(Tally { pair, held: answer, next_sides: pair, counts: [0; 3] });
            self.tallies.len() - 1
        });
        let tally = &mut self.tallies[place];
        tally.counts[slot(answer)] += 1;
        tally.next_sides = (b, a);
        self.total += 1;
        if tally.counts[slot(answer)] > tally.counts[slot(tally.held)] {
            tally.held = answer;
            return Effect::Overturned;
        }
        self.dissent += usize::from(answer != tally.held);
        if tally.total() == 1 { Effect::First } else { Effect::Upheld }
    }

    pub fn get(&self, (a, b): Pair) -> Option<&Tally> {
        self.places.get(&(a.min(b), a.max(b))).map(|&place| &self.tallies[place])
    }

    pub fn tallies(&self) -> &[Tally] {
        &self.tallies
    }
}
