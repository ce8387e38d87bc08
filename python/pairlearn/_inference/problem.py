"""A likelihood and a prior's features, joined: the loss as a function of the weights."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from .. import _core
from .._base.types import Floats, Matrix
from .likelihoods import Likelihood
from .matrices import (
    check_cells,
    dense,
    dense_if_filled,
    inverse_root,
    square_sums,
    thinned,
    times_triangle,
)
from .priors import Prior
from .split import split_step

MAX_DENSE = 2500
"""The most weights for which the covariance is held in full. Beyond, it is a diagonal."""
MAX_DENSE_CELLS = 60_000_000
"""About half a gigabyte: features are made dense by choice only within this."""
# A standard deviation of 2 logits leaves room for any advantage seen in sport or surveys.
_ADVANTAGE_VARIANCE = 4.0
NARROW = 64
"""Up to this width, a sparse matrix or single precision costs more in overhead than it saves."""
# Enough pairs to know the typical size of a block's features within a few per cent. Where they are
# wide, fewer say as much.
_SAMPLED_PAIRS, _SAMPLED_CELLS = 2000, 400_000
# Added to the Hessian's diagonal in proportion, where very many answers would swamp the prior
# and leave its factor to rounding.
_JITTER = 1e-12
# Summing by thing costs twice as much a row.
_PAIRS_A_THING = 2.5


class Belief(NamedTuple):
    """Before any answer: the typical variance of a block's utilities, and the spread of its log."""

    variance: float = 4.0
    spread: float = 2.0
    known_scale: float | None = None
    """In place of both, the standard deviation of every weight."""


class Direction(NamedTuple):
    weights: Floats
    margins: Floats
    root: Matrix
    decrement: float


@dataclass(frozen=True, eq=False)
class Problem:
    prior: Prior
    features: Matrix
    """A row for each thing."""
    likelihood: Likelihood
    advantage: bool
    """Whether a last weight is added to every margin."""
    factor: bool
    """Whether to factor the Hessian at each step, and not use conjugate gradients."""
    belief: Belief
    is_rough: bool = field(default=False, kw_only=True)
    """For a rival: its variances are tuned coarsely. It stays set if the rival wins."""

    @classmethod
    def of(
        cls,
        prior: Prior,
        inputs: Matrix,
        likelihood: Likelihood,
        *,
        advantage: bool,
        belief: Belief,
        max_sparse_factor: int,
    ) -> Self:
        n_rows = max(len(likelihood), inputs.shape[0])
        if not prior.is_sparse:
            check_cells(n_rows, prior.width)
        features = prior.features(inputs)
        if prior.width <= NARROW and n_rows * (inputs.shape[1] + 1) <= MAX_DENSE_CELLS:
            features = dense(features)
        most = MAX_DENSE if isinstance(features, np.ndarray) else max_sparse_factor
        return cls(prior, features, likelihood, advantage, prior.width <= most, belief)

    @classmethod
    def like(cls, other: Problem, likelihood: Likelihood, **more: Any) -> Self:
        """With another problem's prior and features."""
        parts = other.advantage, other.factor, other.belief
        return cls(other.prior, other.features, likelihood, *parts, **more)

    @property
    def n_weights(self) -> int:
        return self.prior.width + len(self._extra_variances)

    @property
    def _extra_variances(self) -> list[float]:
        """Of the weights that follow the prior's."""
        return [_ADVANTAGE_VARIANCE] * self.advantage

    @property
    def none_features(self) -> Floats | None:
        """Those of "none of these", besides its own weight, if it was on offer."""
        return None

    @property
    def is_factored_pairs(self) -> bool:
        """Whether the Hessian is factored, and each term of the loss depends on one margin."""
        return self.factor

    @cached_property
    def rows(self) -> Matrix:
        """A row for each pair, whose product with the weights is its margin."""
        from scipy import sparse

        rows = self.features[self.likelihood.first] - self.features[self.likelihood.second]
        ones = np.ones((len(self.likelihood), int(self.advantage)))
        if isinstance(rows, np.ndarray):
            return np.hstack([rows, ones])
        return dense_if_filled(sparse.hstack([rows, sparse.csr_array(ones)], format="csr"))

    @cached_property
    def native(self) -> _core.SparseRows:
        from scipy import sparse

        matrix, pairs = sparse.csr_array(self.features), self.likelihood
        starts, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
        sides = pairs.first, pairs.second
        return _core.SparseRows(
            starts, columns, matrix.data, self.prior.width, sides, self.advantage
        )

    @cached_property
    def split_features(self) -> tuple[Matrix, Floats]:
        """Those of all blocks but the last, and the last's."""
        start = self.prior.spans[-1].start
        return self.features[:, :start], dense(self.features[:, start:])

    def margins(self, weights: Floats) -> Floats:
        utilities = self.features @ weights[: self.prior.width]
        leads = utilities[self.likelihood.first] - utilities[self.likelihood.second]
        return leads + weights[self.prior.width :].sum()

    def direction(
        self, slopes: Floats, curvatures: Any, pull: Floats, precisions: Floats
    ) -> Direction:
        """Newton's step, given the gradient (`pull`) and precisions of the prior."""
        if self.factor:
            root = self.covariance_root(curvatures, precisions)
            descent = -(self.gathered(slopes) + pull)
            step = root @ (root.T @ descent)
            return Direction(step, self.margins(step), root, float(descent @ step))
        return self._wide_direction(slopes, curvatures, pull, precisions)

    def _wide_direction(
        self, slopes: Floats, curvatures: Any, pull: Floats, precisions: Floats
    ) -> Direction:
        if self.prior.blocks[-1].is_smooth:
            step, decrement, root = split_step(self, slopes, curvatures, pull, precisions)
            return Direction(step, self.margins(step), root, decrement)
        gradient, diagonal = self.native.gathered(slopes, curvatures)
        return self._native_direction(gradient + pull, diagonal, curvatures, precisions)

    def _native_direction(
        self, gradient: Floats, diagonal: Floats, curvatures: Floats, precisions: Floats
    ) -> Direction:
        diagonal = diagonal + precisions
        step = self.native.newton_step(gradient, diagonal, curvatures, precisions)
        return Direction(step, self.margins(step), diagonal**-0.5, -float(gradient @ step))

    def by_thing(self, by_pair: Floats) -> Floats:
        pairs, count = self.likelihood, self.features.shape[0]
        sums: Any = [np.bincount(side, by_pair, count) for side in (pairs.first, pairs.second)]
        return sums[0] - sums[1]

    def gathered(self, slopes: Floats) -> Floats:
        """From slopes in the margins to slopes in the weights."""
        return np.r_[self.by_thing(slopes) @ self.features, [slopes.sum()] * self.advantage]

    def margin_variances(self, root: Floats, pairs: slice) -> Floats:
        """Roughly, for some pairs, given the upper triangle that is the covariance's root."""
        if not self.has_few_things:
            rows = self.single_rows[pairs]
            is_dense = isinstance(rows, np.ndarray)
            return square_sums(times_triangle(rows.copy(), root) if is_dense else rows @ root)
        loadings = self.features @ root[: self.prior.width]
        first, second = self.likelihood.first[pairs], self.likelihood.second[pairs]
        loadings = loadings.astype(np.float32)
        return square_sums(loadings[first] - loadings[second])

    def by_block(self, values: Floats) -> Floats:
        return np.array([values[span].sum() for span in self.prior.spans])

    def precisions(self, variances: Floats) -> Floats:
        return 1 / np.r_[np.repeat(variances, self.prior.widths), self._extra_variances]

    def typical_variances(self) -> Floats:
        """For each block, the variance of weights that gives utilities the believed variance."""
        if self.belief.known_scale is not None:
            return np.full(len(self.prior.blocks), self.belief.known_scale**2)
        pairs = thinned(self.likelihood, _SAMPLED_PAIRS)
        if isinstance(self.features, np.ndarray):
            pairs = thinned(pairs, 1 + _SAMPLED_CELLS // max(1, self.prior.width))
        rows = self.features[pairs.first] - self.features[pairs.second]
        sizes = self.by_block((rows * rows).sum(axis=0)) / max(1, 2 * rows.shape[0])
        units = [block.unit(size) for block, size in zip(self.prior.blocks, sizes, strict=True)]
        return self.belief.variance / np.array(units)

    @cached_property
    def has_few_things(self) -> bool:
        """Whether it pays to sum over things, and not over pairs."""
        are_few = _PAIRS_A_THING * self.features.shape[0] < len(self.likelihood)
        return are_few and isinstance(self.features, np.ndarray) and not self.advantage

    @cached_property
    def single_rows(self) -> Matrix:
        if self.advantage or not isinstance(self.features, np.ndarray):
            return self.rows.astype(np.float32)
        features = np.empty(self.features.shape, np.float32)
        np.subtract(self.features, self.features[:1], out=features)
        rows = features[self.likelihood.first]
        rows -= features[self.likelihood.second]
        return rows

    def hessian(self, curvatures: Any) -> Floats:
        """Of the loss alone."""
        from scipy import sparse

        if self.has_few_things:
            pairs, count = (self.likelihood.first, self.likelihood.second), len(self.features)
            met: Matrix = dense_if_filled(
                sparse.csr_array((curvatures, pairs), shape=(count, count))
            )
            met, centred = met + met.T, self.features - self.features.mean(axis=0)
            degrees = met.sum(axis=1)[:, None]
            return centred.T @ ((1 + _JITTER) * degrees * centred - met @ centred)
        scaled = self.rows * np.sqrt(curvatures)[:, None]
        return dense(scaled.T @ scaled)

    def covariance_root(self, curvatures: Any, precisions: Floats) -> Floats:
        """An upper triangle R with R R' the inverse of the Hessian."""
        hessian = self.hessian(curvatures)
        hessian.flat[:: len(hessian) + 1] += precisions + _JITTER * hessian.diagonal()
        return inverse_root(hessian)
