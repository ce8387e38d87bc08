use numpy::PyReadonlyArray2;
use pairlearn_core::bits::{self, BitMatrix};
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;

use crate::arrays::{Matrix, Vector, Words, bit_matrix, from_bit_matrix, from_indices};
use crate::calls::{brief, guarded};

/// Keeps the GIL, which spares a copy of an input eight times the size of the result.
#[pyfunction]
pub fn pack<'py>(py: Python<'py>, matrix: PyReadonlyArray2<u8>) -> PyResult<Matrix<'py, u64>> {
    let view = matrix.as_array();
    let (n_rows, n_columns) = view.dim();
    let row_major = view.as_standard_layout();
    guarded(|| {
        let bytes = row_major.as_slice().expect("standard layout");
        Ok(from_bit_matrix(py, BitMatrix::from_bytes(bytes, n_rows, n_columns)))
    })
}

/// Raises `KeyError(row, column)` for a member that has no target.
#[pyfunction]
pub fn move_columns<'py>(
    py: Python<'py>,
    words: Words,
    targets: Vec<Option<usize>>,
    n_columns: usize,
) -> PyResult<Matrix<'py, u64>> {
    let sets = bit_matrix(&words, targets.len())?;
    let moved =
        brief(py, || sets.move_columns(&targets, n_columns))?.map_err(PyKeyError::new_err)?;
    Ok(from_bit_matrix(py, moved))
}

#[pyfunction]
pub fn distinct_rows<'py>(
    py: Python<'py>,
    words: Words,
    n_columns: usize,
) -> PyResult<(Vector<'py, i64>, Vector<'py, i64>)> {
    let sets = bit_matrix(&words, n_columns)?;
    let (firsts, groups) = brief(py, || sets.distinct())?;
    Ok((from_indices(py, firsts), from_indices(py, groups)))
}

/// Where each set's members start, and all members: the layout of a compressed sparse matrix.
#[pyfunction]
pub fn members<'py>(
    py: Python<'py>,
    words: Words,
    n_columns: usize,
) -> PyResult<(Vector<'py, i64>, Vector<'py, i64>)> {
    let (mut starts, mut members) = (vec![0], Vec::new());
    for set in bit_matrix(&words, n_columns)?.rows() {
        members.extend(bits::members(set));
        starts.push(members.len());
    }
    Ok((from_indices(py, starts), from_indices(py, members)))
}
