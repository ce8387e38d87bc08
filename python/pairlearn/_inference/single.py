"""A shortcut for wide, dense rivals, whose steps are taken in single precision."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._base.types import Floats
from .matrices import inverse_root
from .problem import NARROW, Problem

# Added to the Hessian's diagonal in proportion, to outweigh rounding.
_JITTER = 1e-5
# With more answers, that jitter would rival the prior.
_MAX_ANSWERS = 50_000
# Rows are scaled and summed this many at a time, so that they stay in the cache.
_CHUNK = 256
# A pair's term is renewed once its curvature has moved by this share of itself plus this share of
# the typical one. On simulated landscapes, that moved standard errors by under 1% on average.
_OWN_SHARE, _TYPICAL_SHARE = 0.1, 0.01
# That of one answer between equals. A pair with many answers must not set what is typical.
_MAX_TYPICAL = 1 / 4


class _RunningHessian:
    """The loss's Hessian, as a lower triangle. Most curvatures hardly move from step to step."""

    def __init__(self, rows: Any) -> None:
        self._rows, self._curvatures = rows, np.zeros(len(rows))
        self._lower: Any = np.zeros((rows.shape[1], rows.shape[1]), np.float32, order="F")

    def at(self, curvatures: Floats) -> Any:
        from scipy.linalg import blas

        typical = np.minimum(curvatures, _MAX_TYPICAL).mean()
        slack = _OWN_SHARE * curvatures + _TYPICAL_SHARE * typical
        if (np.abs(curvatures - self._curvatures) > slack).sum() >= (curvatures > slack).sum():
            # Starting afresh is then no more work, and it leaves old rounding errors behind.
            self._curvatures[:], self._lower[:] = 0, 0
        changes = curvatures - self._curvatures
        for sign in (1.0, -1.0):
            moved = np.flatnonzero(sign * changes > slack)
            self._curvatures[moved] = curvatures[moved]
            for start in range(0, len(moved), _CHUNK):
                pairs = moved[start : start + _CHUNK]
                scaled = self._rows[pairs]
                scaled *= np.sqrt(sign * changes[pairs]).astype(np.float32)[:, None]
                self._lower = blas.ssyrk(
                    sign, scaled.T, beta=1.0, c=self._lower, lower=True, overwrite_c=True
                )
        return self._lower.copy(order="F")


@dataclass(frozen=True, eq=False)
class _SingleProblem(Problem):
    @cached_property
    def _hessian(self) -> _RunningHessian:
        return _RunningHessian(self.single_rows)

    def margins(self, weights: Floats) -> Floats:
        return (self.single_rows @ weights.astype(np.float32)).astype(np.float64)

    def gathered(self, slopes: Floats) -> Floats:
        return (slopes.astype(np.float32) @ self.single_rows).astype(np.float64)

    def covariance_root(self, curvatures: Floats, precisions: Floats) -> Floats:
        lower = self._hessian.at(curvatures)
        np.fill_diagonal(lower, (1 + _JITTER) * lower.diagonal() + precisions)
        try:
            return inverse_root(lower.T).astype(np.float64)
        except np.linalg.LinAlgError:  # rounding has outweighed the jitter
            return super().covariance_root(curvatures, precisions)


def as_rival(problem: Problem) -> Problem:
    """The problem, for when its mode is needed only roughly."""
    if (
        problem.is_factored_pairs
        and isinstance(problem.features, np.ndarray)
        and problem.prior.width > NARROW
        and not problem.has_few_things
        and problem.likelihood.tally.n_answers <= _MAX_ANSWERS
    ):
        return _SingleProblem.like(problem, problem.likelihood, is_rough=True)
    return replace(problem, is_rough=True)
