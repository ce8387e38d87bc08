"""Chains that follow a study from answer to answer."""

from collections import deque

import numpy as np

from ... import _core
from ..._base.types import Told, Words
from ..._data.tally import Tally
from .families import widest
from .sample import Sample, Schedule, Task

# Many short chains cover more kinds of value than a few long ones. One answer moves the posterior
# so little that three short trajectories keep up with it.
_N_CHAINS = 16
_START = Schedule(n_settling=30, n_tuning=1, n_kept=2, n_leaps=10)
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
        self, n_elements: int, typical: Words, shape: str | None, seed: int, *, additive: bool
    ) -> None:
        self._n_elements, self._typical, self._seed = n_elements, typical, seed
        self._family = widest(shape, additive=additive)
        self._snapshots: deque[tuple[Told, _core.Chains, Sample]] = deque(maxlen=_N_SNAPSHOTS)

    def _task(self, sets: Words, answers: Told) -> Task:
        # Rows are renumbered as they first came, so that answers undone leave no trace.
        rows: dict[int, int] = {}
        sides = [rows.setdefault(row, len(rows)) for answer in answers for row in answer[:2]]
        first, second = np.array(sides, np.int64).reshape(-1, 2).T
        shares = np.array([(sign + 1) / 2 for *_, sign in answers])
        tally = Tally.of_pairs(first, second, shares, np.ones(len(first)), len(rows), ties=True)
        return Task(sets[list(rows)], self._n_elements, tally, self._typical)

    def _caught_up(self, sets: Words, answers: Told) -> tuple[_core.Chains, Sample]:
        while self._snapshots and (told := self._snapshots[-1][0]) != answers[: len(told)]:
            self._snapshots.pop()
        if self._snapshots:
            told, chains, sample = self._snapshots[-1]
            count = len(told) + 1 + len(told) // _GROWTH
        else:
            chains = _core.Chains([self._family] * _N_CHAINS, self._n_elements, self._seed)
            count = 0
        while count <= len(answers):
            task, rng = (
                self._task(sets, answers[:count]),
                np.random.default_rng([self._seed, count]),
            )
            chains, sample = task.advance(chains, _STEP if count else _START, rng)
            self._snapshots.append((answers[:count], chains, sample))
            count += 1 + count // _GROWTH
        return chains, sample

    def for_questions(self, sets: Words, answers: Told) -> Sample:
        """Each answer is two rows of `sets`, and a sign. A row must always mean the same set."""
        return self._caught_up(sets, answers)[1]

    def for_results(self, sets: Words, answers: Told) -> Sample:
        chains, rng = self._caught_up(sets, answers)[0], np.random.default_rng(self._seed)
        return self._task(sets, answers).advance(chains, _RESULT, rng)[1]
