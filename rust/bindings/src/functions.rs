use numpy::IntoPyArray;
use pairlearn_core::bits;
use pairlearn_core::functions::{self, Additive, Coverage};
use pyo3::prelude::*;

use crate::arrays::{Vector, Words, bit_matrix};
use crate::calls::{guarded, sized};

#[pyclass(frozen, module = "pairlearn._core")]
pub struct SetFunction {
    n_elements: usize,
    function: Box<dyn functions::SetFunction>,
}

fn wrap(n_elements: usize, function: impl functions::SetFunction + 'static) -> SetFunction {
    SetFunction { n_elements, function: Box::new(function) }
}

#[pymethods]
impl SetFunction {
    #[staticmethod]
    fn additive(weights: Vec<f64>) -> Self {
        wrap(weights.len(), Additive::new(weights))
    }

    #[staticmethod]
    fn coverage(covers: Words, weights: Vec<f64>) -> PyResult<Self> {
        let covers = bit_matrix(&covers, weights.len())?;
        Ok(wrap(covers.n_rows(), Coverage { covers, weights: Additive::new(weights) }))
    }

    fn value(&self, members: Vec<usize>) -> PyResult<f64> {
        guarded(|| {
            let mut set = vec![0; bits::words_for(self.n_elements)];
            members.into_iter().for_each(|member| bits::insert(&mut set, member));
            Ok(self.function.value(&set, &mut Vec::new()))
        })
    }

    fn values<'py>(
        &self,
        py: Python<'py>,
        words: Words,
        n_jobs: usize,
    ) -> PyResult<Vector<'py, f64>> {
        let sets = bit_matrix(&words, self.n_elements)?;
        let evaluate =
            |monitor: &_| functions::evaluate(self.function.as_ref(), &sets, n_jobs, monitor);
        Ok(sized(py, sets.n_rows() > 16, evaluate)?.into_pyarray(py))
    }
}
