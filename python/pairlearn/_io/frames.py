"""The columns in which a table from `to_frame` says how it is to be read."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from .._base.types import Ints
from .._data.own_columns import BETWEEN_NAMES, COVARIATES, HALVES, POSITIONS, TASK, TIE
from . import cells
from .columns import cell_at
from .sheet import Sheet

T = TypeVar("T", bound=Any)
_ROLES = {
    COVARIATES: "kinds",
    HALVES: "kinds",
    TASK: "task",
    **dict.fromkeys(POSITIONS, "position"),
}


def _first_cell(sheet: Sheet, name: str) -> str | None:
    if (at := sheet.find(name)) is None:
        return None
    sheet.load([at])
    return str(cell_at(sheet.columns[at], 0))


def with_covariates(sheet: Sheet, options: T) -> T:
    """The options, with the covariates that the table names if they name none."""
    if options.covariates is not None or not (cell := _first_cell(sheet, COVARIATES)):
        return options
    names = cell.split(BETWEEN_NAMES)
    return replace(options, covariates=names) if None not in map(sheet.find, names) else options


def halves_are_ties(sheet: Sheet) -> bool | None:
    cell = _first_cell(sheet, HALVES)
    return None if cell is None else cell == TIE


def tasks_in(sheet: Sheet) -> Ints | None:
    """Three rows: each pair's task and the positions of its sides, from 1, or 0 if unknown."""
    if sheet.find(TASK) is None or sheet.find("first_wins") is None:  # or it is the user's own
        return None
    found, unknown = map(sheet.find, (TASK, *POSITIONS)), np.zeros(len(sheet))
    return np.array([unknown if at is None else cells.numbers(sheet, at) for at in found], np.int64)


def note_own_roles(roles: dict[str, str]) -> None:
    names = _ROLES if "first_wins" in roles else (COVARIATES, HALVES)
    roles |= {name: _ROLES[name] for name in names if roles.get(name) == "unused"}
