//! Feature maps on sets. Every feature is one bit, decided by a small set of elements: its term.

use std::ops::Range;

use crate::bits::{self, BitMatrix};

/// How a term `T` turns a set `S` into a bit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    /// `T ⊆ S`
    And,
    /// `T ∩ S ≠ ∅`
    Or,
    /// `|T ∩ S|` is odd
    Parity,
}

#[derive(Clone, Debug)]
pub struct FeatureMap {
    n_elements: usize,
    basis: Basis,
    terms: Vec<Vec<usize>>,
    is_identity: bool,
}

impl FeatureMap {
    /// `None` if a term names an element outside `0..n_elements`.
    pub fn new(n_elements: usize, basis: Basis, terms: Vec<Vec<usize>>) -> Option<Self> {
        let is_identity = terms.len() == n_elements
            && terms.iter().enumerate().all(|(index, term)| term == &[index]);
        let valid = terms.iter().flatten().all(|&element| element < n_elements);
        valid.then_some(Self { n_elements, basis, terms, is_identity })
    }

    pub fn linear(n_elements: usize) -> Self {
        let terms = (0..n_elements).map(|element| vec![element]).collect();
        Self { n_elements, basis: Basis::And, terms, is_identity: true }
    }

    pub fn n_elements(&self) -> usize {
        self.n_elements
    }

    pub fn n_features(&self) -> usize {
        self.terms.len()
    }

    /// The features of some rows of `sets`.
    pub fn encode(&self, sets: &BitMatrix, rows: Range<usize>) -> BitMatrix {
        if self.is_identity {
            return sets.slice(rows);
        }
        let mut encoded = BitMatrix::zeros(rows.len(), self.terms.len());
        // With one word for each element, holding 64 sets, a term costs a few operations for all 64.
        let mut holders = vec![0u64; self.n_elements];
        for start in (0..rows.len()).step_by(64) {
            let height = 64.min(rows.len() - start);
            holders.fill(0);
            for offset in 0..height {
                for element in bits::members(sets.row(rows.start + start + offset)) {
                    holders[element] |= 1 << offset;
                }
            }
            for (word, terms) in self.terms.chunks(64).enumerate() {
                let mut tile = [0u64; 64];
                for (fired, term) in tile.iter_mut().zip(terms) {
                    *fired = self.fire(term.iter().map(|&element| holders[element]));
                }
                transpose(&mut tile);
                for (offset, &features) in tile[..height].iter().enumerate() {
                    encoded.row_mut(start + offset)[word] = features;
                }
            }
        }
        encoded
    }

    fn fire(&self, holders: impl Iterator<Item = u64>) -> u64 {
        match self.basis {
            Basis::And => holders.fold(u64::MAX, |all, next| all & next),
            Basis::Or => holders.fold(0, |any, next| any | next),
            Basis::Parity => holders.fold(0, |odd, next| odd ^ next),
        }
    }
}

/// Transposes 64 x 64 bits by swapping ever smaller off-diagonal blocks.
fn transpose(tile: &mut [u64; 64]) {
    let mut mask = u64::MAX >> 32;
    for width in [32, 16, 8, 4, 2, 1] {
        for upper in (0..64).filter(|row| row & width == 0) {
            let swapped = ((tile[upper] >> width) ^ tile[upper + width]) & mask;
            tile[upper] ^= swapped << width;
            tile[upper + width] ^= swapped;
        }
        mask ^= mask << (width / 2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encoding_matches_the_definitions() {
        let mut rng = fastrand::Rng::with_seed(1);
        let bytes: Vec<u8> = (0..150 * 70).map(|_| rng.u8(0..2)).collect();
        let sets = BitMatrix::from_bytes(&bytes, 150, 70);
        let terms: Vec<Vec<usize>> =
            (0..131).map(|index| rng.choose_multiple(0..70, 1 + index % 3)).collect();
        for basis in [Basis::And, Basis::Or, Basis::Parity] {
            let encoded = FeatureMap::new(70, basis, terms.clone()).unwrap().encode(&sets, 7..150);
            for (features, set) in encoded.rows().zip(sets.rows().skip(7)) {
                for (column, term) in terms.iter().enumerate() {
                    let inside =
                        term.iter().filter(|&&element| bits::contains(set, element)).count();
                    let expected = match basis {
                        Basis::And => inside == term.len(),
                        Basis::Or => inside > 0,
                        Basis::Parity => inside % 2 == 1,
                    };
                    assert_eq!(bits::contains(features, column), expected);
                }
            }
        }
    }
}
