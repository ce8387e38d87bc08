use numpy::{IntoPyArray, PyReadonlyArray2};
use pairlearn_core::marginal::{self, Pair};
use pyo3::prelude::*;

use crate::arrays::{Reals, Vector, Whole, borrowed, indices, owned};
use crate::calls::guarded;
use crate::likelihood::Link;

/// Its work is over in about a millisecond, so it keeps the GIL.
#[pyclass(module = "pairlearn._core")]
pub struct Marginal(marginal::Marginal);

#[pymethods]
impl Marginal {
    /// `features` has the starts, columns and values of a compressed sparse matrix.
    #[new]
    fn new(
        means: Reals,
        features: (Whole, Whole, Reals),
        variances: Reals,
        loadings: PyReadonlyArray2<f64>,
    ) -> PyResult<Self> {
        let variances = owned(&variances);
        let columns = indices(&features.1, variances.len())?;
        Ok(Self(marginal::Marginal {
            means: owned(&means),
            starts: indices(&features.0, columns.len() + 1)?,
            entries: columns.into_iter().zip(owned(&features.2)).collect(),
            variances,
            loadings: owned(&loadings),
        }))
    }

    fn copy(&self) -> Self {
        Self(self.0.clone())
    }

    fn means<'py>(&self, py: Python<'py>) -> Vector<'py, f64> {
        self.0.means.clone().into_pyarray(py)
    }

    /// The variances, and the loadings row by row.
    fn spread<'py>(&self, py: Python<'py>) -> [Vector<'py, f64>; 2] {
        [&self.0.variances, &self.0.loadings].map(|each| each.clone().into_pyarray(py))
    }

    fn lead_variances<'py>(&self, first: Whole<'py>, second: Whole) -> PyResult<Vector<'py, f64>> {
        let (py, first, second) = (first.py(), borrowed(&first), borrowed(&second));
        let pairs = first.iter().zip(second.iter()).map(|(&a, &b)| (a as usize, b as usize));
        guarded(|| Ok(self.0.lead_variances(pairs).into_pyarray(py)))
    }

    /// Each answer is a pair, the first thing's share of it unless it is still open, and a weight.
    fn update(&mut self, link: &Link, answers: Vec<(Pair, Option<f64>, f64)>) -> PyResult<()> {
        guarded(|| {
            for (pair, share, weight) in answers {
                self.0.update(&link.0, pair, share, weight);
            }
            Ok(())
        })
    }
}
