"""For a row for each alternative: which column tells the tasks apart, and which are attributes."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from .._base.labels import listed
from .._base.options import option
from .._base.types import Bools, Floats, Ints
from .._base.validation import warn
from .._data.choices import task_numbers
from .._data.levels import places_of
from .._data.things import Ids
from . import cells, outcomes
from .columns import Column, as_ids, codes_of
from .sheet import Sheet
from .variables import is_personal

# With fewer rows, an attribute may differ in each, or rise by ones, by chance.
_ENOUGH_ROWS = 18
# Pairs of rows that are answers of their own have one win each in 1 file of 4,000.
_ENOUGH_TASKS = 12
# What pandas, R and Polars call the row numbers that they wrote with no name.
_UNNAMED = re.compile(r"|unnamed:_\d+|\.\.\.\d+|__index_level_\d+__")
# Most columns show within so many rows that they neither count rows nor tell tasks apart.
_FIRST_ROWS = 1000


def varies(column: Column, groups: Ints, rows: Any = slice(None)) -> bool:
    """Whether some group has two values in those rows."""
    values = (column.codes if isinstance(column, Ids) else np.nan_to_num(column, nan=np.inf))[rows]
    seen = np.zeros(groups.max() + 1, values.dtype)
    seen[groups[rows]] = values
    return bool((seen[groups[rows]] != values).any())


def attributes_among(
    sheet: Sheet,
    tasks: Ints,
    taken: Collection[int],
    categorical: Collection[int],
    shown: Any,
    respondent: int | None,
) -> list[int]:
    """The columns that differ within a task in the rows `shown`, and neither count the rows nor
    identify who answered."""
    people = None if respondent is None else as_ids(sheet.columns[respondent])

    def is_spare(at: int, column: Column) -> bool:
        if _UNNAMED.fullmatch(sheet.keys[at]) or _counts_rows(column, tasks):
            return True
        return people is not None and is_personal(column, people, tasks)

    # Against "none of these" alone, things differ from task to task.
    groups = tasks if np.bincount(tasks[shown]).max(initial=0) > 1 else np.zeros_like(tasks)
    return [
        at
        for at, column in enumerate(sheet.columns[: len(sheet.header)])
        if at not in taken
        and varies(column, groups, shown)
        and (at in categorical or not is_spare(at, column))
    ]


def warn_of_idle(sheet: Sheet, categorical: Collection[int], attributes: Collection[int]) -> None:
    if idle := [sheet.header[at] for at in categorical if at not in attributes]:
        warn(
            f"{sheet.name}: {option('categorical')} has no effect on {listed(idle)}, which is no "
            "attribute"
        )


def _counts_rows(column: Column, tasks: Ints) -> bool:
    """Through the file, or within each task."""
    if len(column) < _ENOUGH_ROWS:
        return False
    if isinstance(column, Ids):
        texts = list(map(cells.as_text, column.labels))
        if not all(x.isascii() and x.isdecimal() and len(x) < 20 for x in texts):
            return len(texts) == len(column) and not any(map(cells.is_number, texts))
        column = np.array(texts, float)[column.codes]
    first = slice(_FIRST_ROWS)
    return _are_counts(column[first], tasks[first], is_whole=False) and _are_counts(
        column, tasks, is_whole=True
    )


def _are_counts(numbers: Floats, tasks: Ints, *, is_whole: bool) -> bool:
    if (numbers % 1 != 0).any():
        return False
    if not np.ptp(numbers - places_of(tasks)) and numbers.min() <= 1:
        return True
    if len(np.unique(numbers)) < len(numbers):
        return False
    # Filters leave gaps in them, and sorting mixes them.
    return bool(not is_whole or (np.diff(numbers) > 0).all() or np.ptp(numbers) < 2 * len(numbers))


def flags_in(column: Column) -> Bools | None:
    """If every cell is one."""
    flags = outcomes.translated(as_ids(column), lambda cell: outcomes.MARKS.get(cell, np.nan))
    return None if np.isnan(flags).any() else flags == 1


def task_column(sheet: Sheet, chosen: int, respondent: int | None) -> int | None:
    """One that, with the respondent, parts the rows into tasks that each have one chosen."""
    if (flags := flags_in(sheet.columns[chosen])) is None or flags.sum() < _ENOUGH_TASKS:
        return None
    by = None if respondent is None else as_ids(sheet.columns[respondent])
    for at, column in enumerate(sheet.columns[: len(sheet.header)]):
        if at != chosen and np.bincount(codes_of(column[:_FIRST_ROWS])).max() > 1:
            tasks = task_numbers(as_ids(column), by)
            if (np.bincount(tasks, flags) == 1).all() and np.bincount(tasks).min() > 1:
                return at
    return None


def are_mirrored(sheet: Sheet, first: int, second: int) -> bool:
    """Whether each pair comes twice, with its sides swapped."""
    both = Ids.joined(*(as_ids(sheet.columns[at]) for at in (first, second)))
    a, b = both.codes.reshape(2, -1)
    return np.array_equal(np.sort(a * len(both.labels) + b), np.sort(b * len(both.labels) + a))
