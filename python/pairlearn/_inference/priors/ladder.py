"""Things that were set against each other are alike, as in matchmaking or versions of a bot.

The covariance is the square of the pseudo-inverse of the Laplacian of who met whom, cut to its
smoothest modes. An independent prior beside it supplies the rest.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._base.types import Floats, Matrix, State
from ..._data.choices import Choices
from ..modes import smoothest_modes
from .base import Block

# Groups that never met get an offset each, which no answer narrows. Only the largest need one.
_MAX_OFFSETS = 16


@dataclass(frozen=True, eq=False)
class Ladder(Block):
    """The inputs from `start` on flag one thing each, and `modes` has a row for each of those."""

    kind = "ladder"
    is_sparse = is_smooth = True

    start: int
    modes: Floats

    @classmethod
    def of(cls, choices: Choices, n_things: int, start: int, *, suspected: bool) -> Self | None:
        """None unless the pairs look like a ladder. A `suspected` one is sought harder."""
        found = smoothest_modes(choices, n_things, thorough=suspected)
        if found is None:
            return None
        costs, modes, groups = found
        modes = modes / costs
        modes /= np.sqrt((modes**2).sum(axis=1).mean())
        largest = np.argsort(-np.bincount(groups), kind="stable")[: _MAX_OFFSETS * groups.any()]
        return cls(start, np.hstack([modes, groups[:, None] == largest]))

    @property
    def width(self) -> int:
        return self.modes.shape[1]

    def unit(self, size: float) -> float:
        return 1.0  # opponents differ little, but the modes give utilities a variance of 1

    def __call__(self, inputs: Matrix) -> Matrix:
        from scipy import sparse

        return sparse.csr_array(inputs[:, self.start :] @ self.modes)

    def state(self) -> State:
        return {"start": self.start, "modes": self.modes}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["start"], state["modes"])
