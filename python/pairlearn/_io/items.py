"""`read_items`."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.validation import is_frame, warn
from .._data.things import Ids
from ..errors import InputError
from . import cells
from .sheet import Dialect, Sheet, blanks, key, open_sheet

if TYPE_CHECKING:
    import pandas as pd

_USUAL_HEADERS = ("id", "name", "item", "title", "label", "option")


def read_items(
    source: Any,
    *,
    id: Hashable = None,
    attributes: Sequence[Hashable] | None = None,
    categorical: Sequence[Hashable] | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read items from a CSV, TSV or xlsx file, or a DataFrame, as a DataFrame indexed by id.

    `id` is the column of ids: by default one named like that, or else the first. A DataFrame's
    index counts as its first column, unless it is just row numbers.
    `attributes` are by default all other columns. The remaining options are those
    of `read_comparisons`.
    """
    import pandas as pd

    if is_frame(source) and id is None and (source.index.name or source.index.dtype.kind != "i"):
        source = source.reset_index(allow_duplicates=True)

    def is_header(row: list[str]) -> bool:
        return (
            key(id) in map(key, row)
            if id is not None
            else bool(row) and key(row[0]) in _USUAL_HEADERS[:2] and len(row) > 1
        )

    table = open_sheet(source, Dialect(separator, decimal, encoding, header_line, sheet), is_header)
    if not table.header:
        raise InputError(f"{table.name} has no columns")
    id_column = _usual_id_column(table) if id is None else table.require(id, "id")
    as_categories = cells.column_list(table, categorical, "categorical")
    table.load([id_column, *as_categories])
    others = [
        index
        for index, label in enumerate(table.header)
        if index != id_column and (label != "" or not blanks(table.columns[index]).all())
    ]
    used = others if attributes is None else cells.column_list(table, attributes, "attributes")
    heading = table.header[id_column]
    if (
        table.is_file
        and not others
        and id is None
        and header_line is None
        and key(heading).removesuffix("s") not in _USUAL_HEADERS
    ):
        warn(
            f"{table.name}: {heading!r} is taken as the header. If it is an item, set header_line=0"
        )
    ids = cells.names(table, id_column)
    firsts = np.unique(ids.codes, return_index=True)[1]
    for row in np.setdiff1d(np.arange(len(ids)), firsts)[:1]:
        raise table.error(
            row,
            f"the id {ids.labels[ids.codes[row]]!r} is a duplicate. If ids are in another "
            "column, set id=",
        )
    cells.warn_of_lookalikes(table, ids.labels)
    columns: dict[Hashable, Any] = {}
    for index in used:
        (column,) = cells.attributes(table, [index], as_categories)
        label = table.header[table.require(table.header[index], "attributes")]
        columns[label] = pd.Categorical(list(column)) if isinstance(column, Ids) else column
    return pd.DataFrame(columns, index=pd.Index(list(ids), name=heading, tupleize_cols=False))


def _usual_id_column(table: Sheet) -> int:
    words = key(table.header[0]).split("_")
    if words[-1] in ("", "index", *_USUAL_HEADERS):
        return 0
    return table.find("id", "name") or 0
