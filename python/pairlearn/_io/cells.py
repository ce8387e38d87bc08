"""What cells mean: names, bundles, numbers and attributes."""

import re
from collections import Counter
from collections.abc import Collection, Hashable
from numbers import Real
from typing import Any

import numpy as np

from .._base.labels import listed
from .._base.types import Floats
from .._base.validation import warn
from .._data.sets import Sets
from .._data.things import Ids
from ..errors import InputError
from .sheet import Sheet, blanks, matches, tidy

_SYMBOLS = re.compile(r"^[$€£¥]\s*|(?<=^-)[$€£¥]|\s*[$€£¥%]$")
_CODE = re.compile(r"0\d+")
_WITH_UNIT = re.compile(r"(?:[A-Z]{3} )?[-+]?\d[\d.,]*\s*[^\d\s.,+-]*\d?")
_GROUPING = " '\u2019\u202f"


def _number_pattern(mark: str, other: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{other}{_GROUPING}]\d{{3}})+"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:\{mark}\d*)?|\{mark}\d+)(?:[eE][-+]?\d+)?", re.ASCII)


_NUMBERS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PLAIN = {mark: str.maketrans(mark, ".", other + _GROUPING) for mark, other in (".,", ",.")}


def filled(sheet: Sheet, index: int) -> Ids | Floats:
    column = sheet.columns[index]
    for row in np.flatnonzero(blanks(column))[:1]:
        raise sheet.error(row, f"{sheet.header[index]!r} is blank: fill it in or remove the row")
    return column


def names(sheet: Sheet, index: int, *, allow_blank: bool = False) -> Ids:
    """Names from a file are always text, so that a workbook agrees with its CSV."""
    column = sheet.columns[index] if allow_blank else filled(sheet, index)
    assert isinstance(column, Ids), "the column was loaded as text"
    for row in np.flatnonzero(matches(column, lambda cell: "\n" in str(cell)))[:1]:
        warn(f"{sheet.place(row)}: a name runs over several lines. Is a quote left open?")
    return column.relabelled(_as_text) if sheet.is_file else column


def _as_text(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def warn_of_lookalikes(sheet: Sheet, labels: Collection[Hashable]) -> None:
    seen: dict[str, Hashable] = {}
    pairs = [
        (seen[form], label)
        for label in labels
        if seen.setdefault(form := "".join(str(label).casefold().split()), label) != label
    ]
    if pairs:
        more = f", as do {len(pairs) - 1} more" if len(pairs) > 1 else ""
        warn(
            f"{sheet.name}: {listed(pairs[0])} differ only in case or spacing{more}, and are "
            "kept apart"
        )


def split_bundle(cell: Any, separator: str) -> frozenset[Any]:
    if isinstance(cell, frozenset):
        return cell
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
                f"set bundle_separator={separator!r}"
            )
            return


def _number(cell: Any, mark: str) -> float:
    """NaN unless the cell is a number when `mark` is the decimal mark."""
    if isinstance(cell, Real):
        return float(cell)
    text = _SYMBOLS.sub("", str(cell).replace("\u2212", "-"))
    return float(text.translate(_TO_PLAIN[mark])) if _NUMBERS[mark].fullmatch(text) else np.nan


def _readings(column: Ids) -> Floats:
    """Each distinct cell as a number with a decimal point, and with a decimal comma."""
    return np.array([[_number(cell, mark) for cell in column.labels] for mark in ".,"])


def _decimal_mark(sheet: Sheet, readings: Floats) -> str | None:
    """The mark that this column's cells, or else the whole sheet's, can only be read with."""
    if sheet.decimal is not None:
        return sheet.decimal
    others = (
        _readings(Ids(each.codes[:0], each.labels[:500]))
        for each in sheet.columns
        if isinstance(each, Ids)
    )
    for evidence in ([readings], (each for each in others if np.isfinite(each).any(axis=0).all())):
        valid = np.isfinite(np.hstack([np.empty((2, 0)), *evidence]))
        only = (valid & ~valid[::-1]).sum(axis=1)
        if only.any():
            return ".,"[int(only.argmax())]
    has_commas = (np.abs(readings[0]) > np.abs(readings[1])).any()
    return None if has_commas or sheet.separator == ";" else "."


def numbers(sheet: Sheet, index: int, hint: str = "") -> Floats:
    column, label = filled(sheet, index), sheet.header[index]
    if isinstance(column, Ids):
        readings = _readings(column)
        differ = np.isfinite(readings).all(axis=0) & (readings[0] != readings[1])
        mark = _decimal_mark(sheet, readings)
        for row in np.flatnonzero(differ[column.codes] & (mark is None))[:1]:
            code = column.codes[row]
            raise sheet.error(
                row,
                f"{column.labels[code]!r} may mean {readings[0, code]:g} or "
                f"{readings[1, code]:g}: set decimal='.' or decimal=','",
            )
        values = readings[int(mark == ",")][column.codes]
    else:
        values = column
    for row in np.flatnonzero(~np.isfinite(values))[:1]:
        cell = column.labels[column.codes[row]] if isinstance(column, Ids) else values[row]
        raise sheet.error(row, f"{label!r} is {cell!r}, which is not a number{hint}")
    return values


def attributes(
    sheet: Sheet, indices: list[int], categorical: Collection[int]
) -> list[Ids | Floats]:
    """Columns that hold one attribute: numbers if most cells are, or else categories."""
    columns = [filled(sheet, index) for index in indices]
    share = np.mean([_share_numeric(column) for column in columns])
    if share > 0.5 and not set(indices) & set(categorical):
        return [
            numbers(sheet, index, ". If the column holds categories, name it in categorical=")
            for index in indices
        ]
    levels = [names(sheet, index) for index in indices]
    labels = {label for column in levels for label in column.labels}
    warn_of_lookalikes(sheet, sorted(labels, key=str))
    measured = all(
        _WITH_UNIT.fullmatch(str(label)) and not str(label).isdigit() for label in labels
    )
    if measured and len(labels) > 2 and not set(indices) & set(categorical):
        warn(
            f"{sheet.name}: {sheet.header[indices[0]]!r} is read as categories. For numbers, "
            "remove the units; else name it in categorical="
        )
    return list(levels)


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
