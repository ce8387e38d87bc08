//! The robust variant of Remark 2: an ambiguous pair is decided by the items that fall between.

use std::cmp::Ordering;

use super::{Answers, Knowledge, Pair};
use crate::monitor::{Cancelled, Monitor};

pub enum Ballot {
    Decided(Ordering),
    /// These answers are needed first.
    Waiting(Vec<Pair>),
    TooFewVoters,
}

impl Ballot {
    pub fn direct(pair: Pair, answers: &Answers) -> Self {
        answers.get(pair).map_or_else(|| Self::Waiting(vec![pair]), Self::Decided)
    }
}

pub struct Voting {
    votes: usize,
    /// How many items there were after each time that some came. Later ones do not vote on a pair
    /// of earlier ones, so that adding items reopens no vote.
    cohorts: Vec<usize>,
    items: Vec<usize>,
    rng: fastrand::Rng,
    /// The pair being voted on, and its voters.
    current: Option<(Pair, Vec<usize>)>,
}

impl Voting {
    pub fn new(votes: usize, cohorts: Vec<usize>, seed: u64) -> Self {
        Self {
            votes,
            cohorts,
            items: Vec::new(),
            rng: fastrand::Rng::with_seed(seed),
            current: None,
        }
    }

    pub fn hold(
        &mut self,
        (a, b): Pair,
        answers: &Answers,
        retired: &[bool],
        knowledge: &mut dyn Knowledge,
        monitor: &Monitor,
    ) -> Result<Ballot, Cancelled> {
        let voters = match self.current.take() {
            Some((pair, voters)) if pair == (a, b) => voters,
            _ => self.draw((a, b), knowledge, monitor)?,
        };
        let present = voters.iter().filter(|&&voter| !retired[voter]);
        let needed = present.flat_map(|&voter| [(a, voter), (voter, b)]);
        let missing: Vec<Pair> = needed.filter(|&pair| answers.get(pair).is_none()).collect();
        let sign = |pair| answers.get(pair).map_or(0, |answer| answer as i64);
        let tally: i64 =
            voters.iter().map(|&voter| (sign((a, voter)) + sign((voter, b))) / 2).sum();
        let ballot = match tally.cmp(&0) {
            _ if voters.len() < self.votes => Ballot::TooFewVoters,
            _ if !missing.is_empty() => Ballot::Waiting(missing),
            Ordering::Equal => Ballot::direct((a, b), answers),
            order => Ballot::Decided(order),
        };
        self.current = Some(((a, b), voters));
        Ok(ballot)
    }

    /// Draws, without replacement, items whose order against either of the pair is ambiguous.
    fn draw(
        &mut self,
        (a, b): Pair,
        knowledge: &mut dyn Knowledge,
        monitor: &Monitor,
    ) -> Result<Vec<usize>, Cancelled> {
        let end = self.cohorts.iter().find(|&&end| a.max(b) < end).copied().unwrap_or_default();
        self.items.extend(self.items.len()..end);
        self.rng.shuffle(&mut self.items);
        let mut voters = Vec::new();
        for &item in self.items.iter().filter(|&&item| item != a && item != b) {
            if voters.len() == self.votes {
                break;
            }
            if knowledge.infer((a, item), monitor)?.is_none()
                || knowledge.infer((item, b), monitor)?.is_none()
            {
                voters.push(item);
            }
        }
        Ok(voters)
    }
}
