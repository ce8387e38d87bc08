//! Values of bundles that have a shape, and their posterior given answers.
//!
//! A person has several needs. Element `i` serves need `k` with a worth `w[i][k] >= 0`. A bundle
//! serves a need with the `p`-norm of its members' worths, and its value is the `q`-norm of that
//! over the needs. Any such value is monotone. It is XOS if `p, q >= 1`, and submodular if also
//! `q = 1`. Large `p` makes elements stand in for each other, and `p < 1` makes them complements.

mod chains;
mod density;
mod prior;
mod valuation;

pub use chains::{Chains, Drawn};
pub use density::{Answers, Density, Win};
pub use prior::Family;
pub use valuation::{N_TERMS, Tally, Valuation, utilities};

/// Numbers for each element: one for each need, then a plain additive weight of either sign.
pub const LANES: usize = 16;
const PLAIN: usize = LANES - 1;

type Lanes<T> = [T; LANES];

#[inline(always)]
fn lanes<T: Copy + Default>(each: impl Fn(usize) -> T) -> Lanes<T> {
    let mut values = [T::default(); LANES];
    for (lane, value) in values.iter_mut().enumerate() {
        *value = each(lane);
    }
    values
}

/// Combines in a fixed tree, which suits vector registers.
#[inline(always)]
fn reduce<T: Copy>(mut values: Lanes<T>, combine: impl Fn(T, T) -> T) -> T {
    for width in [8, 4, 2, 1] {
        for lane in 0..width {
            values[lane] = combine(values[lane], values[lane + width]);
        }
    }
    values[0]
}

#[inline(always)]
fn larger<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}
