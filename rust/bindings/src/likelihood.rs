use numpy::{
    IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray1, PyReadwriteArray2,
};
use pairlearn_core::kernel;
use pairlearn_core::likelihood::{self, Likelihood, Outcomes, Sums, Tabulated};
use pyo3::prelude::*;

use crate::arrays::{
    Matrix, Reals, Vector, Whole, borrowed, from_flat, from_indices, indices, owned,
};
use crate::calls::{InputError, brief, guarded, require};

/// Fills the start of both arrays in `room`, and gives the number of entries. Keeps the GIL, which
/// spares a copy of inputs that are each read only twice.
#[pyfunction]
pub fn sum_wins(
    sides: (Whole, Whole),
    shares: Reals,
    weights: Reals,
    n_things: usize,
    mut room: (PyReadwriteArray2<i64>, PyReadwriteArray1<f64>),
) -> PyResult<usize> {
    // The sides are often the columns of one array, and the others one number, broadcast.
    let (a, b) = (sides.0.as_array(), sides.1.as_array());
    let (shares, weights) = (shares.as_array(), weights.as_array());
    let rows = (0..a.len()).map(|at| (a[at] as usize, b[at] as usize, shares[at], weights[at]));
    let sums =
        Sums { sides: room.0.as_slice_mut()?.as_chunks_mut().0, weights: room.1.as_slice_mut()? };
    guarded(|| Ok(likelihood::sum_wins(rows, n_things, sums)))
}

/// The starts cut the words into runs. For each, the number of the first that is the same.
#[pyfunction]
pub fn first_equal_runs<'py>(starts: Whole<'py>, words: Whole) -> PyResult<Vector<'py, i64>> {
    let (py, starts, words) = (starts.py(), indices(&starts, usize::MAX)?, borrowed(&words));
    Ok(from_indices(py, guarded(|| Ok(likelihood::first_equal_runs(&starts, &words)))?))
}

/// In place, and so with the GIL.
#[pyfunction]
pub fn decay(mut exponents: PyReadwriteArray2<f32>, least: f32) -> PyResult<()> {
    kernel::decay(exponents.as_slice_mut()?, least);
    Ok(())
}

#[pyclass(frozen, from_py_object, module = "pairlearn._core")]
#[derive(Clone)]
pub struct Link(pub likelihood::Link);

#[pymethods]
impl Link {
    /// A table has a row for each node, with the loss of a win and its slope. None is the logit.
    #[new]
    fn new(table: Option<PyReadonlyArray2<f64>>, step: f64) -> PyResult<Self> {
        let Some(table) = table else { return Ok(Self(likelihood::Link::Logit)) };
        let (n_nodes, width) = table.as_array().dim();
        require(n_nodes > 1 && width == 2, "a link's table is malformed")?;
        let nodes = owned(&table).as_chunks().0.to_vec();
        Ok(Self(likelihood::Link::Tabulated(Tabulated { step, nodes })))
    }

    fn chances<'py>(&self, means: Reals<'py>, variances: Reals) -> Vector<'py, f64> {
        let (py, means, variances) = (means.py(), borrowed(&means), borrowed(&variances));
        let chances = means.iter().zip(variances.iter()).map(|(&a, &b)| self.0.chance(a, b));
        chances.collect::<Vec<_>>().into_pyarray(py)
    }

    fn curvatures<'py>(
        &self,
        margins: Reals<'py>,
        thresholds: Reals,
        ties: PyReadonlyArray1<bool>,
    ) -> Vector<'py, f64> {
        let (py, margins, thresholds) = (margins.py(), borrowed(&margins), borrowed(&thresholds));
        let pairs = margins.iter().zip(thresholds.iter()).zip(owned(&ties));
        let curvatures = pairs.map(|((&a, &b), is_tie)| self.0.of_pair(a, b, is_tie).curvature);
        curvatures.collect::<Vec<_>>().into_pyarray(py)
    }

    /// Each row is a task.
    fn pick_chances<'py>(
        &self,
        utilities: PyReadonlyArray2<'py, f64>,
    ) -> PyResult<Matrix<'py, f64>> {
        let (py, (n_tasks, size)) = (utilities.py(), utilities.as_array().dim());
        let mut slots = owned(&utilities);
        brief(py, || {
            slots.chunks_mut(size).for_each(|task| likelihood::pick_chances(&self.0, task))
        })?;
        Ok(from_flat(py, slots, n_tasks, size))
    }
}

pub fn tasks_of(starts: &Whole, levels: &Whole) -> PyResult<likelihood::Tasks> {
    likelihood::Tasks::new(indices(starts, usize::MAX)?, &owned(levels))
        .ok_or_else(|| InputError::new_err("the tasks are out of order"))
}

/// Here and below, arrays are borrowed without the GIL, so no other thread may change them.
#[pyclass(frozen, module = "pairlearn._core")]
pub struct Tasks(likelihood::Tasks);

#[pymethods]
impl Tasks {
    #[new]
    fn new(starts: Whole, levels: Whole) -> PyResult<Self> {
        tasks_of(&starts, &levels).map(Self)
    }

    /// Each task's loss, and its slope in each slot's utility.
    fn losses<'py>(
        &self,
        link: &Link,
        utilities: Reals<'py>,
        thresholds: Reals,
    ) -> PyResult<(Vector<'py, f64>, Vector<'py, f64>)> {
        let py = utilities.py();
        let (utilities, thresholds) = (borrowed(&utilities), borrowed(&thresholds));
        let (losses, slopes) = brief(py, || self.0.losses(&link.0, &utilities, &thresholds))?;
        Ok((losses.into_pyarray(py), slopes.into_pyarray(py)))
    }
}

#[pyclass(frozen, module = "pairlearn._core")]
pub struct Curvature(likelihood::Curvature);

#[pymethods]
impl Curvature {
    /// The tasks of at most so many rows, which `numbers` and `places` then give whole, and any
    /// longer ones, for `hessian_times`.
    fn split(&self, most_rows: usize) -> (Self, Option<Self>) {
        let (short, long) = self.0.split(most_rows);
        (Self(short), long.map(Self))
    }

    /// The diagonal, and the rows' factors and values.
    fn numbers<'py>(&self, py: Python<'py>) -> [Vector<'py, f64>; 3] {
        [&self.0.diagonal, &self.0.factors, &self.0.values]
            .map(|each| each.clone().into_pyarray(py))
    }

    /// The rows' margins and starts.
    fn places<'py>(&self, py: Python<'py>) -> [Vector<'py, i64>; 2] {
        [&self.0.margins, &self.0.starts].map(|each| from_indices(py, each.clone()))
    }
}

/// The ties of pairs, or else the starts and levels of tasks.
#[derive(FromPyObject)]
enum GivenOutcomes<'py> {
    Pairs(Whole<'py>),
    Tasks(Whole<'py>, Whole<'py>),
}

#[pyclass(frozen, module = "pairlearn._core")]
pub struct Observations(likelihood::Observations);

#[pymethods]
impl Observations {
    #[new]
    fn new(
        n_things: usize,
        outcomes: GivenOutcomes,
        weights: Reals,
        sides: (Whole, Whole),
        gains: Reals,
        covariates: PyReadonlyArray2<f64>,
    ) -> PyResult<Self> {
        let outcomes = match outcomes {
            GivenOutcomes::Pairs(ties) => Outcomes::Pairs(indices(&ties, usize::MAX)?),
            GivenOutcomes::Tasks(starts, levels) => Outcomes::Tasks(tasks_of(&starts, &levels)?),
        };
        let (first, second) = (sides.0.as_array(), sides.1.as_array());
        Ok(Self(likelihood::Observations {
            n_things,
            outcomes,
            weights: owned(&weights),
            sides: (0..first.len()).map(|at| [first[at] as u32, second[at] as u32]).collect(),
            gains: owned(&gains),
            covariates: covariates
                .as_array()
                .columns()
                .into_iter()
                .map(|each| each.to_vec())
                .collect(),
        }))
    }

    fn loss(&self, values: Reals, link: &Link, thresholds: Reals) -> PyResult<f64> {
        let (py, values, thresholds) = (values.py(), borrowed(&values), borrowed(&thresholds));
        brief(py, || self.0.loss(&values, &link.0, &thresholds))
    }

    /// The loss's gradient, its slope in the threshold, and its curvature.
    fn derivatives<'py>(
        &self,
        values: Reals<'py>,
        link: &Link,
        thresholds: Reals,
    ) -> PyResult<(Vector<'py, f64>, f64, Curvature)> {
        let (py, values, thresholds) = (values.py(), borrowed(&values), borrowed(&thresholds));
        let found = brief(py, || self.0.derivatives(&values, &link.0, &thresholds))?;
        let gradient = found.gradient.into_pyarray(py);
        Ok((gradient, found.by_threshold, Curvature(found.curvature)))
    }

    fn propagated<'py>(
        &self,
        values: Reals<'py>,
        link: &Link,
        thresholds: Reals,
        variances: Reals,
    ) -> PyResult<(Vector<'py, f64>, f64, Curvature, [f64; 3])> {
        let (py, values, thresholds) = (values.py(), borrowed(&values), borrowed(&thresholds));
        let variances = borrowed(&variances);
        let (found, loss) =
            brief(py, || self.0.propagated(&values, &link.0, &thresholds, &variances))?;
        Ok((found.gradient.into_pyarray(py), found.by_threshold, Curvature(found.curvature), loss))
    }

    fn hessian_times<'py>(
        &self,
        curvature: &Curvature,
        values: PyReadonlyArray2<'py, f64>,
    ) -> PyResult<Matrix<'py, f64>> {
        let (py, (n_rows, width), values) = (values.py(), values.as_array().dim(), owned(&values));
        let product = brief(py, || self.0.hessian_times(&curvature.0, &values, width))?;
        Ok(from_flat(py, product, n_rows, width))
    }

    fn degrees<'py>(
        &self,
        py: Python<'py>,
        curvature: &Curvature,
        variances: Option<(Reals, Reals)>,
    ) -> PyResult<Vector<'py, f64>> {
        let borrowed = variances.as_ref().map(|(all, one)| [all, one].map(borrowed));
        let variances = borrowed.as_ref().map(|[all, one]| [&all[..], &one[..]]);
        Ok(brief(py, || self.0.degrees(&curvature.0, variances))?.into_pyarray(py))
    }
}
