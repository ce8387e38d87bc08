use std::time::{Duration, Instant};

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, ToPyArray};
use pairlearn_core::preference::{self, Loss};
use pairlearn_core::separation::programs::{self, Limits};
use pyo3::prelude::*;

use crate::arrays::{Vector, from_indices, indices, owned, owned_rows};
use crate::calls::{brief, guarded, sized, watched};

type Reals<'py> = PyReadonlyArray1<'py, f64>;
type Whole<'py> = PyReadonlyArray1<'py, i64>;
type Tallied<'py> = (Vector<'py, i64>, Vector<'py, i64>, Vector<'py, f64>, Vector<'py, f64>);

/// Keeps the GIL, which spares a copy of inputs that are each read only twice.
#[pyfunction]
pub fn tally<'py>(
    first: Whole<'py>,
    second: Whole,
    shares: Reals,
    weights: Reals,
    n_things: usize,
    keep_sides: bool,
) -> PyResult<Tallied<'py>> {
    let (a, b, shares, weights) =
        (first.as_array(), second.as_array(), shares.as_array(), weights.as_array());
    let rows =
        (0..a.len()).map(|row| (a[row] as usize, b[row] as usize, shares[row], weights[row]));
    let (py, tally) = (first.py(), guarded(|| Ok(preference::tally(rows, n_things, keep_sides)))?);
    Ok((
        from_indices(py, tally.first),
        from_indices(py, tally.second),
        tally.wins.into_pyarray(py),
        tally.totals.into_pyarray(py),
    ))
}

#[pyclass(module = "pairlearn._core")]
pub struct Likelihood(preference::Likelihood);

#[pymethods]
impl Likelihood {
    #[new]
    fn new(hinge: bool, wins: Reals, totals: Reals, margins: Reals) -> Self {
        let loss = if hinge { Loss::Hinge } else { Loss::Logistic };
        Self(preference::Likelihood::new(loss, owned(&wins), owned(&totals), owned(&margins)))
    }

    fn value(&self) -> f64 {
        self.0.value()
    }

    fn margins<'py>(&self, py: Python<'py>) -> Vector<'py, f64> {
        self.0.margins.to_pyarray(py)
    }

    fn slopes<'py>(&self, py: Python<'py>) -> Vector<'py, f64> {
        self.0.slopes.to_pyarray(py)
    }

    fn curvatures<'py>(&self, py: Python<'py>) -> Vector<'py, f64> {
        self.0.curvatures.to_pyarray(py)
    }

    fn advance(
        &mut self,
        py: Python,
        changes: Reals,
        linear: f64,
        quadratic: f64,
    ) -> PyResult<f64> {
        let changes = owned(&changes);
        brief(py, || self.0.advance(&changes, linear, quadratic))
    }
}

#[pyclass(frozen, module = "pairlearn._core")]
pub struct SparseRows(preference::SparseRows);

#[pymethods]
impl SparseRows {
    #[new]
    fn new(
        starts: Whole,
        columns: Whole,
        values: Reals,
        first: Whole,
        second: Whole,
        advantage: bool,
    ) -> PyResult<Self> {
        let pairs = owned(&first)
            .into_iter()
            .zip(second.as_array())
            .map(|(a, &b)| (a as u32, b as u32))
            .collect();
        let (starts, columns) = (indices(&starts, usize::MAX)?, indices(&columns, usize::MAX)?);
        Ok(Self(preference::SparseRows {
            starts,
            columns,
            values: owned(&values),
            pairs,
            advantage,
        }))
    }

    /// The new weights, the Hessian's diagonal and the squared Newton decrement.
    fn newton_step<'py>(
        &self,
        mut likelihood: PyRefMut<'py, Likelihood>,
        weights: Reals,
        precisions: Reals,
    ) -> PyResult<(Vector<'py, f64>, Vector<'py, f64>, f64)> {
        let (py, likelihood) = (likelihood.py(), &mut likelihood.0);
        let (mut weights, precisions) = (owned(&weights), owned(&precisions));
        let (diagonal, decrement) =
            sized(py, self.0.pairs.len() + self.0.values.len() > 1_000_000, |monitor| {
                preference::newton_step(&self.0, likelihood, &mut weights, &precisions, monitor)
            })?;
        Ok((weights.into_pyarray(py), diagonal.into_pyarray(py), decrement))
    }
}

/// `None` if the solver failed; else the choice, `None` if there is none, and whether that is proved.
#[pyfunction]
pub fn best_choice(
    py: Python,
    values: Vec<f64>,
    rows: PyReadonlyArray2<f64>,
    bounds: Vec<(f64, f64)>,
    seconds: f64,
) -> PyResult<Option<(Option<Vec<bool>>, bool)>> {
    let (rows, deadline) =
        (owned_rows(&rows), Some(Instant::now() + Duration::from_secs_f64(seconds)));
    let choice = watched(py, None, |monitor| {
        programs::best_choice(values, rows, bounds, Limits { deadline, monitor })
    })?;
    Ok(choice.map(|choice| (choice.chosen, choice.proved)))
}
