use std::sync::Arc;

use numpy::{IntoPyArray, PyReadonlyArray2};
use pairlearn_core::bits;
use pairlearn_core::functions::{
    self, Additive, Coverage, DirectedCut, FacilityLocation, FirstSubset, GraphicRank,
    LargestOverlap, Mixture, PlantedRank, Shape, Shaped, Table, Terms, Xos,
};
use pyo3::prelude::*;

use crate::arrays::{Vector, Words, bit_matrix, owned_rows};
use crate::calls::{guarded, sized};

#[pyclass(frozen, module = "pairlearn._core")]
pub struct SetFunction {
    n_elements: usize,
    function: Arc<dyn functions::SetFunction>,
}

fn wrap(n_elements: usize, function: impl functions::SetFunction + 'static) -> SetFunction {
    SetFunction { n_elements, function: Arc::new(function) }
}

fn shaped(weights: Vec<f64>, shape: Shape) -> SetFunction {
    wrap(weights.len(), Shaped { sum: Additive::new(weights), shape })
}

#[pymethods]
impl SetFunction {
    #[staticmethod]
    fn additive(weights: Vec<f64>) -> Self {
        wrap(weights.len(), Additive::new(weights))
    }

    #[staticmethod]
    fn coverage(covers: Words, weights: Vec<f64>) -> PyResult<Self> {
        let covers = bit_matrix(&covers, weights.len())?;
        Ok(wrap(covers.n_rows(), Coverage::new(covers, Additive::new(weights))))
    }

    #[staticmethod]
    fn capped(weights: Vec<f64>, budget: f64) -> Self {
        shaped(weights, Shape::Capped(budget))
    }

    #[staticmethod]
    fn power(weights: Vec<f64>, exponent: f64) -> Self {
        shaped(weights, Shape::Power(exponent))
    }

    #[staticmethod]
    fn containers(weights: Vec<f64>, capacity: f64) -> Self {
        shaped(weights, Shape::Containers(capacity))
    }

    #[staticmethod]
    fn xos(trees: PyReadonlyArray2<f64>) -> Self {
        wrap(
            trees.as_array().ncols(),
            Xos(owned_rows(&trees).into_iter().map(Additive::new).collect()),
        )
    }

    #[staticmethod]
    fn facility_location(by_client: PyReadonlyArray2<f64>) -> Self {
        wrap(by_client.as_array().ncols(), FacilityLocation(owned_rows(&by_client)))
    }

    #[staticmethod]
    fn table(values: Vec<f64>) -> Self {
        wrap(values.len().trailing_zeros() as usize, Table(values))
    }

    #[staticmethod]
    fn terms(n_elements: usize, terms: Vec<(Vec<usize>, Vec<f64>)>) -> Self {
        wrap(n_elements, Terms(terms))
    }

    #[staticmethod]
    fn directed_cut(n_elements: usize, arcs: Vec<(usize, usize, f64)>) -> Self {
        wrap(n_elements, DirectedCut(arcs))
    }

    #[staticmethod]
    fn first_subset(groups: Words, n_elements: usize, values: Vec<f64>) -> PyResult<Self> {
        let groups = bit_matrix(&groups, n_elements)?;
        Ok(wrap(
            n_elements,
            FirstSubset(
                groups.rows().map(|group| bits::members(group).collect()).zip(values).collect(),
            ),
        ))
    }

    #[staticmethod]
    fn graphic_rank(n_nodes: usize, edges: Vec<(usize, usize)>) -> Self {
        wrap(edges.len(), GraphicRank { edges, n_nodes })
    }

    #[staticmethod]
    fn largest_overlap(family: Words, n_elements: usize) -> PyResult<Self> {
        Ok(wrap(n_elements, LargestOverlap(bit_matrix(&family, n_elements)?)))
    }

    #[staticmethod]
    fn planted_rank(
        low: Words,
        size: i64,
        low_rank: i64,
        shared: i64,
        depth: i64,
    ) -> PyResult<Self> {
        let low = bit_matrix(&low, (size * size) as usize)?;
        Ok(wrap(low.n_columns(), PlantedRank { low, size, low_rank, shared, depth }))
    }

    fn blend(&self, weight: f64, other: &Self, other_weight: f64) -> Self {
        let parts = vec![(weight, self.function.clone()), (other_weight, other.function.clone())];
        wrap(self.n_elements, Mixture { parts, divisor: 1.0 })
    }

    fn divided_by(&self, divisor: f64) -> Self {
        wrap(self.n_elements, Mixture { parts: vec![(1.0, self.function.clone())], divisor })
    }

    fn value(&self, members: Vec<usize>) -> PyResult<f64> {
        guarded(|| {
            let mut set = vec![0; bits::words_for(self.n_elements)];
            members.into_iter().for_each(|member| bits::insert(&mut set, member));
            Ok(self.function.value(&set, &mut Vec::new()))
        })
    }

    fn values<'py>(
        &self,
        py: Python<'py>,
        words: Words,
        n_jobs: usize,
    ) -> PyResult<Vector<'py, f64>> {
        let sets = bit_matrix(&words, self.n_elements)?;
        let evaluate =
            |monitor: &_| functions::evaluate(self.function.as_ref(), &sets, n_jobs, monitor);
        Ok(sized(py, sets.n_rows() > 16, evaluate)?.into_pyarray(py))
    }
}
