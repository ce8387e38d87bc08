"""Answers about pairs, summed over repeats. Things are known here by their row."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _core
from .._base.types import Floats, Ints, State


@dataclass(frozen=True, eq=False)
class Tally:
    """An entry for each distinct pair."""

    shown: tuple[Ints, ...]
    """For each place, the thing in it."""
    wins: tuple[Floats, ...]
    """For each place, how often its thing was chosen. A tie is shared out."""
    ties: Floats | None = None
    """How many of the answers were ties, if any were."""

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
        ties: bool = False,
    ) -> Tally:
        """Unless `keep_sides`, a pair and its reverse are one entry. With `ties`, 0.5 is a tie."""

        def counted(shares: Floats) -> Tally:
            # The native code writes an entry before it knows whether it is empty, hence a spare.
            shape = 2, min(len(first), n_things**2 + 1)
            things, sums = room = np.empty(shape, np.int64), np.empty(shape)
            count = _core.tally((first, second), shares, weights, n_things, keep_sides, room)
            return cls(tuple(things[:, :count]), tuple(sums[:, :count]))

        tally = counted(shares)
        if not ties:
            return tally
        # Counted again with every decisive answer a win for the leading side, only ties lose.
        evened = np.where(shares == 0.5, 0.5, 1.0 if keep_sides else first > second)
        tied = 2 * counted(evened).wins[1]
        return replace(tally, ties=tied) if tied.any() else tally

    def __len__(self) -> int:
        return len(self.shown[0])

    def __getitem__(self, pairs: Any) -> Tally:
        shown, wins = (tuple(place[pairs] for place in each) for each in (self.shown, self.wins))
        return Tally(shown, wins, None if self.ties is None else self.ties[pairs])

    @property
    def n_answers(self) -> float:
        return float(sum(place.sum() for place in self.wins))

    def state(self) -> State:
        return {"shown": self.shown, "wins": self.wins, "ties": self.ties}

    @classmethod
    def from_state(cls, state: State) -> Tally:
        return cls(tuple(state["shown"]), tuple(state["wins"]), state.get("ties"))
