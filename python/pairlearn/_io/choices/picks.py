"""Which alternative an answer names, in a row for each task: by its position, or by its item."""

import re
from collections.abc import Hashable
from functools import partial
from string import ascii_lowercase

import numpy as np

from ..._base.labels import listed
from ..._base.options import option
from ..._base.types import Ints
from ..._data.things import Ids
from ...errors import InputError
from .. import cells, outcomes, spellings
from ..cells import as_code
from ..columns import as_ids, cell_at
from ..grids import Grid
from ..rows import Faults
from ..sheet import Sheet
from .options import ChoiceOptions

NONE, UNKNOWN, BLANK = -1, -2, -3


def item_stem(sheet: Sheet, options: ChoiceOptions, grid: Grid) -> Hashable:
    """The columns that name the alternatives: those called so, or the only ones, if text."""
    if (stem := grid.find(options.item or "item")) is not None or len(grid.stems) > 1:
        return stem
    ((stem, columns),) = grid.stems.items()
    labels = (each for at in columns.values() for each in as_ids(sheet.columns[at]).labels)
    return None if any(map(cells.is_number, labels)) else stem


class Picks:
    def __init__(self, sheet: Sheet, options: ChoiceOptions, grid: Grid) -> None:
        self._sheet, self._options, self._grid = sheet, options, grid
        self._at, self._stem = options.columns(sheet, strict=False), item_stem(sheet, options, grid)

    def named(self) -> dict[str, Ints]:
        """By role, the place of the alternative that each row's answer names."""
        sheet, grid, means = self._sheet, self._grid, self._options.outcome_means
        roles = [role for role in ("chosen", "worst") if role in self._at]
        columns = [cells.names(sheet, self._at[role], allow_blank=True) for role in roles]
        by_ending = [self._by_ending(column) for column in columns]
        if self._stem is None or means not in (None, "id"):
            return dict(zip(roles, by_ending, strict=True))
        by_item = [np.where(each < 0, each, UNKNOWN) for each in by_ending]
        for named, column in zip(by_item, columns, strict=True):
            for alt, at in grid.stems[self._stem].items():
                both = Ids.joined(column, as_ids(sheet.columns[at])).relabelled(as_code)
                is_named = np.equal(*both.codes.reshape(2, -1)) & (named != BLANK)
                named[is_named] = grid.alternatives.index(alt)
        misses = [int(np.equal(each, UNKNOWN).sum()) for each in (by_ending, by_item)]
        is_even = misses[0] == misses[1] < len(roles) * len(sheet)
        if means is None and is_even and not np.array_equal(by_ending, by_item):
            raise InputError(
                f"{sheet.name}: the answers could name the items or their positions. Set "
                f"{option('outcome_means', 'id')} or {option('outcome_means', 'side')}"
            )
        found = by_item if means == "id" or misses[1] < misses[0] else by_ending
        return dict(zip(roles, found, strict=True))

    def _by_ending(self, column: Ids) -> Ints:
        alternatives = self._grid.alternatives
        place_of = {alt: at for at, alt in enumerate(alternatives)}
        if (words := self._options.listed_outcomes(len(alternatives), "alternative")) is not None:
            place_of = words
        elif not any(map(str.isdecimal, place_of)):
            place_of = {str(at + 1): at for at in place_of.values()} | place_of
        elif self._stem is None:  # "Candidate B" is the second
            place_of = dict(zip(ascii_lowercase, place_of.values(), strict=False)) | place_of
        none_words = {*spellings.NONE_WORDS, as_code(self._options.none)}

        def meaning(cell: Hashable) -> int:
            text = as_code(cell)
            if text not in place_of and text in none_words:
                return NONE
            ending = as_code(re.sub(r"^.*_|^\D+(?=\d+$)", "", text))
            return place_of.get(text, place_of.get(ending, UNKNOWN if text else BLANK))

        return np.array(list(map(meaning, column.labels)))[column.codes]

    def checked(self) -> dict[str, Ints]:
        """As `named`. Raises, or leaves out the rows whose answer names nothing."""
        sheet, picks = self._sheet, self.named()
        faults = Faults(sheet, skip=self._options.skip_invalid)
        if "none" in self._at and "chosen" in picks:
            flags = outcomes.flags(cells.names(sheet, self._at["none"], allow_blank=True))
            picks["chosen"][flags == 1] = NONE
        for role, named in picks.items():
            may_be_blank = role == "worst" and "chosen" in picks
            faults.add(
                (named == UNKNOWN) | ((named == BLANK) & (not may_be_blank)),
                f"with no {sheet.header[self._at[role]]!r}",
                partial(self._problem, self._at[role], named),
            )
        kept = faults.settle()
        return {role: named[kept] for role, named in picks.items()}

    def _problem(self, index: int, named: Ints, row: int) -> str:
        cell, count = cells.as_text(cell_at(self._sheet.columns[index], row)), named.max() + 1
        hint = f'. If it means "none of these", set {option("none", cell)}' * bool(cell)
        if cell == "0" and 0 < count == len(self._grid.alternatives) - 1:
            hint = (
                ". If they are counted from 0, set "
                f"{option('outcome_means', (*range(count + 1),))}{hint}"
            )
        elif (named == UNKNOWN).mean() > 1 / 2:
            hint = f". List the answer for each of them in {option('outcome_means')}"
        known = listed(self._grid.alternatives)
        return f"{self._sheet.header[index]!r} is {cell!r}, and not one of {known}{hint}"
