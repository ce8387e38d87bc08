"""A file or DataFrame as a header and columns of cells, each row knowing its line."""

from __future__ import annotations

import copy
import csv
import operator
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from .._base.labels import listed, suggestion
from .._base.names import NESTED
from .._base.numbers import number_in
from .._base.options import option
from .._base.types import Bools, Ints
from .._base.validation import warn
from .._data.things import Ids
from .._data.vectors import holds_vectors
from ..errors import InputError
from . import surveys
from .columns import Column, blanks, cell_at, column_of, key, matches

_MAX_COLUMNS = 20_000
RAGGED = "more cells than the header has: quote any text that holds the separator"


def check_width(n_columns: int, name: object) -> None:
    if n_columns > _MAX_COLUMNS:
        raise InputError(f"{name} has more than the limit of {_MAX_COLUMNS:,} columns")


def names_in(given: Any) -> list[Any]:
    """Those of an option that lists columns. On the command line they are one text, in which a name
    that holds a comma is in double quotes."""
    if isinstance(given, str):
        parts = next(csv.reader([given.replace("\n", " ")], skipinitialspace=True), [])
        return [name.strip() for name in parts if name.strip()]
    return list(given) if isinstance(given, list | tuple) else [given]


class Made(NamedTuple):
    """A column of a sheet that is made from another."""

    label: Hashable
    cells: Column
    sources: Iterable[int] = ()
    """The other's columns that it came from."""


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
    sources: list[set[int]] | None = None
    """After `reshaped`, the file's columns behind each."""
    columns: list[Column] = field(init=False, default_factory=list)
    wording: list[str] = field(init=False, default_factory=list)
    """A survey's text for each column, if it has a row of them."""

    def load(self, text_columns: Collection[int] = ()) -> None:
        """Read the rows. Blank cells become "", or NaN in a column already parsed as numbers."""
        if self.columns and all(isinstance(self.columns[at], Ids) for at in text_columns):
            return
        self.skipped.clear()
        frame, as_text = self._load(text_columns), set(text_columns)
        self.columns, self._vectors = [], dict[int, Any]()
        for index, (_, values) in enumerate(frame.items()):
            if holds_vectors(values):
                self._vectors[index] = values.to_numpy()
                self.columns.append(Ids(values.notna().to_numpy(np.int64), ("", NESTED)).compact())
            else:
                self.columns.append(column_of(values, index in as_text))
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
        self._skip_survey_rows()
        self._data_rows = self._rows
        if not len(self):
            raise InputError(f"{self.name} has no rows below its header")

    def as_written(self, indices: Collection[int]) -> list[Column]:
        """Those columns, with the text of any that were parsed as numbers, where 007 became 7."""
        texts = self.notes.setdefault("texts", {})
        parsed = [at for at in indices if self.separator and not isinstance(self.columns[at], Ids)]
        if unread := set(parsed) - texts.keys():
            frame = self._load(unread)
            texts |= {at: column_of(frame.iloc[:, at], True) for at in unread}
        return [texts[at][self._rows] if at in parsed else self.columns[at] for at in indices]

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

    def _skip_survey_rows(self) -> None:
        count = surveys.n_rows_of_ids(self.columns) if self.columns else 0
        if not count and self.columns and surveys.starts_with_wording(self.header, self.columns):
            warn(f"{self.place(0)}: skipped as a second row of the header")
            count = 1
        self.wording = [str(cell_at(column, 0)) for column in self.columns if count]
        self.skip(np.arange(len(self)) < count, "more rows of the header")
        # An author who has only previews wants to try the analysis.
        if self.columns and not (are_previews := surveys.previews(self.keys, self.columns)).all():
            self.skip(are_previews, "previews or tests of the survey")

    def blank_out(self, words: Collection[str], but: Collection[int | None]) -> None:
        keys = {key(word).removesuffix(".0") for word in words}
        numbers = [number_in(word, ".") for word in words]

        def blanked(column: Column) -> Column:
            if not isinstance(column, Ids):
                return np.where(np.isin(column, numbers), np.nan, column)
            return column.relabelled(lambda x: "" if key(x).removesuffix(".0") in keys else x)

        self.columns = [x if at in but else blanked(x) for at, x in enumerate(self.columns)]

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

    def carried(self, index: int, rows: Any) -> Made:
        return Made(self.header[index], self.columns[index][rows], [index])

    def behind(self, indices: Iterable[int]) -> set[int]:
        """The file's columns that these came from."""
        if self.sources is None:
            return set(indices)
        return {source for index in indices for source in self.sources[index]}

    def reshaped(self, rows: Ints, made: Sequence[Made]) -> Sheet:
        """Other columns, whose cells came from those rows."""
        sources = [self.behind(each.sources) for each in made]
        other = replace(self, header=[each.label for each in made], sources=sources)
        other.columns = [x.compact() if isinstance(x, Ids) else x for _, x, _ in made]
        other._rows = self._rows[rows]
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

    def find_all(self, given: Any) -> list[int] | None:
        """The columns that an option lists, or None if some are not there."""
        is_one = self.find(given) is not None
        found = [self.find(name) for name in ([given] if is_one else names_in(given))]
        return None if None in found or not found else [at for at in found if at is not None]

    def require_all(self, given: Any, keyword: str) -> list[int]:
        if (found := self.find_all(given)) is not None:
            if len(set(found)) < len(found):
                raise InputError(f"{self.name}: {option(keyword)} lists a column twice")
            return found
        names = names_in(given)
        is_list = any(self.find(name) is not None for name in names)
        return [self.require(name, keyword) for name in (names if is_list else [given])]

    def require(self, name: object, keyword: str, others: Collection[str] = ()) -> int:
        """The option also takes the `others`, which are no columns."""
        if (index := self.find(name)) is None:
            hint = suggestion(name, [*others, *self.header])
            raise InputError(
                f"{self.name} has no column {name!r} for {option(keyword)}{hint or '.'} It has "
                f"{listed(self.header, 12)}"
            )
        return index
