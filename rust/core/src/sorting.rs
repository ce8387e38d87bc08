//! Sorting by an oracle, which may fail, tie or contradict itself.
//! The standard sort allows none of the three.

use std::cmp::Ordering;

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
    fn an_error_stops_the_sort() {
        assert_eq!(sort_into_groups(3, |_, _| Err("gone")), Err("gone"));
    }
}
