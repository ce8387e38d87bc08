"""Sides whose members have a column each."""

from collections.abc import Collection

import numpy as np

from .._base.labels import listed
from .._data.things import Ids
from ..errors import InputError
from . import cells, spellings
from .columns import as_ids, joined_ids, repeats
from .sheet import Sheet

# Of the rows, where typing put one name twice.
_MOST_REPEATS = 0.05
_PARTNERS = {"partner", "teammate", "mate"}


def join_members(sheet: Sheet, members: list[int], separator: str | None) -> None:
    """The first of these columns becomes the teams. A team may have fewer members than columns."""
    columns = [cells.names(sheet, at, allow_blank=True) for at in members]
    codes, labels = joined_ids(columns)
    distinct, rows = np.unique(codes, axis=0, return_inverse=True)
    parts = [{x} if separator is None else cells.split_bundle(x, separator) for x in labels]
    teams = Ids(rows.ravel(), tuple(map(tuple, distinct.tolist())))
    sheet.columns[members[0]] = teams.relabelled(
        lambda team: frozenset(x for code in team if code >= 0 for x in parts[code]) or ""
    )


def lookalikes(sheet: Sheet, among: Collection[int]) -> list[int]:
    """Three or more columns, one of them `among` those, whose names differ only in their marks."""
    groups: dict[frozenset[str], list[int]] = {}
    for at, label in enumerate(sheet.header):
        marks, words = spellings.marks_in(label)
        if marks:
            groups.setdefault(words - _PARTNERS - {"winner", "loser"}, []).append(at)
    found = (each for each in groups.values() if len(each) > 2 and not {*each}.isdisjoint(among))
    return next(found, [])


def refuse_more_than_two(sheet: Sheet, among: Collection[int]) -> None:
    """Columns that were guessed to be the sides must not be two of several that name players."""
    if not (group := lookalikes(sheet, among)):
        return
    sheet.load(group)
    codes, labels = joined_ids([as_ids(sheet.columns[at]) for at in group])
    marks, words = spellings.marks_in(sheet.header[group[0]])
    are_named = words <= spellings.NAMED | {"p"} if words else bool({"home", "away"} & {*marks})
    pools = [np.isin(codes[:, at], np.delete(codes, at, 1)).mean() for at in range(len(group))]
    are_pooled = np.mean(pools) > 0.5 and not all(cells.is_number(x) for x in labels if x != "")
    if repeats(codes).any(axis=1).mean() > _MOST_REPEATS or not (are_named or are_pooled):
        return
    names = [str(sheet.header[at]) for at in group]
    first = _first_team(names)
    second = [name for name in names if name not in first]
    raise InputError(
        f"{sheet.name}: {listed(names, 12)} name more than two in a row. If they make teams, say "
        f"which, as in first={first} and second={second}. If one of them was picked, name that "
        "column in chosen="
    )


def _first_team(names: list[str]) -> list[str]:
    """By a word that half of them have, such as home, or else the first half."""
    words = [spellings.words_of(name) for name in names]
    for word in sorted(words[0], key=str.isdecimal):
        team = [name for name, each in zip(names, words, strict=True) if word in each]
        if 2 * len(team) == len(names) and not word.isdecimal():
            return team
    return names[: len(names) // 2]
