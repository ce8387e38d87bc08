"""From a row for each task, with a column for each alternative and attribute, to a long sheet."""

import re
from collections import Counter
from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._base.labels import listed
from ..._base.types import Floats, Ints
from ..._data.things import Ids
from ...errors import InputError
from .. import cells, outcomes, spellings
from ..rows import Faults, filters
from ..sheet import Sheet, blanks, cell_at, key
from .options import ANSWERS, ChoiceOptions

_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<stem>.*[^\d\s._-])[\s._-]*(?P<alt>\d{1,5})",  # price2
        r"[^\d]*?(?P<alt>\d{1,5})[\s._-]+(?P<stem>.+)",  # alt2_price
        r"(?P<stem>.*[^\s._-])[\s._-]+(?P<alt>[^\s._-]+)",  # price.bus
        r"(?P<alt>[^\s._-]+)[\s._-]+(?P<stem>.+)",  # bus_price
        r"(?P<stem>.*[a-z])(?P<alt>[A-Z])",  # priceB
    )
]
_NONE, _UNKNOWN, _BLANK = -1, -2, -3
# Alternatives with few columns each would make a long sheet far larger than the file.
_MAX_CELLS = 500_000_000
_ADDED = {name: f"({name})" for name in ("task", "chosen", "worst", "rank", "none")}


@dataclass(frozen=True)
class Grid:
    alternatives: list[str]
    stems: dict[Hashable, dict[str, int]]
    """For each attribute, each alternative's column."""

    @property
    def n_columns(self) -> int:
        return sum(map(len, self.stems.values()))

    def find(self, *names: object) -> Hashable:
        return next((stem for name in names for stem in self.stems if key(stem) == key(name)), None)


def grids(header: list[Hashable], taken: Collection[int]) -> list[Grid]:
    """The ways to read the header as alternatives and attributes, the fullest first."""
    found = []
    for pattern in _PATTERNS:
        stems: dict[str, dict[str, int]] = {}
        spelled: dict[str, Hashable] = {}
        for at, label in enumerate(header):
            if at not in taken and (match := pattern.fullmatch(str(label))):
                spelled.setdefault(stem := key(match["stem"]), match["stem"])
                stems.setdefault(stem, {})[_plain(match["alt"])] = at
        sets = Counter(frozenset(each) for each in stems.values() if len(each) > 1)
        if sets:
            usual = max(sets, key=lambda each: (sets[each], len(each)))
            kept = {spelled[stem]: each for stem, each in stems.items() if each.keys() <= usual}
            in_order = dict.fromkeys(alt for each in kept.values() for alt in each)
            is_ordinal = all(each.isdecimal() or len(each) == 1 for each in usual)
            alternatives = sorted(
                in_order, key=lambda each: (len(each), each) if is_ordinal else ()
            )
            found.append(Grid(alternatives, kept))
    return sorted(found, key=lambda grid: -grid.n_columns)


def _plain(cell: object) -> str:
    text = key(cells.as_text(cell)).removesuffix(".0")
    return text.lstrip("0") or "0" if text.isdecimal() else text


class Widening:
    def __init__(self, sheet: Sheet, options: ChoiceOptions) -> None:
        self._sheet, self._options = sheet, options
        self._at, self._keys = options.columns(sheet, strict=False), options.tasks(sheet)
        if options.weight is None and (weight := sheet.find("weight")) is not None:
            self._at["weight"] = weight
        self._none_words = {*spellings.NONE_WORDS, _plain(options.none)}
        found = grids(sheet.header, {*self._at.values(), *self._keys})
        if "chosen" in self._at:
            found.sort(key=lambda grid: (self._named(grid)["chosen"] == _UNKNOWN).mean() > 1 / 2)
        self.grid = found[0]

    def roles(self, long: Sheet, of_long: dict[int, str]) -> dict[int, str]:
        by_label = {long.header[at]: role for at, role in of_long.items()}
        roles = {
            at: by_label[stem]
            for stem, columns in self.grid.stems.items()
            for at in columns.values()
            if stem in by_label
        }
        roles |= dict.fromkeys(filters(self._sheet, self._options.where), "filter")
        named = {"chosen": "outcome", "worst": "outcome", "none": "outcome", "weight": "count"}
        roles |= {
            at: named.get(role, role)
            for role, at in self._at.items()
            if role in (*named, "respondent")
        }
        return roles | dict.fromkeys(self._keys, "task")

    def _item_stem(self, grid: Grid) -> Hashable:
        """The columns that name the alternatives: those called so, or the only ones, if text."""
        if (stem := grid.find(self._options.item or "item")) is not None or len(grid.stems) > 1:
            return stem
        ((stem, columns),) = grid.stems.items()
        labels = (
            each for at in columns.values() for each in _as_ids(self._sheet.columns[at]).labels
        )
        return None if any(map(cells.is_number, labels)) else stem

    def _named(self, grid: Grid) -> dict[str, Ints]:
        """By role, the alternative that each row's answer names: by its ending, or by its item."""
        roles = [role for role in ("chosen", "worst") if role in self._at]
        columns = [cells.names(self._sheet, self._at[role], allow_blank=True) for role in roles]
        by_ending = [self._by_ending(grid, column) for column in columns]
        stem, means = self._item_stem(grid), self._options.outcome_means
        if stem is None or means == "side":
            return dict(zip(roles, by_ending, strict=True))
        by_item = [np.where(each < 0, each, _UNKNOWN) for each in by_ending]
        for named, column in zip(by_item, columns, strict=True):
            for alt, at in grid.stems[stem].items():
                both = Ids.joined(column, _as_ids(self._sheet.columns[at])).relabelled(_plain)
                is_named = np.equal(*both.codes.reshape(2, -1)) & (named != _BLANK)
                named[is_named] = grid.alternatives.index(alt)
        misses = [int(np.equal(each, _UNKNOWN).sum()) for each in (by_ending, by_item)]
        is_read = misses[0] < len(roles) * len(self._sheet)
        if (
            means is None
            and is_read
            and misses[0] == misses[1]
            and not np.array_equal(by_ending, by_item)
        ):
            raise InputError(
                f"{self._sheet.name}: the answers could name the items or their positions. Set "
                "outcome_means='id' or outcome_means='side'"
            )
        return dict(
            zip(
                roles, by_item if means == "id" or misses[1] < misses[0] else by_ending, strict=True
            )
        )

    def _by_ending(self, grid: Grid, column: Ids) -> Ints:
        number_of = {alt: at for at, alt in enumerate(grid.alternatives)}
        if not any(map(str.isdecimal, number_of)):
            number_of = {str(at + 1): at for at in number_of.values()} | number_of

        def meaning(cell: Hashable) -> int:
            text = _plain(cell)
            if text not in number_of and text in self._none_words:
                return _NONE
            ending = _plain(re.sub(r"^.*_|^\D+(?=\d+$)", "", text))
            return number_of.get(text, number_of.get(ending, _UNKNOWN if text else _BLANK))

        return np.array(list(map(meaning, column.labels)))[column.codes]

    def _picks(self) -> dict[str, Ints]:
        sheet, faults = self._sheet, Faults(self._sheet, skip=self._options.skip_invalid)
        picks = self._named(self.grid)
        if "none" in self._at:
            took_none = outcomes.flags(cells.names(sheet, self._at["none"], allow_blank=True)) == 1
            if "chosen" in picks:
                picks["chosen"][took_none] = _NONE
        for role, named in picks.items():
            column, label = sheet.columns[self._at[role]], sheet.header[self._at[role]]

            def problem(row: int, column: Ids | Floats = column, label: Hashable = label) -> str:
                cell = cells.as_text(cell_at(column, row))
                hint = f'. If it means "none of these", set none={cell!r}' * bool(cell)
                return (
                    f"{label!r} is {cell!r}, and not one of {listed(self.grid.alternatives)}{hint}"
                )

            may_be_blank = role == "worst" and "chosen" in picks
            faults.add(
                (named == _UNKNOWN) | ((named == _BLANK) & (not may_be_blank)),
                f"with no {label!r}",
                problem,
            )
        kept = faults.settle()
        return {role: named[kept] for role, named in picks.items()}

    def long(self) -> tuple[Sheet, ChoiceOptions]:
        sheet, grid, options, picks = self._sheet, self.grid, self._options, self._picks()
        offers_none = "none" in self._at or any((each == _NONE).any() for each in picks.values())
        if options.none is not None and not offers_none and grid.find(options.none) is None:
            sheet.require(options.none, "none")
        count, width = len(sheet), len(grid.alternatives) + offers_none
        if count * width * len(grid.stems) > _MAX_CELLS:
            raise InputError(f"{sheet.name} would make more than the limit of {_MAX_CELLS:,} cells")
        rows, places = np.divmod(np.arange(count * width), width)
        columns: dict[Hashable, Ids | Floats] = {_ADDED["task"]: Ids.read(rows, "task")}
        for stem, found in grid.stems.items():
            parts = [
                sheet.columns[found[alt]] if alt in found else None for alt in grid.alternatives
            ]
            columns[stem] = _stacked([*parts, *[None] * offers_none], count)[places * count + rows]
        is_empty = np.all([blanks(columns[stem]) for stem in grid.stems], axis=0)
        is_absent = np.zeros(len(rows), dtype=bool)
        if (flags := grid.find(*spellings.AVAILABLE)) is not None:
            is_absent = outcomes.flags(_as_ids(columns.pop(flags))) == 0
        is_none, named = places == len(grid.alternatives), dict[str, Any]()
        if not all(each.isdecimal() or len(each) == 1 for each in grid.alternatives):
            columns["alternative"] = Ids(places, (*grid.alternatives, "")).compact()
        for role, each in picks.items():
            is_picked = np.where(each == _NONE, width - 1, each)[rows] == places
            columns[_ADDED[role]], named[role] = Ids.read(is_picked * 1, role), _ADDED[role]
            # An alternative that has no attributes, and yet is picked, is "none of these".
            is_none |= (
                np.isin(places, places[is_picked]) & is_empty.reshape(-1, width).all(axis=0)[places]
            )
        if is_none.any():
            columns[_ADDED["none"]], named["none"] = Ids.read(is_none * 1, "none"), _ADDED["none"]
        for role in ("respondent", "weight"):
            if role in self._at:
                columns[sheet.header[self._at[role]]] = sheet.columns[self._at[role]][rows]
        named |= self._items(columns, places)
        is_empty &= named.get("item") != "alternative"  # it was shown, but got no mark
        long = sheet.reshaped(list(columns), list(columns.values()), rows)
        long.skip((is_empty | is_absent) & ~is_none, None)
        return long, replace(options, task=_ADDED["task"], where=None, **named)

    def _items(self, columns: dict[Hashable, Ids | Floats], places: Ints) -> dict[str, Any]:
        """Where alternatives have names and no attributes, the options that say so."""
        grid, options = self.grid, self._options
        answers = [options.rank, options.chosen, options.worst, *ANSWERS, "best"]
        described = [
            stem for stem in grid.stems if stem in columns and key(stem) not in map(key, answers)
        ]
        if options.attributes is not None or options.item is not None:
            return {}
        if "alternative" in columns:
            return {} if described else {"item": "alternative"}
        if len(grid.stems) > 1 or (stem := self._item_stem(grid)) is None:
            return {}
        if described:
            return {"item": stem}
        columns[_ADDED["rank"]] = (
            places.astype(np.float64) + 1
        )  # rank1 names the item that came first
        return {"item": stem, "rank": _ADDED["rank"]}


def _as_ids(column: Ids | Floats) -> Ids:
    if isinstance(column, Ids):
        return column
    return Ids.read(column, "column", blanks=True).relabelled(
        lambda cell: "" if cell is None else cell
    )


def _stacked(columns: list[Ids | Floats | None], count: int) -> Ids | Floats:
    """One below another. None is a blank column."""
    if not any(isinstance(each, Ids) for each in columns):
        return np.concatenate(
            [np.full(count, np.nan) if each is None else each for each in columns]
        )
    code_of: dict[Hashable, int] = {}
    codes = []
    for each in columns:
        ids = Ids(np.zeros(count, np.int64), ("",)) if each is None else _as_ids(each)
        codes.append(
            np.array([code_of.setdefault(cell, len(code_of)) for cell in ids.labels])[ids.codes]
        )
    return Ids(np.concatenate(codes), tuple(code_of))
