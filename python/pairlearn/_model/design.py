"""The design matrix: from weights to values, and from values to the answers' margins.

Values are the utilities of the things, then that of "none of these" if it was on offer, then the
effects of the covariates. Weights are those of the prior's terms, in order.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import _core
from .._base.types import Floats, Ints, Matrix
from .._data.observations import Observations
from .._data.pairs import sum_equal_tasks
from . import limits
from .matrices import NARROW, check_cells, dense, dense_if_filled, is_thin, scaled_rows
from .terms import Prior

# Added to the Hessian's diagonal in proportion, where very many answers would swamp the prior
# and leave its factor to rounding.
JITTER = 1e-12
# Up to so many sparse weights for each dense one, eliminating them costs more than a factor.
_SPARSE_BY_DENSE = 2
# So few take less time than setting up a sparse matrix does.
_FEW_CELLS = 250_000
# Summing by thing costs twice as much a row.
_MARGINS_A_THING = 2.5
# A task's Hessian has a row for each pick. Up to so many are written out, at a cost of their cube.
_FLAT_ROWS = 24
# That of longer tasks is multiplied by so many columns of the design at a time.
_COLUMNS_AT_ONCE = 256


class Block(NamedTuple):
    """Some columns of the matrix from weights to values."""

    columns: Ints
    matrix: Matrix


@dataclass(frozen=True, eq=False)
class Design:
    observations: Observations
    local: Block
    """The terms that are too wide to factor, such as each item's own weight."""
    shared: Block
    average: Floats | None
    """The features of the average thing, over which "none of these" has its lead."""
    gains: Floats | None = None
    """For each task, a factor on the utilities of its things."""

    @classmethod
    def of(cls, prior: Prior, inputs: Matrix, observations: Observations) -> Design:
        n_things, n_context = inputs.shape[0], len(prior.context)
        n_rows = max(len(observations.things) - len(observations), n_things)
        check_cells(n_rows, sum(term.width for term in prior.terms if not term.is_sparse))
        parts = [term(inputs) for term in prior.terms]
        average = None
        if observations.has_none:
            average = np.hstack([np.ravel(part.mean(axis=0)) for part in parts])
        n_dense = sum(part.shape[1] for part in parts if not is_thin(part))
        factors = prior.width <= min(limits.FACTORED, _SPARSE_BY_DENSE * n_dense + n_dense)
        are_local = [is_too_wide(part) and not factors for part in parts]
        if any(are_local):  # the rest is then made dense, and the solver holds several such copies
            are_local = [
                found or (is_thin(part) and n_things * part.shape[1] > limits.ELIMINATED_CELLS)
                for part, found in zip(parts, are_local, strict=True)
            ]
        is_local = np.repeat([*are_local, False], [*prior.widths, n_context])
        local, shared = (
            [part for part, found in zip(parts, are_local, strict=True) if found == wanted]
            for wanted in (True, False)
        )
        width = int((~is_local).sum())
        is_dense = bool(local) or not prior.is_sparse or not all(map(is_thin, shared))
        is_small = width <= NARROW or n_rows * width <= _FEW_CELLS
        is_dense |= is_small and n_rows * width <= limits.DENSE_CELLS
        # Each of the last values has a weight of its own.
        context = np.eye(n_context, prior.n_weights, prior.width)
        if average is not None:
            context[0, : prior.width] = average
        blocks = (
            Block(np.flatnonzero(at), _stacked(some, context[:, at], n_things, is_dense=as_dense))
            for some, at, as_dense in [
                (local, is_local, not all(map(is_thin, local))),
                (shared, ~is_local, is_dense),
            ]
        )
        return cls(observations, next(blocks), next(blocks), average)

    def over(self, observations: Observations, gains: Floats | None = None) -> Design:
        """For other answers about the same things."""
        return replace(self, observations=observations, gains=gains)

    @property
    def n_values(self) -> int:
        return int(self.shared.matrix.shape[0])

    @property
    def n_utilities(self) -> int:
        return self.n_values - len(self.observations.covariates)

    @property
    def is_factored(self) -> bool:
        return not len(self.local.columns)

    @cached_property
    def matrix(self) -> Matrix:
        """All columns, in order."""
        from scipy import sparse

        if self.is_factored:
            return self.shared.matrix
        whole = sparse.hstack([sparse.csr_array(each.matrix) for each in (self.local, self.shared)])
        order = np.argsort(np.r_[self.local.columns, self.shared.columns])
        return sparse.csr_array(whole)[:, order]

    def values(self, weights: Floats) -> Floats:
        shared = self.shared.matrix @ weights[self.shared.columns]
        if self.is_factored:
            return shared
        return shared + self.local.matrix @ weights[self.local.columns]

    def context(self, values: Floats) -> Floats:
        """What the covariates add to each slot's utility."""
        return self.observations.covariate_matrix @ values[self.n_utilities :]

    def gathered(self, by_value: Floats) -> Floats:
        """From slopes in the values to slopes in the weights."""
        n_weights = len(self.local.columns) + len(self.shared.columns)
        by_weight = np.empty((n_weights, *by_value.shape[1:]))
        for columns, matrix in (self.local, self.shared):
            if len(columns):
                by_weight[columns] = matrix.T @ by_value
        return by_weight

    @cached_property
    def _margin_gains(self) -> Floats:
        if self.gains is None:
            return np.empty(0)
        return np.repeat(self.gains, self.observations.sizes - 1)

    @cached_property
    def _distinct(self) -> Observations:
        """The tasks that the loss and its curvature are summed over."""
        if self.observations.are_pairs or self.gains is not None:
            return self.observations
        return sum_equal_tasks(self.observations)

    @cached_property
    def native(self) -> _core.Observations:
        table = self._distinct
        return _core.Observations(
            self.n_utilities,
            np.flatnonzero(table.are_level)
            if table.are_pairs
            else (table.starts, table.levels.astype(np.int64)),
            table.weights,
            table.sides,
            self._margin_gains,
            table.covariate_leads,
        )

    def contrasts(self, at: slice = slice(None)) -> Matrix:
        """A row for each margin, whose product with the values is that margin."""
        from scipy import sparse

        first, second = (side[at] for side in self.observations.sides)
        gains = np.ones(len(first)) if self.gains is None else self._margin_gains[at]
        entries = np.column_stack([gains, -gains, self.observations.covariate_leads[at]])
        effects = np.tile(np.arange(self.n_utilities, self.n_values), (len(first), 1))
        columns = np.column_stack([first, second, effects])
        starts = np.arange(len(first) + 1) * columns.shape[1]
        return sparse.csr_array(
            (entries.ravel(), columns.ravel(), starts), shape=(len(first), self.n_values)
        )

    @cached_property
    def _contrasts(self) -> Matrix:
        return self.over(self._distinct, self.gains).contrasts()

    @cached_property
    def rows(self) -> Matrix:
        """A row for each margin of the distinct tasks, whose product with the weights is that
        margin."""
        return dense_if_filled(self._contrasts @ self.matrix)

    @property
    def has_few_things(self) -> bool:
        """Whether it pays to sum over things, and not over margins."""
        return _MARGINS_A_THING * self.n_values < len(self._distinct.things) - len(self._distinct)

    def hessian_times(self, curvature: _core.Curvature, values: Floats) -> Floats:
        """The loss's Hessian in the values, times a vector or a matrix."""
        columns = values.reshape(self.n_values, -1)
        return self.native.hessian_times(curvature, columns).reshape(values.shape)

    def hessian(self, curvature: _core.Curvature) -> Floats:
        """That of the loss in the weights."""
        if self.has_few_things and isinstance(self.matrix, np.ndarray):
            return self._hessian_by_products(curvature)
        if self.observations.are_pairs:
            return self._hessian_by_rows(curvature)
        short, long = curvature.split(_FLAT_ROWS)
        if long is None:
            return self._hessian_by_rows(short)
        hessian = self._hessian_by_products(long)
        if short.numbers()[0].any():
            hessian += self._hessian_by_rows(short)
        return hessian

    def _hessian_by_products(self, curvature: _core.Curvature) -> Floats:
        matrix, width = self.matrix, self.matrix.shape[1]
        hessian = np.empty((width, width))
        step = max(1, width) if isinstance(matrix, np.ndarray) else _COLUMNS_AT_ONCE
        for start in range(0, width, step):
            columns = slice(start, start + step)
            hessian[:, columns] = matrix.T @ self.hessian_times(
                curvature, dense(matrix[:, columns])
            )
        hessian.flat[:: width + 1] += JITTER * self.degrees(curvature) @ self._squares
        return hessian

    def _hessian_by_rows(self, curvature: _core.Curvature) -> Floats:
        from scipy import sparse

        diagonal, factors, entries = curvature.numbers()
        rows = self._contrasts if self.has_few_things else self.rows
        scaled = scaled_rows(rows, np.sqrt(diagonal))
        hessian = scaled.T @ scaled
        sizes = hessian.diagonal() @ self._squares if self.has_few_things else hessian.diagonal()
        if len(factors):
            shape = len(factors), len(diagonal)
            coupled = sparse.csr_array((entries, *curvature.places()), shape=shape) @ rows
            coupled = dense_if_filled(coupled)
            hessian = hessian + coupled.T @ scaled_rows(coupled, factors)
        if self.has_few_things:
            hessian = self.matrix.T @ (dense_if_filled(hessian) @ self.matrix)
        return dense(hessian) + np.diag(JITTER * sizes)

    @cached_property
    def _squares(self) -> Matrix:
        return self.matrix * self.matrix

    def degrees(
        self, curvature: _core.Curvature, variances: tuple[Floats, Floats] | None = None
    ) -> Floats:
        """The Hessian's diagonal in the utilities, as in `_core.Observations`, then zeros."""
        degrees = np.zeros(self.n_values)
        degrees[: self.n_utilities] = self.native.degrees(curvature, variances)
        return degrees


def is_too_wide(features: Matrix) -> bool:
    """To be factored at each step."""
    return features.shape[1] > (limits.FACTORED_SPARSE if is_thin(features) else limits.FACTORED)


def _stacked(parts: list[Matrix], below: Floats, n_things: int, *, is_dense: bool) -> Matrix:
    """The parts side by side, padded to the width of the rows that go below them."""
    from scipy import sparse

    if not is_dense:
        padding = sparse.csr_array((n_things, below.shape[1] - sum(p.shape[1] for p in parts)))
        top = sparse.hstack([*map(sparse.csr_array, parts), padding], format="csr")
        return sparse.vstack([top, sparse.csr_array(below)], format="csr")
    whole, start = np.zeros((n_things + len(below), below.shape[1])), 0
    whole[n_things:] = below
    for part in parts:
        whole[:n_things, start : (start := start + part.shape[1])] = dense(part)
    return whole
