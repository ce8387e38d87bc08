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
pub use density::{Answers, Density, Pair, Pairs};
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

/// 1 in the lane of the plain weight. Hidden from the optimiser, which would otherwise split
/// each vector to treat that lane apart.
#[inline(always)]
fn plain_lane() -> Lanes<u32> {
    std::hint::black_box(lanes(|lane| u32::from(lane == PLAIN)))
}

/// `needs`, but with `plain` in its own lane.
#[inline(always)]
fn with_plain(mask: &Lanes<u32>, needs: Lanes<f32>, plain: Lanes<f32>) -> Lanes<f32> {
    lanes(|lane| if mask[lane] != 0 { plain[lane] } else { needs[lane] })
}

/// A slope this small changes nothing, and its products would be slow subnormal numbers.
#[inline(always)]
fn flushed(slope: f32) -> f32 {
    if slope.abs() > 1e-10 { slope } else { 0.0 }
}

/// Combines in a fixed tree, which suits vector registers.
#[inline(always)]
fn reduce<T: Copy>(values: Lanes<T>, combine: impl Fn(T, T) -> T) -> T {
    let pair = |lane: usize| combine(values[lane], values[lane + 8]);
    let four = |lane: usize| combine(pair(lane), pair(lane + 4));
    combine(combine(four(0), four(2)), combine(four(1), four(3)))
}

#[inline(always)]
fn larger<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}
