use numpy::IntoPyArray;
use pairlearn_core::sampling::{Schedule, Target};
use pairlearn_core::shapes::{
    self, Answers, Density, Family, LANES, N_TERMS, Pair, Pairs, Valuation,
};
use pyo3::prelude::*;

use crate::arrays::{
    Matrix, Reals, Vector, Whole, Words, bit_matrix, borrowed, from_flat, indices, short,
};
use crate::calls::{guarded, require, sized, watched};
use crate::likelihood::Link;

type Range = (f32, f32);
type Drawn<'py> = [Vector<'py, f64>; 3];

#[pyclass(frozen, module = "pairlearn._core")]
pub struct ShapedAnswers(Answers);

#[pymethods]
impl ShapedAnswers {
    #[new]
    fn new(
        words: Words,
        n_elements: usize,
        n_typical: usize,
        pairs: (Whole, Whole, Reals, Vec<Reals>),
        n_won: usize,
        link: Link,
    ) -> PyResult<Self> {
        let sets = bit_matrix(&words, n_elements)?;
        require((1..=sets.n_rows()).contains(&n_typical), "typical sets are missing")?;
        let (first, second) =
            (indices(&pairs.0, sets.n_rows())?, indices(&pairs.1, sets.n_rows())?);
        let all = (first.into_iter().zip(second).zip(short(&pairs.2)))
            .map(|((a, b), weight)| Pair { first: a as u32, second: b as u32, weight })
            .collect();
        let covariates = pairs.3.iter().map(short).collect();
        Ok(Self(Answers::new(&sets, n_typical, Pairs { all, n_won, covariates, link: link.0 })))
    }
}

/// Never changed in place, so an interrupt leaves them as they were.
#[pyclass(frozen, module = "pairlearn._core")]
pub struct Chains(shapes::Chains);

#[pymethods]
impl Chains {
    #[new]
    fn new(
        families: Vec<(Range, Range, bool)>,
        n_elements: usize,
        n_covariates: usize,
        seed: u64,
    ) -> Self {
        let family = |(within, across, signed)| Family { within, across, signed };
        let families: Vec<_> = families.into_iter().map(family).collect();
        Self(shapes::Chains::from_prior(&families, n_elements, n_covariates, seed))
    }

    fn __len__(&self) -> usize {
        self.0.0.len()
    }

    /// The chains moved on, and the tables, terms and effects drawn on the way.
    fn advanced<'py>(
        &self,
        answers: &Bound<'py, ShapedAnswers>,
        schedule: (usize, usize, usize, usize),
        seed: u64,
        n_jobs: usize,
    ) -> PyResult<(Self, Drawn<'py>)> {
        let (py, answers) = (answers.py(), &answers.get().0);
        require(self.0.fits(answers), "the answers are about other elements")?;
        let (n_burn_in, n_tuning, n_kept, n_leaps) = schedule;
        let schedule = Schedule { n_burn_in, n_tuning, n_kept, n_leaps };
        let (chains, drawn) =
            watched(py, None, |monitor| self.0.advanced(answers, schedule, seed, n_jobs, monitor))?;
        Ok((
            Self(chains),
            [drawn.tables, drawn.terms, drawn.effects].map(|each| each.into_pyarray(py)),
        ))
    }

    /// The first chain's position, and the loss and its gradient there, worked out `times` over.
    fn gradient(
        &self,
        answers: &ShapedAnswers,
        times: usize,
    ) -> PyResult<(Vec<f32>, f64, Vec<f32>)> {
        guarded(|| {
            let (family, position) = (self.0.0[0].0, self.0.0[0].1.position.clone());
            let (mut density, mut loss) = (Density::new(&answers.0, family), 0.0);
            let mut gradient = vec![0.0; position.len()];
            for _ in 0..times {
                loss = density.loss(&position, &mut gradient);
            }
            Ok((position, loss, gradient))
        })
    }
}

/// Borrows the arrays without the GIL, so no other thread may change them.
pub fn with_valuations<T>(
    (tables, terms): &(Reals, Reals),
    n_elements: usize,
    work: impl FnOnce(&[Valuation]) -> PyResult<T>,
) -> PyResult<T> {
    let (tables, terms) = (borrowed(tables), borrowed(terms));
    let count = terms.len() / N_TERMS;
    let fits = terms.len() == count * N_TERMS && tables.len() == count * n_elements * LANES;
    require(fits && !tables.is_empty(), "the valuations have the wrong size")?;
    work(&Valuation::each_of(&tables, &terms))
}

#[pyfunction]
pub fn shaped_utilities<'py>(
    drawn: (Reals, Reals),
    words: Words<'py>,
    n_elements: usize,
) -> PyResult<Matrix<'py, f64>> {
    let (py, sets) = (words.py(), bit_matrix(&words, n_elements)?);
    with_valuations(&drawn, n_elements, |valuations| {
        let is_long = sets.n_rows() * valuations.len() > 500_000;
        let values =
            sized(py, is_long, |monitor| shapes::utilities(valuations, &sets, 1, monitor))?;
        Ok(from_flat(py, values, sets.n_rows(), valuations.len()))
    })
}
