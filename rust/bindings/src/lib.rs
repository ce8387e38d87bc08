//! `pairlearn._core`: conversion between Python and the core crate, and nothing else.

mod active;
mod arrays;
mod bits;
mod bundles;
mod calls;
mod features;
mod functions;
mod landmarks;
mod people;
mod preference;
mod shapes;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::active::{Ranker, Slate};
    #[pymodule_export]
    use crate::bits::{distinct_rows, members, move_columns, pack};
    #[pymodule_export]
    use crate::bundles::{BundleRules, best_choice};
    #[pymodule_export]
    use crate::features::FeatureMap;
    #[pymodule_export]
    use crate::functions::SetFunction;
    #[pymodule_export]
    use crate::landmarks::{Separators, fit_separators, place_by_oracle, place_by_values};
    #[pymodule_export]
    use crate::people::{Tasks, TasteChains};
    #[pymodule_export]
    use crate::preference::{SparseRows, decay, pair_derivatives, pair_loss, tally};
    #[pymodule_export]
    use crate::shapes::{Chains, ShapedAnswers, shaped_utilities};
}
