"""Chains that follow a study from answer to answer."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import _core
from .families import widest
from .sampling import Schedule, ShapeDraws, ShapeProblem

# Many short chains cover more kinds of value than a few long ones. One answer moves the posterior
# so little that three short trajectories keep up with it.
_N_CHAINS = 16
_START = Schedule(n_burn_in=30, n_tuning=1, n_kept=2, n_leaps=10)
_STEP = Schedule(n_tuning=1, n_kept=2, n_leaps=10)
_RESULT = Schedule(n_tuning=1, n_kept=8, n_leaps=10)
# Chains move when the answers have grown by one in this many, so a long study replays in time
# linear in its length.
_GROWTH = 100
# So many answers can be undone without a replay.
_N_SNAPSHOTS = 4


class Tracker:
    """Its draws depend only on the seed and the answers, so a resumed study gets the same bits."""

    def __init__(
        self,
        pose: Callable[[list[Any]], ShapeProblem],
        shape: str | None,
        seed: int,
        *,
        additive: bool,
    ) -> None:
        """`pose` gives the problem for some of the answers."""
        self._pose, self._seed, self._family = pose, seed, widest(shape, additive=additive)
        self._snapshots: deque[tuple[list[Any], _core.Chains, ShapeDraws]] = deque(
            maxlen=_N_SNAPSHOTS
        )

    def _caught_up(self, answers: list[Any]) -> tuple[_core.Chains, ShapeDraws]:
        while self._snapshots and (told := self._snapshots[-1][0]) != answers[: len(told)]:
            self._snapshots.pop()
        if self._snapshots:
            told, chains, draws = self._snapshots[-1]
            count = len(told) + 1 + len(told) // _GROWTH
        else:
            chains, count = self._pose([]).chains([self._family] * _N_CHAINS, self._seed), 0
        while count <= len(answers):
            problem, rng = self._pose(answers[:count]), np.random.default_rng([self._seed, count])
            chains, draws = problem.advance(chains, _STEP if count else _START, rng)
            self._snapshots.append((answers[:count], chains, draws))
            count += 1 + count // _GROWTH
        return chains, draws

    def for_questions(self, answers: list[Any]) -> ShapeDraws:
        return self._caught_up(answers)[1]

    def for_results(self, answers: list[Any]) -> ShapeDraws:
        chains, rng = self._caught_up(answers)[0], np.random.default_rng(self._seed)
        return self._pose(answers).advance(chains, _RESULT, rng)[1]
