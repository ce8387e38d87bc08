"""From a path or a DataFrame to a `Sheet`, whatever the format."""

from __future__ import annotations

import io
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._base.extras import require_extra
from .._base.files import as_path
from .._base.names import NESTED
from .._base.options import option
from .._base.validation import is_frame, one_of, warn
from .._data.vectors import holds_vectors
from ..errors import FileFormatError, InputError
from . import sources
from .columns import key, tidy
from .delimited import HEAD_ROWS, Expected, delimited_sheet, find_header
from .sheet import Sheet, check_width
from .workbook import workbook_rows

# Parquet packs so well that its size says little. This many cells take about 4 GB.
_MAX_PARQUET_CELLS = 500_000_000
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')


class Dialect(NamedTuple):
    """What the caller said of the file. None leaves it to be found out."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_line: int | None = None
    sheet: str | None = None

    def uses_only(self, *used: str, name: object, kind: str) -> None:
        for keyword, value in self._asdict().items():
            if value is not None and keyword not in used:
                warn(f"{name}: {option(keyword)} has no effect on {kind}")


def open_sheet(
    source: Any, dialect: Dialect, expected: Expected, content: bytes | None = None
) -> Sheet:
    """`content` is that of a path that was read already."""
    import pandas as pd

    decimal = None if dialect.decimal is None else one_of(dialect.decimal, "decimal", (".", ","))
    if is_frame(source):
        dialect.uses_only("decimal", name="the DataFrame", kind="a DataFrame")
        header = list(map(tidy, source.columns))
        return Sheet("the DataFrame", header, lambda _: source, decimal, is_file=False)
    path = as_path(source, "source")
    content = sources.read_bytes(path) if content is None else content
    if content.startswith(b"PK\x03\x04"):
        dialect.uses_only("decimal", "header_line", "sheet", name=path, kind="a workbook")
        rows = workbook_rows(content, path, dialect.sheet)
        head = [[str(cell) for cell in row] for row in rows[:HEAD_ROWS]]
        start, header = find_header(head, dialect.header_line, expected.is_header, str(path))
        cells = np.full(
            (len(rows) - start, max([len(header), *map(len, rows[start:])])), "", object
        )
        for place, row in enumerate(rows[start:]):
            cells[place, : len(row)] = row
        frame = pd.DataFrame(cells, dtype=object)
        return Sheet(str(path), header, lambda _: frame, decimal, first_line=start + 1)
    if content.startswith(b"PAR1") and b"\0" in content:
        dialect.uses_only("decimal", name=path, kind="Parquet")
        return _of_records(_parquet(content, path), path, decimal, None)
    text, guess = sources.decode(content, path, dialect.encoding)
    if opening := _JSON.match(text):
        dialect.uses_only("decimal", "encoding", name=path, kind="JSON")
        is_lines = not opening[1]
        sheet = _of_records(_json(text, path, is_lines), path, decimal, 1 if is_lines else None)
    else:
        if dialect.sheet is not None:
            warn(f"{path}: {option('sheet')} has no effect on a text file")
        sheet = delimited_sheet(
            text, str(path), expected, dialect.separator, decimal, dialect.header_line
        )
    sheet.notes["encoding"] = guess
    return sheet


def _of_records(frame: Any, path: Path, decimal: str | None, first_line: int | None) -> Sheet:
    check_width(frame.shape[1], path)
    for label, values in frame.items():
        is_flat = values.dtype != object or holds_vectors(values)
        if not is_flat and {*map(type, values.to_numpy())} & {list, dict, np.ndarray}:
            is_reply = key(label) in ("chosen", "rejected")
            frame[label] = (values.map(_last_message) if is_reply else values).map(_flat)
    header = list(map(tidy, frame.columns))
    return Sheet(str(path), header, lambda _: frame, decimal, first_line=first_line)


def _last_message(cell: Any) -> Any:
    """Of a conversation, which is what was judged."""
    last = cell[-1] if isinstance(cell, list | np.ndarray) and len(cell) else None
    return last.get("content", cell) if isinstance(last, dict) else cell


def _flat(cell: Any) -> Any:
    """A list of names is a bundle. Anything deeper, such as a conversation, is not read."""
    if isinstance(cell, list | np.ndarray) and all(np.isscalar(each) for each in cell):
        return frozenset(tidy(str(each)) for each in cell)
    return NESTED if isinstance(cell, list | dict | np.ndarray) else cell


def _json(text: str, path: Path, is_lines: bool) -> Any:
    """A blank line becomes an empty row, so that rows keep their lines."""
    import pandas as pd

    lines = [line.strip() or "{}" for line in text.split("\n")] if is_lines else []
    try:
        records = json.loads(f"[{','.join(lines)}]" if is_lines else text)
        if all(type(each) is dict for each in records) and len(records) == len(lines or records):
            check_width(len(set().union(*records)), path)
            return pd.DataFrame(records, dtype=object)
    except (json.JSONDecodeError, RecursionError) as error:
        if not is_lines:
            raise FileFormatError(f"{path} is not valid JSON: {error}") from None
    faulty = (f", line {number}" for number, line in enumerate(lines, 1) if not _is_object(line))
    raise FileFormatError(f"{path}{next(faulty, '')}: each record must be one JSON object")


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _parquet(content: bytes, path: Path) -> Any:
    require_extra("parquet", "reading Parquet")
    from pyarrow import ArrowException, parquet

    try:
        about = parquet.read_metadata(io.BytesIO(content))
        groups = map(about.row_group, range(about.num_row_groups))
        counts = (each.column(at).num_values for each in groups for at in range(each.num_columns))
        if sum(counts) > _MAX_PARQUET_CELLS:
            raise InputError(f"{path} has more than the limit of {_MAX_PARQUET_CELLS:,} cells")
        # As dictionaries, names are made once and not once a row.
        flat = [each.path for each in about.schema if each.path == each.name]
        file = parquet.ParquetFile(io.BytesIO(content), read_dictionary=flat)
        frame = file.read(use_threads=False).to_pandas(integer_object_nulls=True)
    except (ArrowException, OSError) as error:
        raise FileFormatError(f"{path} is damaged or is not a Parquet file ({error})") from None
    has_names = frame.index.name is not None or frame.index.dtype.kind != "i"
    return frame.reset_index(drop=not has_names, allow_duplicates=True)
