//! NumPy arrays to owned, row-major buffers and back. Owned, because Python may change a borrowed
//! array while the GIL is released.

use std::borrow::Cow;

use numpy::ndarray::{Array2, Dimension};
use numpy::{
    Element, IntoPyArray, PyArray1, PyArray2, PyReadonlyArray, PyReadonlyArray1, PyReadonlyArray2,
};
use pairlearn_core::bits::{BitMatrix, words_for};
use pyo3::prelude::*;

use crate::calls::{InputError, require};

pub type Vector<'py, T> = Bound<'py, PyArray1<T>>;
pub type Matrix<'py, T> = Bound<'py, PyArray2<T>>;
pub type Reals<'py> = PyReadonlyArray1<'py, f64>;
pub type Whole<'py> = PyReadonlyArray1<'py, i64>;
pub type Words<'py> = PyReadonlyArray2<'py, u64>;

pub fn owned<T: Element + Copy, D: Dimension>(array: &PyReadonlyArray<T, D>) -> Vec<T> {
    let view = array.as_array();
    // Unlike the numpy crate's `as_slice`, ndarray's refuses Fortran order.
    view.as_slice().map_or_else(|| view.iter().copied().collect(), <[T]>::to_vec)
}

/// For arrays that nothing else can change meanwhile.
pub fn borrowed<'a, T: Element + Copy>(array: &'a PyReadonlyArray1<T>) -> Cow<'a, [T]> {
    array.as_slice().map_or_else(|_| Cow::Owned(owned(array)), Cow::Borrowed)
}

pub fn short(values: &Reals) -> Vec<f32> {
    values.as_array().iter().map(|&value| value as f32).collect()
}

pub fn owned_rows(array: &PyReadonlyArray2<f64>) -> Vec<Vec<f64>> {
    array.as_array().rows().into_iter().map(|row| row.to_vec()).collect()
}

/// Whole numbers, each checked to lie in `0..bound`.
pub fn indices(array: &PyReadonlyArray1<i64>, bound: usize) -> PyResult<Vec<usize>> {
    let values: Vec<usize> = array.as_array().iter().map(|&value| value as usize).collect();
    require(values.iter().all(|&value| value < bound), "an index is out of range")?;
    Ok(values)
}

pub fn from_indices(py: Python<'_>, values: Vec<usize>) -> Vector<'_, i64> {
    values.into_iter().map(|value| value as i64).collect::<Vec<_>>().into_pyarray(py)
}

pub fn from_flat<T: Element>(
    py: Python<'_>,
    values: Vec<T>,
    n_rows: usize,
    n_columns: usize,
) -> Matrix<'_, T> {
    Array2::from_shape_vec((n_rows, n_columns), values).expect("whole rows").into_pyarray(py)
}

pub fn bit_matrix(words: &Words, n_columns: usize) -> PyResult<BitMatrix> {
    require(words.as_array().ncols() == words_for(n_columns), "packed sets have the wrong width")?;
    BitMatrix::from_words(owned(words), n_columns)
        .ok_or_else(|| InputError::new_err("packed sets have stray bits"))
}

pub fn from_bit_matrix(py: Python<'_>, matrix: BitMatrix) -> Matrix<'_, u64> {
    let (n_rows, stride) = (matrix.n_rows(), words_for(matrix.n_columns()));
    from_flat(py, matrix.into_words(), n_rows, stride)
}
