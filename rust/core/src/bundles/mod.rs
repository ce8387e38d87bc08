//! Bundles that keep linear rules: listing them, drawing them, and climbing among them.

mod climb;
mod listing;
mod rules;
mod walk;

pub use climb::peaks;
pub use listing::every_bundle;
pub use rules::Rules;
pub use walk::wander;
