"""What was shown and what was said, summed over repeats. Things are known here by their row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .. import _core
from .._base.types import Floats, Ints, State


@dataclass(frozen=True, eq=False)
class Choices:
    """An entry for each distinct task. A pair is the task with two places."""

    shown: tuple[Ints, ...]
    """For each place, the thing in it."""
    wins: tuple[Floats, ...]
    """For each place, how often its thing was chosen."""

    @classmethod
    def of_pairs(
        cls,
        first: Ints,
        second: Ints,
        shares: Floats,
        weights: Floats,
        n_things: int,
        *,
        keep_sides: bool = False,
    ) -> Choices:
        """Unless `keep_sides`, a pair and its reverse are one task."""
        a, b, wins, losses = _core.tally(first, second, shares, weights, n_things, keep_sides)
        return cls((a, b), (wins, losses))

    def __len__(self) -> int:
        return len(self.shown[0])

    def __getitem__(self, tasks: Any) -> Choices:
        return Choices(
            tuple(place[tasks] for place in self.shown), tuple(place[tasks] for place in self.wins)
        )

    @property
    def n_answers(self) -> float:
        return float(sum(place.sum() for place in self.wins))

    def state(self) -> State:
        return {"shown": self.shown, "wins": self.wins}

    @classmethod
    def from_state(cls, state: State) -> Choices:
        return cls(tuple(state["shown"]), tuple(state["wins"]))
