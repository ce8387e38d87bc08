use std::time::{Duration, Instant};

use pairlearn_core::bundles::{self, Rules};
use pairlearn_core::separation::programs::{self, Limits, Program};
use pyo3::prelude::*;

use crate::arrays::{Matrix, Reals, Words, bit_matrix, from_bit_matrix};
use crate::calls::{require, sized, watched};
use crate::shapes::with_valuations;

/// Within these, a walk or a climb is over before anyone would press Ctrl-C.
const FEW_TRIES: usize = 1_000_000;
const FEW_ELEMENTS: usize = 100;

#[pyclass(frozen, module = "pairlearn._core")]
pub struct BundleRules(Rules);

#[pymethods]
impl BundleRules {
    #[new]
    fn new(
        columns: Vec<Vec<(usize, f64)>>,
        bounds: Vec<(f64, f64)>,
        budget: Option<usize>,
    ) -> PyResult<Self> {
        let mut rows = columns.iter().flatten().map(|entry| entry.0).chain(budget);
        require(rows.all(|row| row < bounds.len()), "a rule has no bounds")?;
        Ok(Self(Rules { columns, bounds, budget }))
    }

    fn every_bundle<'py>(
        &self,
        py: Python<'py>,
        most: usize,
    ) -> PyResult<Option<Matrix<'py, u64>>> {
        let found = watched(py, None, |monitor| bundles::every_bundle(&self.0, most, monitor))?;
        Ok(found.map(|sets| from_bit_matrix(py, sets)))
    }

    fn wander<'py>(
        &self,
        starts: Words<'py>,
        count: usize,
        n_tries: usize,
        seed: u64,
    ) -> PyResult<Matrix<'py, u64>> {
        let (py, starts) = (starts.py(), bit_matrix(&starts, self.0.n_elements())?);
        let found = sized(py, count * n_tries > FEW_TRIES, |monitor| {
            bundles::wander(&self.0, &starts, (count, n_tries), seed, monitor)
        })?;
        Ok(from_bit_matrix(py, found))
    }

    fn peaks<'py>(&self, drawn: (Reals, Reals), starts: Words<'py>) -> PyResult<Matrix<'py, u64>> {
        let n_elements = self.0.n_elements();
        let (py, starts) = (starts.py(), bit_matrix(&starts, n_elements)?);
        let found = with_valuations(&drawn, n_elements, |valuations| {
            sized(py, n_elements > FEW_ELEMENTS, |monitor| {
                bundles::peaks(valuations, &self.0, &starts, monitor)
            })
        })?;
        Ok(from_bit_matrix(py, found))
    }
}

/// `None` if the solver failed; else the choice, `None` if there is none, and whether that is proved.
#[pyfunction]
pub fn best_choice(
    py: Python,
    values: Vec<f64>,
    n_flags: usize,
    rows: Vec<Vec<(usize, f64)>>,
    bounds: Vec<(f64, f64)>,
    seconds: f64,
) -> PyResult<Option<(Option<Vec<f64>>, bool)>> {
    let program = Program { values, n_flags, rows, bounds };
    let deadline = Some(Instant::now() + Duration::from_secs_f64(seconds));
    let choice =
        watched(py, None, |monitor| programs::best_choice(&program, Limits { deadline, monitor }))?;
    Ok(choice.map(|choice| (choice.chosen, choice.proved)))
}
