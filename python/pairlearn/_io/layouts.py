"""The layouts of a file of comparisons, and how to tell them apart by their headers."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._base.labels import listed
from .._base.types import Floats, Ints
from .._data.things import Ids, Table, Things
from ..errors import InputError
from . import cells, outcomes
from .sheet import Sheet, key

_OUTCOMES = ("winner", "outcome", "choice", "chosen", "result", "preferred")
_ENDINGS = [("1", "2"), *outcomes.SIDE_NAMES[:3]]


@dataclass(frozen=True)
class Columns:
    """The caller's options. None leaves a column to be found by its usual names."""

    winner: Any = None
    loser: Any = None
    first: Any = None
    second: Any = None
    outcome: Any = None
    first_wins: Any = None
    chosen: Any = None
    weight: Any = None
    group: Any = None
    attributes: Any = None
    categorical: Any = None
    outcome_means: Any = None
    bundle_separator: str | None = None

    def is_header(self, row: list[str]) -> bool:
        given = [
            self.winner,
            self.loser,
            self.first,
            self.second,
            self.outcome,
            self.first_wins,
            self.chosen,
        ]
        keys = set(map(key, row))
        if named := {key(name) for name in given if name is not None}:
            return named <= keys
        pairs = [("winner", "loser"), *outcomes.SIDE_NAMES]
        return len(keys - {""}) > 1 and (
            any({*pair} <= keys for pair in pairs[:3]) or bool(keys & {*_OUTCOMES, "first_wins"})
        )

    def locate(self, sheet: Sheet, option: str, *usual: str) -> int | None:
        given = getattr(self, option)
        return sheet.find(*usual) if given is None else sheet.require(given, option)


class Parsed(NamedTuple):
    first: Things
    second: Things
    first_wins: Floats | None
    weights: Floats | None


def parse(sheet: Sheet, options: Columns, *, need_outcome: bool = True) -> Parsed:
    outcome = options.locate(
        sheet, "outcome", *map(str, [options.winner] if options.winner else _OUTCOMES)
    )
    share = options.locate(sheet, "first_wins", *["first_wins"] * (options.outcome is None))
    decided = _Decided(sheet, options, outcome, share, need_outcome)
    if options.chosen is not None:
        return _long(sheet, options, sheet.require(options.chosen, "chosen"))
    if options.first is not None or options.second is not None:
        return _two_sides(
            decided,
            sheet.require(options.first or "first", "first"),
            sheet.require(options.second or "second", "second"),
        )
    winner, loser = (
        options.locate(sheet, "winner", "winner"),
        options.locate(sheet, "loser", "loser"),
    )
    for names in outcomes.SIDE_NAMES if options.loser is None else []:
        first, second = map(sheet.find, names)
        if first is not None and second is not None:
            return _two_sides(decided, first, second)
    if winner is not None and loser is not None:
        weight = options.locate(sheet, "weight", "weight")
        sheet.load([winner, loser])
        return Parsed(
            *_ids_or_bundles(sheet, options, winner, loser)[1:],
            np.ones(len(sheet)),
            _weights(sheet, weight),
        )
    endings, pairs = _paired_columns(sheet)
    if (
        len(pairs) == 1
        and (outcome is None or key(sheet.header[outcome]) != "choice")
        and options.attributes is None
    ):
        return _two_sides(decided, *next(iter(pairs.values())))
    if pairs:
        return _wide(decided, endings, pairs)
    flags = [
        index
        for index, label in enumerate(sheet.header)
        if re.match("chosen|selected|choice$", key(label))
    ]
    if len(flags) == 1:
        return _long(sheet, options, flags[0])
    raise InputError(
        f"{sheet.name}: cannot tell the layout from the columns {listed(sheet.header, 12)}. "
        "Name them "
        "with winner= and loser=; or first=, second= and outcome=; or chosen="
    )


@dataclass(frozen=True)
class _Decided:
    """The column that says who won, for layouts with two fixed sides."""

    sheet: Sheet
    options: Columns
    outcome: int | None
    share: int | None
    is_needed: bool

    def load(self, text_columns: list[int]) -> None:
        if self.is_needed and self.outcome is None and self.share is None:
            raise InputError(
                f"{self.sheet.name} has no column that says who won: name it with outcome= or "
                "first_wins="
            )
        self.sheet.load(text_columns + ([] if self.outcome is None else [self.outcome]))

    def parsed(self, first: Things, second: Things, **context: Any) -> Parsed:
        sheet, shares = self.sheet, None
        if self.is_needed and self.share is not None:
            shares = _shares(sheet, self.share)
        elif self.is_needed and self.outcome is not None:
            shares = outcomes.first_wins(sheet, self.outcome, self.options.outcome_means, **context)
        return Parsed(
            first, second, shares, _weights(sheet, self.options.locate(sheet, "weight", "weight"))
        )


def _shares(sheet: Sheet, index: int) -> Floats:
    column = sheet.columns[index]
    if isinstance(column, Ids) and all(
        str(cell).casefold() in outcomes.FLAGS for cell in column.labels
    ):
        return outcomes.translated(column, outcomes.FLAGS.__getitem__)
    shares = cells.numbers(sheet, index)
    for row in np.flatnonzero((shares < 0) | (shares > 1))[:1]:
        raise sheet.error(row, f"{sheet.header[index]!r} must be from 0 to 1, not {shares[row]:g}")
    return shares


def _weights(sheet: Sheet, index: int | None) -> Floats | None:
    if index is None:
        return None
    weights = cells.numbers(sheet, index)
    for row in np.flatnonzero(weights < 0)[:1]:
        raise sheet.error(row, f"{sheet.header[index]!r} is negative")
    return weights


def _ids_or_bundles(
    sheet: Sheet, options: Columns, first: int, second: int
) -> tuple[Ids, Things, Things]:
    """The cells of both columns, and each as things."""
    separator = options.bundle_separator
    both = Ids.joined(
        *(cells.names(sheet, index, allow_blank=separator is not None) for index in (first, second))
    )
    things: Things = both
    if separator is not None or any(isinstance(label, frozenset) for label in both.labels):
        things = cells.bundles(sheet, both, separator or "+")
    else:
        cells.warn_of_lookalikes(sheet, both.labels)
        cells.hint_at_bundles(sheet, both.labels)
    return both, things[: len(sheet)], things[len(sheet) :]


def _two_sides(decided: _Decided, first: int, second: int) -> Parsed:
    sheet, separator = decided.sheet, decided.options.bundle_separator
    decided.load([first, second])
    both, a, b = _ids_or_bundles(sheet, decided.options, first, second)
    same = {} if separator is None else {"same": partial(cells.split_bundle, separator=separator)}
    return decided.parsed(
        a, b, headers=[(sheet.header[first], sheet.header[second])], sides=both, **same
    )


def _paired_columns(sheet: Sheet) -> tuple[tuple[str, str], dict[str, tuple[int, int]]]:
    """The endings that pair up most columns, as in price1 and price2, and the pairs by stem."""

    def stems(ending: str) -> dict[str, tuple[str, int]]:
        pattern = re.compile(
            rf"(.*[^\d\s._-])[\s._-]{'*' if ending.isdigit() else '+'}{ending}", re.I
        )
        found = ((pattern.fullmatch(str(label)), index) for index, label in enumerate(sheet.header))
        return {key(match[1]): (match[1], index) for match, index in found if match}

    def pairs(endings: tuple[str, str]) -> dict[str, tuple[int, int]]:
        first, second = map(stems, endings)
        return {
            name: (index, second[stem][1])
            for stem, (name, index) in first.items()
            if stem in second
        }

    endings = max(_ENDINGS, key=lambda each: len(pairs(each)))
    if pairs(endings) and (odd := stems(endings[0]).keys() ^ stems(endings[1]).keys()):
        raise InputError(f"{sheet.name}: {listed(sorted(odd))} has a column for one side only")
    if endings[0] == "1" and (third := stems("3").keys() & stems("1").keys()):
        if sheet.find("choice") is not None:
            raise InputError(
                f"{sheet.name}: {listed(sorted(third))} has a third side. Use one row for each "
                "profile"
            )
        return endings, {}
    return endings, pairs(endings)


def _table(columns: dict[Hashable, Ids | Floats], n_rows: int) -> Table:
    return Table(columns, Ids(np.zeros(n_rows, np.int64), (0,)), named=True)


def _wide(decided: _Decided, endings: tuple[str, str], pairs: dict[str, tuple[int, int]]) -> Parsed:
    sheet, options = decided.sheet, decided.options

    def picked(given: Any, option: str) -> dict[str, tuple[int, int]]:
        wanted = {key(name) for name in ([given] if isinstance(given, str) else given)}
        if unknown := wanted - set(map(key, pairs)):
            raise InputError(f"{sheet.name} has no pair of columns {listed(unknown)} for {option}=")
        return {stem: pair for stem, pair in pairs.items() if key(stem) in wanted}

    categorical = [
        index
        for pair in picked(options.categorical or [], "categorical").values()
        for index in pair
    ]
    used = pairs if options.attributes is None else picked(options.attributes, "attributes")
    decided.load(categorical)
    sides = {stem: cells.attributes(sheet, list(pair), categorical) for stem, pair in used.items()}
    first, second = (
        _table({stem: columns[side] for stem, columns in sides.items()}, len(sheet))
        for side in (0, 1)
    )
    return decided.parsed(first, second, endings=endings)


def _long(sheet: Sheet, options: Columns, flag: int) -> Parsed:
    keys, categorical = (
        cells.column_list(sheet, options.group, "group"),
        cells.column_list(sheet, options.categorical, "categorical"),
    )
    # An attribute may well be called "weight", so here that column must be asked for.
    weight = options.locate(sheet, "weight")
    sheet.load([flag, *keys, *categorical])
    chosen = outcomes.translated(
        cells.names(sheet, flag), lambda cell: outcomes.FLAGS.get(cell, np.nan)
    )
    for row in np.flatnonzero(np.isnan(chosen))[:1]:
        raise sheet.error(row, f"{sheet.header[flag]!r} must be 1 or 0, yes or no, true or false")
    groups = (
        _table({key: cells.names(sheet, key) for key in keys}, len(sheet))._distinct()[1]
        if keys
        else np.arange(len(sheet)) // 2
    )
    sizes, picks = np.bincount(groups), np.bincount(groups, chosen)
    for row in np.flatnonzero(((picks == 0) | (picks == sizes))[groups])[:1]:
        how = (
            ""
            if keys
            else ". Rows are taken two by two; else name the columns that identify a choice in "
            "group="
        )
        raise sheet.error(
            row, f"a choice needs a profile that was chosen and one that was not{how}"
        )
    first, second = _chosen_against_others(groups, chosen)
    indices = cells.column_list(sheet, options.attributes, "attributes") or [
        index
        for index in range(len(sheet.header))
        if index not in (flag, weight, *keys)
        and _tells_profiles_apart(sheet.columns[index], first, second, groups)
    ]
    if not indices:
        raise InputError(f"{sheet.name} has no attribute that differs within a choice")
    table = _table(
        {
            sheet.header[sheet.require(sheet.header[index], "attributes")]: cells.attributes(
                sheet, [index], categorical
            )[0]
            for index in indices
        },
        len(sheet),
    )
    weights = _weights(sheet, weight)
    return Parsed(
        table[first], table[second], chosen[first], None if weights is None else weights[first]
    )


def _chosen_against_others(groups: Ints, chosen: Floats) -> tuple[Ints, Ints]:
    """The rows of each such pair, in the file's order."""
    import pandas as pd

    if np.array_equal(groups, np.arange(len(groups)) // 2):
        return np.arange(0, len(groups), 2), np.arange(1, len(groups), 2)
    rows = pd.DataFrame({"group": groups, "row": np.arange(len(groups))})
    pairs = rows[chosen == 1].merge(rows[chosen == 0], on="group")
    first, second = np.sort(pairs[["row_x", "row_y"]].to_numpy(), axis=1).T
    order = np.argsort(first * len(groups) + second, kind="stable")
    return first[order], second[order]


def _tells_profiles_apart(column: Ids | Floats, first: Ints, second: Ints, groups: Ints) -> bool:
    """False for a column that is the same throughout a choice, or only counts its rows."""
    values = column.codes if isinstance(column, Ids) else np.nan_to_num(column)
    if (values[first] == values[second]).all():
        return False
    if isinstance(column, Ids):
        by_place = len(first) > 8 and not np.ptp(values[first]) and not np.ptp(values[second])
        if by_place or not all(str(cell).isdigit() for cell in column.labels):
            return not by_place
        values = np.array(
            [float(str(cell)) if str(cell).isascii() else -1 for cell in column.labels]
        )[column.codes]
    return groups.max() < 8 or bool((values[second] - values[first] != second - first).any())
