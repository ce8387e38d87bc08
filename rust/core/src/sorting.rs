//! The parts of sorting by an oracle, which may tie or contradict itself.
//! The standard sort allows neither, and cannot wait for an answer.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::Range;

/// A binary search among marks in increasing order, which goes on as answers come.
#[derive(Clone, Copy, PartialEq)]
pub struct Search {
    low: usize,
    high: usize,
}

impl Search {
    pub fn among(marks: Range<usize>) -> Self {
        Self { low: marks.start, high: marks.end }
    }

    /// The search that has ended at this level.
    pub fn ended_at(level: usize) -> Self {
        Self { low: level.div_ceil(2), high: level / 2 }
    }

    /// The mark to compare with next, unless the search has ended.
    #[inline]
    pub fn mark(self) -> Option<usize> {
        (self.low < self.high).then_some((self.low + self.high) / 2)
    }

    /// Takes in how the item compares with `mark()`. A tie moves both bounds past each other.
    #[inline]
    pub fn narrow(&mut self, answer: Ordering) {
        let middle = (self.low + self.high) / 2;
        self.low = if answer.is_ge() { middle + 1 } else { self.low };
        self.high = if answer.is_le() { middle } else { self.high };
    }

    /// Once it has ended: `2k + 1` ties mark `k`, and `2k` lies just below it.
    pub fn level(self) -> usize {
        self.low + self.high
    }

    /// The marks and answers that lead from this search to a later state of it.
    pub fn steps_to(mut self, later: Self) -> impl Iterator<Item = (usize, Ordering)> {
        std::iter::from_fn(move || {
            let mark = self.mark().filter(|_| self != later)?;
            let answer = later.level().cmp(&(2 * mark + 1));
            self.narrow(answer);
            Some((mark, answer))
        })
    }
}

/// Puts items at the levels that their searches found among `groups` of tied items. Only the first
/// to land in a gap starts a group there. The others are returned, each with that group's index.
pub fn merge(groups: &mut Vec<Vec<usize>>, found: &[(usize, usize)]) -> Vec<(usize, usize)> {
    let mut gaps = vec![Vec::new(); groups.len() + 1];
    for &(item, level) in found {
        if level % 2 == 1 { &mut groups[level / 2] } else { &mut gaps[level / 2] }.push(item);
    }
    let (mut earlier, mut crowded) = (std::mem::take(groups).into_iter(), Vec::new());
    for gap in gaps {
        if let Some((&first, others)) = gap.split_first() {
            crowded.extend(others.iter().map(|&item| (item, groups.len())));
            groups.push(vec![first]);
        }
        groups.extend(earlier.next());
    }
    crowded
}

/// Answers by unordered pair.
#[derive(Default)]
pub struct Answers(HashMap<(usize, usize), Ordering>);

impl Answers {
    pub fn insert(&mut self, (a, b): (usize, usize), answer: Ordering) {
        self.0.entry((a.min(b), a.max(b))).or_insert(if a < b { answer } else { answer.reverse() });
    }

    pub fn remove(&mut self, (a, b): (usize, usize)) {
        self.0.remove(&(a.min(b), a.max(b)));
    }

    pub fn get(&self, (a, b): (usize, usize)) -> Option<Ordering> {
        self.0
            .get(&(a.min(b), a.max(b)))
            .map(|&answer| if a < b { answer } else { answer.reverse() })
    }
}

/// Moves each group to where most answers agree with it. Returns whether any moved.
pub fn move_to_agree(groups: &mut Vec<Vec<usize>>, answers: &Answers) -> bool {
    let mut moved = false;
    for from in 0..groups.len() {
        let group = groups.remove(from);
        let mut agreement = vec![0];
        for other in groups.iter() {
            let above = answers.get((group[0], other[0])).map_or(0, |answer| answer as i64);
            agreement.push(agreement[agreement.len() - 1] + above);
        }
        let to = (0..agreement.len()).max_by_key(|&to| (agreement[to], to == from)).unwrap_or(from);
        groups.insert(to, group);
        moved |= to != from;
    }
    moved
}
