"""`read_comparisons`."""

import os
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from .._base.files import as_path
from .._data.comparisons import Comparisons
from .._data.things import Ids
from ..errors import InputError
from .layouts import Columns, parse
from .preflib import SUFFIXES, read_preflib
from .sheet import Dialect, open_sheet


def read_comparisons(
    source: Any,
    *,
    winner: Hashable = None,
    loser: Hashable = None,
    first: Hashable = None,
    second: Hashable = None,
    outcome: Hashable = None,
    outcome_means: str | Sequence[Any] | None = None,
    first_wins: Hashable = None,
    weight: Hashable = None,
    ties: bool | None = None,
    bundle_separator: str | None = None,
    chosen: Hashable = None,
    group: Sequence[Hashable] | None = None,
    attributes: Sequence[Hashable] | None = None,
    categorical: Sequence[Hashable] | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
) -> Comparisons:
    """Read comparisons from a CSV, TSV, xlsx or PrefLib file, or from a DataFrame.

    The layout is found from the header. Options are needed only for other column names, or where
    an error says that the file is ambiguous.

    Args:
        source: A path or a DataFrame.
        winner, loser: Columns of a file that lists the winner first.
        first, second: Columns of a file with two fixed sides.
        outcome: The column that names the winning side, the winning id, or a tie.
        outcome_means: "id", "side", or that column's values for first, second and perhaps a tie.
        first_wins: A column of shares from 0 to 1, in place of `outcome`.
        weight: The column of how many answers a row stands for.
        ties: Whether 0.5 is a tie, as in `Comparisons`.
        bundle_separator: Splits each name into the elements of a set.
        chosen: The 0/1 column of a file with one row for each profile.
        group: The columns that identify one choice there. By default rows go two by two.
        attributes: The attributes to use. By default, all that differ within a choice.
        categorical: Attributes that are categories although they look like numbers.
        separator, decimal, encoding: The file's cell separator, decimal mark and text encoding.
        header_line: The header's line, from 1. With 0 the columns are column1, column2 and so on.
        sheet: The name of a workbook's sheet.
    """
    if isinstance(source, str | os.PathLike) and as_path(source).suffix.lower() in SUFFIXES:
        return read_preflib(as_path(source), encoding)
    if bundle_separator is not None and not (
        isinstance(bundle_separator, str) and bundle_separator
    ):
        raise InputError(f"bundle_separator must be text such as '+', not {bundle_separator!r}")
    columns = Columns(
        winner,
        loser,
        first,
        second,
        outcome,
        first_wins,
        chosen,
        weight,
        group,
        attributes,
        categorical,
        outcome_means,
        bundle_separator,
    )
    table = open_sheet(
        source, Dialect(separator, decimal, encoding, header_line, sheet), columns.is_header
    )
    a, b, shares, weights = parse(table, columns)
    if isinstance(a, Ids) and isinstance(b, Ids):
        for row in np.flatnonzero(a.codes == b.codes)[:1]:
            raise table.error(
                row, f"{a.labels[a.codes[row]]!r} is compared with itself: remove the row"
            )
    return Comparisons(a, b, shares, weights=weights, ties=ties)
