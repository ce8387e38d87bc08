"""Comparisons or choices as a fit takes them: distinct things, and numbers for all else."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .._base.labels import from_json, to_json
from .._base.types import Ints, Labels, State
from .._base.validation import warn
from ..errors import InputError
from .choices import Choices
from .comparisons import Comparisons
from .tally import Tally
from .tasks import MAX_ORDERED, MAX_SHOWN, Tasks
from .things import Ids, Things, distinct, things_from_state, things_state


@dataclass(frozen=True, eq=False)
class Answers:
    things: Things
    tally: Tally
    """The pairs. Longer answers are broken into them, for what can only work on pairs."""
    tasks: Tasks | None = None
    """None if the tally says it all."""
    respondents: Labels = ()
    """People past these are unnamed."""

    @classmethod
    def of(cls, data: Comparisons | Choices, *, keep_sides: bool) -> Answers:
        if isinstance(data, Choices):
            return _of_choices(data, keep_sides)
        return _of_comparisons(data, keep_sides)

    @property
    def are_pairs(self) -> bool:
        return self.tasks is None or self.tasks.are_pairs

    @property
    def count(self) -> float:
        return self.tally.n_answers if self.tasks is None else float(self.tasks.weights.sum())

    def as_data(self) -> Comparisons | Choices:
        """Answers from which a fit would learn the same."""
        if (tasks := self.tasks) is None:
            (wins, losses), ties = self.tally.wins, self.tally.ties
            if ties is None:
                first, second = (self.things[side] for side in self.tally.shown)
                shares = (wins / (wins + losses)).clip(0, 1)
                return Comparisons(first, second, shares, weights=wins + losses, ties=False)
            weights = np.r_[wins - ties / 2, losses - ties / 2, ties].round(9).clip(0)
            first, second = (self.things[np.tile(side, 3)] for side in self.tally.shown)
            shares = np.repeat([1, 0, 0.5], len(wins))
            return Comparisons(first, second, shares, weights=weights, ties=True)[weights > 0]
        order = np.lexsort([tasks.places, tasks.owners])
        owners, rows = tasks.owners[order], tasks.things[order]
        data = Choices(
            self.things[rows % tasks.n_things],
            owners,
            none=rows == tasks.n_things,
            respondents=tasks.people[owners] if self.respondents else None,
            weights=tasks.weights[owners],
        )
        data._levels, data._places = tasks.levels[order], tasks.places[order]
        return data

    def state(self) -> State:
        return {
            "things": things_state(self.things),
            "choices": self.tally.state(),
            "tasks": None if self.tasks is None else self.tasks.state(),
            "respondents": list(map(to_json, self.respondents)),
        }

    @classmethod
    def from_state(cls, state: State) -> Answers:
        tasks = state.get("tasks")  # neither is in version 1
        return cls(
            things_from_state(state["things"]),
            Tally.from_state(state["choices"]),
            None if tasks is None else Tasks.from_state(tasks),
            tuple(map(from_json, state.get("respondents", ()))),
        )


def _people(respondents: Ids | None, tasks: Ints) -> tuple[Labels, Ints]:
    """The names, and a number for each row. An answer with a blank name is somebody's only one."""
    if respondents is None:
        return (), np.zeros(len(tasks), np.int64)
    is_blank = np.array([label == "" for label in respondents.labels])[respondents.codes]
    if is_blank.all():
        return _people(None, tasks)
    named, people = respondents[~is_blank].compact(), np.empty(len(tasks), np.int64)
    people[~is_blank] = named.codes
    people[is_blank] = len(named.labels) + np.unique(tasks[is_blank], return_inverse=True)[1]
    return named.labels, people


def _of_comparisons(data: Comparisons, keep_sides: bool) -> Answers:
    all_weights = data.weights
    if not data.weights.all():
        if not data.weights.any():
            raise InputError("there are no comparisons: every weight is 0")
        data = data[data.weights > 0]
    things, rows = distinct(data._sides)
    first, second = sides = rows.reshape(2, -1)
    if (same := np.flatnonzero(first == second)).size and not keep_sides:
        more = f", as do {len(same) - 1:,} more" if len(same) > 1 else ""
        row = np.flatnonzero(all_weights)[same[0]]
        warn(f"row {row} has the same thing on both sides{more}, which says nothing")
    if (origin := data._origin) is not None:
        names, people = _people(data._respondents, origin.tasks[origin.slots[0]])
        tasks = origin.restored(sides, data.weights, people, len(things))
        if not tasks.are_level.all():
            answers = _of_tasks(things, tasks, names, keep_sides)
            return answers if tasks.is_within_limits else Answers(things, answers.tally)
    ties = bool((data.first_wins == 0.5).any()) and data._halves_are_ties
    outcomes = data.first_wins, data.weights
    tally = Tally.of_pairs(first, second, *outcomes, len(things), keep_sides=keep_sides, ties=ties)
    if data._respondents is None:
        return Answers(things, tally)
    names, people = _people(data._respondents, np.arange(len(data)))
    tasks = Tasks.of_pairs(sides, *outcomes, people, len(things), ties=ties)
    return Answers(things, tally, tasks if names else None, names)


def _of_choices(data: Choices, keep_sides: bool) -> Answers:
    if data._levels is None:
        raise InputError("these choices have no answers: give chosen, worst or ranks")
    if not (kept := data._weights > 0).any():
        raise InputError("there are no choices: every weight is 0")
    is_real = ~data._none[kept]
    things, real = distinct(data._things[data._rows[kept][is_real]])
    rows = np.full(len(is_real), len(things))
    rows[is_real] = real
    numbers, by = data._tasks[kept], data._respondents
    names, people = _people(None if by is None else by[kept], numbers)
    by_slot = rows, data._levels[kept], data._places[kept], data._weights[kept]
    tasks = Tasks.of_rows(numbers, *by_slot, people, len(things))
    if not tasks.is_within_limits:
        raise InputError(
            f"a task may show at most {MAX_SHOWN:,} things, and all tasks together may put at "
            f"most {MAX_ORDERED:,} pairs of things in order"
        )
    if tasks.are_level.all() and not tasks.are_pairs:
        raise InputError("the ranks are all equal in every task, so there is nothing to learn")
    return _of_tasks(things, tasks, names, keep_sides)


def _of_tasks(things: Things, tasks: Tasks, names: Labels, keep_sides: bool) -> Answers:
    answers = Answers(things, tasks.tally(keep_sides=keep_sides), tasks, names)
    return replace(answers, tasks=None) if tasks.are_pairs and not names else answers
