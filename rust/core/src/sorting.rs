//! Sorting by an oracle, which may fail, tie or contradict itself.
//! The standard sort allows none of the three.

use std::cmp::Ordering;
use std::collections::HashMap;

/// Binary search for a place among `n_marks` marks in increasing order; `versus(k)` compares with
/// mark `k`. Returns the level: `2k + 1` ties mark `k`, and `2k` lies just below it.
#[inline]
pub fn place<E>(
    n_marks: usize,
    mut versus: impl FnMut(usize) -> Result<Ordering, E>,
) -> Result<usize, E> {
    let (mut low, mut high) = (0, n_marks);
    while low < high {
        let middle = (low + high) / 2;
        match versus(middle)? {
            Ordering::Equal => return Ok(2 * middle + 1),
            Ordering::Less => high = middle,
            Ordering::Greater => low = middle + 1,
        }
    }
    Ok(2 * low)
}

/// Binary insertion of `0..n_items` into groups of tied items, lowest first.
/// Only the first item of a group is compared with, so no pair is asked twice.
pub fn sort_into_groups<E>(
    n_items: usize,
    mut compare: impl FnMut(usize, usize) -> Result<Ordering, E>,
) -> Result<Vec<Vec<usize>>, E> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for item in 0..n_items {
        let level = place(groups.len(), |group| compare(item, groups[group][0]))?;
        if level % 2 == 1 {
            groups[level / 2].push(item);
        } else {
            groups.insert(level / 2, vec![item]);
        }
    }
    Ok(groups)
}

/// Like [`sort_into_groups`], for an oracle that may flip answers, where one flip can carry an item
/// far from its place. Near neighbours are compared as a check. If an answer contradicts the order,
/// ever farther pairs are asked, `budget` at most, and the order is refitted to all answers.
/// Also returns whether there was a contradiction.
pub fn sort_despite_flips<E>(
    n_items: usize,
    budget: usize,
    mut compare: impl FnMut(usize, usize) -> Result<Ordering, E>,
) -> Result<(Vec<Vec<usize>>, bool), E> {
    const CHECKED_DISTANCE: usize = 3;
    let mut answers = Answers::default();
    let mut ask = |answers: &mut Answers, a, b| {
        let answer = compare(a, b)?;
        answers.insert((a, b), answer);
        Ok(answer)
    };
    let mut groups = sort_into_groups(n_items, |a, b| ask(&mut answers, a, b))?;
    let (mut contradicted, mut spent) = (false, 0);
    for distance in 1..groups.len() {
        if distance > CHECKED_DISTANCE && !contradicted {
            break;
        }
        for (lower, upper) in groups.iter().zip(&groups[distance..]) {
            if spent < budget && answers.get((lower[0], upper[0])).is_none() {
                spent += 1;
                contradicted |= ask(&mut answers, lower[0], upper[0])? != Ordering::Less;
            }
        }
    }
    while contradicted && move_to_agree(&mut groups, &answers) {}
    Ok((groups, contradicted))
}

/// Answers by unordered pair.
#[derive(Default)]
pub struct Answers(HashMap<(usize, usize), Ordering>);

impl Answers {
    pub fn insert(&mut self, (a, b): (usize, usize), answer: Ordering) {
        self.0.entry((a.min(b), a.max(b))).or_insert(if a < b { answer } else { answer.reverse() });
    }

    pub fn get(&self, (a, b): (usize, usize)) -> Option<Ordering> {
        self.0
            .get(&(a.min(b), a.max(b)))
            .map(|&answer| if a < b { answer } else { answer.reverse() })
    }
}

/// Moves each group to where most answers agree with it. Returns whether any moved.
fn move_to_agree(groups: &mut Vec<Vec<usize>>, answers: &Answers) -> bool {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_are_grouped() {
        let values = [3, 1, 3, 2, 1];
        let groups = sort_into_groups(5, |a, b| Ok::<_, ()>(values[a].cmp(&values[b])));
        assert_eq!(groups, Ok(vec![vec![1, 4], vec![3], vec![0, 2]]));
    }

    #[test]
    fn a_random_oracle_loses_no_item() {
        let mut rng = fastrand::Rng::with_seed(2);
        let groups = sort_into_groups(200, |_, _| Ok::<_, ()>(rng.i8(-5..6).cmp(&0))).unwrap();
        let mut items = groups.concat();
        items.sort_unstable();
        assert_eq!(items, (0..200).collect::<Vec<_>>());
    }

    #[test]
    fn a_flip_early_in_a_search_is_repaired() {
        let flipped = |a: usize, b: usize| {
            Ok::<_, ()>(if (a, b) == (20, 10) { Ordering::Less } else { a.cmp(&b) })
        };
        let sorted: Vec<_> = (0..21).collect();
        assert_ne!(sort_into_groups(21, flipped).unwrap().concat(), sorted);
        let (groups, contradicted) = sort_despite_flips(21, 1000, flipped).unwrap();
        assert_eq!((groups.concat(), contradicted), (sorted, true));
    }

    #[test]
    fn an_error_stops_the_sort() {
        assert_eq!(sort_into_groups(3, |_, _| Err("gone")), Err("gone"));
    }
}
