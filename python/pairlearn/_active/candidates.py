"""The things from which the next questions are made, with what is believed about them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, permutations
from typing import Any

import numpy as np

from .._base.types import Ints
from .._model.marginal import Marginal
from .engine import Observation, Shown

# Multiplications that may be spent on allowing for open questions, which is about a millisecond.
_EXPECTING_COST = 1_000_000


def compared(told: list[Observation]) -> list[Any]:
    """The keys of the things shown, in the order of a model's rows."""
    return list(dict.fromkeys(key for each in told for key in each.shown))


@dataclass(eq=False)
class Candidates:
    """Plain data, so that one process can fit them and another ask from them."""

    keys: list[Any]
    marginal: Marginal
    n_unknowns: int
    """About how many answers it takes before there is an order."""
    log_bayes_factor: float
    beaten_by: dict[Any, set[Any]] = field(default_factory=dict)
    shown: set[Any] = field(default_factory=set)
    row_of: dict[Any, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.row_of = self.row_of or {key: row for row, key in enumerate(self.keys)}

    def order(self, rng: np.random.Generator) -> Ints:
        """Best first, with ties drawn."""
        return np.lexsort([rng.random(len(self.keys)), -self.marginal.means])

    def record(self, answer: Observation) -> None:
        """For an answer that the marginal knows already."""
        self.shown.update(answer.shown)
        for (a, above), (b, below) in permutations(
            zip(answer.shown, answer.levels, strict=True), 2
        ):
            if above < below:
                self.beaten_by.setdefault(b, set()).add(a)

    def observe(self, answer: Observation) -> None:
        """An answer about other things has no effect until the next refit."""
        self.record(answer)
        if not answer.took_none and (rows := self._rows(answer.shown)):
            self.marginal.update(rows, answer.levels, answer.chance)

    def expecting(self, waiting: list[Shown]) -> Candidates:
        """As sure as the answers to the first open questions will make them."""
        most = 1 + _EXPECTING_COST // (len(self.keys) * (1 + self.marginal.rank))
        if not (questions := list(islice(filter(None, map(self._rows, waiting)), most))):
            return self
        return replace(self, marginal=self.marginal.expecting(questions))

    def _rows(self, keys: Sequence[Any]) -> list[int]:
        is_known = all(key in self.row_of for key in keys)
        return [self.row_of[key] for key in keys] if is_known else []
