"""Recorded answers to tasks that show several things."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.labels import is_missing, plain
from .._base.types import Bools, Floats, Ints
from .._base.validation import finite_array, same_length
from ..errors import InputError
from .circumstances import Circumstances, HasCircumstances, read_flags
from .levels import levels_of, places_of
from .reading import Reading
from .things import Ids, Table, Things, as_public, as_things, read_ids
from .variables import Variables

if TYPE_CHECKING:
    import pandas as pd


class Choices(HasCircumstances):
    """Answers such as the best of four, the best and the worst, or a ranking.

    Every argument has an entry for each alternative that was shown, in any order.

    Args:
        things: `Sets`, a table of attributes, or ids. A blank attribute was not shown.
        tasks: Rows with the same task and respondent were shown together.
        chosen, worst: 1 for the alternative picked as best, or as worst, and 0 for the others.
        ranks: In place of those, 1 for the best. Equal ranks tie, and NaN was left unranked.
        none: 1 for a "none of these" row, whose thing is ignored.
        respondents: Who answered.
        weights: How many answers the row's task stands for.
        covariates: A table of what else may have swayed the answer, such as a starting position.
            It may hold categories.
        times, clusters: As in `Comparisons`. Those of a task's rows must agree.

    With no answers at all, the tasks can still be given to `choice_probability`.

    Examples:
        >>> Choices(["tea", "coffee", "cocoa"], [1, 1, 1], chosen=[0, 1, 0])
        <Choices: 1 tasks in 3 rows>
    """

    def __init__(
        self,
        things: Any,
        tasks: Any,
        *,
        chosen: Any = None,
        worst: Any = None,
        ranks: Any = None,
        none: Any = None,
        respondents: Any = None,
        weights: Any = None,
        covariates: Any = None,
        times: Any = None,
        clusters: Any = None,
    ) -> None:
        if ranks is not None and not (chosen is None and worst is None):
            raise InputError("give ranks, or chosen and worst, but not both")
        self._labels = read_ids(tasks, "tasks")
        if not (count := len(self._labels)):
            raise InputError("there are no choices: tasks is empty")
        self._respondents = None if respondents is None else read_ids(respondents, "respondents")
        self._chosen, self._worst = read_flags(chosen, "chosen"), read_flags(worst, "worst")
        self._ranks = None if ranks is None else _ranks(ranks)
        flagged = read_flags(none, "none")
        self._none = np.zeros(count, dtype=bool) if flagged is None else flagged
        self._weights: Floats = np.broadcast_to(1.0, count)
        if weights is not None:
            self._weights = finite_array(weights, "weights", negative=False)
        given = self._columns() | {"tasks": self._labels}
        same_length(**{name: each for name, each in given.items() if each is not None})
        self._things = _shown(things, self._none)
        self._rows: Ints = np.where(self._none, -1, np.cumsum(~self._none) - 1)
        self._tasks = task_numbers(self._labels, self._respondents)
        self._places, self._levels = places_of(self._tasks), None
        if not (chosen is None and worst is None and ranks is None):
            answers = self._chosen, self._worst, self._ranks
            self._levels = levels_of(self._tasks, *answers, self._complain)
        self._circumstances = Circumstances.read(
            count, covariates=covariates, times=times, clusters=clusters, has_categories=True
        )
        self._check_tasks()
        self._reading: Reading | None = None
        self._variables: Variables = {}

    def _columns(self) -> dict[str, Any]:
        return {
            "chosen": self._chosen,
            "worst": self._worst,
            "ranks": self._ranks,
            "none": self._none,
            "respondents": self._respondents,
            "weights": self._weights,
        }

    def _complain(self, tasks: Bools, _: str, problem: str) -> None:
        for row in np.flatnonzero(tasks[self._tasks])[:1]:
            (task,), by = self._labels[[row]], self._respondents
            whose = "" if by is None else f" of respondent {next(iter(by[[row]]))!r}"
            raise InputError(f"task {task!r}{whose} (row {row}): {problem}")

    def _check_tasks(self) -> None:
        tasks, own, clusters = self._tasks, np.empty(self.n_tasks), self._circumstances.clusters
        shared = {"weight": self._weights, "time": self._circumstances.times}
        for name, values in (
            shared | {"cluster": None if clusters is None else clusters.codes}
        ).items():
            if values is not None:
                own[tasks] = values
                differ = np.bincount(tasks, own[tasks] != values) > 0
                self._complain(differ, "", f"its rows must all have the same {name}")
        self._complain(np.bincount(tasks, self._none) > 1, "", 'several rows are "none of these"')
        if isinstance(self._things, Ids):
            twice = shown_twice(tasks[~self._none], self._things, self.n_tasks)
            self._complain(twice, "", SHOWN_TWICE)

    @property
    def n_tasks(self) -> int:
        return int(self._tasks.max()) + 1

    @property
    def respondents(self) -> Any:
        """Who answered each row, or None."""
        return None if self._respondents is None else as_public(self._respondents)

    @property
    def reading(self) -> Reading | None:
        """If these came from `read_choices`: the rows used and skipped, and the columns' roles."""
        return self._reading

    def __len__(self) -> int:
        return len(self._tasks)

    def __getitem__(self, rows: Any) -> Choices:
        """Some of the rows, by a slice, row numbers or a mask."""
        rows = np.atleast_1d(np.arange(len(self))[rows])
        given = {name: each[rows] for name, each in self._columns().items() if each is not None}
        data = Choices(self._things[self._rows[rows]], self._labels[rows], **given)
        data._variables, data._circumstances = self._variables, self._circumstances[rows]
        return data

    def to_frame(self) -> pd.DataFrame:
        """A row for each alternative, in the long layout that `read_choices` takes."""
        import pandas as pd

        shown = as_public(self._things)
        things = pd.DataFrame(shown if isinstance(self._things, Table) else {"item": list(shown)})
        things = things.reset_index(drop=True).reindex(self._rows).reset_index(drop=True)
        answers = {
            "chosen": self._chosen,
            "worst": self._worst,
            "rank": self._ranks,
            "none": self._none if self._none.any() else None,
            "weight": self._weights if (self._weights != 1).any() else None,
        }
        before, after = (
            pd.DataFrame({name: each for name, each in columns.items() if each is not None})
            for columns in ({"respondent": self.respondents, "task": list(self._labels)}, answers)
        )
        return pd.concat([before, things, after], axis=1)

    def __repr__(self) -> str:
        by = self._respondents
        people = "" if by is None else f", by {len(by.compact().labels):,} respondents"
        return f"<Choices: {self.n_tasks:,} tasks in {len(self):,} rows{people}>"


SHOWN_TWICE = "it shows one item twice. If its rows belong to several people, say who answered"


def shown_twice(tasks: Ints, items: Ids, n_tasks: int) -> Bools:
    keys = np.sort(tasks * len(items.labels) + items.codes)
    return np.bincount(keys[1:][np.diff(keys) == 0] // len(items.labels), minlength=n_tasks) > 0


def task_numbers(*keys: Ids | None) -> Ints:
    """Rows with the same keys get the same number, in the order in which they come."""
    import pandas as pd

    numbers: Any = 0
    for key in keys:
        if key is not None:
            numbers = pd.factorize(numbers * len(key.labels) + key.codes)[0]
    return numbers.astype(np.int64, copy=False)


def _ranks(given: Any) -> Floats:
    values = np.asarray(given)
    if values.dtype == object and values.ndim == 1:
        values = np.array([np.nan if is_missing(each) else plain(each) for each in values])
    blank = np.isnan(values) if values.dtype.kind == "f" else None
    if blank is None:
        return finite_array(values, "ranks")
    return np.where(blank, np.nan, finite_array(np.where(blank, 1, values), "ranks"))


def _shown(things: Any, none: Bools) -> Things:
    """The things of the rows that are not "none of these"."""
    if not hasattr(things, "__len__") or isinstance(things, str | Mapping):
        things = as_things(things, "things")
    same_length(things=things, tasks=none)
    if none.all():
        raise InputError('every row is "none of these"')
    if none.any():
        rows = np.flatnonzero(~none)
        if isinstance(things, list | tuple):
            things = [things[row] for row in rows]
        else:
            things = things.iloc[rows] if hasattr(things, "iloc") else things[rows]
    return as_things(things, "things", blanks=True)
