"""A column of cells: numbers, where a blank is NaN, or labels, where it is ""."""

import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np

from .._base.labels import is_missing, plain
from .._base.names import folded
from .._base.types import Bools, Floats, Ints
from .._data.things import Ids

Column: TypeAlias = Ids | Floats


def key(name: object) -> str:
    """Headers match in any case, and with spaces, dashes or underscores."""
    return re.sub(r"[\s_-]+", "_", str(tidy(name)).casefold())


def tidy(cell: Any) -> Any:
    if isinstance(cell, str):
        return folded(cell)
    return "" if is_missing(cell) else plain(cell)


def cell_at(column: Ids | Floats, row: int) -> Any:
    return column.labels[column.codes[row]] if isinstance(column, Ids) else column[row]


def matches(column: Ids | Floats, test: Callable[[Any], bool]) -> Bools:
    if not isinstance(column, Ids):
        return np.zeros(len(column), dtype=bool)
    passed = np.array(list(map(test, column.labels)), dtype=bool)
    return passed[column.codes] if passed.any() else np.zeros(len(column), dtype=bool)


def blanks(column: Ids | Floats) -> Bools:
    return matches(column, lambda cell: cell == "") if isinstance(column, Ids) else np.isnan(column)


def column_of(values: Any, as_text: bool) -> Ids | Floats:
    import pandas as pd

    if values.dtype.kind == "f" and not as_text:
        return values.to_numpy(dtype=np.float64, na_value=np.nan)
    if isinstance(values.dtype, np.dtype) and values.dtype.kind == "i":
        return Ids.read(values.to_numpy(), "column")
    try:
        codes, cells = (
            (values.cat.codes.to_numpy(), values.cat.categories)
            if values.dtype == "category"
            else pd.factorize(values)
        )
    except TypeError:
        codes, cells = pd.factorize(
            values.map(lambda cell: frozenset(cell) if isinstance(cell, set) else repr(cell))
        )
    codes, labels = codes.astype(np.int64, copy=False), tuple(cells.tolist())
    if codes.min(initial=0) < 0:  # how pandas marks a missing cell
        codes, labels = codes + 1, ("", *labels)
    ids = Ids(codes, labels).relabelled(tidy)
    return ids.compact() if values.dtype == "category" else ids


def as_ids(column: Column) -> Ids:
    if isinstance(column, Ids):
        return column
    return Ids.read(column, "column", blanks=True).relabelled(lambda x: "" if x is None else x)


def codes_of(column: Column) -> Ints:
    return column.codes if isinstance(column, Ids) else np.unique(column, return_inverse=True)[1]


def stacked(columns: Sequence[Column | None], count: int) -> Column:
    """One below another. None is a blank column."""
    if not any(isinstance(each, Ids) for each in columns):
        return np.concatenate([np.full(count, np.nan) if x is None else x for x in columns])
    code_of: dict[Hashable, int] = {}
    codes = []
    for each in columns:
        ids = Ids(np.zeros(count, np.int64), ("",)) if each is None else as_ids(each)
        recoded = np.array([code_of.setdefault(x, len(code_of)) for x in ids.labels], np.int64)
        codes.append(recoded[ids.codes])
    return Ids(np.concatenate(codes), tuple(code_of))


def joined_ids(columns: Sequence[Column]) -> tuple[Ints, tuple[Hashable, ...]]:
    """Codes by row and column, and the labels that they share. A blank has the code -1."""
    both = as_ids(stacked(columns, len(columns[0])))
    codes = np.where(blanks(both), -1, both.codes)
    return codes.reshape(len(columns), -1).T, both.labels


def repeats(codes: Ints) -> Bools:
    """For codes by row and column, the cells that their row has had before."""
    order = np.argsort(codes, axis=1, kind="stable")
    again = np.zeros(codes.shape, dtype=bool)
    is_same = np.diff(np.take_along_axis(codes, order, axis=1), axis=1) == 0
    np.put_along_axis(again, order[:, 1:], is_same, axis=1)
    return again & (codes >= 0)
