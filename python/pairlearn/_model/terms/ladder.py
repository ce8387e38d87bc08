"""Things that were set against each other are alike, as in matchmaking or versions of a bot.

The covariance is the square of the pseudo-inverse of the Laplacian of who met whom, cut to its
smoothest modes. An independent prior beside it supplies the rest.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._base.types import Bools, Floats, Ints, Matrix
from ..._data.observations import Observations
from ..modes import smoothest_modes
from .base import Term

# Groups that never met get an offset each, which no answer narrows. Only the largest need one.
_MAX_OFFSETS = 24


@dataclass(frozen=True, eq=False)
class Ladder(Term):
    """`modes` has a row for each input from `start` on: 0 unless the input flags one thing."""

    kind = "ladder"
    is_sparse = has_floor = True

    start: int
    modes: Floats

    @classmethod
    def of(cls, pairs: Observations, flags: Ints, width: int, *, suspected: bool) -> Self | None:
        """None unless the pairs look like a ladder. A `suspected` one is sought harder.
        `flags` says which of the `width` inputs flags each thing."""
        found = smoothest_modes(pairs, thorough=suspected)
        if found is None:
            return None
        costs, modes, groups = found
        modes = modes / costs
        modes /= np.sqrt((modes**2).sum(axis=1).mean())
        largest = np.argsort(-np.bincount(groups), kind="stable")[: _MAX_OFFSETS * groups.any()]
        start = int(flags.min())
        rows = np.zeros((width - start, modes.shape[1] + len(largest)))
        rows[flags - start] = np.hstack([modes, groups[:, None] == largest])
        return cls(start, rows)

    def _flags(self, inputs: Matrix) -> Matrix:
        return inputs[:, self.start : self.start + len(self.modes)]

    def places(self, inputs: Matrix) -> Bools:
        """Which things have a place on the ladder."""
        return self._flags(inputs) @ self.modes.any(axis=1) != 0

    @property
    def width(self) -> int:
        return self.modes.shape[1]

    def unit(self, size: float) -> float:
        return 1.0  # opponents differ little, but the modes give utilities a variance of 1

    def __call__(self, inputs: Matrix) -> Matrix:
        from scipy import sparse

        return sparse.csr_array(self._flags(inputs) @ self.modes)
