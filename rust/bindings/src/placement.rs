use numpy::IntoPyArray;
use pairlearn_core::landmarks::{self, Answer, Plan};
use pyo3::prelude::*;

use crate::arrays::{Matrix, Reals, Vector, Whole, from_flat, from_indices, indices, owned};
use crate::calls::{InputError, brief, guarded, require};

/// Landmarks, levels with -1 for none, the listed answers, and whether answers were in conflict.
type Placed<'py> = (Vector<'py, i64>, Vector<'py, i64>, Matrix<'py, i32>, bool);

/// A row for each: the two sets, and the sign of the first one's lead.
fn from_answers(py: Python<'_>, answers: impl Iterator<Item = Answer>) -> Matrix<'_, i32> {
    let cells: Vec<_> =
        answers.flat_map(|(a, b, sign)| [a as i32, b as i32, sign as i32]).collect();
    let n_rows = cells.len() / 3;
    from_flat(py, cells, n_rows, 3)
}

#[pyclass(module = "pairlearn._core")]
pub struct Placer(landmarks::Placer);

#[pymethods]
impl Placer {
    #[new]
    fn new(
        n_sets: usize,
        n_landmarks: usize,
        expect_flips: bool,
        one_at_a_time: bool,
    ) -> PyResult<Self> {
        require(i32::try_from(n_sets).is_ok(), "there are too many sets")?;
        let plan = Plan { n_sets, n_landmarks, expect_flips, one_at_a_time };
        guarded(|| Ok(Self(landmarks::Placer::new(plan))))
    }

    /// A ticket and two sets.
    fn ask(&mut self) -> Option<(usize, usize, usize)> {
        self.0.ask().map(|question| (question.ticket, question.first, question.second))
    }

    /// `sign` is positive if the first set is better, and None for a skip.
    fn tell(&mut self, ticket: usize, sign: Option<i8>) -> PyResult<()> {
        guarded(|| {
            self.0.tell(ticket, sign.map(|sign| sign.cmp(&0)));
            Ok(())
        })
    }

    /// A question about a NaN is skipped.
    fn answer_by_values(&mut self, py: Python, values: Reals) -> PyResult<()> {
        let values = owned(&values);
        brief(py, || self.0.answer_all(|a, b| values[a].partial_cmp(&values[b])))
    }

    #[getter]
    fn is_sorting(&self) -> bool {
        self.0.is_sorting()
    }

    #[getter]
    fn n_done(&self) -> usize {
        self.0.n_done()
    }

    #[getter]
    fn n_answers(&self) -> usize {
        self.0.n_answers()
    }

    fn placement<'py>(&self, py: Python<'py>) -> PyResult<Placed<'py>> {
        let found = self.0.placement().ok_or_else(|| InputError::new_err("questions are left"))?;
        let levels = found.levels.iter().map(|level| level.map_or(-1, |level| level as i64));
        Ok((
            from_indices(py, found.landmarks),
            levels.collect::<Vec<_>>().into_pyarray(py),
            from_answers(py, found.listed.into_iter()),
            found.contradicted,
        ))
    }
}

/// The answers that brought each of `sets` to its level.
#[pyfunction]
pub fn implied_answers<'py>(
    py: Python<'py>,
    sets: Whole,
    levels: Whole,
    landmarks: Whole,
) -> PyResult<Matrix<'py, i32>> {
    let (sets, marks) = (indices(&sets, 1 << 31)?, indices(&landmarks, 1 << 31)?);
    let searches = sets.into_iter().zip(indices(&levels, 2 * marks.len() + 1)?);
    Ok(from_answers(py, searches.flat_map(|(set, at)| landmarks::implied_answers(set, at, &marks))))
}
