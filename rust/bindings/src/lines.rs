use numpy::PyReadonlyArray2;
use pairlearn_core::lines::{self, Market};
use pyo3::prelude::*;

use crate::arrays::{Reals, owned, short};
use crate::calls::{require, watched};

/// `odds` has a row for each product, and `shoppers` their outside odds and their weights.
#[pyfunction]
pub fn best_line(
    odds: PyReadonlyArray2<f32>,
    prices: Reals,
    shoppers: (Reals, Reals),
    size: usize,
    allowance: usize,
) -> PyResult<(Vec<usize>, bool)> {
    let (outside, weights) = (short(&shoppers.0), short(&shoppers.1));
    let market = Market { odds: owned(&odds), prices: short(&prices), outside, weights };
    require((1..=market.prices.len()).contains(&size), "the line has too few or many products")?;
    watched(odds.py(), None, |monitor| lines::best_line(&market, size, allowance, monitor))
}
