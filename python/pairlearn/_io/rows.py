"""Which rows are used: those that `where` keeps, less any that are invalid."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.labels import listed
from .._base.options import option
from .._base.types import Bools
from .._base.validation import warn
from .._data.things import Ids
from ..errors import InputError
from . import cells
from .columns import cell_at, key, matches
from .outcomes import FLAGS
from .sheet import Sheet

_MAX_PARTS = 1000


@dataclass(frozen=True)
class Each:
    """As a value in `where`: each value of the column in turn, or each of some."""

    among: list[Any] | None


def parts(sheet: Sheet, where: Mapping[Any, Any]) -> Iterator[tuple[Hashable, Sheet]]:
    """The rows that `where` keeps, as one part named None unless it asks for `Each`."""
    _keep_where(sheet, where)
    name = next((name for name, wanted in where.items() if isinstance(wanted, Each)), None)
    if name is None:
        yield None, sheet
        return
    column = cells.names(sheet, sheet.require(name, "by"))
    if len(column.labels) > _MAX_PARTS:
        raise InputError(
            f"{sheet.name}: {name!r} has {len(column.labels):,} values, and the limit for separate "
            f"fits is {_MAX_PARTS:,}"
        )
    rows = np.split(
        np.argsort(column.codes, kind="stable"), np.bincount(column.codes).cumsum()[:-1]
    )
    for code in np.argsort([each[0] for each in rows]):
        yield column.labels[code], sheet.only(rows[code])


def filters(sheet: Sheet, where: Mapping[Any, Any] | None) -> list[int]:
    pairs = (where or {}).items()
    return [
        sheet.require(name, "by" if isinstance(each, Each) else "where") for name, each in pairs
    ]


def _keep_where(sheet: Sheet, where: Mapping[Any, Any]) -> None:
    for name, wanted in where.items():
        if isinstance(wanted, Each) and (wanted := wanted.among) is None:
            continue
        index = sheet.require(name, "where")
        column = sheet.columns[index]
        assert isinstance(column, Ids), "the column was loaded as text"
        if not (kept := rows_with(column, wanted)).any():
            raise InputError(
                f"{sheet.name}: {option('where')} keeps no row. {sheet.header[index]!r} is "
                f"{listed(column.labels)}, and never {wanted!r}"
            )
        sheet.skip(~kept, f"with another {sheet.header[index]!r}")


def rows_with(column: Any, wanted: Any) -> Bools:
    """That value, or one of a list, however it is spelled."""
    is_many = isinstance(wanted, Collection) and not isinstance(wanted, str)
    forms = set(map(_form, wanted if is_many else [wanted]))
    return matches(column, lambda cell: _form(cell) in forms)


def _form(cell: Any) -> str:
    """The same for TRUE, true and 1, for 2 and 2.0, and for a date and its midnight."""
    text = cells.as_text(cell).strip().casefold().removesuffix(".0").removesuffix(" 00:00:00")
    return f"{FLAGS[text]:.0f}" if key(text) in ("true", "false") else text


@dataclass(frozen=True)
class _Fault:
    rows: Bools
    reason: str
    describe: Callable[[int], str]


class Faults:
    """Invalid rows are gathered, so that one error can count them all."""

    def __init__(self, sheet: Sheet, *, skip: bool) -> None:
        self._sheet, self._skip, self._faults = sheet, skip, list[_Fault]()

    def add(self, rows: Bools, reason: str, describe: Callable[[int], str]) -> None:
        if rows.any():
            self._faults.append(_Fault(rows, reason, describe))

    def add_gaps(self, index: int, *, blank: bool = True, numeric: bool = False) -> None:
        sheet = self._sheet
        column, label = sheet.columns[index], sheet.header[index]
        gaps = cells.gaps(column, blank=blank)
        self.add(gaps, f"with no {label!r}", lambda row: cells.gap_at(sheet, index, row))
        if numeric:
            self.add(
                ~gaps
                & matches(column, lambda cell: not (cells.is_number(cell) or key(cell) in FLAGS)),
                f"with no number for {label!r}",
                lambda row: f"{label!r} is {cell_at(column, row)!r}, which is not a number",
            )

    @property
    def rows(self) -> Bools:
        return np.any(
            [np.zeros(len(self._sheet), bool), *(each.rows for each in self._faults)], axis=0
        )

    def settle(self) -> Bools | slice:
        """Raises, or leaves them out of the sheet. Returns which of its rows remain."""
        sheet, invalid = self._sheet, self.rows
        if not self._faults:
            return slice(None)
        row, count = int(invalid.argmax()), sheet.count(invalid)
        problem = next(each for each in self._faults if each.rows[row]).describe(row)
        tally = f"{count:,} of {sheet.count():,} rows {'is' if count == 1 else 'are'} invalid"
        if invalid.all():
            raise sheet.error(row, problem)
        if not self._skip:
            raise sheet.error(
                row,
                f"{problem}. {tally}: mend them, or leave them out with "
                f"{option('skip_invalid', True)}",
            )
        lines, place, kept = sheet.lines(invalid), sheet.place(row), np.ones(len(sheet), dtype=bool)
        for fault in self._faults:
            sheet.skip(fault.rows[kept], fault.reason)
            kept &= ~fault.rows
        warn(f"{tally} and left out (at {listed(dict.fromkeys(lines), 10)}). {place}: {problem}")
        self._faults = []
        return kept
