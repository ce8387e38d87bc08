"""The one table of answers, each about any number of things. Things and people are numbers here."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from .. import _core
from .._base.types import Bools, Floats, Ints, State
from .circumstances import Circumstances

WIN, TIE = (-1, 0), (0, 0)
"""The levels of a pair."""
OPT_OUT = 1 << 30
"""The level of a "none of these" that was on offer for the first pick alone, and lost it."""
_WHOLE = ("starts", "things", "levels", "places", "people")


@dataclass(frozen=True, eq=False)
class Observations:
    """Tasks come person by person, and each one's things lie in consecutive slots, best first.

    A pair is a task of two. A task's margins are the leads of its first slot over each other one.
    """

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
    covariates: dict[str, Floats] = field(default_factory=dict)
    """By slot: what else may have swayed the answer, such as being shown first."""
    times: Floats | None = None
    clusters: Ints | None = None
    """By task, as are the times: the same for answers that may err together."""
    has_dates: bool = False
    """Whether the times are seconds since 1970, or else the user's own numbers."""

    @classmethod
    def of_slots(
        cls,
        tasks: Ints,
        things: Ints,
        levels: Ints,
        places: Ints,
        weights: Floats,
        people: Ints,
        n_things: int,
        circumstances: Circumstances | None = None,
    ) -> Observations:
        """Every argument but `n_things` has an entry for each slot, in any order."""
        levels = _with_opt_outs(tasks, levels, things == n_things)
        order = np.lexsort([levels, tasks, people])
        starts = np.r_[np.flatnonzero(np.diff(tasks[order], prepend=-1)), len(order)]
        firsts = order[starts[:-1]]
        by_slot = things[order], levels[order], places[order]
        found = cls(starts, *by_slot, weights[firsts], people[firsts], n_things)
        return found._within(circumstances, order, 1) if circumstances else found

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
        circumstances: Circumstances | None = None,
    ) -> Observations:
        """`sides` has the first things and the second as rows. A share is some wins and losses,
        but with `ties`, 0.5 is a tie."""
        tied = (shares == 0.5) * float(ties)
        parts = np.column_stack([shares - tied / 2, 1 - shares - tied / 2, tied]) * weights[:, None]
        order = np.argsort(people, kind="stable")
        rows, outcomes = np.nonzero(parts[order])
        rows, leader = order[rows], outcomes % 2
        places = np.column_stack([leader, 1 - leader])
        levels = np.column_stack([outcomes // 2 - 1, np.zeros_like(rows)]).ravel()
        by_slot = sides[places, rows[:, None]].ravel(), levels, places.ravel()
        starts = 2 * np.arange(len(rows) + 1)
        found = cls(starts, *by_slot, parts[rows, outcomes], people[rows], n_things)
        if not circumstances:
            return found
        return found._within(circumstances, np.repeat(rows, 2), found.places == 0)

    def _within(self, given: Circumstances, rows: Ints, has_covariates: Any) -> Observations:
        """Each slot is from one of the `rows`. On neutral ground, no side has a place."""
        firsts, places = rows[self.starts[:-1]], self.places
        clusters = None if given.clusters is None else given.clusters.codes[firsts]
        if clusters is not None and len(np.unique(clusters)) in (1, len(np.unique(firsts))):
            clusters = None  # they can say nothing
        return replace(
            self,
            places=places if given.neutral is None else np.where(given.neutral[rows], -1, places),
            covariates={
                name: column[rows] * has_covariates
                for name, column in given.covariates.items()
                if name not in given.baselines
            },
            times=None if given.times is None else given.times[firsts],
            clusters=clusters,
            has_dates=given.has_dates,
        )

    @classmethod
    def summing(
        cls,
        sides: Any,
        shares: Floats,
        weights: Floats,
        n_things: int,
        *,
        ties: bool,
        keep_places: bool = False,
    ) -> Observations:
        """As `of_pairs`, by nobody in particular, with one task for all answers that are alike."""
        (first, second), whole = sides, np.broadcast_to(1.0, len(shares))
        kinds = []
        if ties:
            ordered = sides if keep_places else (np.minimum(*sides), np.maximum(*sides))
            kinds.append((ordered, whole, weights * (shares == 0.5), TIE, (0, 1)))
            weights = weights * (shares != 0.5)
        if keep_places:
            kinds.append(((first, second), whole, weights * shares, WIN, (0, 1)))
            kinds.append(((second, first), whole, weights * (1 - shares), WIN, (1, 0)))
        else:
            kinds.append(((first, second), shares, weights, WIN, (0, 1)))
        parts = []
        for pairs, won, counts, levels, places in kinds:
            most = 1 + min(2 * len(won), n_things**2)
            room = np.empty((most, 2), np.int64), np.empty(most)
            count = _core.sum_wins(tuple(pairs), won, counts, n_things, room)
            by_slot = np.array([levels, places if keep_places else (-1, -1)], np.int8)
            parts.append((room[0][:count].ravel(), *np.tile(by_slot, count), room[1][:count]))
        columns: Any = parts[0] if len(parts) == 1 else map(np.hstack, zip(*parts, strict=True))
        things, levels, places, sums = columns
        nobody = np.broadcast_to(np.int64(0), len(sums))
        return cls(np.arange(0, len(things) + 1, 2), things, levels, places, sums, nobody, n_things)

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, tasks: Any) -> Observations:
        sizes = self.sizes[tasks]
        starts = np.r_[0, np.cumsum(sizes)]
        slots = np.arange(starts[-1]) + np.repeat(self.starts[:-1][tasks] - starts[:-1], sizes)
        return self.rearranged(starts, slots, tasks)

    def rearranged(self, starts: Ints, slots: Ints, tasks: Any) -> Observations:
        return Observations(
            starts,
            self.things[slots],
            self.levels[slots],
            self.places[slots],
            self.weights[tasks],
            self.people[tasks],
            self.n_things,
            {name: column[slots] for name, column in self.covariates.items()},
            None if self.times is None else self.times[tasks],
            None if self.clusters is None else self.clusters[tasks],
            self.has_dates,
        )

    def weighted(self, factors: Floats) -> Observations:
        return replace(self, weights=self.weights * factors)

    def turned(self, tasks: Bools) -> Observations:
        """With the order reversed in those tasks."""
        levels = np.where(tasks[self.task_of] & (self.levels != OPT_OUT), -self.levels, self.levels)
        slots = np.lexsort([levels, self.task_of])
        return replace(self.rearranged(self.starts, slots, slice(None)), levels=levels[slots])

    @property
    def count(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def task_of(self) -> Ints:
        """By slot."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def n_people(self) -> int:
        return int(self.people.max(initial=-1)) + 1

    @cached_property
    def has_none(self) -> bool:
        return bool(self.things.max(initial=-1) == self.n_things)

    @cached_property
    def are_pairs(self) -> bool:
        """Then a task with one level is a tie. Elsewhere a level's order is just unknown."""
        # No task is smaller than a pair.
        return len(self.things) == 2 * len(self) and not self.has_none

    @cached_property
    def are_level(self) -> Bools:
        if self.are_pairs:
            return self.levels[::2] == self.levels[1::2]
        return self.levels[self.starts[:-1]] == self.levels[self.starts[1:] - 1]

    @property
    def n_ties(self) -> float:
        return float(self.weights[self.are_level].sum()) if self.are_pairs else 0.0

    @cached_property
    def margin_slots(self) -> tuple[Any, Any]:
        """Indexes of each margin's leading slot, and of its other one."""
        if self.are_pairs:
            return slice(0, None, 2), slice(1, None, 2)
        others = np.delete(np.arange(len(self.things)), self.starts[:-1])
        return self.starts[self.task_of[others]], others

    @property
    def sides(self) -> tuple[Ints, Ints]:
        """Each margin's two things."""
        return self.things[self.margin_slots[0]], self.things[self.margin_slots[1]]

    @property
    def covariate_matrix(self) -> Floats:
        """A row for each slot."""
        return np.column_stack([np.empty((len(self.things), 0)), *self.covariates.values()])

    @cached_property
    def covariate_leads(self) -> Floats:
        """A row for each margin."""
        matrix = self.covariate_matrix
        return matrix[self.margin_slots[0]] - matrix[self.margin_slots[1]]

    @cached_property
    def pair_numbers(self) -> Ints:
        """From 0, and the same for margins between the same two things."""
        keys = np.minimum(*self.sides) * (self.n_things + 1) + np.maximum(*self.sides)
        return np.unique(keys, return_inverse=True)[1]

    @property
    def n_distinct_pairs(self) -> int:
        return int(self.pair_numbers.max(initial=-1)) + 1

    def of_some_pairs(self, numbers: Ints) -> Observations:
        """Of pairs: all answers about those with these numbers, so that none is seen one-sided."""
        return self[np.isin(self.pair_numbers, numbers)]

    def by_person(self, values: Floats) -> Floats:
        """The weighted sum of a value for each task."""
        return np.bincount(self.people, values * self.weights, self.n_people).astype(float)

    @cached_property
    def sample_weights(self) -> Floats | None:
        """By person, if weights differ only between people. They then say how many people each
        stands for, and not how much was learned."""
        if self.n_people < 2:
            return None
        weights = np.ones(self.n_people)
        weights[self.people] = self.weights
        is_by_person = np.array_equal(weights[self.people], self.weights) and np.ptp(weights) > 0
        return weights if is_by_person else None

    def with_ties_shared(self) -> Observations:
        """Of pairs: each tie as half a win for either side."""
        tasks = np.r_[: len(self), np.flatnonzero(self.are_level)]
        both = self.weighted(1 - self.are_level / 2)[tasks]
        wins = replace(both, levels=np.tile(WIN, len(both)))
        return replace(wins.turned(np.arange(len(wins)) >= len(self)), levels=wins.levels)

    def state(self) -> State:
        return {name: getattr(self, name).astype(np.int32) for name in _WHOLE} | {
            "weights": self.weights,
            "covariates": self.covariates,
            "times": self.times,
            "clusters": self.clusters,
            "has_dates": self.has_dates,
        }

    @classmethod
    def from_state(cls, state: State, n_things: int) -> Observations:
        whole = {name: state[name].astype(np.int64) for name in _WHOLE}
        columns: State = state | whole
        found = cls(**columns, n_things=n_things)
        return found[np.arange(len(found))]  # parts that do not fit together fail here


def _with_opt_outs(tasks: Ints, levels: Ints, is_none: Bools) -> Ints:
    """Where "none of these" is only ever picked first, whoever passes it over goes on to name the
    worst, or to rank, among the things alone."""
    if not is_none.any():
        return levels
    tops = np.zeros(tasks.max() + 1, np.int64)
    np.minimum.at(tops, tasks, levels)
    if (is_none & ~np.isin(levels, (0, OPT_OUT)) & (levels != tops[tasks])).any():
        return levels
    n_worst, n_left = (np.bincount(tasks, ~is_none & each) for each in (levels > 0, levels == 0))
    goes_on = (tops < 0) & ((n_worst > 0) | (n_left == 0))
    return np.where(is_none & (levels == 0) & goes_on[tasks], OPT_OUT, levels)
