"""Comparisons or choices as a fit takes them: distinct things, and numbers for all else."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._base.labels import from_json, to_json
from .._base.types import Floats, Ints, Labels, State
from .._base.validation import warn
from ..errors import InputError
from .choices import Choices
from .circumstances import Circumstances
from .comparisons import Comparisons
from .covariates import FIRST_SIDE, LEAN, of_places, shows_lean
from .observations import Observations
from .pairs import MAX_ORDERED, MAX_SHOWN, as_pairs, is_within_limits
from .things import Ids, Things, distinct, things_from_state, things_state


@dataclass(frozen=True, eq=False)
class Answers:
    things: Things
    observations: Observations
    respondents: Labels = ()
    """People past these are unnamed."""

    @classmethod
    def of(cls, data: Comparisons | Choices, covariates: tuple[str, ...] = ()) -> Answers:
        """With those of the covariates that follow from where things were shown, but for a lean
        that does not show."""
        if isinstance(data, Choices):
            return cls.of_observations(*_of_choices(data), covariates)
        return _of_comparisons(data, covariates)

    @classmethod
    def of_observations(
        cls,
        things: Things,
        observations: Observations,
        respondents: Labels,
        covariates: tuple[str, ...] = (),
    ) -> Answers:
        if LEAN in covariates and not shows_lean(_excesses(observations), observations.weights):
            covariates = _without_lean(covariates)
        answers = cls(things, _with_covariates(observations, covariates), respondents)
        return cls(things, as_pairs(answers.observations)) if answers.are_plain else answers

    def without_lean(self) -> Answers:
        covariates = self.observations.covariates
        kept = {name: covariates[name] for name in _without_lean(covariates)}
        observations = replace(self.observations, covariates=kept)
        return self.of_observations(self.things, observations, self.respondents)

    @property
    def are_plain(self) -> bool:
        """Whether they are pairs, and nobody is known to have given them, nor when or where."""
        tasks = self.observations
        has_context = tasks.times is not None or tasks.clusters is not None
        return tasks.are_pairs and not self.respondents and not has_context

    @property
    def own_covariates(self) -> list[str]:
        """Those that the user gave."""
        return [name for name in self.observations.covariates if name not in (FIRST_SIDE, LEAN)]

    def circumstances(self, slots: Ints) -> Circumstances:
        table, tasks = self.observations, self.observations.task_of[slots]
        return Circumstances(
            {name: table.covariates[name][slots] for name in self.own_covariates},
            times=None if table.times is None else table.times[tasks],
            has_dates=table.has_dates,
            clusters=None
            if table.clusters is None
            else Ids.read(table.clusters[tasks], "clusters"),
        )

    @cached_property
    def pairs(self) -> Observations:
        """Longer answers are broken into them, for what can only work on pairs."""
        return self.observations if self.are_plain else as_pairs(self.observations)

    @property
    def for_pooling(self) -> Observations:
        """As a fit of one utility for all takes them: whole, but with pairs summed."""
        return self.pairs if self.observations.are_pairs else self.observations

    @property
    def count(self) -> float:
        return self.observations.count

    def as_choices(self) -> Choices:
        """Here and below, answers from which a fit would learn the same."""
        table = self.observations
        order = np.lexsort([table.places, table.task_of])
        tasks, rows = table.task_of[order], table.things[order]
        data = Choices(
            self.things[rows % table.n_things],
            tasks,
            none=rows == table.n_things,
            respondents=table.people[tasks] if self.respondents else None,
            weights=table.weights[tasks],
        )
        data._levels, data._places = table.levels[order], table.places[order]
        data._circumstances = self.circumstances(order)
        return data

    def as_comparisons(self) -> Comparisons:
        """For plain pairs."""
        pairs, (winners, losers) = self.pairs, self.pairs.sides
        places, ties = pairs.places.reshape(-1, 2).T, pairs.n_ties > 0
        is_turned = np.where(places[0] == places[1], winners > losers, places[0] > places[1])
        first, second = np.where(is_turned, [losers, winners], [winners, losers])
        shares, weights = np.where(pairs.are_level, 0.5, 1.0 - is_turned), pairs.weights
        if not ties:  # a row that was a share of wins must be one row again
            keys = first * pairs.n_things + second
            _, rows, groups = np.unique(keys, return_index=True, return_inverse=True)
            wins, weights = np.array(
                [np.bincount(groups, each) for each in (shares * weights, weights)]
            )
            first, second, shares = first[rows], second[rows], (wins / weights).clip(0, 1)
        sides = self.things[first], self.things[second]
        return Comparisons(*sides, shares, weights=weights, ties=ties)

    def state(self) -> State:
        return {
            "things": things_state(self.things),
            "observations": self.observations.state(),
            "names": list(map(to_json, self.respondents)),
        }

    @classmethod
    def from_state(cls, state: State) -> Answers:
        things = things_from_state(state["things"])
        observations = Observations.from_state(state["observations"], len(things))
        return cls(things, observations, tuple(map(from_json, state["names"])))


def numbered_people(respondents: Ids | None, tasks: Ints) -> tuple[Labels, Ints]:
    """The names, and a number for each row. An answer with a blank name is somebody's only one."""
    if respondents is None:
        return (), np.zeros(len(tasks), np.int64)
    is_blank = np.array([label == "" for label in respondents.labels])[respondents.codes]
    if is_blank.all():
        return numbered_people(None, tasks)
    named, people = respondents[~is_blank].compact(), np.empty(len(tasks), np.int64)
    people[~is_blank] = named.codes
    people[is_blank] = len(named.labels) + np.unique(tasks[is_blank], return_inverse=True)[1]
    return named.labels, people


def _without_lean(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(name for name in names if name != LEAN)


def _excesses(tasks: Observations) -> Floats:
    """By task: the first place's share of what was liked best, less its share of what was shown."""
    is_real = tasks.things < tasks.n_things
    is_best = is_real & (tasks.levels == tasks.levels[tasks.starts[:-1]][tasks.task_of])
    n_best, n_real, has_won, was_shown = (
        np.bincount(tasks.task_of, each, len(tasks))
        for each in (is_best, is_real, is_best & (tasks.places == 0), is_real & (tasks.places == 0))
    )
    return (has_won / np.maximum(n_best, 1) - was_shown / np.maximum(n_real, 1)) * (n_best > 0)


def _with_covariates(observations: Observations, names: tuple[str, ...]) -> Observations:
    found = of_places(names, observations.places)
    return replace(observations, covariates=observations.covariates | found)


def _of_comparisons(data: Comparisons, covariates: tuple[str, ...]) -> Answers:
    all_weights = data.weights
    if not data.weights.all():
        if not data.weights.any():
            raise InputError("there are no comparisons: every weight is 0")
        data = data[data.weights > 0]
    things, rows = distinct(data._sides)
    sides, weights, context = rows.reshape(2, -1), data.weights, data._circumstances
    is_told_apart = bool(_without_lean(covariates) or context.covariates)
    if (same := np.flatnonzero(sides[0] == sides[1])).size and not is_told_apart:
        more = f", as do {len(same) - 1:,} more" if len(same) > 1 else ""
        row = np.flatnonzero(all_weights)[same[0]]
        warn(f"row {row} has the same thing on both sides{more}, which says nothing")
        weights = weights * (sides[0] != sides[1])
    if (origin := data._origin) is not None:
        names, people = numbered_people(data._respondents, origin.tasks[origin.slots[0]])
        tasks = origin.restored(sides, data.weights, people, len(things), context)
        if not tasks.are_level.all():
            answers = Answers.of_observations(things, tasks, names, covariates)
            if is_within_limits(tasks):
                return answers
            if names:
                warn("the tasks are too long to fit whole, so they count as pairs by nobody known")
            return Answers(things, answers.pairs)
    shares = data.first_wins
    ties = bool((shares == 0.5).any()) and data._halves_are_ties
    if data._respondents is not None or context:
        names, people = numbered_people(data._respondents, np.arange(len(data)))
        pairs = Observations.of_pairs(
            sides, shares, data.weights, people, len(things), ties=ties, circumstances=context
        )
        return Answers.of_observations(things, pairs, names, covariates)
    if LEAN in covariates and not shows_lean(shares - 0.5, weights):
        covariates = _without_lean(covariates)
    sums = Observations.summing(
        sides, shares, weights, len(things), ties=ties, keep_places=bool(covariates)
    )
    return Answers(things, _with_covariates(sums, covariates))


def _of_choices(data: Choices) -> tuple[Things, Observations, Labels]:
    if data._levels is None:
        raise InputError("these choices have no answers: give chosen, worst or ranks")
    if not (kept := data._weights > 0).any():
        raise InputError("there are no choices: every weight is 0")
    is_real = ~data._none[kept]
    things, real = distinct(data._things[data._rows[kept][is_real]])
    rows = np.full(len(is_real), len(things))
    rows[is_real] = real
    numbers, by = data._tasks[kept], data._respondents
    names, people = numbered_people(None if by is None else by[kept], numbers)
    by_slot = rows, data._levels[kept], data._places[kept], data._weights[kept]
    tasks = Observations.of_slots(numbers, *by_slot, people, len(things), data._circumstances[kept])
    if not is_within_limits(tasks):
        raise InputError(
            f"a task may show at most {MAX_SHOWN:,} things, and all tasks together may put at "
            f"most {MAX_ORDERED:,} pairs of things in order"
        )
    if tasks.are_level.all() and not tasks.are_pairs:
        raise InputError("the ranks are all equal in every task, so there is nothing to learn")
    return things, tasks, names
