//! The chance of each kind of answer, for fits, samplers, updates and predictions alike.

mod cavity;
mod curvature;
mod levels;
mod link;
mod observations;
mod sums;
mod tasks;

pub use curvature::Curvature;
pub use link::{Likelihood, Link, Logit, Loss, Tabulated};
pub use observations::{Derivatives, Observations, Outcomes};
pub use sums::{Sums, first_equal_runs, sum_wins};
pub use tasks::{SCRATCH_PER_SLOT, Tasks, pick_chances};
