"""Plackett and Luce's model of choices and rankings: one pick after another, each by softmax."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._base.types import Floats, Matrix
from ..._data.tasks import Tasks
from .base import Likelihood


class Bends(NamedTuple):
    """A Hessian: `diagonal`, plus each row's outer product times its factor."""

    diagonal: Floats
    rows: Matrix
    factors: Floats


@dataclass(frozen=True, eq=False)
class Picks(Likelihood):
    """Its margins are the utilities of the tasks' slots."""

    tasks: Tasks
    thresholds: Floats = field(default_factory=lambda: np.empty(0))
    """For pairs that may be tied, each task's threshold as in `Tied`."""

    @cached_property
    def _native(self) -> _core.Tasks:
        return _core.Tasks(self.tasks.starts, self.tasks.levels)

    def each(self, margins: Floats, thresholds: Floats | None = None) -> tuple[Floats, Floats]:
        """Unweighted: each task's loss, and its slope in each slot."""
        return self._native.losses(margins, self.thresholds if thresholds is None else thresholds)

    @property
    def tie_threshold(self) -> float:
        has_ties = len(self.thresholds)
        return float(np.average(self.thresholds, weights=self.tasks.weights)) if has_ties else 0.0

    def loss(self, margins: Floats) -> float:
        return float(self.each(margins)[0] @ self.tasks.weights)

    def derivatives(self, margins: Floats) -> tuple[Floats, Bends]:
        from scipy import sparse

        weights = self.tasks.weights
        diagonal, (ends, slots), (values, factors) = self._native.curvature(
            margins, self.thresholds, weights
        )
        rows = sparse.csr_array((values, slots, np.r_[0, ends]), shape=(len(ends), len(margins)))
        return self.each(margins)[1] * weights[self.tasks.owners], Bends(diagonal, rows, factors)

    def flattening(self, margins: Floats) -> Floats:
        return np.zeros(len(margins))
