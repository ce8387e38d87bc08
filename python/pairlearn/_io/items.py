"""`read_items`."""

from __future__ import annotations

import re
import warnings
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.labels import listed
from .._base.options import option
from .._base.types import Floats
from .._base.validation import is_frame, warn
from .._data.things import Ids, Table
from .._data.vectors import Vectors
from ..errors import InputError
from . import cells
from .columns import blanks, cell_at, key, matches
from .delimited import Expected
from .opening import Dialect, open_sheet
from .sheet import Sheet
from .spellings import RESPONDENTS

if TYPE_CHECKING:
    import pandas as pd

_USUAL_HEADERS = ("id", "name", "item", "title", "label", "option")
# Two numbers in brackets may be a range, which is a level.
_VECTOR = re.compile(r"\[\s*-?\d+\.\d*(e[-+]\d+)?([,\s]+-?\d[\d.e+-]*){2}")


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
    """Read items from a CSV, TSV, xlsx, JSON or Parquet file, or a DataFrame, indexed by id.

    `id` is the column of ids: by default one named like that, or else the first. A DataFrame's
    index counts as its first column, unless it is just row numbers.
    `attributes` are by default all other columns, of which one may hold an embedding as lists of
    numbers. The remaining options are those of `read_comparisons`.
    """
    if is_frame(source) and id is None and (source.index.name or source.index.dtype.kind != "i"):
        source = source.reset_index(allow_duplicates=True)
    table = open_items(source, Dialect(separator, decimal, encoding, header_line, sheet), id)
    return items_in(table, id, attributes, categorical, header_line)


def items_in(
    table: Sheet,
    id: Hashable,
    attributes: Sequence[Hashable] | None,
    categorical: Sequence[Hashable] | None,
    header_line: int | None,
) -> pd.DataFrame:
    import pandas as pd

    if not table.header:
        raise InputError(f"{table.name} has no columns")
    id_column = _usual_id_column(table) if id is None else table.require(id, "id")
    as_categories = set(cells.column_list(table, categorical, "categorical"))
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
        and (not others or any(_fits_below(table, index) for index in others))
        and id is None
        and header_line is None
        and key(heading).removesuffix("s") not in _USUAL_HEADERS
    ):
        warn(
            f"{table.name}: {heading!r} is taken as the header. If it is an item, set "
            f"{option('header_line', 0)}"
        )
    ids = cells.names(table, id_column)
    firsts = np.unique(ids.codes, return_index=True)[1]
    for row in np.setdiff1d(np.arange(len(ids)), firsts)[:1]:
        raise table.error(
            row,
            f"the id {ids.labels[ids.codes[row]]!r} is a duplicate. If ids are in another "
            f"column, set {option('id')}",
        )
    cells.warn_of_lookalikes(table, ids.labels)
    columns: dict[Hashable, Any] = {}
    for index in used:
        label = table.header[table.require(table.header[index], "attributes")]
        if index not in as_categories and (vectors := _vectors(table, index)) is not None:
            columns[label] = list(vectors)
            continue
        (column,) = cells.attributes(table, [index], as_categories)
        columns[label] = pd.Categorical(list(column)) if isinstance(column, Ids) else column
    return pd.DataFrame(columns, index=pd.Index(list(ids), name=heading, tupleize_cols=False))


def _vectors(table: Sheet, index: int) -> Floats | None:
    """A text file has them in brackets, as pandas writes lists and arrays."""
    column, label = table.columns[index], table.header[index]
    if (rows := table.vectors(index)) is None:
        if not isinstance(column, Ids) or not _VECTOR.match(str(cell_at(column, 0))):
            return None
        rows = [str(cell).strip("[]").replace(",", " ").split() for cell in column]
    for row, each in enumerate(rows):
        try:
            rows[row] = vector = np.asarray(each, None if isinstance(each, np.ndarray) else float)
            is_whole = vector.shape == (len(rows[0]),) and np.isfinite(vector).all()
        except (TypeError, ValueError):
            is_whole = False
        if not is_whole:
            raise table.error(row, f"{label!r} must be a whole list of numbers, like the others")
    return Vectors.read(rows, f"{table.name}, column {label!r}").matrix


def read_texts(
    source: Any, dialect: Dialect, column: Hashable, id: Hashable, usual: Hashable = None
) -> pd.DataFrame:
    """The column `text`, with `thing` if the rows have ids and `vector` if they have embeddings.
    By default the texts are in the only column, or in the `usual` one, or in one of that name."""
    import pandas as pd

    wanted = key(column or usual or "text")
    sheet = open_sheet(source, dialect, Expected(lambda row: wanted in map(key, row), _is_list))
    is_plain = not column and len(sheet.header) == 1
    usual = usual if usual and sheet.find(usual) is not None else "text"
    at = 0 if is_plain else sheet.require(column or usual, "text")
    named = sheet.find("id", "name") if id is None else sheet.require(id, "id")
    if named is None and key(sheet.header[0]).split("_")[-1] == "id":
        named = 0
    sheet.load([at] if named is None else [at, named])
    if is_plain and sheet.keys[0] not in ("text", wanted) and dialect.header_line is None:
        warn(
            f"{sheet.name}: {sheet.header[0]!r} is taken as the header. If not, set "
            f"{option('header_line', 0)}"
        )
    texts = cells.filled(sheet, at)
    assert isinstance(texts, Ids)
    if any(isinstance(each, frozenset) for each in texts.labels):
        raise InputError(f"{sheet.name}: {sheet.header[at]!r} holds lists, and not texts")
    if sheet.separator is not None:
        has_row = re.compile(rf"\n[\w-]+{re.escape(sheet.separator)}\S").search
        for row in np.flatnonzero(matches(texts, lambda cell: bool(has_row(str(cell)))))[:1]:
            warn(f"{sheet.place(row)}: a text seems to hold further rows. Is a quote left open?")
    found: dict[str, list[Any]] = {}
    if named is not None and named != at:
        found["thing"] = list(cells.names(sheet, named))
    found["text"] = list(texts.relabelled(cells.as_name))
    others = (_vectors(sheet, index) for index in range(len(sheet.header)) if index != at)
    if len(embeddings := [each for each in others if each is not None]) == 1:
        found["vector"] = list(embeddings[0])
    return pd.DataFrame({name: pd.Series(each, dtype=object) for name, each in found.items()})


def written_cells(source: Any, dialect: Dialect, id: Hashable) -> dict[Hashable, dict[str, str]]:
    """By id and column, the cells of a file of items as its owner wrote them."""
    with warnings.catch_warnings(action="ignore"):  # `read_items` has given them
        table = open_items(source, dialect, id)
        at = _usual_id_column(table) if id is None else table.require(id, "id")
        table.load(range(len(table.header)))
        ids = cells.names(table, at)
        columns = {
            str(label): cells.written(table, index)
            for index, label in enumerate(table.header)
            if not cells.gaps(table.columns[index]).any()
        }
    return {
        label: {name: each[row] for name, each in columns.items()} for row, label in enumerate(ids)
    }


def open_items(source: Any, dialect: Dialect, id: Hashable) -> Sheet:
    def is_header(row: list[str]) -> bool:
        if id is not None:
            return key(id) in map(key, row)
        return len(row) > 1 and key(row[0]) in _USUAL_HEADERS[:2]

    return open_sheet(source, dialect, Expected(is_header, _is_list))


def _is_list(lines: list[list[str]], separator: str) -> bool:
    """Names such as "Smith, J." have a space after the comma, and rarely a number there."""
    texts = [line[0].strip() for line in lines if line and line[0].strip()]
    cut = [text for text in texts if separator in text]
    if separator != "," or not cut or re.search(r",(?! \D)", "\n".join(cut)):
        return False
    # In a table, only a title above a header lacks a comma.
    has_header = key(cut[0].split(",")[0]).split("_")[-1] in _USUAL_HEADERS
    if len(cut) == len(texts) or has_header:
        return False
    if texts[1:] != cut or key(texts[0]).removesuffix("s") in _USUAL_HEADERS:
        return True
    warn(
        f"{texts[0]!r} is taken as a title, and {cut[0]!r} as the header. "
        f"If each line is one name, set {option('separator', '|')}"
    )
    return False


def _fits_below(table: Sheet, index: int) -> bool:
    """Whether a column's heading could be one of its cells."""
    heading, column = str(table.header[index]), table.columns[index]
    return cells.is_number(heading) or (isinstance(column, Ids) and heading in column.labels)


def _usual_id_column(table: Sheet) -> int:
    words = key(table.header[0]).split("_")
    if words[-1] in ("", "index", *_USUAL_HEADERS):
        return 0
    return table.find("id", "name") or 0


def read_people(source: Any, dialect: Dialect, respondent: Hashable) -> pd.DataFrame:
    """Respondents' variables as text, indexed by the column that names them, or else the first."""
    import pandas as pd

    names = [*filter(None, [respondent]), *RESPONDENTS, "id", "name"]
    wanted = set(map(key, names))
    sheet = open_sheet(source, dialect, Expected(lambda row: bool(wanted & set(map(key, row)))))
    sheet.load(range(len(sheet.header)))
    ids = cells.names(sheet, at := sheet.find(*names) or 0)
    for row in np.setdiff1d(np.arange(len(ids)), np.unique(ids.codes, return_index=True)[1])[:1]:
        raise sheet.error(row, f"the respondent {cell_at(ids, row)!r} is there twice")
    columns = {
        label: list(cells.names(sheet, index, allow_blank=True))
        for index, label in enumerate(sheet.header)
        if index != at
    }
    return pd.DataFrame(columns, pd.Index(list(ids), name="respondent"), dtype=object)


def read_products(
    source: Any,
    dialect: Dialect,
    attributes: dict[Hashable, Any],
    *,
    may_be_blank: bool,
    price: Hashable = None,
) -> Table:
    """Rows with the attributes that a model has, each None for numbers or else its levels. A
    `price` does not name them."""
    wanted = set(map(key, attributes))
    sheet = open_sheet(source, dialect, Expected(lambda row: wanted <= set(map(key, row))))
    columns = {label: _attribute_column(sheet, label) for label in attributes}
    spare = [
        at
        for at in range(len(sheet.header))
        if at not in (*columns.values(), price and sheet.find(price))
    ]
    named = [at for at in spare if sheet.keys[at] in _USUAL_HEADERS] or spare
    sheet.load(
        [*named[:1], *(at for label, at in columns.items() if attributes[label] is not None)]
    )
    rows, found = np.ones(len(sheet), dtype=bool), {}
    for label, at in columns.items():
        if not may_be_blank:
            cells.filled(sheet, at)
        column = cells.attribute_with_blanks(sheet, at, rows, attributes[label] is not None)
        spelled = {cells.as_text(level): level for level in attributes[label] or ()}
        found[label] = respelled(column, spelled) if isinstance(column, Ids) else column
    names = cells.names(sheet, named[0]) if named else Ids.read(np.arange(len(sheet)) + 1, "rows")
    return Table(found, names, named=True)


def _attribute_column(sheet: Sheet, label: Hashable) -> int:
    if (at := sheet.find(label)) is None:
        raise InputError(
            f"{sheet.name} has no column {label!r}, which the model needs; it has "
            f"{listed(sheet.header, 12)}"
        )
    return at


def read_prices(source: Any, dialect: Dialect, column: Hashable) -> Floats:
    sheet = open_sheet(source, dialect, Expected(lambda row: key(column) in map(key, row)))
    sheet.load()
    return cells.numbers(sheet, sheet.require(column, "price"))


def respelled(names: Ids, spelled: dict[str, Any]) -> Ids:
    """A file holds text, but a model made in Python may have labels such as numbers."""
    return names.relabelled(lambda each: spelled.get(each, each))
