"""Answers one by one, each about any number of things. Things and people are known by number."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._base.types import Bools, Floats, Ints, State
from .tally import Tally

MAX_SHOWN, MAX_ORDERED = 10_000, 20_000_000
"""The things in one task, and the pairs of a better and a worse thing in all tasks together."""


@dataclass(frozen=True, eq=False)
class Tasks:
    """Tasks come person by person, and each one's things lie in consecutive slots, best first."""

    starts: Ints
    """Each task's first slot, and the end of the last."""
    things: Ints
    """By slot. `n_things` stands for "none of these"."""
    levels: Ints
    """By slot: negative if picked as best, positive if as worst, and 0 for what was left."""
    places: Ints
    """By slot: where it was shown, from 0, or -1 if that is unknown."""
    weights: Floats
    people: Ints
    n_things: int

    @classmethod
    def of_rows(
        cls,
        tasks: Ints,
        things: Ints,
        levels: Ints,
        places: Ints,
        weights: Floats,
        people: Ints,
        n_things: int,
    ) -> Tasks:
        """Every argument but the last has an entry for each slot, in any order."""
        order = np.lexsort([levels, tasks, people])
        starts = np.r_[np.flatnonzero(np.diff(tasks[order], prepend=-1)), len(order)]
        firsts = order[starts[:-1]]
        by_slot = things[order], levels[order], places[order]
        return cls(starts, *by_slot, weights[firsts], people[firsts], n_things)

    @classmethod
    def of_pairs(
        cls,
        sides: Ints,
        shares: Floats,
        weights: Floats,
        people: Ints,
        n_things: int,
        *,
        ties: bool,
    ) -> Tasks:
        """`sides` has the first things and the second as rows. A share is some wins and losses."""
        tied = (shares == 0.5) * float(ties)
        parts = np.column_stack([shares - tied / 2, 1 - shares - tied / 2, tied]) * weights[:, None]
        order = np.argsort(people, kind="stable")
        rows, outcomes = np.nonzero(parts[order])
        rows, leader = order[rows], outcomes % 2
        places = np.column_stack([leader, 1 - leader])
        levels = np.column_stack([outcomes // 2 - 1, np.zeros_like(rows)]).ravel()
        by_slot = sides[places, rows[:, None]].ravel(), levels, places.ravel()
        starts = 2 * np.arange(len(rows) + 1)
        return cls(starts, *by_slot, parts[rows, outcomes], people[rows], n_things)

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, chosen: Any) -> Tasks:
        sizes = self.sizes[chosen]
        starts = np.r_[0, np.cumsum(sizes)]
        slots = np.arange(starts[-1]) + np.repeat(self.starts[:-1][chosen] - starts[:-1], sizes)
        by_slot = self.things[slots], self.levels[slots], self.places[slots]
        return Tasks(starts, *by_slot, self.weights[chosen], self.people[chosen], self.n_things)

    def weighted(self, factors: Floats) -> Tasks:
        return replace(self, weights=self.weights * factors)

    def turned(self, tasks: Bools) -> Tasks:
        """With the order reversed in those tasks."""
        owners, levels = self.owners, np.where(tasks[self.owners], -self.levels, self.levels)
        by_task = self.weights[owners], self.people[owners]
        return Tasks.of_rows(owners, self.things, levels, self.places, *by_task, self.n_things)

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def owners(self) -> Ints:
        """Each slot's task."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def n_people(self) -> int:
        return int(self.people.max(initial=-1)) + 1

    @cached_property
    def has_none(self) -> bool:
        return bool((self.things == self.n_things).any())

    @cached_property
    def are_pairs(self) -> bool:
        """Then a task with one level is a tie. Elsewhere a level's order is just unknown."""
        return bool((self.sizes == 2).all()) and not self.has_none

    @property
    def are_level(self) -> Bools:
        return self.levels[self.starts[:-1]] == self.levels[self.starts[1:] - 1]

    def by_person(self, values: Floats) -> Floats:
        """The weighted sum of a value for each task."""
        return np.bincount(self.people, values * self.weights, self.n_people).astype(float)

    def _level_ends(self) -> Ints:
        is_last = np.r_[np.diff(self.levels) != 0, True]
        is_last[self.starts[1:] - 1] = True
        return (np.flatnonzero(is_last) + 1)[np.cumsum(is_last) - is_last]

    @property
    def is_within_limits(self) -> bool:
        n_ordered = (self.starts[1:][self.owners] - self._level_ends()).sum()
        return bool(self.sizes.max() <= MAX_SHOWN and n_ordered <= MAX_ORDERED)

    def tally(self, *, keep_sides: bool = False) -> Tally:
        """Each thing against each worse one. A task's pairs are weighted down, so that among near
        equals they claim as much certainty as the task gives. "None of these" is left out."""
        if self.are_pairs:
            better, worse = self.starts[:-1], self.starts[:-1] + 1
            shares, weights = 1 - self.are_level / 2, self.weights
        else:
            ends = self._level_ends()
            counts = self.starts[1:][self.owners] - ends
            better = np.repeat(np.arange(len(counts)), counts)
            worse = np.arange(len(better)) + np.repeat(ends - np.cumsum(counts) + counts, counts)
            net = counts - np.bincount(worse, minlength=len(counts))
            n_pairs, squares = (np.bincount(self.owners, each) for each in (counts, net**2))
            weights = (self.weights * 2 * n_pairs / np.maximum(squares, 1))[self.owners[better]]
            shares = np.ones(len(better))
        is_turned = self.places[worse] < self.places[better]
        if keep_sides and (unplaced := np.flatnonzero(self.places[better] < 0)).size:
            # Where the order shown is unknown, each thing comes first for half of the weight.
            rows = np.r_[np.arange(len(better)), unplaced]
            better, worse, shares = better[rows], worse[rows], shares[rows]
            weights = weights[rows] / (1 + (self.places[better] < 0))
            is_turned = np.r_[is_turned, np.ones(len(unplaced), dtype=bool)]
        first, second = np.where(
            is_turned, self.things[[worse, better]], self.things[[better, worse]]
        )
        weights = weights * (np.maximum(first, second) < self.n_things)
        return Tally.of_pairs(
            first,
            second,
            np.where(is_turned, 1 - shares, shares),
            weights,
            self.n_things + 1,
            keep_sides=keep_sides,
            ties=self.are_pairs,
        )

    def state(self) -> State:
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        return state | {name: state[name].astype(np.int32) for name in _WHOLE}

    @classmethod
    def from_state(cls, state: State) -> Tasks:
        tasks = cls(**state | {name: state[name].astype(np.int64) for name in _WHOLE})
        return tasks[np.arange(len(tasks))]  # parts that do not fit together fail here


_WHOLE = ("starts", "things", "levels", "places", "people")
