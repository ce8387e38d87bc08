use pairlearn_core::features::{self, Basis};
use pyo3::prelude::*;

use crate::calls::InputError;

#[pyclass(frozen, module = "pairlearn._core")]
pub struct FeatureMap(pub features::FeatureMap);

#[pymethods]
impl FeatureMap {
    #[new]
    fn new(n_elements: usize, basis: &str, terms: Vec<Vec<usize>>) -> PyResult<Self> {
        let basis = match basis {
            "and" => Basis::And,
            "or" => Basis::Or,
            "parity" => Basis::Parity,
            _ => return Err(InputError::new_err(format!("unknown basis {basis:?}"))),
        };
        let map = features::FeatureMap::new(n_elements, basis, terms);
        map.map(Self).ok_or_else(|| InputError::new_err("a term names an unknown element"))
    }
}
