//! Fitting utilities to noisy answers. Dense algebra is left to LAPACK, in Python.

mod likelihood;
mod sparse;
mod tally;

pub use likelihood::{Likelihood, Loss};
pub use sparse::{SparseRows, newton_step};
pub use tally::{Tally, tally};
