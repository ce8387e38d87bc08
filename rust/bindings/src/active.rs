use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pairlearn_core::active::{
    self, Careful, CentreRule, Cone, Insertion, Knowledge, Mending, Pair, Points, Smooth,
    Transitive, Voting,
};
use pyo3::prelude::*;

use crate::arrays::{Vector, indices, owned};
use crate::calls::{guarded, require, sized};

/// Multiplications in a step above which it is worth a thread to watch for Ctrl-C.
const LONG_STEP: usize = 5_000_000;
/// What `compare` gives for a pair that the answers leave open.
const OPEN: i8 = 2;

#[pyclass(module = "pairlearn._core")]
pub struct Ranker {
    ranker: Box<dyn active::Ranker>,
    n_items: usize,
    is_slow: bool,
}

fn points(coordinates: &PyReadonlyArray2<f64>) -> PyResult<Points> {
    let (n_items, dimension) = coordinates.as_array().dim();
    require(n_items > 0 && dimension > 0, "there are no coordinates")?;
    Ok(Points { values: owned(coordinates), dimension })
}

fn is_slow(points: &Points) -> bool {
    points.values.len() * points.dimension > LONG_STEP
}

impl Ranker {
    fn new(
        ranker: impl active::Ranker + 'static,
        n_items: usize,
        error_rate: f64,
        is_slow: bool,
    ) -> PyResult<Self> {
        require((0.0..0.5).contains(&error_rate), "the error rate must be under a half")?;
        let mut ranker: Box<dyn active::Ranker> = Box::new(ranker);
        if error_rate > 0.0 {
            ranker = Box::new(Careful::new(ranker, n_items, error_rate));
        }
        Ok(Self { ranker, n_items, is_slow })
    }

    fn inserting(
        order: Vec<usize>,
        knowledge: impl Knowledge + 'static,
        voting: Option<Voting>,
        error_rate: f64,
        is_slow: bool,
    ) -> PyResult<Self> {
        let (n_items, knowledge) = (order.len(), Box::new(knowledge));
        let insertion = if error_rate > 0.0 {
            Insertion::eager(order, knowledge)
        } else {
            Insertion::new(order, knowledge, voting)
        };
        Self::new(insertion, n_items, error_rate, is_slow)
    }
}

#[pymethods]
impl Ranker {
    #[staticmethod]
    fn centre_rule(
        coordinates: PyReadonlyArray2<f64>,
        ideal_point: bool,
        error_rate: f64,
    ) -> PyResult<Self> {
        let points = points(&coordinates)?;
        let (n_items, is_slow) = (points.n_rows(), is_slow(&points));
        Self::new(CentreRule::new(Cone::new(points, ideal_point)), n_items, error_rate, is_slow)
    }

    /// Without coordinates, any order is possible. Votes need an error rate of 0.
    #[staticmethod]
    fn insertion(
        order: Vec<usize>,
        coordinates: Option<PyReadonlyArray2<f64>>,
        ideal_point: bool,
        votes: usize,
        cohorts: Vec<usize>,
        seed: u64,
        error_rate: f64,
    ) -> PyResult<Self> {
        let (n_items, voting) =
            (order.len(), (votes > 0).then(|| Voting::new(votes, cohorts, seed)));
        match coordinates {
            None if error_rate > 0.0 => Self::new(Mending::new(order), n_items, error_rate, false),
            None => Self::inserting(order, Transitive::new(n_items), voting, error_rate, false),
            Some(coordinates) => {
                let points = points(&coordinates)?;
                let is_slow = is_slow(&points) || n_items > 1000;
                Self::inserting(order, Cone::new(points, ideal_point), voting, error_rate, is_slow)
            }
        }
    }

    #[staticmethod]
    fn smooth(
        order: Vec<usize>,
        coordinates: PyReadonlyArray2<f64>,
        bound: f64,
        error_rate: f64,
    ) -> PyResult<Self> {
        Self::inserting(order, Smooth::new(points(&coordinates)?, bound), None, error_rate, true)
    }

    fn tell(&mut self, py: Python, first: usize, second: usize, sign: i8) -> PyResult<bool> {
        sized(py, self.is_slow, |monitor| self.ranker.tell((first, second), sign.cmp(&0), monitor))
    }

    fn retire(&mut self, items: PyReadonlyArray1<i64>) -> PyResult<()> {
        indices(&items, self.n_items)?.into_iter().for_each(|item| self.ranker.retire(item));
        Ok(())
    }

    fn propose(&mut self, py: Python, count: usize) -> PyResult<Vec<Pair>> {
        sized(py, self.is_slow, |monitor| self.ranker.propose(count, monitor))
    }

    fn compare<'py>(
        &mut self,
        py: Python<'py>,
        first: PyReadonlyArray1<i64>,
        second: PyReadonlyArray1<i64>,
    ) -> PyResult<Vector<'py, i8>> {
        let (first, second) = (indices(&first, self.n_items)?, indices(&second, self.n_items)?);
        let signs = sized(py, self.is_slow || first.len() > 100, |monitor| {
            let mut sign = |a: usize, b: usize| {
                // One order for both ways of asking makes the result exactly antisymmetric.
                let order = if a == b {
                    Some(a.cmp(&b))
                } else {
                    self.ranker.compare((a.min(b), a.max(b)), monitor)?
                };
                Ok(order.map_or(OPEN, |order| if a < b { order as i8 } else { -(order as i8) }))
            };
            first.iter().zip(&second).map(|(&a, &b)| sign(a, b)).collect::<Result<Vec<_>, _>>()
        })?;
        Ok(signs.into_pyarray(py))
    }

    fn walls(&mut self, py: Python) -> PyResult<Vec<Pair>> {
        sized(py, true, |monitor| self.ranker.walls(monitor))
    }

    /// The disputed pairs, the conflicts and the excess dissent.
    fn strain(&mut self, py: Python) -> PyResult<(usize, usize, usize)> {
        let strain = sized(py, self.is_slow, |monitor| self.ranker.strain(monitor))?;
        Ok((strain.n_disputed, strain.n_conflicts, strain.excess_dissent))
    }

    fn has_model(&self) -> bool {
        self.ranker.has_model()
    }

    fn standing<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py, f64>> {
        guarded(|| Ok(self.ranker.standing().into_pyarray(py)))
    }

    fn weights<'py>(&self, py: Python<'py>) -> Option<Vector<'py, f64>> {
        self.ranker.weights().map(|weights| weights.into_pyarray(py))
    }
}
