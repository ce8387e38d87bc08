"""Which rows are used: those that `where` keeps, less any that are invalid."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.labels import listed
from .._base.types import Bools
from .._base.validation import warn
from .._data.things import Ids
from ..errors import InputError
from . import cells
from .outcomes import FLAGS
from .sheet import Sheet, cell_at, key, matches


def keep_where(sheet: Sheet, where: Mapping[Any, Any]) -> None:
    for name, wanted in where.items():
        index = sheet.require(name, "where")
        is_many = isinstance(wanted, Collection) and not isinstance(wanted, str)
        forms = set(map(_form, wanted if is_many else [wanted]))
        column = sheet.columns[index]
        assert isinstance(column, Ids), "the column was loaded as text"
        kept = np.isin([_form(cell) for cell in column.labels], list(forms))[column.codes]
        if not kept.any():
            raise InputError(
                f"{sheet.name}: where= keeps no row. {sheet.header[index]!r} is "
                f"{listed(column.labels)}, and never {wanted!r}"
            )
        sheet.skip(~kept, f"with another {sheet.header[index]!r}")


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
        row, count = int(invalid.argmax()), int(invalid.sum())
        problem = next(each for each in self._faults if each.rows[row]).describe(row)
        tally = f"{count:,} of {len(sheet):,} rows {'is' if count == 1 else 'are'} invalid"
        if invalid.all():
            raise sheet.error(row, problem)
        if not self._skip:
            raise sheet.error(
                row, f"{problem}. {tally}: mend them, or leave them out with skip_invalid=True"
            )
        lines, place, kept = sheet.lines(invalid), sheet.place(row), np.ones(len(sheet), dtype=bool)
        for fault in self._faults:
            sheet.skip(fault.rows[kept], fault.reason)
            kept &= ~fault.rows
        warn(f"{tally} and left out (at {listed(lines, 10)}). {place}: {problem}")
        self._faults = []
        return kept
