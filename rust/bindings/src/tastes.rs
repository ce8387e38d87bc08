use numpy::IntoPyArray;
use pairlearn_core::tastes::{Answers, Langevin, Model, N_CHAINS, Rows, Tastes};
use pyo3::prelude::*;

use crate::arrays::{Matrix, Reals, Vector, Whole, from_flat, indices, short};
use crate::calls::{InputError, brief, guarded, require};
use crate::likelihood::{Link, tasks_of};

/// Starts, columns, values and the number of columns.
type Sparse<'py> = (Whole<'py>, Whole<'py>, Reals<'py>, usize);

fn rows_of((starts, columns, values, n_columns): &Sparse) -> PyResult<Rows> {
    let entries = columns.as_array().into_iter().map(|&column| column as u32).zip(short(values));
    Rows::new(indices(starts, usize::MAX)?, entries.collect(), *n_columns)
        .ok_or_else(|| InputError::new_err("a sparse matrix is malformed"))
}

/// Each call is short, so Python sees Ctrl-C between them.
#[pyclass(module = "pairlearn._core")]
pub struct TasteChains(Langevin);

#[pymethods]
impl TasteChains {
    /// The arguments follow `Answers` and `Model` in the core.
    #[new]
    fn new(
        tasks: (Whole, Whole, Whole, Whole, Sparse, Link),
        by_task: (Reals, Reals, Reals),
        matrices: (Sparse, Sparse, Sparse, Sparse, Sparse, Sparse),
        model: (Reals, usize, Reals),
        start: Reals,
        seed: u64,
        n_jobs: usize,
    ) -> PyResult<Self> {
        let (starts, levels, people, things, covariates, link) = tasks;
        let model = Model {
            basis: rows_of(&matrices.0)?,
            shared: rows_of(&matrices.1)?,
            personal: rows_of(&matrices.2)?,
            met: rows_of(&matrices.3)?,
            settings: rows_of(&matrices.4)?,
            variables: rows_of(&matrices.5)?,
            offsets: short(&model.0),
            rank: model.1,
            setting_means: short(&model.2),
        };
        let answers = Answers {
            tasks: tasks_of(&starts, &levels)?,
            people: indices(&people, usize::MAX)?,
            things: things.as_array().iter().map(|&thing| thing as u32).collect(),
            covariates: rows_of(&covariates)?,
            link: link.0,
            weights: short(&by_task.0),
            thresholds: short(&by_task.1),
            careless: short(&by_task.2),
        };
        guarded(|| {
            let (mut target, start) = (Tastes::new(answers, model), short(&start));
            target.n_jobs = n_jobs;
            require(start.len() == N_CHAINS * target.n_numbers(), "the start has the wrong size")?;
            Ok(Self(Langevin::new(target, &start, seed)))
        })
    }

    fn allow_careless(&mut self) {
        self.0.target.doubts = true;
    }

    /// Unless it `tunes`: each person's chance of being attentive, and each task's surprise.
    fn advance<'py>(
        &mut self,
        py: Python<'py>,
        n_steps: usize,
        friction: f32,
        tunes: bool,
    ) -> PyResult<(Vector<'py, f32>, Vector<'py, f32>)> {
        let observed = brief(py, || self.0.advance(n_steps, friction, tunes))?;
        Ok((observed.attentive.into_pyarray(py), observed.surprises.into_pyarray(py)))
    }

    fn fit_step(&mut self, py: Python) -> PyResult<f32> {
        brief(py, || self.0.fit_step())
    }

    /// The first `count` numbers, with a column for each chain.
    fn position<'py>(&self, py: Python<'py>, count: usize) -> PyResult<Matrix<'py, f32>> {
        guarded(|| Ok(from_flat(py, self.0.position(count), count, N_CHAINS)))
    }

    fn gradient<'py>(&self, py: Python<'py>) -> Matrix<'py, f32> {
        from_flat(py, self.0.gradient(), self.0.target.n_numbers(), N_CHAINS)
    }

    fn mass<'py>(&self, py: Python<'py>) -> Vector<'py, f32> {
        self.0.mass().to_vec().into_pyarray(py)
    }
}
