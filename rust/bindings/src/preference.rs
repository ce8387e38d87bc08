use numpy::{IntoPyArray, PyReadonlyArray1};
use pairlearn_core::preference::{self, Loss};
use pyo3::prelude::*;

use crate::arrays::{Vector, borrowed, from_indices, indices, owned};
use crate::calls::{InputError, guarded, sized};

type Reals<'py> = PyReadonlyArray1<'py, f64>;
type Whole<'py> = PyReadonlyArray1<'py, i64>;
type Stepped<'py> = (Vector<'py, f64>, Vector<'py, f64>, Vector<'py, f64>, f64);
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
        tally.losses.into_pyarray(py),
    ))
}

fn loss_named(name: &str) -> PyResult<Loss> {
    match name {
        "logistic" => Ok(Loss::Logistic),
        "hinge" => Ok(Loss::Hinge),
        _ => Err(InputError::new_err("there is no such loss")),
    }
}

/// Keeps the GIL, as does `pair_derivatives`: a copy would cost as much as the work.
#[pyfunction]
pub fn pair_loss(loss: &str, margins: Reals, wins: (Reals, Reals)) -> PyResult<f64> {
    let loss = loss_named(loss)?;
    guarded(|| Ok(loss.value(&borrowed(&margins), &borrowed(&wins.0), &borrowed(&wins.1))))
}

#[pyfunction]
pub fn pair_derivatives<'py>(
    loss: &str,
    margins: Reals<'py>,
    wins: (Reals, Reals),
) -> PyResult<(Vector<'py, f64>, Vector<'py, f64>)> {
    let (py, loss) = (margins.py(), loss_named(loss)?);
    let (slopes, curvatures) = guarded(|| {
        Ok(loss.derivatives(&borrowed(&margins), &borrowed(&wins.0), &borrowed(&wins.1)))
    })?;
    Ok((slopes.into_pyarray(py), curvatures.into_pyarray(py)))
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

    /// The changes of the weights and of the margins, the Hessian's diagonal and the squared Newton
    /// decrement. The arrays are borrowed without the GIL, so no other thread may hold them.
    fn newton_step<'py>(
        &self,
        slopes: Reals<'py>,
        curvatures: Reals,
        pull: Reals,
        precisions: Reals,
    ) -> PyResult<Stepped<'py>> {
        let py = slopes.py();
        let [slopes, curvatures, pull, precisions] =
            [&slopes, &curvatures, &pull, &precisions].map(borrowed);
        let step = sized(py, self.0.pairs.len() + self.0.values.len() > 1_000_000, |monitor| {
            preference::newton_step(&self.0, (&slopes, &curvatures), (&pull, &precisions), monitor)
        })?;
        let [weights, margins, diagonal] =
            [step.weights, step.margins, step.diagonal].map(|values| values.into_pyarray(py));
        Ok((weights, margins, diagonal, step.decrement))
    }
}
