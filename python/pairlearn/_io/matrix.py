"""A square table in which each cell says how often, or with what share, its row beat its column."""

from typing import Any

import numpy as np

from .._base.labels import listed
from .._base.types import Floats
from .._base.validation import is_frame, warn
from .._data.things import Ids
from ..errors import InputError
from . import cells
from .columns import key, matches
from .options import Options
from .pairs import Built, things_of
from .sheet import Sheet
from .sources import MAX_PAIRS

_MARGINS = ("total", "totals", "sum")


def labelled(source: Any) -> Any:
    """A DataFrame's index names its rows, unless a column does."""
    if is_frame(source) and source.shape[0] == source.shape[1]:
        is_numbered = source.index.dtype.kind == "i" and source.columns.dtype.kind != "i"
        return source.set_axis(source.columns if is_numbered else source.index).reset_index(
            names=""
        )
    return source


def build_matrix(sheet: Sheet, options: Options) -> tuple[Built, dict[str, str]]:
    """Also each column's role."""
    if len(sheet.header) ** 2 > 2 * MAX_PAIRS:
        raise InputError(f"{sheet.name} holds more than the limit of {MAX_PAIRS:,} pairs")
    sheet.load([0])
    width = len(sheet.header) - (sheet.keys[-1] in _MARGINS)
    is_last = np.arange(len(sheet)) == len(sheet) - 1
    sheet.skip(is_last & matches(sheet.columns[0], lambda cell: key(cell) in _MARGINS), "of totals")
    start = width - len(sheet)
    if start not in (0, 1):
        raise InputError(
            f"{sheet.name} is not a square matrix: it has {len(sheet):,} rows, and "
            f"{width - 1:,} columns after the first"
        )
    names = [cells.as_name(each) if sheet.is_file else each for each in sheet.header[start:width]]
    rows = list(cells.names(sheet, 0)) if start else names
    row_of = {cells.as_text(name).casefold(): row for row, name in enumerate(rows)}
    row_of |= {cells.as_text(name): row for row, name in enumerate(rows)}
    order = [
        row_of.get(text, row_of.get(text.casefold(), -1)) for text in map(cells.as_text, names)
    ]
    if len({*order} - {-1}) < len(names):
        odd = [
            name for name, row in zip(names, order, strict=True) if row < 0 or order.count(row) > 1
        ]
        raise InputError(
            f"{sheet.name}: the column {listed(odd)} needs exactly one row of its name"
        )
    wins = np.empty((len(names), len(names)))
    for column, row in enumerate(order):
        wins[:, row] = _wins(sheet, start + column, row)
    # Where only one triangle of shares is filled, the other is what it leaves.
    if np.nanmax(wins, initial=0) <= 1 and (wins % 1 > 0).any():
        wins = np.where(np.isnan(wins), 1 - wins.T, wins)
    wins = np.nan_to_num(wins)
    first, second = np.nonzero(np.triu(wins + wins.T))
    if not len(first):
        raise InputError(f"{sheet.name} has no wins")
    if idle := [rows[row] for row in np.flatnonzero((wins + wins.T).sum(axis=1) == 0)]:
        warn(f"{sheet.name}: {listed(idle)} met nothing, and is left out")
    things = things_of(sheet, Ids.each_once(rows), options.bundle_separator)
    totals = wins[first, second] + wins[second, first]
    roles = {str(sheet.header[0]) or "(column 1)": "side"} | dict.fromkeys(map(str, names), "count")
    roles = roles if start else dict.fromkeys(roles, "count")
    roles |= dict.fromkeys(map(str, sheet.header[width:]), "unused")
    return Built(
        things[first], things[second], wins[first, second] / totals, totals, ties=False
    ), roles


def _wins(sheet: Sheet, index: int, own_row: int) -> Floats:
    """NaN where two never met, and on the diagonal, whatever it holds."""
    column = sheet.columns[index]
    unmet = (
        cells.gaps(column, numeric=True) & ~cells.gaps(column, blank=False)
        if isinstance(column, Ids)
        else np.isnan(column)
    )
    unmet[own_row] = True
    if isinstance(column, Ids):
        sheet.columns[index] = Ids(
            np.where(unmet, len(column.labels), column.codes), (*column.labels, 0)
        ).compact()
    else:
        sheet.columns[index] = np.where(unmet, 0, column)
    values = cells.fractions(sheet, index)
    for row in np.flatnonzero(values < 0)[:1]:
        raise sheet.error(row, f"{sheet.header[index]!r} is negative")
    return np.where(unmet, np.nan, values)
