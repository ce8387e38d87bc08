use std::time::Duration;

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pairlearn_core::bits::words_for;
use pairlearn_core::landmarks::{self, Described, Separator, Settings};
use pairlearn_core::separation::Solver;
use pairlearn_core::sparse::SparseMatrix;
use pyo3::prelude::*;

use crate::arrays::{
    Matrix, Reals, Vector, Whole, Words, bit_matrix, from_flat, from_indices, indices, owned,
    owned_rows,
};
use crate::calls::{InputError, require, sized, watched};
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

/// What the sets to learn from are known by.
#[derive(FromPyObject)]
pub enum Rows<'py> {
    Sets(Bound<'py, FeatureMap>, Words<'py>),
    /// Compressed sparse rows: starts, columns, values and the number of columns.
    Values(Whole<'py>, Whole<'py>, Reals<'py>, usize),
}

/// Pairs, the features that have weights, those weights, thresholds, decisions made and programs
/// left undecided.
type Fitted<'py> =
    (Matrix<'py, i64>, Vector<'py, i64>, Matrix<'py, f64>, Vector<'py, f64>, usize, usize);

#[pyfunction]
pub fn fit_separators<'py>(
    py: Python<'py>,
    rows: Rows,
    counts: PyReadonlyArray1<i64>,
    levels: PyReadonlyArray1<i64>,
    n_landmarks: usize,
    options: Options,
    progress: Py<PyAny>,
) -> PyResult<Fitted<'py>> {
    let (sets, matrix);
    let described = match &rows {
        Rows::Sets(map, words) => {
            sets = bit_matrix(words, map.get().0.n_elements())?;
            Described::Sets(&sets, &map.get().0)
        }
        Rows::Values(starts, columns, values, n_columns) => {
            let starts = indices(starts, usize::MAX)?;
            let columns = indices(columns, u32::MAX as usize)?.into_iter().map(|at| at as u32);
            matrix = SparseMatrix::from_parts(starts, columns.collect(), owned(values), *n_columns)
                .ok_or_else(|| InputError::new_err("the sparse rows are malformed"))?;
            Described::Values(&matrix)
        }
    };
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
        landmarks::fit(described, &counts, &levels, n_landmarks, settings, monitor)
    })?;
    let ends = fit.pairs.iter().flat_map(|pair| [pair.lower as i64, pair.upper as i64]).collect();
    let weights =
        fit.pairs.iter().flat_map(|pair| pair.separator.weights.iter().copied()).collect();
    let thresholds: Vec<f64> = fit.pairs.iter().map(|pair| pair.separator.threshold).collect();
    Ok((
        from_flat(py, ends, fit.pairs.len(), 2),
        from_indices(py, fit.features.clone()),
        from_flat(py, weights, fit.pairs.len(), fit.features.len()),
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
        Ok(Self(landmarks::Separators::new(map.0.clone(), separators)))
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
