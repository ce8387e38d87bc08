"""The problem for answers that are kept one by one. Its algebra is done by thing, not by pair."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._base.types import Floats, Matrix
from .._data.tasks import Tasks
from .likelihoods import Likelihood, Picks
from .likelihoods.picks import Bends
from .matrices import dense, dense_if_filled, inverse_root
from .priors import Prior
from .problem import Direction, Problem
from .split import preconditioned

# "None of these" may be picked always or never: 5 logits either way from the average thing.
_NONE_VARIANCE = 25.0
# Terms cancel in the Hessian, so its diagonal gains this share of the larger ones.
_JITTER = 1e-13


def pose(prior: Prior, inputs: Matrix, likelihood: Likelihood, **options: Any) -> Problem:
    kind = TaskProblem if isinstance(likelihood, Picks) else Problem
    return kind.of(prior, inputs, likelihood, **options)


@dataclass(frozen=True, eq=False)
class TaskProblem(Problem):
    """Sources of utility are the things, then "none of these" and the first place, if in use."""

    likelihood: Picks
    gains: Floats | None = None
    """For each task, a factor on the utilities of its things."""

    @property
    def tasks(self) -> Tasks:
        return self.likelihood.tasks

    @property
    def _extra_variances(self) -> list[float]:
        variance = max(_NONE_VARIANCE, (self.belief.known_scale or 0) ** 2)
        return [variance] * self.tasks.has_none + super()._extra_variances

    @cached_property
    def none_features(self) -> Floats | None:
        return np.asarray(self.features.mean(axis=0)) if self.tasks.has_none else None

    @property
    def is_factored_pairs(self) -> bool:
        return False

    @cached_property
    def sources(self) -> Matrix:
        """A row for each, whose product with the weights is its utility."""
        from scipy import sparse

        n_extra, (n_things, width) = len(self._extra_variances), self.features.shape
        extra = np.eye(n_extra, width + n_extra, width)
        if self.none_features is not None:
            extra[0, :width] = self.none_features
        if isinstance(self.features, np.ndarray):
            return np.vstack([np.pad(self.features, [(0, 0), (0, n_extra)]), extra])
        padded = sparse.hstack([self.features, sparse.csr_array((n_things, n_extra))])
        return sparse.vstack([padded, sparse.csr_array(extra)], format="csr")

    @cached_property
    def slots(self) -> Matrix:
        """How much of each source's utility each slot has."""
        from scipy import sparse

        tasks = self.tasks
        count, n_sources = len(tasks.things), self.sources.shape[0]
        gains = np.ones(count) if self.gains is None else self.gains[tasks.owners]
        slots = sparse.csr_array((gains, tasks.things, np.arange(count + 1)), (count, n_sources))
        if not self.advantage:
            return slots
        firsts = np.flatnonzero(tasks.places == 0)
        places = firsts, np.full(len(firsts), n_sources - 1)
        return slots + sparse.csr_array((np.ones(len(firsts)), places), (count, n_sources))

    def margins(self, weights: Floats) -> Floats:
        return self.slots @ (self.sources @ weights)

    def gathered(self, slopes: Floats) -> Floats:
        return self.sources.T @ (self.slots.T @ slopes)

    def _by_source(self, bends: Bends) -> tuple[Matrix, Matrix]:
        """The Hessian's diagonal part, and its rows."""
        return self.slots.T @ _scaled(self.slots, bends.diagonal), bends.rows @ self.slots

    def hessian(self, curvatures: Bends) -> Floats:
        sources, (plain, rows) = self.sources, self._by_source(curvatures)
        if sources.shape[0] ** 2 < rows.shape[0] * sources.shape[1]:
            whole = dense_if_filled(plain + _gram(rows, curvatures.factors))
            hessian = dense(sources.T @ (whole @ sources))
        else:
            hessian = dense(sources.T @ (plain @ sources))
            hessian += dense(_gram(rows @ sources, curvatures.factors))
        hessian.flat[:: len(hessian) + 1] += _JITTER * ((sources * sources).T @ plain.diagonal())
        return hessian

    def diagonal(self, bends: Bends) -> Floats:
        """The Hessian's, if things that are shown together share no feature."""
        plain, rows = self._by_source(bends)
        by_source = plain.diagonal() + (rows * rows).T @ bends.factors
        return (self.sources * self.sources).T @ np.maximum(by_source, 0)

    def _wide_direction(
        self, slopes: Floats, curvatures: Bends, pull: Floats, precisions: Floats
    ) -> Direction:
        from scipy import sparse

        sources, (plain, rows) = self.sources, self._by_source(curvatures)
        bent = _scaled(rows, curvatures.factors).T

        def bend(utilities: Floats) -> Floats:
            return plain @ utilities + bent @ (rows @ utilities)

        root: Matrix = (self.diagonal(curvatures) + precisions) ** -0.5
        rough: Matrix = sparse.diags_array(root)
        if self.prior.blocks[-1].is_smooth:
            start = self.prior.spans[-1].start
            tail = dense(sources[:, start:])
            block = inverse_root(tail.T @ bend(tail) + np.diag(precisions[start:]))
            root = rough = sparse.csr_array(
                sparse.block_diag([sparse.diags_array(root[:start]), block])
            )
        descent = -(self.gathered(slopes) + pull)
        step = preconditioned(
            lambda weights: sources.T @ bend(sources @ weights) + precisions * weights,
            rough,
            descent,
        )
        return Direction(step, self.margins(step), root, float(descent @ step))


def _scaled(rows: Matrix, factors: Floats) -> Matrix:
    if isinstance(rows, np.ndarray):
        return rows * factors[:, None]
    scaled = rows.copy()
    scaled.data *= np.repeat(factors, np.diff(rows.indptr))
    return scaled


def _gram(rows: Matrix, factors: Floats) -> Matrix:
    rows = dense_if_filled(rows)
    return rows.T @ _scaled(rows, factors)
