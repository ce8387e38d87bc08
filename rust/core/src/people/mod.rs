//! Answers from many people: the likelihood of a task, and a sampler for their tastes.

mod curvature;
mod langevin;
mod rows;
mod tasks;
mod tastes;

pub use curvature::Curvature;
pub use langevin::Langevin;
pub use rows::Rows;
pub use tasks::Tasks;
pub use tastes::{Answers, Model, Tastes};

pub use crate::pack::N_CHAINS;
