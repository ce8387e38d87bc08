use numpy::{IntoPyArray, PyReadonlyArray1, PyReadwriteArray2};
use pairlearn_core::preference::{self, Features, Gathered, Loss};
use pyo3::prelude::*;

use crate::arrays::{Vector, borrowed, indices, owned};
use crate::calls::{InputError, guarded, sized};

type Reals<'py> = PyReadonlyArray1<'py, f64>;
type Whole<'py> = PyReadonlyArray1<'py, i64>;
type Two<'py> = (Vector<'py, f64>, Vector<'py, f64>);

/// Fills the two rows of each array in `room`, and gives the number of entries. Keeps the GIL, which
/// spares a copy of inputs that are each read only twice.
#[pyfunction]
pub fn tally(
    sides: (Whole, Whole),
    shares: Reals,
    weights: Reals,
    n_things: usize,
    keep_sides: bool,
    mut room: (PyReadwriteArray2<i64>, PyReadwriteArray2<f64>),
) -> PyResult<usize> {
    let (a, b) = (borrowed(&sides.0), borrowed(&sides.1));
    // These are often one number, broadcast.
    let (shares, weights) = (shares.as_array(), weights.as_array());
    let pairs = a.iter().zip(b.iter()).enumerate();
    let rows = pairs.map(|(row, (&a, &b))| (a as usize, b as usize, shares[row], weights[row]));
    let (things, sums) = (room.0.as_slice_mut()?, room.1.as_slice_mut()?);
    let (first, second) = things.split_at_mut(things.len() / 2);
    let (wins, losses) = sums.split_at_mut(sums.len() / 2);
    let room = preference::Tally { first, second, wins, losses };
    guarded(|| Ok(preference::tally(rows, n_things, keep_sides, room)))
}

/// In place, and so with the GIL.
#[pyfunction]
pub fn decay(mut exponents: PyReadwriteArray2<f32>) -> PyResult<()> {
    preference::decay(exponents.as_slice_mut()?);
    Ok(())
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
) -> PyResult<Two<'py>> {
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
        width: usize,
        sides: (Whole, Whole),
        advantage: bool,
    ) -> PyResult<Self> {
        let (starts, columns) = (indices(&starts, usize::MAX)?, indices(&columns, width)?);
        let features = Features { starts, columns, values: owned(&values), width };
        let (first, second) = (borrowed(&sides.0), borrowed(&sides.1));
        let [firsts, seconds] = [&first, &second].map(|side| side.iter().map(|&row| row as u32));
        Ok(Self(preference::SparseRows::new(features, firsts, seconds.collect(), advantage)))
    }

    /// The gradient in the weights, and the Hessian's diagonal.
    fn gathered<'py>(&self, slopes: Reals<'py>, curvatures: Reals) -> PyResult<Two<'py>> {
        let gathered = guarded(|| Ok(self.0.gathered(&borrowed(&slopes), &borrowed(&curvatures))))?;
        Ok(to_arrays(slopes.py(), gathered))
    }

    /// As `gathered`, and then each pair's curvature.
    fn logistic<'py>(
        &self,
        weights: Reals<'py>,
        wins: (Reals, Reals),
    ) -> PyResult<(Two<'py>, Vector<'py, f64>)> {
        let (gathered, curvatures) = guarded(|| {
            Ok(self.0.logistic(&borrowed(&weights), &borrowed(&wins.0), &borrowed(&wins.1)))
        })?;
        Ok((to_arrays(weights.py(), gathered), curvatures.into_pyarray(weights.py())))
    }

    /// The curvatures are borrowed without the GIL, so no other thread may hold them.
    fn newton_step<'py>(
        &self,
        gradient: Reals<'py>,
        diagonal: Reals,
        curvatures: Reals,
        precisions: Reals,
    ) -> PyResult<Vector<'py, f64>> {
        let gathered = Gathered { gradient: owned(&gradient), diagonal: owned(&diagonal) };
        let (py, curvatures, precisions) =
            (gradient.py(), borrowed(&curvatures), owned(&precisions));
        let step = sized(py, self.0.size() > 1_000_000, |monitor| {
            self.0.newton_step(&gathered, &curvatures, &precisions, monitor)
        })?;
        Ok(step.into_pyarray(py))
    }
}

fn to_arrays(py: Python<'_>, gathered: Gathered) -> Two<'_> {
    (gathered.gradient.into_pyarray(py), gathered.diagonal.into_pyarray(py))
}
