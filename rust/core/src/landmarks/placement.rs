//! Steps 2 and 3 of Algorithm 1: every question that a fit asks.

use std::cmp::Ordering;

use crate::sorting::{place, sort_despite_flips, sort_into_groups};

pub struct Placement {
    /// One set for each distinct landmark value, lowest first.
    pub landmarks: Vec<usize>,
    /// For every set, `2k + 1` if it ties landmark `k` and `2k` if it lies just below.
    pub levels: Vec<usize>,
    pub n_queries: usize,
    /// Whether the answers about the landmarks contradicted each other.
    pub contradicted: bool,
}

/// Sorts the first `n_landmarks` of `n_sets` distinct sets and places the rest among them.
/// With `expect_flips`, the landmarks' order is checked with at most one more question a set.
pub fn place_sets<E>(
    n_sets: usize,
    n_landmarks: usize,
    expect_flips: bool,
    mut oracle: impl FnMut(usize, usize) -> Result<Ordering, E>,
) -> Result<Placement, E> {
    let mut n_queries = 0;
    let mut ask = |first, second| {
        n_queries += 1;
        oracle(first, second)
    };
    let (groups, contradicted) = if expect_flips {
        sort_despite_flips(n_landmarks, n_sets, &mut ask)?
    } else {
        (sort_into_groups(n_landmarks, &mut ask)?, false)
    };
    let landmarks: Vec<usize> = groups.iter().map(|group| group[0]).collect();
    let mut levels = vec![0; n_sets];
    for (rank, group) in groups.iter().enumerate() {
        for &set in group {
            levels[set] = 2 * rank + 1;
        }
    }
    for (set, level) in levels.iter_mut().enumerate().skip(n_landmarks) {
        *level = place(landmarks.len(), |mark| ask(set, landmarks[mark]))?;
    }
    Ok(Placement { landmarks, levels, n_queries, contradicted })
}
