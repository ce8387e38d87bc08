//! An exact ranking from answers that are sometimes wrong.
//!
//! A wrong ranking must rest on a wrong wall: one of the few answers that no others imply. So the
//! walls are asked again until each leads by some votes, and one that is overturned is withdrawn.
//! If answers are wrong independently with chance `p`, a pair's wrong answer ever leads by `k` with
//! chance at most `(p / (1 - p))^k`. The lead is the least that keeps the sum of this over all
//! answered pairs under `RISK`.

use std::cmp::Ordering;
use std::collections::VecDeque;

use super::votes::{Effect, Tally, Votes};
use super::{Pair, Ranker, Suspect};
use crate::monitor::{Cancelled, Monitor};

/// Users are promised 5%. The bound is nearly tight, and the lead itself depends on the answers.
const RISK: f64 = 0.04;
/// Before the end, a wall is asked again once the odds that it is wrong reach this.
const SUSPICIOUS: f64 = 0.4;
/// A pair is left as it stands after so many times the votes that it should need.
const PATIENCE: f64 = 4.0;
/// Inferred neighbours that are asked about at the end. Every question before is one that the
/// model leaves open, so only these can show that the model is wrong.
const PROBES: usize = 4;
/// Dissent whose surprise passes the first of these sets the working error rate, and past the
/// second it is reported.
const DOUBTFUL: f64 = 3.0;
const TELLING: f64 = 7.0;

/// Why a finished ranking lacks its guarantee.
#[derive(Default)]
pub struct Strain {
    /// Pairs whose repeats never agreed enough.
    pub n_disputed: usize,
    /// Confirmed answers that the other confirmed answers rule out.
    pub n_conflicts: usize,
    /// The votes against the answers in force, if they are too many for the error rate.
    pub excess_dissent: usize,
}

pub struct Careful {
    ranker: Box<dyn Ranker>,
    error_rate: f64,
    votes: Votes,
    retired: Vec<bool>,
    /// Answered pairs with a retired item, whose answers the ranker still holds.
    orphans: Vec<Pair>,
    /// Pairs with a vote each way, which are asked again first.
    split: Vec<Pair>,
    /// What is left to confirm of a finished ranking.
    unconfirmed: VecDeque<Pair>,
    /// Repeats disagree so often that confirming might never end.
    has_given_up: bool,
}

impl Careful {
    pub fn new(ranker: Box<dyn Ranker>, n_items: usize, error_rate: f64) -> Self {
        Self {
            ranker,
            error_rate,
            votes: Votes::default(),
            retired: vec![false; n_items],
            orphans: Vec::new(),
            split: Vec::new(),
            unconfirmed: VecDeque::new(),
            has_given_up: false,
        }
    }

    /// Above this rate confirming is given up.
    fn hopeless_rate(&self) -> f64 {
        (4.0 * self.error_rate).clamp(0.08, 0.25 + self.error_rate / 2.0)
    }

    /// The stated rate, or the share of dissent where that speaks for a higher one.
    fn working_rate(&self) -> f64 {
        if self.surprise(self.error_rate) <= DOUBTFUL {
            return self.error_rate;
        }
        (self.votes.dissent as f64 / self.votes.total as f64).min(self.hopeless_rate())
    }

    fn odds_of_a_slip(&self) -> f64 {
        let rate = self.working_rate();
        rate / (1.0 - rate)
    }

    fn needed_lead(&self) -> usize {
        let share = RISK / self.votes.tallies().len().max(1) as f64;
        (share.ln() / self.odds_of_a_slip().ln()).ceil().max(1.0) as usize
    }

    fn is_in_play(&self, (a, b): Pair) -> bool {
        !self.retired[a] && !self.retired[b]
    }

    /// The tally of a pair that lacks the needed lead and may yet get it.
    fn wanting(&self, pair: Pair, needed: usize) -> Option<&Tally> {
        let most = PATIENCE * needed as f64 / (1.0 - 2.0 * self.error_rate);
        let tally = self.votes.get(pair).filter(|_| !self.has_given_up)?;
        (tally.lead() < needed && (tally.total() as f64) < most).then_some(tally)
    }

    /// Minus the log of Chernoff's bound on the chance of so much dissent at this rate.
    fn surprise(&self, rate: f64) -> f64 {
        let (total, dissent) = (self.votes.total as f64, self.votes.dissent as f64);
        let share = dissent / total;
        let surprise =
            dissent * (share / rate).ln() + (total - dissent) * ((1.0 - share) / (1.0 - rate)).ln();
        if share > rate { surprise } else { 0.0 }
    }

    /// Repeats that cannot wait for the end, since later questions would build on a wrong answer.
    fn urgent(&mut self, monitor: &Monitor) -> Result<Vec<Pair>, Cancelled> {
        let (needed, slip) = (self.needed_lead(), self.odds_of_a_slip());
        let split = self.split.iter().map(|&pair| Suspect { pair, odds: f64::INFINITY });
        let mut urgent = Vec::new();
        for Suspect { pair, odds } in split.chain(self.ranker.suspects(monitor)?) {
            if let Some(tally) = self.wanting(pair, needed).filter(|_| self.is_in_play(pair))
                && odds * slip.powi(tally.lead() as i32) >= SUSPICIOUS
                && !urgent.contains(&tally.next_sides)
            {
                urgent.push(tally.next_sides);
            }
        }
        Ok(urgent)
    }

    /// The answers in force that the ranking goes against.
    fn overruled(&mut self, monitor: &Monitor) -> Result<Vec<Pair>, Cancelled> {
        let mut overruled = Vec::new();
        for tally in self.votes.tallies() {
            if self.is_in_play(tally.pair)
                && self.ranker.compare(tally.pair, monitor)?.is_some_and(|it| it != tally.held)
            {
                overruled.push(tally.pair);
            }
        }
        Ok(overruled)
    }

    /// Withdraws the answers that lack the lead and cannot be asked again. That does not wait until
    /// they are walls, since a replay could not tell when they were. A plain sort proves nothing
    /// by them, and keeps them for its guess.
    fn drop_orphans(&mut self, monitor: &Monitor) -> Result<(), Cancelled> {
        let needed = self.needed_lead();
        while let Some(at) = self.orphans.iter().position(|&it| self.wanting(it, needed).is_some())
        {
            self.ranker.withdraw(self.orphans.remove(at), monitor)?;
            self.unconfirmed.clear();
        }
        Ok(())
    }

    /// Up to `count` repeats that a finished ranking needs.
    fn repeats(&mut self, count: usize, monitor: &Monitor) -> Result<Vec<Pair>, Cancelled> {
        let needed = self.needed_lead();
        while self.unconfirmed.front().is_some_and(|&pair| self.wanting(pair, needed).is_none()) {
            self.unconfirmed.pop_front();
        }
        if self.unconfirmed.is_empty() {
            let mut pairs = self.ranker.walls(monitor)?;
            pairs.retain(|&pair| self.wanting(pair, needed).is_some());
            if pairs.is_empty() {
                pairs = self.overruled(monitor)?;
                pairs.retain(|&pair| self.wanting(pair, needed).is_some());
            }
            self.unconfirmed = pairs.into();
        }
        let tallies = self.unconfirmed.iter().filter_map(|&pair| self.wanting(pair, needed));
        Ok(tallies.map(|tally| tally.next_sides).take(count).collect())
    }

    fn probes(&self) -> Vec<Pair> {
        if self.has_given_up || !self.ranker.has_model() {
            return Vec::new();
        }
        let standing = self.ranker.standing();
        let mut order: Vec<usize> = (0..standing.len()).filter(|&at| !self.retired[at]).collect();
        order.sort_by(|&a, &b| standing[a].total_cmp(&standing[b]));
        let places = (1..=PROBES).map(|probe| probe * order.len() / (PROBES + 1));
        let neighbours = places.filter(|&at| at > 0).map(|at| (order[at - 1], order[at]));
        let unasked = neighbours.filter(|&pair| self.votes.get(pair).is_none());
        let mut probes: Vec<Pair> = unasked.map(|(a, b)| (a.min(b), a.max(b))).collect();
        probes.dedup();
        probes
    }
}

impl Ranker for Careful {
    /// Always true: an answer that does not fit is asked again before it is believed.
    fn tell(&mut self, pair: Pair, answer: Ordering, monitor: &Monitor) -> Result<bool, Cancelled> {
        let effect = self.votes.cast(pair, answer);
        if effect == Effect::Overturned {
            self.ranker.withdraw(pair, monitor)?;
        }
        if effect != Effect::Upheld {
            self.ranker.tell(pair, answer, monitor)?;
            self.unconfirmed.clear();
        }
        let tally = self.votes.get(pair).expect("it has a vote");
        let is_orphan = !self.is_in_play(pair) && self.ranker.has_model();
        if is_orphan && effect != Effect::Upheld && !self.orphans.contains(&tally.pair) {
            self.orphans.push(tally.pair);
        }
        self.split.retain(|&other| other != tally.pair);
        self.split.extend((tally.lead() == 0).then_some(tally.pair));
        self.has_given_up |= self.surprise(self.hopeless_rate()) > TELLING;
        Ok(true)
    }

    fn withdraw(&mut self, _: Pair, _: &Monitor) -> Result<(), Cancelled> {
        unreachable!("only votes overturn an answer here")
    }

    fn retire(&mut self, item: usize) {
        self.retired[item] = true;
        self.ranker.retire(item);
    }

    fn propose(&mut self, count: usize, monitor: &Monitor) -> Result<Vec<Pair>, Cancelled> {
        self.drop_orphans(monitor)?;
        let open = self.ranker.propose(count, monitor)?;
        let mut questions =
            if open.is_empty() { self.repeats(count, monitor)? } else { self.urgent(monitor)? };
        questions.extend(open);
        if questions.is_empty() {
            questions = self.probes();
        }
        questions.truncate(count);
        Ok(questions)
    }

    fn compare(&mut self, pair: Pair, monitor: &Monitor) -> Result<Option<Ordering>, Cancelled> {
        self.ranker.compare(pair, monitor)
    }

    fn walls(&mut self, monitor: &Monitor) -> Result<Vec<Pair>, Cancelled> {
        self.ranker.walls(monitor)
    }

    fn strain(&mut self, monitor: &Monitor) -> Result<Strain, Cancelled> {
        let excess = self.has_given_up || self.surprise(self.error_rate) > TELLING;
        let mut strain = Strain {
            excess_dissent: if excess { self.votes.dissent } else { 0 },
            ..Strain::default()
        };
        if self.has_given_up || !self.propose(1, monitor)?.is_empty() {
            return Ok(strain);
        }
        let (walls, overruled) = (self.ranker.walls(monitor)?, self.overruled(monitor)?);
        let needed = self.needed_lead();
        let is_short = |&&pair: &&Pair| self.votes.get(pair).is_some_and(|it| it.lead() < needed);
        strain.n_disputed = walls.iter().chain(&overruled).filter(is_short).count();
        strain.n_conflicts = overruled.iter().filter(|pair| !is_short(pair)).count();
        Ok(strain)
    }

    fn has_model(&self) -> bool {
        self.ranker.has_model()
    }

    fn standing(&self) -> Vec<f64> {
        self.ranker.standing()
    }

    fn weights(&self) -> Option<Vec<f64>> {
        self.ranker.weights()
    }
}
