//! Fitting utilities to noisy answers. Dense algebra is left to LAPACK, in Python.

mod kernel;
mod likelihood;
mod sparse;
mod tally;

pub use kernel::decay;
pub use likelihood::Loss;
pub use sparse::{Features, Gathered, SparseRows};
pub use tally::{Tally, tally};
