"""Sides whose members have a column each."""

from collections.abc import Collection

import numpy as np

from .._base.labels import listed
from .._base.options import option
from .._data.things import Ids
from ..errors import InputError
from . import cells, spellings
from .columns import as_ids, joined_ids, repeats
from .sheet import Sheet

# Of the rows, where typing put one name twice.
_MOST_REPEATS = 0.05
_PARTNERS = {"partner", "teammate", "mate"}
_ENDS = {*spellings.WINNERS[0]}
_OF_PLAYERS = spellings.NAMED | _PARTNERS | _ENDS | {"p"}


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


def _lookalikes(sheet: Sheet, among: Collection[int]) -> list[int]:
    """Three or more columns, one of them `among` those, whose names differ only in their marks.
    Columns of partners go with any such."""
    groups: dict[tuple[frozenset[str], bool], list[int]] = {}
    partners = []
    for at, (marks, words) in enumerate(map(spellings.marks_in, sheet.header)):
        if not marks and not words & _ENDS:
            continue
        if words & _PARTNERS and words <= _OF_PLAYERS:
            partners.append(at)
        else:
            groups.setdefault((words - _ENDS, bool(words & _ENDS)), []).append(at)
    found = (sorted([*x, *partners]) for x in groups.values() if not {*x}.isdisjoint(among))
    return next((each for each in found if len(each) > 2), [])


def _of_players(sheet: Sheet, group: list[int]) -> list[int]:
    """Those columns that hold players, by their names or by sharing their cells with the rest."""
    codes, labels = joined_ids([as_ids(sheet.columns[at]) for at in group])
    is_text, found = np.array([not cells.is_number(label) for label in labels]), []
    for place, at in enumerate(group):
        marks, words = spellings.marks_in(sheet.header[at])
        is_named = words <= _OF_PLAYERS if words else not {"home", "away"}.isdisjoint(marks)
        own = codes[codes[:, place] >= 0, place]
        if len(own) and is_text[own].any() == is_text[codes[:, 0]].any():
            is_pooled = is_text[own] & np.isin(own, np.delete(codes, place, 1))
            found += [at] * bool(is_named or is_pooled.mean() > 1 / 2)
    return found


def refuse_more_than_two(sheet: Sheet, among: Collection[int]) -> None:
    """Columns that were guessed to be the sides must not be two of several that name players."""
    if not (group := _lookalikes(sheet, among)):
        return
    sheet.load(group)
    if len(group := _of_players(sheet, group)) <= 2:
        return
    codes = joined_ids([as_ids(sheet.columns[at]) for at in group])[0]
    if repeats(codes).any(axis=1).mean() > _MOST_REPEATS:
        return
    names = [str(sheet.header[at]) for at in group]
    winners = [name for name in names if "winner" in spellings.words_of(name)]
    options = spellings.WINNERS[0] if winners else spellings.SIDES[0]
    first = winners or _first_team(names)
    second = [name for name in names if name not in first]
    raise InputError(
        f"{sheet.name}: {listed(names, 12)} name more than two in a row. If they make teams, say "
        f"which, as in {option(options[0], first)} and {option(options[1], second)}. If one of "
        f"them was picked, name that column in {option('chosen')}"
    )


def _first_team(names: list[str]) -> list[str]:
    """By a word that half of them have, such as home, or else the first half. A number tells the
    team only where partners have it too."""
    words = [spellings.words_of(name) for name in names]
    has_partners = any(_PARTNERS.intersection(each) for each in words)
    for word in sorted(words[0], key=lambda word: word.isdecimal() != has_partners):
        team = [name for name, each in zip(names, words, strict=True) if word in each]
        if 2 * len(team) == len(names) and (has_partners or not word.isdecimal()):
            return team
    return names[: len(names) // 2]
