"""What cells mean: names, bundles, numbers and attributes."""

import re
import unicodedata
from ast import literal_eval
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from .._base.labels import listed, plain
from .._base.names import BROKEN_CELLS, NESTED, NEVER_CALCULATED
from .._base.numbers import number_in
from .._base.options import option
from .._base.text import from_inert
from .._base.types import Bools, Floats
from .._base.validation import warn
from .._data.sets import Sets
from .._data.things import Ids
from ..errors import InputError
from .columns import blanks, cell_at, key, matches, tidy
from .sheet import Sheet
from .sources import warn_of_guess

_NO_NUMBER = {"", "na", "n/a", "#n/a", "nan", "null", "-", "\u2013", "?", "."}

_CODE = re.compile(r"0\d+")
_WITH_UNIT = re.compile(
    r"(?:[A-Z]{3} |(?:Rs|Rp|RM|Fr|kr|zł)\.? ?)?[-+]?\d[\d.,]*\s*[^\d\s.,+-]*\d?"
)


class Formatted(float):
    """A workbook's number that shows with a currency, a unit or fixed decimals."""

    shown: str

    def __str__(self) -> str:
        return as_text(float(self))


class Percent(float):
    """A workbook's cell that shows as 5%, which is 5 here as it is from text."""

    def __str__(self) -> str:
        return f"{self:.15g}%"


def filled(sheet: Sheet, index: int) -> Ids | Floats:
    column = sheet.columns[index]
    for row in np.flatnonzero(gaps(column))[:1]:
        raise sheet.error(row, f"{gap_at(sheet, index, row)}: fill it in or remove the row")
    return column


def gaps(column: Ids | Floats, *, blank: bool = True, numeric: bool = False) -> Bools:
    """Cells with nothing usable: a spreadsheet's errors, blanks, and for numbers words like NA."""
    if not isinstance(column, Ids):
        return np.isnan(column)
    return matches(
        column,
        lambda cell: (
            isinstance(cell, str)
            and (
                cell in BROKEN_CELLS
                or (blank and not cell)
                or (numeric and cell.casefold() in _NO_NUMBER)
            )
        ),
    )


def gap_at(sheet: Sheet, index: int, row: int) -> str:
    cell, label = cell_at(sheet.columns[index], row), sheet.header[index]
    if cell == NEVER_CALCULATED:
        return f"{label!r} is a formula that was never calculated (open the workbook and save it)"
    if cell == NESTED:
        return f"{label!r} holds a nested record or a vector, and not a name or a number"
    return f"{label!r} is {cell!r}" if isinstance(cell, str) and cell else f"{label!r} is blank"


def names(sheet: Sheet, index: int, *, allow_blank: bool = False) -> Ids:
    """Names from a file are always text, so that a workbook agrees with its CSV."""
    column = sheet.columns[index] if allow_blank else filled(sheet, index)
    if not isinstance(column, Ids):  # parsed as numbers, beside a twin column of text
        column = Ids.read(column, "column")
    warn_of_encoding(sheet, column.labels)
    rows = np.flatnonzero(matches(column, lambda cell: "\n" in str(cell)))
    are_essays = len(rows) > max(1, len(column) / 2)
    if len(rows) and not are_essays and sheet.separator is not None:
        warn(f"{sheet.place(rows[0])}: a name runs over several lines. Is a quote left open?")
    return column.relabelled(as_name) if sheet.is_file else column


def warn_of_encoding(sheet: Sheet, labels: Iterable[Any]) -> None:
    """Once for a file."""
    if (guess := sheet.notes.get("encoding")) and warn_of_guess(sheet.name, guess, labels):
        del sheet.notes["encoding"]


def written(sheet: Sheet, index: int) -> list[str]:
    """A column that was loaded as text, as people see it."""
    column = filled(sheet, index)
    assert isinstance(column, Ids)
    warn_of_encoding(sheet, column.labels)
    texts = [x.shown if isinstance(x, Formatted) else str(as_name(x)) for x in column.labels]
    return [texts[code] for code in column.codes.tolist()]


def as_name(cell: Any) -> Any:
    return cell if isinstance(cell, frozenset) else from_inert(as_text(cell))


def as_code(cell: object) -> str:
    """The same for 2, 02 and 2.0, and for any letter case."""
    text = key(as_text(cell)).removesuffix(".0")
    return text.lstrip("0") or "0" if text.isdecimal() else text


def as_text(cell: Any) -> str:
    return str(int(cell) if type(cell) is float and cell.is_integer() else cell)


def _look(label: Hashable) -> str:
    return "".join(unicodedata.normalize("NFKC", str(label)).casefold().split()).rstrip(".\u3002")


def warn_of_lookalikes(sheet: Sheet, labels: Collection[Hashable]) -> None:
    seen: dict[str, Hashable] = {}
    pairs = [
        (seen[form], label)
        for label in labels
        if seen.setdefault(form := _look(label), label) != label
    ]
    if pairs:
        more = f", as do {len(pairs) - 1} more" if len(pairs) > 1 else ""
        warn(
            f"{sheet.name}: {listed(pairs[0])} differ only in width, a full stop, case or "
            f"spacing{more}, and are kept apart"
        )


def is_set(cell: Any) -> bool:
    """Also as pandas writes one to a CSV file."""
    return isinstance(cell, frozenset) or (isinstance(cell, str) and cell.startswith("frozenset("))


def split_bundle(cell: Any, separator: str) -> frozenset[Any]:
    if isinstance(cell, frozenset):
        return cell
    if is_set(cell):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            return frozenset(tidy(str(each)) for each in literal_eval(cell[len("frozenset") :]))
    return frozenset(filter(None, map(tidy, str(cell).split(separator))))


def bundles(sheet: Sheet, ids: Ids, separator: str) -> Sets:
    for row in np.flatnonzero(matches(ids, lambda cell: cell == ""))[:1]:
        warn(f"{sheet.place(row % len(sheet))}: a blank cell is read as the empty bundle")
    sets = Sets.from_iterables(split_bundle(cell, separator) for cell in ids.labels)
    warn_of_lookalikes(sheet, sets.elements)
    return sets[ids.codes]


def hint_at_bundles(sheet: Sheet, labels: Collection[Hashable]) -> None:
    sample = [label for label, _ in zip(labels, range(2000), strict=False)]
    for separator in filter("".join(map(str, sample)).__contains__, "+|;&"):
        split = [parts for label in sample if len(parts := split_bundle(label, separator)) > 1]
        shared = Counter(part for parts in split for part in parts)
        if len(split) >= max(2, len(sample) / 3) and max(shared.values()) > 1:
            warn(
                f"{sheet.name}: the names look like bundles, but are read whole. To split them, "
                f"set {option('bundle_separator', separator)}"
            )
            return


def is_number(cell: Any) -> bool:
    return not all(np.isnan(number_in(cell, mark)) for mark in ".,")


def number_or_zero(cell: Any) -> float:
    return next((x for mark in ".," if not np.isnan(x := number_in(cell, mark))), 0.0)


def _readings(column: Ids) -> Floats:
    """Each distinct cell as a number with a decimal point, and with a decimal comma."""
    return np.array([[number_in(cell, mark) for cell in column.labels] for mark in ".,"])


def _only_mark(readings: Floats) -> str | None:
    valid = np.isfinite(readings)
    only = (valid & ~valid[::-1]).sum(axis=1)
    return ".,"[int(only.argmax())] if only.any() else None


def _decimal_mark(sheet: Sheet, readings: Floats) -> str | None:
    """The mark that this column's cells, or else the whole sheet's, can only be read with."""
    if sheet.decimal is not None:
        return sheet.decimal
    if "mark" not in sheet.notes:
        texts = (each for each in sheet.columns if isinstance(each, Ids))
        others = (_readings(Ids(each.codes[:0], each.labels[:500])) for each in texts)
        numeric = (each for each in others if np.isfinite(each).any(axis=0).all())
        sheet.notes["mark"] = _only_mark(np.hstack([np.empty((2, 0)), *numeric]))
    if mark := _only_mark(readings) or sheet.notes["mark"]:
        return str(mark)
    has_commas = (np.abs(readings[0]) > np.abs(readings[1])).any()
    return None if has_commas or sheet.separator == ";" else "."


def numbers(sheet: Sheet, index: int, hint: str = "") -> Floats:
    column, label = filled(sheet, index), sheet.header[index]
    if isinstance(column, Ids):
        readings = _readings(column)
        differ = np.isfinite(readings).all(axis=0) & (readings[0] != readings[1])
        is_plain = np.array_equal(readings[0], readings[1], equal_nan=True)
        mark = "." if is_plain else _decimal_mark(sheet, readings)
        for row in np.flatnonzero(differ[column.codes] & (mark is None))[:1]:
            code = column.codes[row]
            raise sheet.error(
                row,
                f"{column.labels[code]!r} may mean {readings[0, code]:g} or "
                f"{readings[1, code]:g}: set {option('decimal', '.')} or {option('decimal', ',')}",
            )
        values = readings[int(mark == ",")][column.codes]
    else:
        values = column
    for row in np.flatnonzero(~np.isfinite(values))[:1]:
        raise sheet.error(
            row, f"{label!r} is {plain(cell_at(column, row))!r}, which is not a number{hint}"
        )
    return values


def fractions(sheet: Sheet, index: int) -> Floats:
    """Numbers, where 75% is 0.75."""
    is_percent = matches(sheet.columns[index], lambda cell: str(cell).endswith("%"))
    return numbers(sheet, index) / np.where(is_percent, 100, 1)


def attributes(
    sheet: Sheet, indices: list[int], categorical: Collection[int]
) -> list[Ids | Floats]:
    """Columns that hold one attribute: numbers if most cells are, or else categories."""
    columns = [filled(sheet, index) for index in indices]
    warn_of_encoding(sheet, (sheet.header[index] for index in indices))
    is_named = any(index in categorical for index in indices)
    share = np.mean([_share_numeric(column) for column in columns])
    if share > 0.5 and not is_named:
        return [
            numbers(
                sheet,
                index,
                f". If the column holds categories, name it in {option('categorical')}",
            )
            for index in indices
        ]
    levels = [names(sheet, index) for index in indices]
    labels = {label for column in levels for label in column.labels}
    warn_of_lookalikes(sheet, sorted(labels, key=str))
    if not is_named and (remedy := _towards_numbers(set(map(str, labels)))):
        warn(
            f"{sheet.name}: {sheet.header[indices[0]]!r} is read as categories. For numbers, "
            f"{remedy}; else name it in {option('categorical')}"
        )
    return list(levels)


def _towards_numbers(labels: set[str]) -> str | None:
    """What keeps levels that look like numbers from being read as them. Two levels say as much
    as two numbers would."""
    stated = {label for label in labels if label.casefold() not in _NO_NUMBER}
    are_numbers = all(map(is_number, stated))
    if are_numbers and stated and stated != labels:
        return f"fill in the cells that say {listed(sorted(labels - stated))}"
    if len(stated) > 2 and are_numbers:
        return "remove the leading zeros"
    if len(stated) > 2 and all(map(_WITH_UNIT.fullmatch, stated)):
        return "remove the units"
    return None


def _share_numeric(column: Ids | Floats) -> float:
    if not isinstance(column, Ids):
        return 1.0
    if any(isinstance(cell, str) and _CODE.fullmatch(cell) for cell in column.labels):
        return 0.0
    return float((np.isfinite(_readings(column)).sum(axis=0) > 0)[column.codes].mean())


def column_list(sheet: Sheet, given: Any, option: str) -> list[int]:
    if given is None:
        return []
    if not isinstance(given, Collection):
        raise InputError(f"{option} must be a list of column names, not {given!r}")
    return [sheet.require(name, option) for name in ([given] if isinstance(given, str) else given)]


def attribute_with_blanks(
    sheet: Sheet, index: int, rows: Bools, is_categorical: bool
) -> Ids | Floats:
    """One attribute in those rows. A blank is NaN or the level None, as is NA among numbers."""
    column = sheet.columns[index]
    is_blank = blanks(column)
    no_number = matches(column, lambda cell: str(cell).casefold() in _NO_NUMBER - {"#n/a"})
    if not is_categorical and (stated := rows & ~no_number & ~is_blank).any():
        part = column[stated]
        is_numeric = _share_numeric(part.compact() if isinstance(part, Ids) else part) > 0.5
        is_blank = is_blank | (no_number & is_numeric)
    if not (is_given := rows & ~is_blank).any():
        return np.full(rows.sum(), np.nan)
    (found,) = attributes(sheet.only(is_given, [index]), [index], [index] * is_categorical)
    if (is_given := is_given[rows]).all():
        return found
    places = np.cumsum(is_given) - 1
    if isinstance(found, Ids):
        codes = np.where(is_given, found.codes[places], len(found.labels))
        return Ids(codes, (*found.labels, None))
    return np.where(is_given, found[places], np.nan)
