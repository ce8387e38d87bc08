//! Functions of which small groups of elements a set meets.

use super::SetFunction;
use crate::bits;

/// Each group, with its value for every count of members that the set holds.
pub struct Terms(pub Vec<(Vec<usize>, Vec<f64>)>);

impl SetFunction for Terms {
    fn value(&self, set: &[u64], _: &mut Vec<u64>) -> f64 {
        let held =
            |group: &[usize]| group.iter().filter(|&&element| bits::contains(set, element)).count();
        self.0.iter().fold(0.0, |sum, (group, values)| sum + values[held(group)])
    }
}

/// The weight of the arcs `(tail, head, weight)` that leave the set.
pub struct DirectedCut(pub Vec<(usize, usize, f64)>);

impl SetFunction for DirectedCut {
    fn value(&self, set: &[u64], _: &mut Vec<u64>) -> f64 {
        let leaving = self
            .0
            .iter()
            .filter(|(tail, head, _)| bits::contains(set, *tail) && !bits::contains(set, *head));
        leaving.fold(0.0, |sum, (.., weight)| sum + weight)
    }
}

/// The value of the first group that lies within the set, or zero: a pseudo-boolean DNF.
pub struct FirstSubset(pub Vec<(Vec<usize>, f64)>);

impl SetFunction for FirstSubset {
    fn value(&self, set: &[u64], _: &mut Vec<u64>) -> f64 {
        let within = |group: &[usize]| group.iter().all(|&element| bits::contains(set, element));
        self.0.iter().find(|(group, _)| within(group)).map_or(0.0, |(_, value)| *value)
    }
}
