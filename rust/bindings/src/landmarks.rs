use std::time::Duration;

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pairlearn_core::bits::words_for;
use pairlearn_core::landmarks::{self, Separator, Settings};
use pairlearn_core::separation::Solver;
use pyo3::prelude::*;

use crate::arrays::{Matrix, Vector, Words, bit_matrix, from_flat, indices, owned_rows};
use crate::calls::{require, sized, watched};
use crate::features::FeatureMap;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    use_lp: bool,
    tolerance: f64,
    exact: bool,
    sparse: bool,
    time_limit: Option<f64>,
    n_jobs: usize,
}

/// Pairs, weights, thresholds, decisions made and programs left undecided.
type Fitted<'py> = (Matrix<'py, i64>, Matrix<'py, f64>, Vector<'py, f64>, usize, usize);

#[pyfunction]
pub fn fit_separators<'py>(
    map: &Bound<'py, FeatureMap>,
    words: Words,
    counts: PyReadonlyArray1<i64>,
    levels: PyReadonlyArray1<i64>,
    n_landmarks: usize,
    options: Options,
    progress: Py<PyAny>,
) -> PyResult<Fitted<'py>> {
    let (py, map) = (map.py(), &map.get().0);
    let sets = bit_matrix(&words, map.n_elements())?;
    let (counts, levels) = (indices(&counts, usize::MAX)?, indices(&levels, 2 * n_landmarks + 1)?);
    let settings = Settings {
        solver: if options.use_lp { Solver::Lp } else { Solver::Auto },
        tolerance: options.tolerance,
        exact: options.exact,
        sparse: options.sparse,
        time_limit: options
            .time_limit
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        n_jobs: options.n_jobs,
    };
    let fit = watched(py, Some(&progress), |monitor| {
        landmarks::fit(&sets, &counts, &levels, n_landmarks, map, settings, monitor)
    })?;
    let ends = fit.pairs.iter().flat_map(|pair| [pair.lower as i64, pair.upper as i64]).collect();
    let weights =
        fit.pairs.iter().flat_map(|pair| pair.separator.weights.iter().copied()).collect();
    let thresholds: Vec<f64> = fit.pairs.iter().map(|pair| pair.separator.threshold).collect();
    Ok((
        from_flat(py, ends, fit.pairs.len(), 2),
        from_flat(py, weights, fit.pairs.len(), map.n_features()),
        thresholds.into_pyarray(py),
        fit.n_decisions,
        fit.n_undecided,
    ))
}

#[pyclass(frozen, module = "pairlearn._core")]
pub struct Separators(landmarks::Separators);

#[pymethods]
impl Separators {
    #[new]
    fn new(
        map: &FeatureMap,
        weights: PyReadonlyArray2<f64>,
        thresholds: Vec<f64>,
    ) -> PyResult<Self> {
        let fits = weights.as_array().dim() == (thresholds.len(), map.0.n_features());
        require(fits, "the separators do not fit the feature map")?;
        let rows = owned_rows(&weights).into_iter().zip(thresholds);
        let separators: Vec<_> =
            rows.map(|(weights, threshold)| Separator { weights, threshold }).collect();
        Ok(Self(landmarks::Separators::new(map.0.clone(), &separators)))
    }

    fn heights<'py>(
        &self,
        py: Python<'py>,
        words: Words,
        n_jobs: usize,
    ) -> PyResult<Vector<'py, i32>> {
        let sets = bit_matrix(&words, self.0.n_elements())?;
        Ok(sized(py, sets.n_rows() > 1024, |monitor| self.0.heights(&sets, n_jobs, monitor))?
            .into_pyarray(py))
    }

    fn compare<'py>(
        &self,
        py: Python<'py>,
        first: Words,
        second: Words,
        n_jobs: usize,
    ) -> PyResult<Vector<'py, i8>> {
        let views = [first.as_array(), second.as_array()];
        let shape = (views[0].nrows(), words_for(self.0.n_elements()));
        require(views.iter().all(|view| view.dim() == shape), "packed sets have the wrong shape")?;
        let row_major = views.each_ref().map(|view| view.as_standard_layout());
        let sides = row_major.each_ref().map(|side| side.as_slice().expect("standard layout"));
        Ok(sized(py, shape.0 > 1024, |monitor| self.0.compare(sides, n_jobs, monitor))?
            .into_pyarray(py))
    }

    fn verdicts<'py>(
        &self,
        py: Python<'py>,
        first: Words,
        second: Words,
        n_jobs: usize,
    ) -> PyResult<Vector<'py, i8>> {
        let (first, second) =
            (bit_matrix(&first, self.0.n_elements())?, bit_matrix(&second, self.0.n_elements())?);
        let verdicts = sized(py, first.n_rows() > 1024, |monitor| {
            self.0.verdicts(&first, &second, n_jobs, monitor)
        })?;
        Ok(verdicts.into_iter().map(|verdict| verdict as i8).collect::<Vec<_>>().into_pyarray(py))
    }
}
