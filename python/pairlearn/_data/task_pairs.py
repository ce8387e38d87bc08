"""Rankings and choices seen as the pairs in them, which are listed only when somebody looks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._base.types import Bools, Floats, Ints
from .answers import Answers
from .observations import Observations


@dataclass(frozen=True, eq=False)
class TaskPairs:
    """Some of the pairs within tasks. A slice or a resample keeps a task whole, and as often, as
    it keeps all of its pairs. What is left of other tasks counts as single pairs."""

    tasks: Observations
    n_pairs: Ints
    """How many each task has."""
    chosen: Ints | None = None
    """Two rows, with the slots of each pair's first and second thing. None means all pairs."""

    @classmethod
    def of(cls, tasks: Observations, *, has_ties: bool) -> TaskPairs:
        """Each thing against each worse one and, with `has_ties`, each that is level with it."""
        slots = np.lexsort([tasks.levels, tasks.task_of])
        n_later = tasks.starts[1:][tasks.task_of] - _first_rivals(tasks, slots, has_ties=has_ties)
        return cls(tasks, np.bincount(tasks.task_of, n_later).astype(np.int64))

    def __len__(self) -> int:
        return int(self.n_pairs.sum()) if self.chosen is None else self.chosen.shape[1]

    def __getitem__(self, rows: Ints) -> TaskPairs:
        return replace(self, chosen=self.slots[:, rows])

    @cached_property
    def slots(self) -> Ints:
        if self.chosen is not None:
            return self.chosen
        tasks = self.tasks
        has_ties = np.array_equal(self.n_pairs, tasks.sizes * (tasks.sizes - 1) // 2)
        slots = np.lexsort([tasks.levels, tasks.task_of])
        rivals = _first_rivals(tasks, slots, has_ties=has_ties)
        counts = tasks.starts[1:][tasks.task_of] - rivals
        better = np.repeat(np.arange(len(slots)), counts)
        worse = np.arange(len(better)) + np.repeat(rivals - np.cumsum(counts) + counts, counts)
        return slots[np.array([better, worse])]

    @cached_property
    def task_of(self) -> Ints:
        return self.tasks.task_of[self.slots[0]]

    @property
    def first_wins(self) -> Floats:
        first, second = self.tasks.levels[self.slots]
        return (np.sign(second - first) + 1) / 2

    @cached_property
    def _copies(self) -> Ints:
        """By task, how often all of its pairs are here. It is 0 if some come more than others."""
        if self.tasks.are_level.all():  # only as pairs do they say that things tie
            return np.zeros(len(self.tasks), np.int64)
        if self.chosen is None:
            return np.ones(len(self.tasks), np.int64)
        keys = self.chosen[0] * len(self.tasks.things) + self.chosen[1]
        _, rows, repeats = np.unique(keys, return_index=True, return_counts=True)
        tasks, count = self.task_of[rows], len(self.tasks)
        most = np.zeros(count, np.int64)
        np.maximum.at(most, tasks, repeats)
        return most * (np.bincount(self.task_of, minlength=count) == most * self.n_pairs)

    @property
    def are_in_whole_tasks(self) -> Bools:
        return self._copies[self.task_of] > 0

    def observations(self) -> Observations:
        """The tasks that these pairs stand for."""
        tasks, copies = self.tasks, self._copies
        if self.chosen is None and copies.all():
            return tasks
        whole, loose = np.flatnonzero(copies), ~self.are_in_whole_tasks
        sizes = np.r_[tasks.sizes[whole], np.full(loose.sum(), 2)]
        in_whole, in_loose = np.flatnonzero(copies[tasks.task_of]), self.slots[:, loose].T.ravel()
        numbers = np.r_[whole, self.task_of[loose]]
        kept = tasks.rearranged(np.r_[0, np.cumsum(sizes)], np.r_[in_whole, in_loose], numbers)
        wins = self.first_wins[loose]
        levels = np.r_[
            tasks.levels[in_whole], -1 * np.column_stack([wins > 0.5, wins < 0.5]).ravel()
        ]
        return replace(kept, levels=levels).weighted(np.r_[copies[whole], np.ones(len(wins))])


def grouped(pairs: Answers, numbers: Ints, positions: Ints) -> tuple[Answers, TaskPairs | None]:
    """The tasks of a file that lists their pairs.

    `numbers` has each pair's task, and `positions` where it showed the two sides. Both start at 1,
    and 0 is unknown. Pairs that do not make up one whole answer stay single.
    """
    given = pairs.observations
    shares = np.asarray(given.shares)
    if not np.isin(shares, (0, 0.5, 1)).all():
        return pairs, None
    _, numbers = np.unique(
        np.where(numbers > 0, numbers, -np.arange(len(shares))), return_inverse=True
    )
    things = pairs.things._distinct()[1][given.things]
    keys = np.where(positions.T.ravel() > 0, -positions.T.ravel(), things)
    keyed = np.column_stack([numbers.repeat(2), -keys])
    _, sources, slots = np.unique(keyed, axis=0, return_index=True, return_inverse=True)
    slots, sizes = slots.reshape(-1, 2).T, np.bincount(numbers[sources // 2])
    starts, once = (
        np.r_[0, np.cumsum(sizes)],
        np.unique(np.sort(slots, 0), axis=1, return_index=True)[1],
    )
    decisive = once[shares[once] != 0.5]
    wins = np.bincount(slots[1 * (shares[decisive] == 0), decisive], minlength=len(sources))
    tasks = replace(
        given.rearranged(starts, sources, sources[starts[:-1]] // 2),
        levels=-wins,
        places=np.where(given.places < 0, -1, positions.T.ravel() - 1)[sources],
        shares=None,
    )
    found = TaskPairs(tasks, np.bincount(numbers[once]), slots)
    is_odd = (found.first_wins != shares) | (tasks.weights[numbers] != given.weights)
    is_broken = np.bincount(numbers, is_odd) > 0
    n_decisive = np.bincount(numbers[decisive], minlength=len(sizes))
    is_broken |= n_decisive != TaskPairs.of(tasks, has_ties=False).n_pairs
    if is_broken.any():
        return grouped(pairs, (numbers + 1) * ~is_broken[numbers], positions)
    return pairs.having(tasks), found


def _first_rivals(tasks: Observations, slots: Ints, *, has_ties: bool) -> Ints:
    """For slots in order of level, where those start that each is paired with."""
    if has_ties:
        return np.arange(len(slots)) + 1
    is_last = np.r_[np.diff(tasks.levels[slots]) != 0, True]
    is_last[tasks.starts[1:] - 1] = True
    return (np.flatnonzero(is_last) + 1)[np.cumsum(is_last) - is_last]
