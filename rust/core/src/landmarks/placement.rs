//! Steps 2 and 3 of Algorithm 1: every question that a fit asks.
//!
//! The work comes in rounds of binary searches that do not depend on each other. A round begins
//! when the last has ended, so the result does not depend on the order in which answers come.

use std::cmp::Ordering;
use std::ops::Range;

use crate::sorting::{Answers, Search, merge, move_to_agree};

/// Landmarks up to so many places apart are compared, as a check of their order.
const CHECKED_DISTANCE: usize = 3;

#[derive(Clone, Copy)]
pub struct Plan {
    /// Distinct sets, the landmarks first.
    pub n_sets: usize,
    pub n_landmarks: usize,
    /// One flipped answer can carry a landmark far from its place. So check their order, and if an
    /// answer contradicts it, ask up to one more question a set and refit it to all answers.
    pub expect_flips: bool,
    /// Sort the landmarks one to a round, as did the fits that wrote some oracle logs.
    pub one_at_a_time: bool,
}

#[derive(Clone, Copy)]
pub struct Question {
    /// Names the question to [`Placer::tell`].
    pub ticket: usize,
    pub first: usize,
    pub second: usize,
}

/// Two sets, and how the first compares with the second.
pub type Answer = (usize, usize, Ordering);

#[derive(Debug, PartialEq)]
pub struct Placement {
    /// One set for each distinct landmark value, lowest first.
    pub landmarks: Vec<usize>,
    /// For every set, `2k + 1` if it ties landmark `k` and `2k` if it lies just below.
    /// None for a set that a skipped question has cost.
    pub levels: Vec<Option<usize>>,
    /// The answers that [`implied_answers`] does not give, in order.
    pub listed: Vec<Answer>,
    pub n_answers: usize,
    /// Whether the answers about the landmarks contradicted each other.
    pub contradicted: bool,
}

/// The answers by which a set that is no landmark came to its level.
pub fn implied_answers(
    set: usize,
    level: usize,
    landmarks: &[usize],
) -> impl Iterator<Item = Answer> {
    let steps = Search::among(0..landmarks.len()).steps_to(Search::ended_at(level));
    steps.map(move |(mark, answer)| (set, landmarks[mark], answer))
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Sorting,
    CheckingNear,
    CheckingFar,
    Placing,
}

struct Seeker {
    set: usize,
    search: Search,
    is_skipped: bool,
}

impl Seeker {
    fn new(set: usize, marks: Range<usize>) -> Self {
        Self { set, search: Search::among(marks), is_skipped: false }
    }

    fn level(&self) -> Option<usize> {
        (!self.is_skipped).then_some(self.search.level())
    }
}

/// Sorts the landmarks and places the other sets among them, by ask and tell. No pair is asked twice.
pub struct Placer {
    plan: Plan,
    stage: Stage,
    /// Landmarks that no round has taken yet, the next one last.
    unsorted: Vec<usize>,
    /// Tied landmarks, lowest first.
    groups: Vec<Vec<usize>>,
    /// The first of each group, which alone is compared with.
    marks: Vec<usize>,
    round: Vec<Seeker>,
    /// Seekers whose next question is not out, the next one last.
    ready: Vec<usize>,
    n_seeking: usize,
    listed: Vec<Answer>,
    n_answers: usize,
    checks_left: usize,
    contradicted: bool,
}

impl Placer {
    pub fn new(plan: Plan) -> Self {
        assert!((1..=plan.n_sets).contains(&plan.n_landmarks), "the landmarks are among the sets");
        let mut unsorted: Vec<_> = (1..plan.n_landmarks).rev().collect();
        if !plan.one_at_a_time {
            // Landmarks that come in order would crowd into one gap. The golden ratio spreads them.
            unsorted.sort_unstable_by_key(|&set| (set as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15));
        }
        let mut placer = Self {
            plan,
            stage: Stage::Sorting,
            unsorted,
            groups: vec![vec![0]],
            marks: Vec::new(),
            round: Vec::new(),
            ready: Vec::new(),
            n_seeking: 0,
            listed: Vec::new(),
            n_answers: 0,
            checks_left: if plan.expect_flips { plan.n_sets } else { 0 },
            contradicted: false,
        };
        placer.advance();
        placer
    }

    /// A question that is not out yet. None if the others must be answered first, or none is left.
    pub fn ask(&mut self) -> Option<Question> {
        let ticket = self.ready.pop()?;
        let seeker = &self.round[ticket];
        Some(Question { ticket, first: seeker.set, second: self.marks[seeker.search.mark()?] })
    }

    /// Answers a question that is out. None skips it, which costs one set at most.
    pub fn tell(&mut self, ticket: usize, answer: Option<Ordering>) {
        if self.take_in(ticket, answer) {
            self.ready.push(ticket);
        } else {
            self.advance();
        }
    }

    /// Answers every question that is left, when none is out.
    pub fn answer_all(&mut self, mut compare: impl FnMut(usize, usize) -> Option<Ordering>) {
        while !self.ready.is_empty() {
            // A step of each search in turn: the processor overlaps steps that are independent.
            let mut ready = std::mem::take(&mut self.ready);
            ready.retain(|&ticket| {
                let Seeker { set, search, .. } = self.round[ticket];
                let mark = search.mark().expect("a ready search has not ended");
                self.take_in(ticket, compare(set, self.marks[mark]))
            });
            self.ready = ready;
            self.advance();
        }
    }

    /// Whether the order of the landmarks is still open.
    pub fn is_sorting(&self) -> bool {
        self.stage != Stage::Placing
    }

    /// The sets that need no more questions, roughly while the landmarks are sorted.
    pub fn n_done(&self) -> usize {
        match self.stage {
            Stage::Sorting => self.plan.n_landmarks - self.unsorted.len() - self.n_seeking,
            Stage::CheckingNear | Stage::CheckingFar => self.plan.n_landmarks,
            Stage::Placing => self.plan.n_sets - self.n_seeking,
        }
    }

    pub fn n_answers(&self) -> usize {
        self.n_answers
    }

    /// None while a question is left.
    pub fn placement(&self) -> Option<Placement> {
        if self.n_seeking > 0 {
            return None;
        }
        let mut levels = vec![None; self.plan.n_landmarks];
        for (rank, group) in self.groups.iter().enumerate() {
            group.iter().for_each(|&set| levels[set] = Some(2 * rank + 1));
        }
        levels.extend(self.round.iter().map(Seeker::level));
        let mut listed = self.listed.clone();
        for seeker in self.round.iter().filter(|seeker| seeker.is_skipped) {
            let steps = Search::among(0..self.marks.len()).steps_to(seeker.search);
            listed.extend(steps.map(|(mark, answer)| (seeker.set, self.marks[mark], answer)));
        }
        listed.sort_unstable();
        Some(Placement {
            landmarks: self.marks.clone(),
            levels,
            listed,
            n_answers: self.n_answers,
            contradicted: self.contradicted,
        })
    }

    /// Returns whether the seeker has another question.
    #[inline]
    fn take_in(&mut self, ticket: usize, answer: Option<Ordering>) -> bool {
        let seeker = &mut self.round[ticket];
        let mark = seeker.search.mark().filter(|_| !seeker.is_skipped).expect("an open question");
        if let Some(answer) = answer {
            if self.stage != Stage::Placing {
                self.listed.push((seeker.set, self.marks[mark], answer));
            }
            seeker.search.narrow(answer);
            self.n_answers += 1;
        } else {
            seeker.is_skipped = true;
        }
        let goes_on = answer.is_some() && seeker.search.mark().is_some();
        self.n_seeking -= usize::from(!goes_on);
        goes_on
    }

    /// Begins the next round that has a question, if this one has ended.
    fn advance(&mut self) {
        while self.n_seeking == 0 && self.stage != Stage::Placing {
            let ended = std::mem::take(&mut self.round);
            (self.stage, self.round) = match self.stage {
                Stage::Sorting => self.after_sorting(&ended),
                _ => self.after_checking(&ended),
            };
            self.marks = self.groups.iter().map(|group| group[0]).collect();
            self.n_seeking = self.round.len();
            self.ready = (0..self.n_seeking).rev().collect();
        }
    }

    /// A round has as many landmarks as are sorted, so few land in the same gap.
    fn after_sorting(&mut self, ended: &[Seeker]) -> (Stage, Vec<Seeker>) {
        if let ([skipped], 0) = (ended, self.n_answers) {
            // The only mark has never been judged. If it cannot be, it would cost every set.
            self.groups = vec![vec![skipped.set]];
        }
        let found: Vec<_> = ended.iter().filter_map(|s| Some((s.set, s.level()?))).collect();
        let crowded = merge(&mut self.groups, &found).into_iter();
        let mut round: Vec<_> = crowded.map(|(set, k)| Seeker::new(set, k..k + 1)).collect();
        let size = if self.plan.one_at_a_time { 1 } else { self.groups.iter().map(Vec::len).sum() };
        while round.len() < size
            && let Some(set) = self.unsorted.pop()
        {
            round.push(Seeker::new(set, 0..self.groups.len()));
        }
        if !round.is_empty() {
            return (Stage::Sorting, round);
        }
        self.groups.iter_mut().for_each(|group| group.sort_unstable());
        (Stage::CheckingNear, self.checks(1..CHECKED_DISTANCE + 1))
    }

    fn after_checking(&mut self, ended: &[Seeker]) -> (Stage, Vec<Seeker>) {
        if self.stage == Stage::CheckingNear {
            let checks =
                &self.listed[self.listed.len() - ended.iter().flat_map(Seeker::level).count()..];
            self.contradicted = checks.iter().any(|&(.., answer)| answer != Ordering::Less);
            if self.contradicted {
                return (Stage::CheckingFar, self.checks(CHECKED_DISTANCE + 1..self.groups.len()));
            }
        } else {
            let answers = self.answers();
            while move_to_agree(&mut self.groups, &answers) {}
        }
        let others = self.plan.n_landmarks..self.plan.n_sets;
        (Stage::Placing, others.map(|set| Seeker::new(set, 0..self.groups.len())).collect())
    }

    /// Each asks about a landmark and a higher one, the nearest pairs first.
    fn checks(&mut self, distances: Range<usize>) -> Vec<Seeker> {
        if self.checks_left == 0 {
            return Vec::new();
        }
        let (answers, groups) = (self.answers(), &self.groups);
        let checks: Vec<_> = distances
            .flat_map(|distance| {
                (distance..groups.len()).map(move |k| (groups[k - distance][0], k))
            })
            .filter(|&(set, k)| answers.get((set, groups[k][0])).is_none())
            .take(self.checks_left)
            .map(|(set, k)| Seeker::new(set, k..k + 1))
            .collect();
        self.checks_left -= checks.len();
        checks
    }

    fn answers(&self) -> Answers {
        let mut answers = Answers::default();
        self.listed.iter().for_each(|&(a, b, answer)| answers.insert((a, b), answer));
        answers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(n_sets: usize, n_landmarks: usize, expect_flips: bool) -> Plan {
        Plan { n_sets, n_landmarks, expect_flips, one_at_a_time: false }
    }

    fn placed(plan: Plan, compare: impl FnMut(usize, usize) -> Option<Ordering>) -> Placement {
        let mut placer = Placer::new(plan);
        placer.answer_all(compare);
        placer.placement().unwrap()
    }

    #[test]
    fn ties_are_grouped() {
        let values = [3, 1, 3, 2, 1, 0, 2, 4];
        let found = placed(plan(8, 5, false), |a, b| Some(values[a].cmp(&values[b])));
        assert_eq!(found.landmarks, [1, 3, 0]);
        assert_eq!(found.levels, [5, 1, 5, 3, 1, 0, 3, 6].map(Some));
    }

    #[test]
    fn any_order_of_wild_answers_gives_one_result_that_holds_them_all() {
        for seed in 0..40 {
            let wild = |a: usize, b: usize| {
                let draw = fastrand::Rng::with_seed(seed << 20 | (a << 10 | b) as u64).i8(-9..11);
                (draw < 10).then(|| draw.cmp(&0))
            };
            let (plan, mut rng) = (plan(150, 40, seed % 2 == 0), fastrand::Rng::with_seed(seed));
            let (mut placer, mut out, mut told) = (Placer::new(plan), Vec::new(), Vec::new());
            let mut n_skips = 0;
            while placer.placement().is_none() {
                out.extend(std::iter::from_fn(|| placer.ask()));
                let Question { ticket, first, second } = out.swap_remove(rng.usize(..out.len()));
                told.extend(wild(first, second).map(|answer| (first, second, answer)));
                n_skips += usize::from(wild(first, second).is_none());
                placer.tell(ticket, wild(first, second));
            }
            let found = placer.placement().unwrap();
            assert_eq!(found, placed(plan, wild));
            assert!(found.levels.iter().filter(|level| level.is_none()).count() <= n_skips);
            let mut held = found.listed.clone();
            for (set, level) in found.levels.iter().enumerate().skip(40) {
                held.extend(
                    level.iter().flat_map(|&at| implied_answers(set, at, &found.landmarks)),
                );
            }
            held.sort_unstable();
            told.sort_unstable();
            assert_eq!((held.len(), held), (found.n_answers, told));
        }
    }

    #[test]
    fn rounds_cost_few_more_questions_than_insertion_in_any_order() {
        let mut shuffled: Vec<usize> = (0..200).collect();
        fastrand::Rng::with_seed(0).shuffle(&mut shuffled);
        for values in [shuffled, (0..200).collect(), (0..200).rev().collect()] {
            let count = |one_at_a_time| {
                let plan = Plan { one_at_a_time, ..plan(200, 200, false) };
                placed(plan, |a, b| Some(values[a].cmp(&values[b]))).n_answers as f64
            };
            assert!(count(false) < 1.1 * count(true), "{} {}", count(false), count(true));
        }
    }

    #[test]
    fn a_flip_early_in_a_search_is_repaired() {
        let (mut asked, sorted): (_, Vec<_>) = (Vec::new(), (0..21).collect());
        placed(plan(21, 21, false), |a, b| {
            asked.push((a, b));
            Some(a.cmp(&b))
        });
        let far = *asked.iter().rfind(|(a, b)| a.abs_diff(*b) > 6).unwrap();
        let flipped = |a: usize, b: usize| Some(if (a, b) == far { b.cmp(&a) } else { a.cmp(&b) });
        assert_ne!(placed(plan(300, 21, false), flipped).landmarks, sorted);
        let found = placed(plan(300, 21, true), flipped);
        assert_eq!((found.landmarks, found.contradicted), (sorted, true));
    }

    #[test]
    fn a_set_that_cannot_be_judged_is_never_a_landmark() {
        for bad in 0..30 {
            let found =
                placed(plan(30, 10, true), |a, b| (a != bad && b != bad).then(|| a.cmp(&b)));
            assert_eq!(found.levels[bad], None);
            assert!(found.levels.iter().flatten().count() >= 28);
        }
    }
}
