//! Functions that value a bundle by its members.

use super::SetFunction;
use crate::bits::{self, BitMatrix};
use crate::byte_table::{ByteTable, EXACT_LIMIT};

/// The sum of the members' weights.
pub struct Additive {
    weights: Vec<f64>,
    /// Only for whole numbers. Its rounding would otherwise break ties among equal weights.
    table: Option<ByteTable>,
}

impl Additive {
    pub fn new(weights: Vec<f64>) -> Self {
        let exact = weights.iter().all(|weight| weight.fract() == 0.0)
            && weights.iter().map(|weight| weight.abs()).sum::<f64>() < EXACT_LIMIT;
        Self { table: (exact && weights.len() <= 4096).then(|| ByteTable::new(&weights)), weights }
    }

    fn sum(&self, set: &[u64]) -> f64 {
        match &self.table {
            Some(table) => table.sum(set),
            None => bits::members(set).fold(0.0, |sum, element| sum + self.weights[element]),
        }
    }
}

impl SetFunction for Additive {
    fn value(&self, set: &[u64], _: &mut Vec<u64>) -> f64 {
        self.sum(set)
    }
}

/// The weight of the union of what the members cover.
pub struct Coverage {
    /// For each digit of a set and each of its values, what those members cover.
    unions: BitMatrix,
    digit_bits: usize,
    weights: Additive,
}

impl Coverage {
    pub fn new(covers: BitMatrix, weights: Additive) -> Self {
        // Tables for whole bytes are 32 times the size of the covers, and must stay in cache.
        let digit_bits = if covers.n_rows() * covers.n_columns() <= 1 << 17 { 8 } else { 1 };
        let n_values = (1 << digit_bits) - 1;
        let n_digits = covers.n_rows().div_ceil(digit_bits);
        let mut unions = BitMatrix::zeros(n_digits * n_values, covers.n_columns());
        for (element, cover) in covers.rows().enumerate() {
            for value in (1..=n_values).filter(|value| value >> (element % digit_bits) & 1 == 1) {
                unite(unions.row_mut(element / digit_bits * n_values + value - 1), cover);
            }
        }
        Self { unions, digit_bits, weights }
    }
}

fn unite(target: &mut [u64], source: &[u64]) {
    target.iter_mut().zip(source).for_each(|(target, word)| *target |= word);
}

impl SetFunction for Coverage {
    fn value(&self, set: &[u64], covered: &mut Vec<u64>) -> f64 {
        covered.clear();
        covered.resize(bits::words_for(self.unions.n_columns()), 0);
        let n_values = (1 << self.digit_bits) - 1;
        for (index, &word) in set.iter().enumerate() {
            let mut rest = word;
            while rest != 0 {
                let shift = rest.trailing_zeros() as usize & !(self.digit_bits - 1);
                let digit = (64 * index + shift) >> self.digit_bits.ilog2();
                let value = (rest >> shift) as usize & n_values;
                unite(covered, self.unions.row(digit * n_values + value - 1));
                rest ^= (value as u64) << shift;
            }
        }
        self.weights.sum(covered)
    }
}

/// What a [`Shaped`] function does to a sum of weights.
pub enum Shape {
    Capped(f64),
    Power(f64),
    /// How many containers of this capacity the sum fills.
    Containers(f64),
}

pub struct Shaped {
    pub sum: Additive,
    pub shape: Shape,
}

impl SetFunction for Shaped {
    fn value(&self, set: &[u64], _: &mut Vec<u64>) -> f64 {
        let sum = self.sum.sum(set);
        match self.shape {
            Shape::Capped(budget) => sum.min(budget),
            Shape::Power(exponent) => sum.powf(exponent),
            // The nudge keeps 0.1 + 0.2 within one container of 0.3.
            Shape::Containers(capacity) => (sum / capacity * (1.0 - 1e-12)).ceil(),
        }
    }
}

/// The largest of several additive functions.
pub struct Xos(pub Vec<Additive>);

impl SetFunction for Xos {
    fn value(&self, set: &[u64], _: &mut Vec<u64>) -> f64 {
        self.0.iter().map(|tree| tree.sum(set)).fold(0.0, f64::max)
    }
}

/// For each client, its utility from every element. A client takes the best member.
pub struct FacilityLocation(pub Vec<Vec<f64>>);

impl SetFunction for FacilityLocation {
    fn value(&self, set: &[u64], _: &mut Vec<u64>) -> f64 {
        let best = |utilities: &Vec<f64>| {
            bits::members(set).map(|element| utilities[element]).fold(0.0, f64::max)
        };
        self.0.iter().map(best).fold(0.0, |sum, utility| sum + utility)
    }
}

/// `(a f + b g + …) / divisor`
pub struct Mixture {
    pub parts: Vec<(f64, std::sync::Arc<dyn SetFunction>)>,
    pub divisor: f64,
}

impl SetFunction for Mixture {
    fn value(&self, set: &[u64], scratch: &mut Vec<u64>) -> f64 {
        self.parts.iter().map(|(weight, part)| weight * part.value(set, scratch)).sum::<f64>()
            / self.divisor
    }
}

/// A value for every set, indexed by its bits.
pub struct Table(pub Vec<f64>);

impl SetFunction for Table {
    fn value(&self, set: &[u64], _: &mut Vec<u64>) -> f64 {
        self.0[set[0] as usize]
    }
}
