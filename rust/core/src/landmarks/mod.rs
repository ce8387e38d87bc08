//! Balcan, Vitercik and White (2016): separators between pairs of landmarks.

mod hinge;
mod placement;
mod predict;
mod sample;
mod sweep;
mod tiers;
mod tolerant;

pub use placement::{Answer, Placement, Placer, Plan, Question, implied_answers};
pub use predict::{Separator, Separators, Verdict};
pub use sweep::{Fit, Pair, Settings, fit};
