"""The second step of reading, for layouts with a row for each comparison."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._base.labels import listed
from .._base.options import option
from .._base.types import Floats, Ints
from .._base.validation import warn
from .._data.things import Ids, Table, Things
from . import cells, outcomes, spellings, teams
from .columns import cell_at, key, matches
from .options import Options
from .roles import Roles
from .rows import Faults
from .sheet import Sheet

# What a column beside the winner and the loser may say, if not a tie.
_WON, _LOST = ("win", "won", "w", "decisive"), ("loss", "lost", "lose", "l")


@dataclass(frozen=True)
class Built:
    first: Things
    second: Things
    first_wins: Floats
    weights: Floats | None = None
    rows: Ints | None = None
    """The row of the sheet that gave each comparison, if not one each."""
    ties: bool | None = None
    tasks: Ints | None = None
    """Where some are parts of one choice: rows for that, and for the positions of the sides."""
    others: Ints | None = None
    """The rows of the second sides, where they have their own."""


def table_of(columns: dict[Hashable, Ids | Floats], n_rows: int) -> Table:
    return Table(columns, Ids(np.zeros(n_rows, np.int64), (0,)), named=True)


def build_pairs(sheet: Sheet, roles: Roles, options: Options, *, need_outcome: bool) -> Built:
    at, faults = roles.columns, Faults(sheet, skip=options.skip_invalid)
    sides = roles.sides
    for members in roles.teams:
        for index in members:
            faults.add_gaps(index, blank=False)
        teams.join_members(sheet, members, options.bundle_separator)
    both = _names(sheet, sides) if sides else None
    for index in sides:
        faults.add_gaps(index, blank=options.bundle_separator is None)
    for index in (index for each in roles.attributes.values() for index in each):
        faults.add_gaps(index)
    shares = np.ones(len(sheet))
    if need_outcome:
        _note_gaps(faults, roles)
        if options.outcome_range is not None:
            sheet.columns[at["outcome"]] = outcomes.bare_grades(sheet.columns[at["outcome"]])
            faults.add_gaps(at["outcome"], numeric=True)
        if "outcome" in at and options.outcome_range is None:
            shares = _outcomes(sheet, roles, options, both, faults)
        if both is not None and (
            options.skip_invalid or not _are_bundles(both, options.bundle_separator)
        ):
            a, b = np.split(both.codes, 2)
            faults.add(
                a == b,
                "with one thing on both sides",
                lambda row: f"{cell_at(both, row)!r} is compared with itself",
            )
    kept = faults.settle()
    first, second = _things(sheet, roles, options, both if isinstance(kept, slice) else None)
    built = Built(first, second, shares[kept])
    if need_outcome and options.outcome_range is not None:
        built = replace(built, first_wins=_graded(sheet, at["outcome"], *options.outcome_range))
    return _decided(sheet, roles, built) if need_outcome else built


def _graded(sheet: Sheet, index: int, first: float, second: float) -> Floats:
    grades = cells.numbers(sheet, index)
    for row in np.flatnonzero((grades < min(first, second)) | (grades > max(first, second)))[:1]:
        raise sheet.error(
            row,
            f"{sheet.header[index]!r} is {grades[row]:g}, outside the range from {first:g} to "
            f"{second:g} that {option('outcome_range')} gives",
        )
    return (second - grades) / (second - first) + 0.0


def _scores(sheet: Sheet, column: Ids, index: int, sides: list[int]) -> Floats:
    """Two scores in one cell are in the order of the sides' columns."""
    shares = outcomes.score_shares(column)
    if sides[0] < sides[1] or np.isnan(shares).all():
        return shares
    warn(
        f"{sheet.name}: in {sheet.header[index]!r}, the first score is taken to be that of "
        f"{sheet.header[sides[1]]!r}, whose column comes first"
    )
    return 1 - shares


def _note_gaps(faults: Faults, roles: Roles) -> None:
    for keyword in (
        "first_wins",
        "first_score",
        "second_score",
        "first_count",
        "second_count",
        "weight",
    ):
        if keyword in roles.columns:
            faults.add_gaps(roles.columns[keyword], numeric=True)
    if "ties" in roles.columns:
        faults.add_gaps(roles.columns["ties"], blank=roles.layout != "winners", numeric=True)


def _names(sheet: Sheet, sides: list[int]) -> Ids:
    return Ids.joined(*(cells.names(sheet, index, allow_blank=True) for index in sides))


def _are_bundles(both: Ids, separator: str | None) -> bool:
    return separator is not None or any(map(cells.is_set, both.labels))


def things_of(sheet: Sheet, both: Ids, separator: str | None) -> Things:
    if _are_bundles(both, separator):
        return cells.bundles(sheet, both, separator or "+")
    cells.warn_of_lookalikes(sheet, both.labels)
    cells.hint_at_bundles(sheet, both.labels)
    return both


def _things(
    sheet: Sheet, roles: Roles, options: Options, both: Ids | None
) -> tuple[Things, Things]:
    if sides := roles.sides:
        things = things_of(
            sheet, _names(sheet, sides) if both is None else both, options.bundle_separator
        )
        return things[: len(sheet)], things[len(sheet) :]
    read = {
        stem: cells.attributes(sheet, list(pair), roles.categorical)
        for stem, pair in roles.attributes.items()
    }
    first, second = (
        table_of({stem: each[side] for stem, each in read.items()}, len(sheet)) for side in (0, 1)
    )
    return first, second


def _outcomes(
    sheet: Sheet, roles: Roles, options: Options, both: Ids | None, faults: Faults
) -> Floats:
    index, sides, separator = roles.columns["outcome"], roles.sides, options.bundle_separator
    context: dict[str, Any] = {"headers": [sheet.header[each] for each in sides], "sides": both}
    if separator is not None:
        context["same"] = partial(cells.split_bundle, separator=separator)
    column = cells.names(sheet, index, allow_blank=True)
    if roles.layout == "winners" and options.outcome_means is None:
        faults.add(
            matches(column, outcomes.is_void),
            "that were not played",
            lambda row: f"{sheet.header[index]!r} is {cell_at(column, row)!r}",
        )
        return _beside_winner(sheet, index, column, both, is_guessed="outcome" in roles.guessed)
    shares, problem = outcomes.first_wins(
        sheet, index, options.outcome_means, endings=roles.endings, **context
    )
    label, is_gap = sheet.header[index], cells.gaps(column)
    if options.outcome_means is None and sides and np.isnan(shares).any():
        shares = np.where(np.isnan(shares), _scores(sheet, column, index, sides), shares)
    for pair in spellings.twins(dict(enumerate(sheet.header))) if both is None else []:
        if pair.words <= spellings.NAMED:
            a, b = sheet.header[pair.first], sheet.header[pair.second]
            problem = (
                f"which names no side. If it names a thing, set {option('first', a)} and "
                f"{option('second', b)}"
            )
    faults.add(np.isnan(shares) & is_gap, f"with no {label!r}", partial(cells.gap_at, sheet, index))
    faults.add(
        np.isnan(shares) & ~is_gap,
        f"with an unknown {label!r}",
        lambda row: f"{label!r} is {cell_at(column, row)!r}, {problem}",
    )
    return shares


def _beside_winner(sheet: Sheet, index: int, column: Ids, both: Any, *, is_guessed: bool) -> Floats:
    """The winner won, unless the column tells of a tie or, if it was asked for, a loss."""
    shares = outcomes.translated(column, lambda cell: 0.5 if outcomes.is_tie(cell) else 1.0)
    if is_guessed:
        return shares
    winner, loser, named = Ids.joined(both, column).codes.reshape(3, -1)
    won = (named == winner) | matches(
        column, lambda cell: key(cell) in ("", "winner", "first", *_WON)
    )
    lost = ~won & (
        (named == loser) | matches(column, lambda cell: key(cell) in ("loser", "second", *_LOST))
    )
    if (unknown := ~won & ~lost & (shares == 1) & ~matches(column, outcomes.is_void)).any():
        words = column[unknown].compact().labels
        if len({*map(key, column.labels)} - {""}) > 1 and all(
            cells.is_number(word) or key(word) in outcomes.FLAGS for word in words
        ):
            raise sheet.error(
                int(unknown.argmax()),
                f"{sheet.header[index]!r} is {words[0]!r}: give the values for a win, a loss and "
                f"a tie, as in {option('outcome_means', (1, 0, 0.5))}",
            )
        warn(
            f"{sheet.name}: {listed(words)} in {sheet.header[index]!r} is read as a win for the "
            f"winner. If it is not, set {option('outcome_means')}"
        )
    return np.where(lost, 0.0, shares)


def _decided(sheet: Sheet, roles: Roles, built: Built) -> Built:
    at = roles.columns
    if "weight" in at:
        built = replace(built, weights=outcomes.counts(sheet, at["weight"]))
    if "first_count" in at:
        return _counted(sheet, at, built)
    if "first_score" in at:
        lead = cells.numbers(sheet, at["first_score"]) - cells.numbers(sheet, at["second_score"])
        return replace(built, first_wins=(np.sign(lead) + 1) / 2)
    if "first_wins" in at:
        return replace(built, first_wins=_shares(sheet, at["first_wins"]))
    if "ties" in at:
        is_tie = outcomes.flags(cells.names(sheet, at["ties"], allow_blank=True)) == 1
        return replace(built, first_wins=np.where(is_tie, 0.5, built.first_wins))
    return built


def _shares(sheet: Sheet, index: int) -> Floats:
    if (flags := outcomes.as_flags(sheet.columns[index])) is not None:
        return flags
    shares = cells.fractions(sheet, index)
    for row in np.flatnonzero((shares < 0) | (shares > 1))[:1]:
        raise sheet.error(row, f"{sheet.header[index]!r} must be from 0 to 1, not {shares[row]:g}")
    return shares


def _counted(sheet: Sheet, at: dict[str, int], built: Built) -> Built:
    """Counts are a share of their total. With a count of ties too, each outcome gets a row."""
    columns = [at[option] for option in ("first_count", "second_count", "ties") if option in at]
    table = np.column_stack([outcomes.counts(sheet, index) for index in columns])
    if built.weights is not None:
        table = table * built.weights[:, None]
    totals = table.sum(axis=1)
    if not totals.any():
        raise sheet.error(0, "every count is 0")
    if "ties" in at:
        rows, kinds = np.nonzero(table)
        shares, weights = np.array([1.0, 0.0, 0.5])[kinds], table[rows, kinds]
    else:
        rows = np.flatnonzero(totals)
        shares, weights = table[rows, 0] / totals[rows], totals[rows]
    sheet.skip(totals == 0, "with no wins on either side")
    places = (np.cumsum(totals > 0) - 1)[rows]
    first, second = built.first[rows], built.second[rows]
    return Built(first, second, shares, weights, places, ties="ties" in at)
