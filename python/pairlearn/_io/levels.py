"""The file of a conjoint study: a row for each level of each attribute."""

from typing import Any

import numpy as np

from .._base.labels import listed
from ..errors import InputError
from . import cells
from .columns import key
from .delimited import Expected
from .opening import Dialect, open_sheet

_MAX_LEVELS = 5000


def read_levels(source: Any, dialect: Dialect) -> dict[str, list[str]]:
    """As written, and in the order written. A blank attribute is the one above, as under a merged
    cell."""
    names = {"attribute": "attributes", "level": "levels"}

    def is_header(row: list[str]) -> bool:
        return all({*each} & set(map(key, row)) for each in names.items())

    sheet = open_sheet(source, dialect, Expected(is_header))
    found = [sheet.find(*each) for each in names.items()]
    if found[0] is None or found[1] is None:
        raise InputError(
            f"{sheet.name} must have the columns attribute and level, with a row for each level; "
            f"it has {listed(sheet.header, 12)}"
        )
    sheet.load([found[0], found[1]])
    attributes = cells.names(sheet, found[0], allow_blank=True)
    for row in np.flatnonzero(cells.gaps(attributes, blank=False))[:1]:
        raise sheet.error(row, cells.gap_at(sheet, found[0], row))
    levels, spelled, name = dict[str, list[str]](), dict[str, str](), ""
    for row, (cell, level) in enumerate(
        zip(attributes, cells.written(sheet, found[1]), strict=True)
    ):
        name = spelled.setdefault(key(cell), str(cell)) if cell != "" else name
        if not name:
            raise sheet.error(row, f"the level {level!r} has no attribute")
        if level in levels.setdefault(name, []):
            raise sheet.error(row, f"{name!r} has the level {level!r} twice")
        if len(levels[name]) >= _MAX_LEVELS:
            raise sheet.error(row, f"{name!r} has more than the limit of {_MAX_LEVELS:,} levels")
        levels[name].append(level)
    for each in levels.values():
        cells.warn_of_lookalikes(sheet, each)
    return levels
