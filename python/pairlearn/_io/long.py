"""The second step of reading, for the layout with a row for each profile."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._base.options import option
from .._base.types import Floats, Ints
from .._base.validation import warn
from .._data.levels import places_of
from .._data.things import Ids
from ..errors import InputError
from . import cells, outcomes
from .columns import Column, cell_at, codes_of
from .options import Options
from .pairs import Built, table_of
from .roles import Roles
from .rows import Faults
from .sheet import Sheet
from .sources import MAX_PAIRS
from .tasks import attributes_among, warn_of_idle

# Fewer choices can be split evenly by an attribute, or be numbered in step with one, by chance.
_ENOUGH_CHOICES = 8
# "The best 5 of 10" makes 2.5 pairs a row. Nobody is asked for much more.
_MOST_PAIRS_A_ROW = 3


def build_long(sheet: Sheet, roles: Roles, options: Options) -> Built:
    groups, chosen = _choices(sheet, roles, options)
    _check_groups(sheet, roles, groups, chosen)
    first, second = _chosen_against_others(groups, chosen)
    if "respondent" in roles.guessed and "respondent" in roles.columns:
        # One person makes a choice, so a column that varies within one is something else.
        codes = cells.names(sheet, roles.columns["respondent"], allow_blank=True).codes
        if (codes[first] != codes[second]).any():
            del roles.columns["respondent"]
    if not roles.attributes:
        taken = {*roles.columns.values(), *roles.tasks, *roles.reserved}
        by = roles.columns.get("respondent")
        for index in attributes_among(sheet, groups, taken, roles.categorical, slice(None), by):
            if index in roles.categorical or not _marks_sides(sheet.columns[index], first, second):
                label = sheet.header[index]
                roles.attributes[label] = (sheet.require(label, "attributes"),)
    if not roles.attributes:
        raise InputError(f"{sheet.name} has no attribute that differs within a choice")
    if options.skip_invalid and _skip_gaps(sheet, roles, groups):
        return build_long(sheet, roles, options)
    warn_of_idle(sheet, roles.categorical, [at for (at,) in roles.attributes.values()])
    columns = {
        label: cells.attributes(sheet, list(index), roles.categorical)[0]
        for label, index in roles.attributes.items()
    }
    table, weight = table_of(columns, len(sheet)), roles.columns.get("weight")
    weights = None if weight is None else outcomes.counts(sheet, weight)[first]
    built = Built(table[first], table[second], chosen[first], weights, first, others=second)
    if len(first) == groups.max() + 1:
        return built
    places = places_of(groups)
    return replace(built, tasks=np.array([groups[first], places[first], places[second]]) + 1)


def _groups(sheet: Sheet, keys: list[int]) -> Ints:
    if not keys:
        return np.cumsum(np.diff(sheet.ordinals // 2, prepend=-1) != 0) - 1
    return table_of({key: cells.names(sheet, key) for key in keys}, len(sheet))._equal_rows()[1]


def _choices(sheet: Sheet, roles: Roles, options: Options) -> tuple[Ints, Floats]:
    """Each row's choice, and whether it was chosen. A choice is valid or not as a whole."""
    flag, faults = roles.columns["chosen"], Faults(sheet, skip=options.skip_invalid)
    column, groups = cells.names(sheet, flag, allow_blank=True), _groups(sheet, roles.tasks)
    chosen, label = outcomes.flags(column), sheet.header[flag]
    sizes, picks = np.bincount(groups), np.bincount(groups, chosen)
    how = (
        ""
        if roles.tasks
        else (
            ". Rows are taken two by two; else name the columns that identify a choice in "
            f"{option('group')}"
        )
    )
    faults.add(
        np.isnan(picks)[groups],
        f"in a choice with no {label!r}",
        lambda row: (
            f"{label!r} must be 1 or 0, yes or no, true or false, but in this choice one is "
            f"{cell_at(column, int(np.argmax(np.isnan(chosen) & (groups == groups[row]))))!r}"
        ),
    )
    faults.add(
        ((picks == 0) | (picks == sizes))[groups],
        "in a choice of all or none",
        lambda _: f"a choice needs a profile that was chosen and one that was not{how}",
    )
    if not roles.tasks and faults.rows[sizes[groups] == 2].sum() > len(sheet) / 4:
        # So many say that rows do not go two by two, and then the others are paired wrongly too.
        raise sheet.error(
            int(faults.rows.argmax()), f"{label!r} does not mark one profile in two{how}"
        )
    kept = faults.settle()
    return groups[kept] if isinstance(kept, slice) else np.unique(
        groups[kept], return_inverse=True
    )[1], chosen[kept]


def _skip_gaps(sheet: Sheet, roles: Roles, groups: Ints) -> bool:
    found = [cells.gaps(sheet.columns[index]) for (index,) in roles.attributes.values()]
    if "weight" in roles.columns:
        found.append(cells.gaps(sheet.columns[roles.columns["weight"]], numeric=True))
    gaps = np.any(found, axis=0)
    faults = Faults(sheet, skip=True)
    faults.add(
        np.bincount(groups, gaps)[groups] > 0,
        "in a choice with a blank cell",
        lambda _: "an attribute or a weight is blank",
    )
    faults.settle()
    return bool(gaps.any())


def _check_groups(sheet: Sheet, roles: Roles, groups: Ints, chosen: Floats) -> None:
    """A group that holds several choices would pair rows that were never shown together."""
    sizes, picks = np.bincount(groups), np.bincount(groups, chosen)
    if picks.max() == 1:
        return
    names, n_pairs = (
        [str(sheet.header[index]) for index in roles.tasks],
        int(picks @ (sizes - picks)),
    )
    for index, column in enumerate(sheet.columns[: len(sheet.header)]):
        codes = codes_of(column)
        parts = np.unique(groups * (codes.max() + 1) + codes, return_inverse=True)[1]
        is_in_runs = np.count_nonzero(np.diff(parts)) == parts.max()
        is_telling = parts.max() >= _ENOUGH_CHOICES or is_in_runs
        if is_telling and (np.bincount(parts, chosen) == 1).all() and np.bincount(parts).min() > 1:
            raise InputError(
                f"{sheet.name}: {option('group')} joins several choices, and would pair rows that "
                "were never shown together. Set "
                f"{option('group', [*names, str(sheet.header[index])])}"
            )
    problem = (
        f"{sheet.name}: {option('group')} makes {n_pairs:,} comparisons from {len(sheet):,} rows"
    )
    remedy = "it must name columns that together identify one choice"
    if n_pairs > MAX_PAIRS:
        raise InputError(f"{problem}, and the limit is {MAX_PAIRS:,}: {remedy}")
    if n_pairs > _MOST_PAIRS_A_ROW * len(sheet) or _repeats_in_runs(groups, chosen):
        warn(f"{problem}, with up to {picks.max():,.0f} chosen at once: {remedy}")


def _repeats_in_runs(groups: Ints, chosen: Floats) -> bool:
    """Whether groups come back further down, with one chosen row each time."""
    runs = np.cumsum(np.diff(groups, prepend=-1) != 0) - 1
    return bool((np.bincount(runs, chosen) == 1).all())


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


def _marks_sides(column: Column, first: Ints, second: Ints) -> bool:
    """Whether it has one value on every first side, and one on every second."""
    values = column.codes if isinstance(column, Ids) else np.nan_to_num(column)
    return len(first) > _ENOUGH_CHOICES and not np.ptp(values[first]) and not np.ptp(values[second])
