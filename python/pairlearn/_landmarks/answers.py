"""All that a landmark fit was told."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.types import Floats, Ints, State
from .._data.comparisons import Comparisons
from .._data.sets import Sets


@dataclass(frozen=True)
class Placement:
    """Where the answers put some distinct sets, of which the landmarks come first.

    The level of a set that is no landmark implies the answers of its binary search. So only the
    other answers are listed, and a million take no more room than their sets do.
    """

    sets: Sets
    n_candidates: int
    """The sets that were sorted as landmarks."""
    landmarks: Ints
    """A row for each distinct landmark value, lowest first."""
    levels: Ints
    """2k + 1 for a set that ties landmark k, 2k for one just below it, and -1 for one skipped."""
    listed: NDArray[np.int32]
    """For each of the other answers, two rows and the sign of the first one's lead."""
    shares: Floats | None = None
    """If some answers were chances, the first side's share in every answer."""

    @property
    def placed_rows(self) -> Ints | slice:
        """Those of the sets that no skip has cost."""
        return slice(None) if self.levels.min() >= 0 else np.flatnonzero(self.levels >= 0)

    def with_chances(self, chances: dict[tuple[int, int], float]) -> Self:
        if not chances:
            return self
        answers = self._answers().tolist()
        shares = [chances.get((first, second), (sign + 1) / 2) for first, second, sign in answers]
        return replace(self, shares=np.array(shares))

    def comparisons(self) -> Comparisons:
        first, second, signs = self._answers().T
        shares = (signs + 1) / 2 if self.shares is None else self.shares
        return Comparisons(self.sets[first], self.sets[second], shares)

    def _answers(self) -> Any:
        rows = self.n_candidates + np.flatnonzero(self.levels[self.n_candidates :] >= 0)
        implied = _core.implied_answers(rows, self.levels[rows], self.landmarks)
        return np.concatenate([self.listed, implied])

    def state(self) -> State:
        return vars(self) | {"sets": self.sets._state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        parts: State = state | {"sets": Sets._from_state(state["sets"])}
        placed = cls(**parts)
        answers, n_sets = placed._answers(), len(placed.sets)
        if (
            placed.levels.shape != (n_sets,)
            or not ((answers >= [0, 0, -1]) & (answers < [n_sets, n_sets, 2])).all()
            or (placed.shares is not None and placed.shares.shape != (len(answers),))
        ):
            raise ValueError("the answers do not fit the sets")
        return placed
