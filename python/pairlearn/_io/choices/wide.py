"""A row for each task, with a column for each alternative and attribute."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ..._base.labels import listed
from ..._base.options import option
from ..._base.types import Ints
from ..._base.validation import warn
from ..._data.things import Ids
from ...errors import InputError
from .. import cells, outcomes, spellings
from ..columns import as_ids, blanks, key, stacked
from ..grids import Grid, name_alternatives, warn_of_strays
from ..places import PLACE
from ..sheet import Made, Sheet
from .options import ANSWERS, ChoiceOptions
from .picks import NONE, UNKNOWN, Picks, item_stem
from .reshaping import Layout, Tidy, check_size, numbered, side_by_side, tidy_table

_ALTERNATIVE = "alternative"
# Attributes are more alike than their rivals if they differ this many times less, and by this
# share of the cells.
_CLEARLY_ALIKE, _LEAST_DIFFERENCE = 2, 0.2


def find(sheet: Sheet, options: ChoiceOptions, grids: list[Grid]) -> Layout | None:
    if not grids:
        return None
    at = options.columns(sheet, strict=False)
    if "chosen" in at:
        grids = sorted(grids, key=lambda grid: _is_mostly_unknown(sheet, options, grid))
    grid = _oriented(sheet, options, grids)
    is_fuller = len(grid.alternatives) > 2 or bool(at.keys() & {"worst", "none"})
    is_fuller |= grid.is_ordinal and grid is not grids[0]
    is_fuller |= any(len(each) == 1 and key(x) in options.wanted for x, each in grid.stems.items())
    is_fuller |= any(cells.gaps(sheet.columns[x], numeric=True).any() for x in grid.columns)
    if "chosen" in at:
        words = set(map(key, as_ids(sheet.columns[at["chosen"]]).labels))
        is_fuller |= any(
            word in words and not outcomes.is_tie(word) for word in spellings.NONE_WORDS
        )
    return Layout(partial(reshape, options, grid), is_fuller)


def has_answers(sheet: Sheet, options: ChoiceOptions, grid: Grid) -> bool:
    """In a column, or in one for each alternative. Alone, rank1 and Rank [tea] are rankings."""
    if options.columns(sheet, strict=False).keys() & {"chosen", "worst"}:
        return True
    are_places = grid.is_ordinal or any(map(PLACE.fullmatch, grid.alternatives))
    is_ranking = are_places or all(each.startswith("[") for each in grid.alternatives)
    return _answer_stem(options, grid) is not None and (len(grid.stems) > 1 or not is_ranking)


def _answer_stem(options: ChoiceOptions, grid: Grid) -> Hashable:
    given = [each for each in (options.rank, options.chosen, options.worst) if each is not None]
    return grid.find(*given, *(x for role in ANSWERS for x in spellings.CHOICE_ROLES[role]))


def _is_mostly_unknown(sheet: Sheet, options: ChoiceOptions, grid: Grid) -> bool:
    plain = (
        options if isinstance(options.outcome_means, str) else replace(options, outcome_means=None)
    )
    return bool((Picks(sheet, plain, grid).named()["chosen"] == UNKNOWN).mean() > 1 / 2)


def _oriented(sheet: Sheet, options: ChoiceOptions, grids: list[Grid]) -> Grid:
    """In TRAIN_TT either word could be the alternative. Each test may leave only one reading."""
    first = grids[0]
    rivals = [
        x
        for x in grids[1:]
        if x.is_ordinal == first.is_ordinal
        and x.partition.isdisjoint(first.partition)
        and 2 * len(x.columns & first.columns) > len(first.columns)
    ]
    if not rivals:
        return first
    both = [first, rivals[0]]
    for passes in _signs_of_alternatives(sheet, options, both):
        if sum(passes) == 1:
            return both[passes.index(True)]
    more = [] if first.is_ordinal else [_ALTERNATIVE]
    readings = (
        f"for {listed(grid.alternatives)}, set "
        f"{option('attributes', [*map(str, grid.stems), *more])}"
        for grid in both
    )
    raise InputError(f"{sheet.name}: cannot tell which are the alternatives: {'; '.join(readings)}")


def _signs_of_alternatives(
    sheet: Sheet, options: ChoiceOptions, both: list[Grid]
) -> Iterator[list[bool]]:
    """Which of two readings pass each test. The last is costly: it sorts all their cells."""
    wanted, at = options.wanted - {_ALTERNATIVE}, options.columns(sheet, strict=False).get("chosen")
    yield [bool(wanted) and wanted <= set(map(key, grid.stems)) for grid in both]
    yield [not name_alternatives(grid.stems) for grid in both]
    said = set() if at is None else set(map(cells.as_code, as_ids(sheet.columns[at]).labels))
    yield [bool(said & {*grid.alternatives}) for grid in both]
    yield [spellings.ATTRIBUTES.isdisjoint(grid.alternatives) for grid in both]
    last = max((int(x) for x in said if x.isdecimal() and len(x) < 6), default=0)
    yield [len(grid.alternatives) == last for grid in both]
    unlike = [_unlikeness(sheet, grid) for grid in both]
    yield [_CLEARLY_ALIKE * a + _LEAST_DIFFERENCE < b for a, b in (unlike, unlike[::-1])]


def _unlikeness(sheet: Sheet, grid: Grid) -> float:
    """How far apart the columns of one attribute lie, as a share of all cells put in order."""
    order = sorted(grid.columns)
    pooled = as_ids(stacked([sheet.columns[at] for at in order], len(sheet)))
    sizes = np.array([cells.number_or_zero(label) for label in pooled.labels])[pooled.codes]
    places = np.searchsorted(np.sort(sizes), sizes).reshape(len(order), -1).mean(axis=1)
    place_of = dict(zip(order, places / len(sizes), strict=True))
    return float(
        np.mean([np.ptp([place_of[x] for x in each.values()]) for each in grid.stems.values()])
    )


def _in_numbered_order(sheet: Sheet, options: ChoiceOptions, grid: Grid) -> Grid:
    """Where numbers stand for named alternatives, they follow the columns of the attributes."""
    at = options.columns(sheet, strict=False).get("chosen")
    if grid.is_ordinal or at is None:
        return grid
    described = [x for stem, x in grid.stems.items() if key(stem) not in spellings.AVAILABLE]
    order = list(dict.fromkeys([*(alt for x in described for alt in x), *grid.alternatives]))
    said = set(map(cells.as_code, as_ids(sheet.columns[at]).labels))
    if options.outcome_means is None and said.isdisjoint(order) and "1" in said:
        meanings = ", ".join(f"{number} is {alt!r}" for number, alt in enumerate(order, 1))
        warn(
            f"{sheet.name}: in {sheet.header[at]!r}, {meanings}, by the order of their columns. If "
            f"not, list their numbers in that order in {option('outcome_means')}"
        )
    return replace(grid, alternatives=order)


def reshape(options: ChoiceOptions, grid: Grid, sheet: Sheet) -> Tidy:
    warn_of_strays(sheet, grid.strays)
    grid = _in_numbered_order(sheet, options, grid)
    at, picks = options.columns(sheet, strict=False), Picks(sheet, options, grid).checked()
    offers_none = "none" in at or any((each == NONE).any() for each in picks.values())
    if options.none is not None and not offers_none and grid.find(options.none) is None:
        sheet.require(options.none, "none")
    width = len(grid.alternatives) + offers_none
    check_size(sheet, len(sheet) * width, len(grid.stems))
    rows, places = np.divmod(np.arange(len(sheet) * width), width)
    made = {
        stem: Made(
            stem,
            side_by_side(sheet, [*map(found.get, grid.alternatives), None][:width], rows, places),
            found.values(),
        )
        for stem, found in grid.stems.items()
    }
    is_empty = np.all([blanks(each.cells) for each in made.values()], axis=0)
    is_absent = np.zeros(len(rows), dtype=bool)
    if (flags := grid.find(*spellings.AVAILABLE)) is not None:
        is_absent = outcomes.flags(as_ids(made.pop(flags).cells)) == 0
    is_none = places == len(grid.alternatives)
    by_role = {"task": numbered("task", rows, options.tasks(sheet))}
    for role, each in picks.items():
        is_picked = np.where(each == NONE, width - 1, each)[rows] == places
        by_role[role] = numbered(role, is_picked, [at[role]])
        # An alternative that has no attributes, and yet is picked, is "none of these".
        is_none |= np.isin(places, places[is_picked]) & is_empty.reshape(-1, width).all(0)[places]
    if is_none.any():
        by_role["none"] = numbered("none", is_none, [at["none"]] if "none" in at else ())
    if (weight := at.get("weight", sheet.find("weight"))) is not None:
        by_role["weight"] = sheet.carried(weight, rows)
    if "respondent" in at:
        by_role["respondent"] = sheet.carried(at["respondent"], rows)
    named = {role: getattr(options, role) for role in ANSWERS if role not in by_role}
    named["item"] = options.item or _items(sheet, options, grid, list(made))
    table = tidy_table(
        sheet, options, rows, [*made.values(), *_names(grid, places)], by_role, **named
    )
    is_empty &= named["item"] != _ALTERNATIVE  # it was shown, but got no mark
    table.sheet.skip((is_empty | is_absent) & ~is_none, None)
    return table


def _names(grid: Grid, places: Ints) -> list[Made]:
    return [] if grid.is_ordinal else [Made(_ALTERNATIVE, Ids(places, (*grid.alternatives, "")))]


def _items(sheet: Sheet, options: ChoiceOptions, grid: Grid, stems: list[Hashable]) -> Hashable:
    """The column that names the alternatives, where they have no attributes."""
    answers = set(map(key, [options.rank, options.chosen, options.worst, *ANSWERS, "best"]))
    if options.attributes is not None:
        return None
    if not grid.is_ordinal:
        return _ALTERNATIVE if all(key(stem) in answers for stem in stems) else None
    return item_stem(sheet, options, grid) if len(grid.stems) == 1 else None
