//! Balcan, Vitercik and White (2016): separators between pairs of landmarks.

mod by_feature;
mod descent;
mod features;
mod groups;
mod hinge;
mod inverse;
mod narrow;
mod placement;
mod predict;
mod sample;
mod separating;
mod settings;
mod sides;
mod simplex;
mod sweep;
mod tiers;
mod tolerant;

pub use features::Described;
pub use placement::{Answer, Placement, Placer, Plan, Question, implied_answers};
pub use predict::{Separator, Separators, Verdict};
pub use settings::Settings;
pub use sweep::{Fit, Pair, fit};
