"""A row for each ranking, with a column for each item or for each place."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..._base.options import option
from ..._base.types import Bools, Floats, Ints
from ..._base.validation import warn
from ..._data.things import Ids
from ...errors import InputError
from .. import cells, spellings
from ..columns import Column, as_ids, blanks, joined_ids, key, matches, repeats
from ..guesses import is_numbering
from ..places import PLACE, counts_down, is_unranked, place_in, place_of, places_in
from ..sheet import Made, Sheet
from .options import ChoiceOptions
from .reshaping import (
    Layout,
    Tidy,
    check_size,
    numbered,
    of_people,
    own_parts,
    side_by_side,
    tidy_table,
)

# People make slips, but two columns of ratings agree in a fifth of their rows or more.
_SLIPS = 0.1
# A spoiled ballot repeats a name, and a few in ten are spoiled at the worst.
_SPOILED = 0.3
# Ratings of three things make so many rankings in a row once in 2,000 files.
_ENOUGH_ROWS = 5
_MOST_ITEMS, _LOOKED_AT = 1000, 1000
_QUESTION = re.compile(r"(.*)\[.+\]|(.*)\s-\s.+|(.*\d|.*do)[_.]\d+", re.S | re.I)
_OF_RANKS = re.compile("rank|place|position|finish|choice|pref")
_OF_BALLOTS = re.compile(r"choice|pref|vote|\[")
_NOT_RANKS = re.compile(r"(?!.*rank)(.*_)?(points?|scores?|ratings?|rate)($|[_\W])", re.S)
_DISPLAY_ORDER = re.compile(r"^do_q|(^|_)(do|display_order)_?$")


@dataclass(frozen=True)
class _Block:
    """The columns of one ranking."""

    kind: str
    columns: list[int]
    is_sure: bool
    """Whether it may be read unasked."""


def find(sheet: Sheet, options: ChoiceOptions) -> Layout | None:
    given = options.ranks is not None or options.rank is not None
    named = {*options.named(sheet), *options.context(sheet)}
    free = [at for at in range(len(sheet.header)) if at not in named and sheet.keys[at]]
    if (listed := options.rank and sheet.find_all(options.rank)) is None and options.rank:
        free = [at for at in free if key(options.rank) in sheet.keys[at]]
    head = sheet.only(slice(None, None, -(-len(sheet) // _LOOKED_AT)))
    blocks = [
        block
        for kind, blocks_in in [("items", _item_blocks), ("places", _place_blocks)]
        if options.ranks in (None, kind)
        for block in blocks_in(head, listed or free, is_whole=bool(listed))
    ]
    blocks = [each for each in blocks if each.is_sure] or blocks
    if len(blocks) == 1 and (blocks[0].is_sure or options.ranks is not None):
        reshape = _by_item if blocks[0].kind == "items" else _by_place
        return Layout(partial(reshape, options, blocks[0].columns), is_poll=True)
    if options.ranks is not None and not blocks:
        needed = {
            "items": "ranks that start at 1 in each row, which ratings do not. For a code that "
            f"means no rank, set {option('blank')}",
            "places": (
                "the same names, each once in a row. List them from the first place in "
                f"{option('rank')}"
            ),
        }
        raise InputError(f"{sheet.name}: no columns hold {needed[options.ranks]}")
    is_told = any(x.is_sure or _OF_RANKS.search(sheet.keys[x.columns[0]]) for x in blocks)
    if not blocks or not (given or is_told):
        return None
    ways = (
        f"{option('ranks', x.kind)} and "
        f"{option('rank', [str(sheet.header[at]) for at in x.columns])}"
        for x in blocks[:3]
    )
    raise InputError(f"{sheet.name}: say which ranking to read, with {'; or with '.join(ways)}")


def _item_blocks(sheet: Sheet, free: list[int], *, is_whole: bool) -> Iterator[_Block]:
    ranks = {at: places_in(sheet.columns[at]) for at in free}
    questions: dict[str, list[int]] = {}
    for at in free:
        is_given = ~blanks(sheet.columns[at]) & ~matches(sheet.columns[at], is_unranked)
        is_rank = (ranks[at] >= 1) & (ranks[at] <= len(free))
        if is_whole or (is_rank.any() and is_rank.sum() >= (1 - _SLIPS) * is_given.sum()):
            parts = None if is_whole else _QUESTION.fullmatch(str(sheet.header[at]))
            questions.setdefault(
                next(filter(None, parts.groups()), " ") if parts else "", []
            ).append(at)
    plain = questions.pop("", [])
    for question, group in [*questions.items(), ("", plain)]:
        if not group or _DISPLAY_ORDER.search(key(question)):
            continue
        group.sort()
        table = np.column_stack([ranks[at] for at in group])
        runs = list(_strict_runs(table))
        if question or is_whole:  # all of its columns belong to it
            runs = [run for run in runs if run == slice(0, len(group))]
        for run in runs:
            names = [sheet.keys[at] for at in group[run]]
            is_told = any(map(_OF_RANKS.search, names))
            is_telling = len(sheet) >= _ENOUGH_ROWS and (len(names) > 2 or bool(question))
            is_doubtful = all(map(_NOT_RANKS.match, names)) or _numbered_places(sheet, group[run])
            yield _Block("items", group[run], not is_doubtful and (is_told or is_telling))
        if not runs and len(group) > 1 and _has_tied_ranks(table):
            yield _Block("items", group, is_sure=False)
        elif not runs and question and f"{question} - " in str(sheet.header[group[0]]):
            plain += group  # the dash may be in the items' own names


def _strict_runs(table: Floats) -> Iterator[slice]:
    """Neighbouring columns that hold 1, 2, 3 and so on, each once in a row."""
    (count, width), start = table.shape, 0
    ranks = np.where((table >= 1) & (table <= width) & (table % 1 == 0), table, 0).astype(np.int64)
    # Each start costs a pass over the rest, so among very many columns only the first is tried.
    while start < (width - 1 if width <= _MOST_ITEMS else 1):
        seen, is_tied, end = np.zeros((count, width + 1), bool), np.zeros(count, bool), start
        n_ranked, lowest = np.zeros((2, count), np.int64)
        for at in range(start, width):
            is_tied |= ~np.isnan(table[:, at]) & (ranks[:, at] == 0)
            is_tied |= seen[np.arange(count), ranks[:, at]] & (ranks[:, at] > 0)
            seen[np.arange(count), ranks[:, at]] = True
            n_ranked, lowest = n_ranked + (ranks[:, at] > 0), np.maximum(lowest, ranks[:, at])
            if is_tied.mean() > _SLIPS:
                break
            is_ranking = (~is_tied & (n_ranked == lowest))[n_ranked > 0]
            if (
                is_ranking.sum() >= (1 - _SLIPS) * len(is_ranking)
                and (n_ranked > 1).mean() > _SPOILED
            ):
                end = at + 1
        if end > start:
            yield slice(start, end)
        start = max(end, start + 1)


def _has_tied_ranks(table: Floats) -> bool:
    """Whether rows go as 1, 2, 2, 4 or as 1, 2, 2, 3, or share 2.5."""
    ranks = np.sort(table[~np.isnan(table).all(axis=1)], axis=1)
    n_above, steps = np.arange(ranks.shape[1]), np.diff(ranks, axis=1, prepend=0)
    is_next = np.isnan(ranks) | (steps == 0) | (steps == 1) | (ranks == n_above + 1)
    sizes = (~np.isnan(ranks)).sum(axis=1)
    is_averaged = np.nansum(ranks, axis=1) == sizes * (sizes + 1) / 2
    return bool(len(ranks)) and bool((is_next.all(axis=1) | is_averaged).mean() >= 1 - _SLIPS)


def _numbered_runs(sheet: Sheet, free: list[int]) -> list[list[int]]:
    """Columns whose names differ in a place, from the first. Later numbers may be their ids."""
    runs: dict[str, list[tuple[int, int]]] = {}
    for at in free:
        name = " ".join(sheet.keys[at].split("_"))
        for match in PLACE.finditer(name):
            template = name[: match.start()] + "#" + re.sub(r"\d", "", name[match.end() :])
            runs.setdefault(template, []).append((place_of(match), at))
    ordered = (sorted(run) for run in runs.values() if len(run) > 1)
    return [
        [at for _, at in run] for run in ordered if [x for x, _ in run] == [*range(1, len(run) + 1)]
    ]


def _numbered_places(sheet: Sheet, columns: list[int]) -> bool:
    """Whether their names could be those of places, as rank1 or 2nd could."""
    name = sheet.keys[columns[-1]]
    is_told = _OF_RANKS.search(name) or _has_ordinal(name)
    return bool(is_told) and columns in _numbered_runs(sheet, columns)


def _has_ordinal(name: str) -> bool:
    return any(match[2] or match[3] for match in PLACE.finditer(name.replace("_", " ")))


def _place_blocks(sheet: Sheet, free: list[int], *, is_whole: bool) -> Iterator[_Block]:
    runs = [free] if is_whole else [_continued(sheet, x, free) for x in _numbered_runs(sheet, free)]
    for run in runs or [_sharing_names(sheet, free)]:
        if len(run) < 2:
            continue
        codes, labels = _ballots(sheet, run)
        is_again = repeats(codes).any(axis=1)
        is_shared = (
            np.isin(codes[:, 0], codes[:, 1:][codes[:, 1:] >= 0]).any() or len(sheet) < _ENOUGH_ROWS
        )
        if is_whole or (is_again.mean() <= _SPOILED and is_shared):
            name, ranks = sheet.keys[run[1]], {str(x + 1) for x in range(len(run))}
            is_told = bool(_OF_RANKS.search(name)) or (_has_ordinal(name) and len(run) > 2)
            could_be_ranks = {*map(cells.as_code, labels)} <= {*ranks, ""} and not _has_ordinal(
                name
            )
            yield _Block("places", run, bool(runs) and is_told and not could_be_ranks)


def _continued(sheet: Sheet, run: list[int], free: list[int]) -> list[int]:
    """With later places that are worded otherwise, as "Third choice (optional)" is."""
    for at in (at for at in free if at > run[-1]):
        places = map(place_of, PLACE.finditer(sheet.keys[at].replace("_", " ")))
        if len(run) + 1 in places:
            codes = _ballots(sheet, [*run, at])[0]
            is_new = (np.isin(codes[:, -1], codes[:, :-1]) & ~repeats(codes)[:, -1])[
                codes[:, -1] >= 0
            ]
            if is_new.sum() > (1 - _SPOILED) * len(is_new):
                run = [*run, at]
    return run


def _sharing_names(sheet: Sheet, free: list[int]) -> list[int]:
    """The first column of text that shares most of its names with others, and those."""
    pools = {
        at: {x for x in column.labels if not _is_void(x) and np.isnan(place_in(x))}
        for at in free[:_MOST_ITEMS]
        if isinstance(column := sheet.columns[at], Ids)
    }
    groups = (
        [at for at, other in pools.items() if 2 * len(pool & other) > min(len(pool), len(other))]
        for pool in pools.values()
    )
    return max(groups, key=len, default=[])


def _is_void(cell: object) -> bool:
    return key(cell) in spellings.SPOILED or key(cell) in spellings.UNRANKED


def _ballots(sheet: Sheet, columns: list[int]) -> tuple[Ints, tuple[object, ...]]:
    named = [as_ids(sheet.columns[at]) for at in columns]
    return joined_ids([x.relabelled(lambda cell: "" if _is_void(cell) else cell) for x in named])


def _by_item(options: ChoiceOptions, columns: list[int], sheet: Sheet) -> Tidy:
    is_ranked = np.column_stack([_is_given(sheet.columns[at]) for at in columns])
    sheet.skip(is_ranked.sum(axis=1) == 0, "with nothing ranked")
    if (n_blank := (~is_ranked[is_ranked.any(axis=1)]).any(axis=1).sum()) > 0:
        warn(
            f"{sheet.name}: {n_blank:,} rows leave items blank, which count as ranked below the "
            "rest. If they were not shown, give the file a row for each item that was"
        )
    check_size(sheet, len(sheet) * len(columns), 0)
    rows, places = np.divmod(np.arange(len(sheet) * len(columns)), len(columns))
    titles = [sheet.wording[at] if sheet.wording else str(sheet.header[at]) for at in columns]
    names = own_parts(titles)
    ranks = side_by_side(sheet, columns, rows, places)
    if sign := counts_down(titles[0].rpartition(names[0] or " ")[0], as_ids(ranks).labels):
        warn(f"{sheet.name}: the highest number is read as the best, because of {sign!r}")
        ranks = len(columns) + 1 - places_in(ranks)
    items = Ids(places, tuple(names)).relabelled(str)
    return _tidy(sheet, options, columns, rows, items, ranks)


def _is_given(column: Column) -> Bools:
    return ~blanks(column) & ~matches(column, is_unranked)


def _by_place(options: ChoiceOptions, columns: list[int], sheet: Sheet) -> Tidy:
    """A name counts where it first comes, and the places that are left close up."""
    is_ballot = bool(_OF_BALLOTS.search(sheet.keys[columns[0]])) or any(
        matches(sheet.columns[at], lambda x: key(x) in spellings.SPOILED).any() for at in columns
    )
    codes, labels = _ballots(sheet, columns)
    is_named = (codes >= 0) & ~repeats(codes)
    offers_all = is_ballot or options.ranks is not None
    is_empty = is_named.sum(axis=1) < (1 if offers_all else 2)
    sheet.skip(is_empty, "with nothing ranked")
    codes, is_named = codes[~is_empty], is_named[~is_empty]
    if not len(sheet):
        raise InputError(f"{sheet.name} has no row that ranks anything")
    known = np.unique(codes[is_named])
    if not is_ballot and (is_named.sum(axis=1) < len(known)).any():
        if not offers_all:
            warn(
                f"{sheet.name}: the items that a row leaves out are taken to have had no part in "
                f"it. If they came after those that it names, set {option('ranks', 'places')}"
            )
        elif len(known) > len(columns):
            warn(
                f"{sheet.name}: the items that a row leaves out count as ranked below the rest. If "
                "they had no part in it, name the columns rank1, rank2 and so on, and drop "
                f"{option('ranks')}"
            )
    (rows, _), items = np.nonzero(is_named), codes[is_named]
    ranks = is_named.cumsum(axis=1)[is_named] * 1.0
    if offers_all:
        check_size(sheet, len(sheet) * len(known), 0)
        table = np.full((len(sheet), len(known)), np.nan)
        table[rows, np.searchsorted(known, items)] = ranks
        rows, places = np.divmod(np.arange(table.size), len(known))
        items, ranks = known[places], table.ravel()
    return _tidy(sheet, options, columns, rows, Ids(items, labels), ranks)


def _tidy(
    sheet: Sheet, options: ChoiceOptions, columns: list[int], rows: Ints, items: Ids, ranks: Column
) -> Tidy:
    by_role = of_people(sheet, options, rows, columns)
    # With one ranking each, people need no telling apart.
    by = by_role["respondent"]
    if not by.sources or (
        options.respondent is None and key(by.label) not in spellings.RESPONDENTS
    ):
        del by_role["respondent"]
    count = sheet.find(*spellings.COUNTS)
    if count not in (None, *columns) and "weight" not in by_role and count is not None:
        is_count = not matches(sheet.columns[count], lambda x: not cells.is_number(x)).any()
        if is_count and not is_numbering(sheet.columns[count]):
            by_role["weight"] = sheet.carried(count, rows)
    by_role |= {
        "task": numbered("task", rows),
        "item": Made("(item)", items),
        "rank": Made("(rank)", ranks, columns),
    }
    return tidy_table(sheet, options, rows, [], by_role)
