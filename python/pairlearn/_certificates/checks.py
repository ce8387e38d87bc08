"""Pairs with the model's leads, and their true answers, which may have to be asked for."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Floats, Ints
from .._data.outcome import SIGN, Oracle, as_outcome_or_chance, outcome_and_chance
from ..oracles._running import Run


class Checks:
    """Independent pairs, in an order that has nothing to do with the model."""

    def __init__(self, leads: Floats, truth: Floats) -> None:
        """`truth` has the sign of each answer, and NaN where there is none yet."""
        self.margins, self._signs, self._truth = np.abs(leads), np.sign(leads), truth
        self.budget = len(leads)
        """How many of them may be used."""
        self.is_used = np.zeros(len(leads), dtype=bool)

    def mistakes(self, rows: Ints) -> Floats:
        """1 where the model's side did not win, 0 where it did, and NaN after a skip."""
        self._ask(rows[~self.is_used[rows]])
        self.is_used[rows] = True
        truth = self._truth[rows]
        return np.where(np.isnan(truth), np.nan, truth != self._signs[rows])

    def can_afford(self, rows: Ints) -> bool:
        return bool(self.is_used.sum() + (~self.is_used[rows]).sum() <= self.budget)

    @property
    def answered(self) -> Ints:
        return np.flatnonzero(self.is_used & ~np.isnan(self._truth))

    def _ask(self, rows: Ints) -> None:
        """Recorded answers are all known."""


class _Question(NamedTuple):
    number: int
    alternatives: tuple[Any, Any]


class AskedChecks(Checks):
    """A pair that was drawn twice is asked twice, since a judge's answer may be random."""

    def __init__(
        self,
        leads: Floats,
        pair_at: Callable[[int], tuple[Any, Any]],
        oracle: Oracle,
        *,
        budget: int,
        workers: int | Executor,
        report: Callable[[int], object],
    ) -> None:
        super().__init__(leads, np.full(len(leads), np.nan))
        self.budget, self._pair_at, self._workers, self._report = budget, pair_at, workers, report
        self._open: dict[int, _Question] = {}
        self.run = Run(oracle, self._oldest, self._tell, self._close, lambda: math.inf, math.inf)

    def _ask(self, rows: Ints) -> None:
        if len(rows):
            self._open = {row: _Question(row, self._pair_at(row)) for row in rows.tolist()}
            self.run.go(self._workers, None, lambda: self._report(self.run.n_answers))

    def _oldest(self, count: int) -> list[_Question]:
        return list(islice(self._open.values(), count))

    def _tell(self, question: _Question, said: object) -> None:
        outcome, _ = outcome_and_chance(as_outcome_or_chance(said))
        self._truth[question.number] = SIGN[outcome]
        self._close(question)

    def _close(self, question: _Question) -> None:
        del self._open[question.number]
