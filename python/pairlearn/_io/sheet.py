"""A file or DataFrame as a header and columns of cells, each row knowing its line."""

from __future__ import annotations

import copy
import operator
import re
import unicodedata
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from .._base.labels import is_missing, listed, plain
from .._base.types import Bools, Floats, Ints
from .._base.validation import warn
from .._data.things import Ids, holds_vectors
from ..errors import InputError

_MAX_COLUMNS = 20_000
NESTED = "#NESTED!"
"""In place of a record's cell that holds more than a list of names."""
RAGGED = "more cells than the header has: quote any text that holds the separator"
# What survey tools write under a question that has no parts.
_SUBHEADINGS = {"response", "open_ended_response"}


def check_width(n_columns: int, name: object) -> None:
    if n_columns > _MAX_COLUMNS:
        raise InputError(f"{name} has more than the limit of {_MAX_COLUMNS:,} columns")


def key(name: object) -> str:
    """Headers match in any case, and with spaces, dashes or underscores."""
    return re.sub(r"[\s_-]+", "_", str(tidy(name)).casefold())


def tidy(cell: Any) -> Any:
    if not isinstance(cell, str):
        return "" if is_missing(cell) else plain(cell)
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip().strip("\u200b")


@dataclass(eq=False)
class Sheet:
    name: str
    header: list[Hashable]
    _load: Callable[[Collection[int]], Any]
    decimal: str | None
    is_file: bool = True
    separator: str | None = None
    first_line: int | None = None
    """None where rows are not lines."""
    skipped: dict[str, list[int]] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)
    """What was worked out about the whole sheet, for the next column that needs it."""

    def load(self, text_columns: Collection[int] = ()) -> None:
        """Read the rows. Blank cells become "", or NaN in a column already parsed as numbers."""
        frame, as_text = self._load(text_columns), set(text_columns)
        self.columns, self._vectors = list[Ids | Floats](), dict[int, Any]()
        for index, (_, values) in enumerate(frame.items()):
            if holds_vectors(values):
                self._vectors[index] = values.to_numpy()
                self.columns.append(Ids(values.notna().to_numpy(np.int64), ("", NESTED)).compact())
            else:
                self.columns.append(_column(values, index in as_text))
        self._rows: Ints = np.arange(len(frame))
        self._all_columns, filled = self.columns, np.zeros(len(frame), dtype=bool)
        for index, column in enumerate(self.columns):
            filled |= (present := ~blanks(column))
            if index >= len(self.header) and present.any():
                raise self.error(int(present.argmax()), RAGGED)
        self.n_rows = int(filled.sum())
        self._keep(filled)
        if self.is_file:
            self._skip_repeated_headers()
        self._skip_survey_headers()
        self._data_rows = self._rows
        if not len(self):
            raise InputError(f"{self.name} has no rows below its header")

    def vectors(self, index: int) -> list[Any] | None:
        """The column's cells, if they are vectors."""
        return list(self._vectors[index][self._rows]) if index in self._vectors else None

    def _skip_repeated_headers(self) -> None:
        repeated = np.full(len(self), len(self.header) > 1)
        for label, column in zip(self.header, self.columns, strict=False):
            if repeated.any():
                repeated &= matches(column, partial(operator.eq, label))
        if repeated.any():
            warn(f"{self.place(int(repeated.argmax()))}: the header comes again, and is skipped")
            self.skip(repeated, "repeating the header")

    def _skip_survey_headers(self) -> None:
        """Survey tools put the questions' wording, and perhaps their ids, under the header."""
        texts = [
            each
            for each in zip(self.header, self.columns, strict=False)
            if isinstance(each[1], Ids)
        ]
        top = [[cell_at(column, row) for _, column in texts] for row in range(min(2, len(self)))]
        count = max(
            (
                row + 1
                for row, cells in enumerate(top)
                if any('{"ImportId"' in str(cell) for cell in cells)
            ),
            default=0,
        )
        if not count and len(self) > 2 and len(self.header) > 1 and _is_wording(texts, top[0]):
            warn(f"{self.place(0)}: skipped as a second row of the header")
            count = 1
        self.skip(np.arange(len(self)) < count, "more rows of the header")

    def _keep(self, kept: Bools) -> None:
        if not kept.all():
            self._rows = self._rows[kept]
            self.columns = [
                column[kept].compact() if isinstance(column, Ids) else column[kept]
                for column in self.columns
            ]

    def only(self, rows: Any, indices: Collection[int] | None = None) -> Sheet:
        """Some rows, which keep their lines and their account. With `indices`, only those columns
        are fit for use."""
        part = copy.copy(self)
        part._rows, part.columns = self._rows[rows], list(self.columns)
        for index in range(len(self.columns)) if indices is None else indices:
            column = self.columns[index]
            part.columns[index] = (
                column[rows].compact() if isinstance(column, Ids) else column[rows]
            )
        return part

    def reshaped(self, header: list[Hashable], columns: list[Ids | Floats], rows: Ints) -> Sheet:
        """Other columns, whose cells came from those rows."""
        other = replace(self, header=header)
        other.columns, other._rows = columns, self._rows[rows]
        other.n_rows, other._lines = self.n_rows, self._lines
        return other

    def rows_behind(self, reshaped: Sheet) -> Ints:
        """For each row of a sheet that was made from this one, the row that it came from."""
        return np.searchsorted(self._rows, reshaped._rows)

    def count(self, rows: Any = slice(None)) -> int:
        """Rows of the file. After `reshaped`, several of the sheet's come from one."""
        return len(np.unique(self._rows[rows]))

    def skip(self, rows: Bools, reason: str | None) -> None:
        """With no reason, they were no rows of the file."""
        if rows.any():
            if reason is not None:
                self.skipped.setdefault(reason, []).extend(dict.fromkeys(self.lines(rows)))
            self._keep(~rows)

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def ordinals(self) -> Ints:
        """Each row's place among the rows of data, counting those that were skipped since."""
        if len(self) == len(self._data_rows):
            return np.arange(len(self))
        return np.searchsorted(self._data_rows, self._rows)

    @cached_property
    def _lines(self) -> Ints:
        """Of every row as loaded. A quoted cell can hold line breaks."""
        heights = np.ones(len(self._all_columns[0]), np.int64)
        for column in self._all_columns if self.separator else []:
            if isinstance(column, Ids):
                breaks = np.array([str(cell).count("\n") for cell in column.labels], np.int64)
                heights += breaks[column.codes]
        return (self.first_line or 0) + np.cumsum(heights) - heights

    def lines(self, rows: Any) -> list[int]:
        return self._lines[self._rows[rows]].tolist()

    def place(self, row: int) -> str:
        return f"{self.name}, {'row' if self.first_line is None else 'line'} {self.lines([row])[0]}"

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.place(row)}: {problem}")

    @cached_property
    def keys(self) -> list[str]:
        return list(map(key, self.header))

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for index, name in enumerate(self.keys):
            places.setdefault(name, []).append(index)
        return places

    def find(self, *names: object) -> int | None:
        """The column with the first of these names that the header has."""
        for name in names:
            found = self._places.get(key(name), [])
            if len(found) > 1:
                raise InputError(f"{self.name} has {len(found)} columns named {name!r}: rename one")
            if found:
                return found[0]
        return None

    def require(self, name: object, option: str) -> int:
        if (index := self.find(name)) is None:
            raise InputError(
                f"{self.name} has no column {name!r} for {option}=; it has "
                f"{listed(self.header, 12)}"
            )
        return index


def _is_wording(columns: list[tuple[Hashable, Any]], cells: list[Any]) -> bool:
    """Whether a first row spells out a column's name, or asks questions, as no other row does."""

    def letters(text: Any) -> str:
        return re.sub(r"[\W_]", "", str(text)).casefold()

    def is_question(cell: Any) -> bool:
        return str(cell).endswith("?") and " " in str(cell)

    filled = [(*each, cell) for each, cell in zip(columns, cells, strict=True) if cell != ""]
    if filled and all(key(cell) in _SUBHEADINGS for *_, cell in filled):
        return True
    spelled = (
        column
        for label, column, cell in filled
        if len(letters(label)) > len("second") and letters(cell) == letters(label)
    )
    asking = [column for _, column, cell in filled if is_question(cell)]
    return any((column.codes == column.codes[0]).sum() == 1 for column in spelled) or (
        len(asking) > 1 and all(matches(column, is_question).sum() == 1 for column in asking)
    )


def cell_at(column: Ids | Floats, row: int) -> Any:
    return column.labels[column.codes[row]] if isinstance(column, Ids) else column[row]


def matches(column: Ids | Floats, test: Callable[[Any], bool]) -> Bools:
    if not isinstance(column, Ids):
        return np.zeros(len(column), dtype=bool)
    passed = np.array(list(map(test, column.labels)), dtype=bool)
    return passed[column.codes] if passed.any() else np.zeros(len(column), dtype=bool)


def blanks(column: Ids | Floats) -> Bools:
    return matches(column, lambda cell: cell == "") if isinstance(column, Ids) else np.isnan(column)


def _column(values: Any, as_text: bool) -> Ids | Floats:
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
