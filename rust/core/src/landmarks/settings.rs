//! The options of a fit.

use std::time::Duration;

use crate::separation::Solver;

#[derive(Clone, Copy)]
pub struct Settings {
    pub solver: Solver,
    /// The share of a pair's sets that its separator may get wrong.
    pub tolerance: f64,
    /// Settle by an integer program what the hinge fit cannot keep.
    pub exact: bool,
    /// Replace each separator by the one of least L1 length.
    pub sparse: bool,
    /// For all of good_lp's programs together.
    pub time_limit: Option<Duration>,
    pub n_jobs: usize,
}
