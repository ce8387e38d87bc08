"""Roles that were guessed from a column's name, held against its cells."""

import numpy as np

from .._base.types import Floats
from .._base.validation import warn
from .._data.things import Ids
from . import cells, outcomes
from .roles import Roles
from .sheet import Sheet, cell_at, key, matches

# Fewer counts may rise by ones by chance. More rows than the second number need no looking at.
_FEWEST_NUMBERED, _MOST_LOOKED_AT = 4, 50


def drop_wrong_guesses(sheet: Sheet, roles: Roles, *, skips_invalid: bool) -> None:
    at = roles.columns
    if "weight" in roles.guessed and sheet.keys[at["weight"]] != "weight":
        column, label = sheet.columns[at["weight"]], sheet.header[at["weight"]]
        odd = cells.gaps(column) | matches(column, lambda cell: not cells.is_number(cell))
        doubt = "seems to number the rows" if _is_numbering(column) else None
        if odd.any() and not skips_invalid:
            doubt = f"is not a number at {sheet.lines([odd.argmax()])[0]}"
        if doubt and not odd.all():
            warn(
                f"{sheet.name}: {label!r} {doubt}, so it is unused. If it counts answers, set "
                f"weight={label!r}"
            )
        if doubt or odd.all():
            del at["weight"]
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


def _is_numbering(column: Ids | Floats) -> bool:
    texts = [str(cell_at(column, row)) for row in range(min(_MOST_LOOKED_AT, len(column)))]
    if len(texts) < _FEWEST_NUMBERED or not all(
        each.removesuffix(".0").isdecimal() for each in texts
    ):
        return False
    return bool((np.diff(list(map(float, texts))) == 1).all())
