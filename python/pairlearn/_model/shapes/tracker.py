"""Chains that follow a study from answer to answer."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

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


class _Snapshot(NamedTuple):
    told: list[Any]
    chains: _core.Chains
    draws: ShapeDraws
    log_bayes_factor: float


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
        self._snapshots: deque[_Snapshot] = deque(maxlen=_N_SNAPSHOTS)

    def _caught_up(self, answers: list[Any]) -> _Snapshot:
        snapshots = self._snapshots
        while snapshots and (told := snapshots[-1].told) != answers[: len(told)]:
            snapshots.pop()
        if not snapshots:
            problem, rng = self._pose([]), np.random.default_rng([self._seed, 0])
            chains = problem.chains([self._family] * _N_CHAINS, self._seed)
            snapshots.append(_Snapshot([], *problem.advance(chains, _START, rng), 0.0))
        while (count := _next_count(len((last := snapshots[-1]).told))) <= len(answers):
            told, rng = answers[:count], np.random.default_rng([self._seed, count])
            gain = last.draws.log_bayes_factor(self._pose(told[len(last.told) :]))
            moved = self._pose(told).advance(last.chains, _STEP, rng)
            snapshots.append(_Snapshot(told, *moved, last.log_bayes_factor + gain))
        return last

    def for_questions(self, answers: list[Any]) -> ShapeDraws:
        return self._caught_up(answers).draws

    def for_results(self, answers: list[Any]) -> ShapeDraws:
        chains, rng = self._caught_up(answers).chains, np.random.default_rng(self._seed)
        return self._pose(answers).advance(chains, _RESULT, rng)[1]

    def log_bayes_factor(self, answers: list[Any]) -> float:
        """Over coin flips, from how well each answer was foreseen before it was heard."""
        return self._caught_up(answers).log_bayes_factor


def _next_count(n_answers: int) -> int:
    return n_answers + 1 + n_answers // _GROWTH
