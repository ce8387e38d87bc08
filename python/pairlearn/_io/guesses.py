"""Roles that were guessed from a column's name, held against its cells."""

import numpy as np

from .._base.options import option
from .._base.types import Floats
from .._base.validation import warn
from .._data.things import Ids
from ..errors import InputError
from . import cells, outcomes
from .columns import cell_at, key, matches
from .options import Options
from .roles import Roles
from .sheet import Sheet
from .tasks import are_mirrored, task_column

# Fewer counts may rise by ones by chance. More rows than the second number need no looking at.
_FEWEST_NUMBERED, _MOST_LOOKED_AT = 4, 50


def drop_wrong_guesses(sheet: Sheet, roles: Roles, options: Options) -> None:
    at, skips_invalid = roles.columns, options.skip_invalid
    if "weight" in roles.guessed and sheet.keys[at["weight"]] != "weight":
        column, label = sheet.columns[at["weight"]], sheet.header[at["weight"]]
        odd = cells.gaps(column) | matches(column, lambda cell: not cells.is_number(cell))
        doubt = "seems to number the rows" if is_numbering(column) else None
        if odd.any() and not skips_invalid:
            doubt = f"is not a number at {sheet.lines([odd.argmax()])[0]}"
        if doubt and not odd.all():
            warn(
                f"{sheet.name}: {label!r} {doubt}, so it is unused. If it counts answers, set "
                f"{option('weight', label)}"
            )
        if doubt or odd.all():
            del at["weight"]
    if roles.layout == "wide" and "outcome" in roles.guessed and options.outcome_means is None:
        _refuse_rows_of_profiles(sheet, roles)
    if roles.layout != "winners":
        return
    if "ties" in at:
        column = sheet.columns[at["ties"]]
        is_flag = matches(column, lambda cell: key(cell) in outcomes.FLAGS)
        if not (is_flag | cells.gaps(column, numeric=True)).all():
            del at["ties"]
    if "outcome" in roles.guessed:
        column = sheet.columns[at["outcome"]]
        if not matches(
            column, lambda cell: outcomes.is_tie(key(cell)) or outcomes.is_void(cell)
        ).any():
            del at["outcome"]


def _refuse_rows_of_profiles(sheet: Sheet, roles: Roles) -> None:
    """There brand1 and brand2 are dummies."""
    chosen = roles.columns["outcome"]
    task = task_column(sheet, chosen, by := roles.columns.get("respondent"))
    if task is not None and not all(are_mirrored(sheet, *x) for x in roles.attributes.values()):
        group = [str(sheet.header[at]) for at in (by, task) if at is not None]
        raise InputError(
            f"{sheet.name} has a row for each profile: set "
            f"{option('chosen', sheet.header[chosen])} and {option('group', group)}"
        )


def is_numbering(column: Ids | Floats) -> bool:
    texts = [str(cell_at(column, row)) for row in range(min(_MOST_LOOKED_AT, len(column)))]
    if len(texts) < _FEWEST_NUMBERED or not all(
        each.removesuffix(".0").isdecimal() for each in texts
    ):
        return False
    return bool((np.diff(list(map(float, texts))) == 1).all())
