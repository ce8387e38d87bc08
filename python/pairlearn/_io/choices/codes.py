"""Levels that are numbered from 1, with 0 for "none of these", as Sawtooth exports them."""

import numpy as np

from ..._base.types import Bools, Ints
from .. import cells
from ..columns import Column, as_ids, matches

# With fewer tasks, each may have a row of zeros by chance.
_ENOUGH_TASKS = 8
# Two codes say as much as numbers as they would as levels.
_FEWEST_LEVELS, _MOST_LEVELS = 3, 50


def _zeros(column: Column) -> Bools:
    return column == 0 if isinstance(column, np.ndarray) else matches(column, _is_zero)


def _is_zero(cell: object) -> bool:
    return cells.as_code(cell) == "0"


def zero_rows(columns: list[Column], tasks: Ints) -> Bools:
    """Rows of zeros, if every task has one, and some attribute is 0 nowhere else."""
    found = np.ones(len(tasks), dtype=bool)
    for column in columns:
        if not (found := found & _zeros(column)).any():
            return found
    is_regular = tasks.max() + 1 >= _ENOUGH_TASKS and (np.bincount(tasks, found) == 1).all()
    is_apart = any(np.array_equal(_zeros(x), found) and len(as_ids(x).labels) > 2 for x in columns)
    return found & is_regular & is_apart


def are_level_codes(column: Column) -> bool:
    """A 0 among them is an attribute that does not apply."""
    labels = set(map(cells.as_code, as_ids(column).compact().labels)) - {"", "0"}
    is_few = _FEWEST_LEVELS <= len(labels) <= _MOST_LEVELS
    return is_few and labels == {str(code + 1) for code in range(len(labels))}
