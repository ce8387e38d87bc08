//! Matroid ranks, and the families behind the lower bounds.

use super::SetFunction;
use crate::bits::{self, BitMatrix};
use crate::vector::vectorised;

/// The size of a spanning forest of the set's edges.
pub struct GraphicRank {
    pub edges: Vec<(usize, usize)>,
    pub n_nodes: usize,
}

impl SetFunction for GraphicRank {
    fn value(&self, set: &[u64], parents: &mut Vec<u64>) -> f64 {
        fn root(parents: &mut [u64], mut node: usize) -> usize {
            while parents[node] as usize != node {
                parents[node] = parents[parents[node] as usize];
                node = parents[node] as usize;
            }
            node
        }
        parents.clear();
        parents.extend(0..self.n_nodes as u64);
        let joins = |&edge: &usize| {
            let (a, b) = (root(parents, self.edges[edge].0), root(parents, self.edges[edge].1));
            parents[a] = b as u64;
            a != b
        };
        bits::members(set).filter(joins).count() as f64
    }
}

fn overlaps(family: &BitMatrix, set: &[u64]) -> Vec<usize> {
    vectorised(
        #[inline(always)]
        || {
            let mut overlaps = Vec::with_capacity(family.n_rows());
            for member in family.rows() {
                overlaps.push(bits::overlap(member, set));
            }
            overlaps
        },
    )
}

/// The largest overlap with a member of the family: an XOS function with 0/1 trees.
pub struct LargestOverlap(pub BitMatrix);

impl SetFunction for LargestOverlap {
    fn value(&self, set: &[u64], _: &mut Vec<u64>) -> f64 {
        overlaps(&self.0, set).into_iter().max().unwrap_or(0) as f64
    }
}

/// A matroid of rank `size` in which the members of `low` have rank `low_rank`.
///
/// The rank of `S` is the least of `size` and `|S| - (size - low_rank)|J| + |∪J ∖ S|` over every
/// choice `J` of at most `depth` members. NaN if that search is too long.
pub struct PlantedRank {
    pub low: BitMatrix,
    pub size: i64,
    pub low_rank: i64,
    /// The most elements that two members share.
    pub shared: i64,
    pub depth: i64,
}

impl PlantedRank {
    const MAX_STEPS: usize = 2_000_000;

    /// The most by which adding a member with this overlap can lower the bound.
    fn gain(&self, overlap: usize) -> i64 {
        (overlap as i64 - self.low_rank + self.shared * (self.depth - 1))
            .min(self.size - self.low_rank)
    }

    /// `joined` is `S ∪ ∪J` for the `taken` members so far; `candidates` have falling gains.
    fn search(
        &self,
        joined: &[u64],
        taken: i64,
        candidates: &[(i64, usize)],
        best: &mut i64,
        steps: &mut usize,
    ) {
        let bound = bits::count(joined) as i64 - (self.size - self.low_rank) * taken;
        *best = bound.min(*best);
        for (index, &(gain, member)) in candidates.iter().enumerate() {
            if bound - gain * (self.depth - taken) >= *best || *steps >= Self::MAX_STEPS {
                return;
            }
            *steps += 1;
            let wider: Vec<u64> =
                joined.iter().zip(self.low.row(member)).map(|(a, b)| a | b).collect();
            self.search(&wider, taken + 1, &candidates[index + 1..], best, steps);
        }
    }
}

impl SetFunction for PlantedRank {
    fn value(&self, set: &[u64], _: &mut Vec<u64>) -> f64 {
        let gains = overlaps(&self.low, set).into_iter().map(|overlap| self.gain(overlap));
        let mut candidates: Vec<(i64, usize)> =
            gains.zip(0..).filter(|&(gain, _)| gain > 0).collect();
        candidates.sort_unstable_by(|a, b| b.cmp(a));
        let (mut best, mut steps) = (self.size, 0);
        self.search(set, 0, &candidates, &mut best, &mut steps);
        if steps < Self::MAX_STEPS { best as f64 } else { f64::NAN }
    }
}
