"""A file or DataFrame as a header and columns of cells, each row knowing its line."""

from __future__ import annotations

import csv
import io
import operator
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from .._base.files import as_path
from .._base.labels import is_missing, listed, plain
from .._base.types import Bools, Floats, Ints
from .._base.validation import is_frame, one_of, warn, whole_number
from .._data.things import Ids
from ..errors import FileFormatError, InputError
from . import sources

MAX_COLUMNS = 20_000
_HEAD_ROWS, _HEAD_CHARACTERS, _LARGE_FILE = 200, 2_000_000, 500_000
_NO_SEPARATOR = "\x1f"
_RAGGED = "more cells than the header has: quote any text that holds the separator"


class Dialect(NamedTuple):
    """What the caller said of the file. None leaves it to be found out."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_line: int | None = None
    sheet: str | None = None


def key(name: object) -> str:
    """Headers match in any case, and with spaces, dashes or underscores."""
    return re.sub(r"[\s_-]+", "_", str(tidy(name)).casefold())


def tidy(cell: Any) -> Any:
    if not isinstance(cell, str):
        return "" if is_missing(cell) else plain(cell)
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip().strip("\u200b")


@dataclass(eq=False)
class Sheet:
    name: str
    header: list[Hashable]
    separator: str | None
    decimal: str | None
    is_file: bool
    _load: Callable[[Collection[int]], Any]
    _first_line: int

    def load(self, text_columns: Collection[int] = ()) -> None:
        """Read the rows. Blank cells become "", or NaN in a column already parsed as numbers."""
        frame = self._load(text_columns)
        self.columns = [
            _column(frame.iloc[:, index], index in text_columns) for index in range(frame.shape[1])
        ]
        self._rows: Ints = np.arange(len(frame))
        self._all_columns, filled = self.columns, np.zeros(len(frame), dtype=bool)
        for index, column in enumerate(self.columns):
            filled |= (present := ~blanks(column))
            if index >= len(self.header) and present.any():
                raise self.error(
                    int(present.argmax()),
                    _RAGGED,
                )
        repeated = filled & self.is_file
        for label, column in zip(self.header, self.columns, strict=False):
            if repeated.any():
                repeated &= matches(column, partial(operator.eq, label))
        if repeated.any() and len(self.header) > 1:
            warn(f"{self.place(int(repeated.argmax()))}: the header comes again, and is skipped")
            filled &= ~repeated
        if not filled.any():
            raise InputError(f"{self.name} has no rows below its header")
        if not filled.all():
            self._rows = np.flatnonzero(filled)
            self.columns = [
                column[filled].compact() if isinstance(column, Ids) else column[filled]
                for column in self.columns
            ]

    def __len__(self) -> int:
        return len(self._rows)

    def place(self, row: int) -> str:
        original = int(self._rows[row])
        if not self.is_file:
            return f"{self.name}, row {original}"
        texts = (
            column for column in self._all_columns if isinstance(column, Ids) and self.separator
        )
        breaks = sum(
            np.array([str(cell).count("\n") for cell in each.labels])[each.codes[:original]].sum()
            for each in texts
        )
        return f"{self.name}, line {self._first_line + original + breaks}"

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.place(row)}: {problem}")

    def find(self, *names: object) -> int | None:
        """The column with the first of these names that the header has."""
        for name in names:
            found = [index for index, label in enumerate(self.header) if key(label) == key(name)]
            if len(found) > 1:
                raise InputError(f"{self.name} has {len(found)} columns named {name!r}: rename one")
            if found:
                return found[0]
        return None

    def require(self, name: object, option: str) -> int:
        if (index := self.find(name)) is None:
            raise InputError(
                f"{self.name} has no column {name!r} for {option}=; it has "
                f"{listed(self.header, 12)}"
            )
        return index


def matches(column: Ids | Floats, test: Callable[[Any], bool]) -> Bools:
    if not isinstance(column, Ids):
        return np.zeros(len(column), dtype=bool)
    passed = np.array(list(map(test, column.labels)), dtype=bool)
    return passed[column.codes] if passed.any() else np.zeros(len(column), dtype=bool)


def blanks(column: Ids | Floats) -> Bools:
    return matches(column, lambda cell: cell == "") if isinstance(column, Ids) else np.isnan(column)


def _column(values: Any, as_text: bool) -> Ids | Floats:
    import pandas as pd

    if values.dtype.kind == "f" and not as_text:
        return values.to_numpy(dtype=np.float64, na_value=np.nan)
    if isinstance(values.dtype, np.dtype) and values.dtype.kind == "i":
        return Ids.read(values.to_numpy(), "column")
    try:
        codes, cells = (
            (values.cat.codes.to_numpy(), values.cat.categories)
            if values.dtype == "category"
            else pd.factorize(values)
        )
    except TypeError:
        codes, cells = pd.factorize(
            values.map(lambda cell: frozenset(cell) if isinstance(cell, set) else repr(cell))
        )
    codes, labels = codes.astype(np.int64), tuple(cells.tolist())
    if codes.min(initial=0) < 0:  # how pandas marks a missing cell
        codes, labels = codes + 1, ("", *labels)
    return Ids(codes, labels).relabelled(tidy).compact()


def open_sheet(source: Any, dialect: Dialect, is_header: Callable[[list[str]], bool]) -> Sheet:
    """`is_header` recognises a header by its names; failing that, one is found by its shape."""
    import pandas as pd

    decimal = None if dialect.decimal is None else one_of(dialect.decimal, "decimal", (".", ","))
    if is_frame(source):
        return Sheet(
            "the DataFrame",
            list(map(tidy, source.columns)),
            None,
            decimal,
            False,
            lambda _: source,
            0,
        )
    path = as_path(source, "source")
    content = sources.read_bytes(path)
    if sources.is_workbook(content):
        rows = sources.workbook_rows(content, path, dialect.sheet)
        head = [[str(cell) for cell in row] for row in rows[:_HEAD_ROWS]]
        start, header = _header(head, dialect.header_line, is_header, str(path))
        frame = pd.DataFrame(rows[start:], dtype=object)
        frame = frame.reindex(columns=range(max(len(header), frame.shape[1])))
        return Sheet(str(path), header, None, decimal, True, lambda _: frame, start + 1)
    text = sources.decode(content, path, dialect.encoding)
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    separator = _separator(text, dialect.separator, is_header, str(path))
    head, ends = _head(text, separator, str(path))
    start, header = _header(head, dialect.header_line, is_header, str(path))
    n_lines = ends[start - 1] if start else 0

    def load(text_columns: Collection[int]) -> Any:
        sample = head[start:] if len(text) > _LARGE_FILE else []
        width = max(len(header), *map(len, head[start:]), 1)
        numeric, mark = _plain_numbers(sample, separator, decimal)
        body = text.split("\n", n_lines)[-1].encode() if len(head) > start else b"\n"
        others = "int64" if sample and _holds_only_whole_numbers(body, separator) else "category"
        types = [
            "float64" if index in numeric - {*text_columns} else others for index in range(width)
        ]
        return _parse(body, types, separator, mark, n_lines, str(path))

    return Sheet(str(path), header, separator, decimal, True, load, n_lines + 1)


def _head(text: str, separator: str, name: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = csv.reader(
        io.StringIO(text[:_HEAD_CHARACTERS]), delimiter=separator, skipinitialspace=True
    )
    try:
        rows = [(row, reader.line_num) for row in islice(reader, _HEAD_ROWS)]
    except csv.Error as error:
        raise FileFormatError(
            f"{name}, line {reader.line_num}: {error}. Is a quote left open?"
        ) from None
    return [row for row, _ in rows], [end for _, end in rows]


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _separator(
    text: str, given: str | None, is_header: Callable[[list[str]], bool], name: str
) -> str:
    if given is not None:
        if (
            not isinstance(given, str)
            or len(given) != 1
            or not given.isascii()
            or given in '"\n\r\0'
        ):
            raise InputError(f"separator must be one character, not {given!r}")
        return given

    def fit(separator: str) -> tuple[bool, float]:
        """Whether it reveals a header, and the share of rows that it cuts equally."""
        rows = list(filter(_filled, _head(text, separator, name)[0]))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return any(map(is_header, rows)), max(widths.values(), default=0) / max(1, len(rows))

    fits = {
        separator: fit(separator) for separator in "\t;,|" if separator in text[:_HEAD_CHARACTERS]
    }
    best = max(fits, key=fits.__getitem__, default=_NO_SEPARATOR)
    return best if fits.get(best, (False, 0)) > (False, 0.5) else _NO_SEPARATOR


def _header(
    head: list[list[str]], line: int | None, is_header: Callable[[list[str]], bool], name: str
) -> tuple[int, list[Hashable]]:
    """How many rows come before the data, and the column names."""
    counts = [count for count in map(_filled, head) if count]
    if not counts:
        raise InputError(f"{name} is empty")
    if max(map(len, head)) > MAX_COLUMNS:
        raise InputError(f"{name} has more than the limit of {MAX_COLUMNS:,} columns")
    if line is not None and whole_number(line, "header_line", most=len(head)) == 0:
        return 0, [f"column{index + 1}" for index in range(max(map(len, head)))]
    if line is None:
        # A title fills fewer cells than the rows do. A header may leave its first cell empty.
        usual = Counter(reversed(counts)).most_common(1)[0][0]
        wide = (
            index
            for index, row in enumerate(head)
            if _filled(row) and _filled(row[1:]) >= usual - 1
        )
        named = (index for index, row in enumerate(head) if is_header(row))
        line = 1 + next(named, next(wide, 0))
        for index in [
            index for index, row in enumerate(head[: line - 1]) if _filled(row) >= max(2, usual)
        ][:1]:
            warn(
                f"{name}, line {index + 1}: skipped as a title above the header; if it is not, "
                "set header_line="
            )
    header = [tidy(cell) for cell in head[line - 1]]
    while header and not header[-1]:
        header.pop()
    return line, header


def _plain_numbers(
    sample: list[list[str]], separator: str, decimal: str | None
) -> tuple[set[int], str]:
    """Columns of many different numbers, which pandas parses far faster than it sorts them as text,
    and their decimal mark."""
    mark = decimal or ("," if separator == ";" else ".")
    number = re.compile(rf"-?(0|[1-9]\d*)(\{mark}\d+)?(e[-+]?\d+)?")
    doubtful = re.compile(r"-?[1-9]\d{0,2},\d{3}|-?\d+")
    numeric = set()
    for index, cells in enumerate(zip(*filter(_filled, sample), strict=False)):
        is_clear = mark == "." or decimal or not all(map(doubtful.fullmatch, cells))
        if len(set(cells)) > 50 and all(map(number.fullmatch, cells)) and is_clear:
            numeric.add(index)
    return numeric, mark


def _holds_only_whole_numbers(body: bytes, separator: str) -> bool:
    """Whether every cell is the plain spelling of its number, so that parsing it loses nothing."""
    if body[:1000].translate(None, allowed := f"0123456789\n{separator}".encode()):
        return False
    octets = np.frombuffer(b"\n" + body, np.uint8)
    is_digit = octets - np.uint8(ord("0")) < 10
    has_leading_zero = (~is_digit[:-2] & (octets[1:-1] == ord("0")) & is_digit[2:]).any()
    return not has_leading_zero and not body.translate(None, allowed)


def _parse(
    body: bytes,
    types: list[str],
    separator: str,
    mark: str,
    lines_before: int,
    name: str,
) -> Any:
    import pandas as pd

    # A made-up header fixes the width. A made-up row keeps text as text: pandas 3.1 reads a
    # category whose cells all look like numbers as numbers, so 007 would become 7.
    header = separator.join(f"c{index}" for index in range(len(types)))
    opening = separator.join("text" if kind == "category" else "0" for kind in types)
    try:
        return pd.read_csv(
            io.BytesIO(f"{header}\n{opening}\n".encode() + body),
            sep=separator,
            dtype=dict(enumerate(types)),
            decimal=mark,
            keep_default_na=False,
            na_values={f"c{index}": [""] for index, kind in enumerate(types) if kind == "float64"},
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory="category" not in types,  # later chunks would lack the made-up row
        ).iloc[1:]
    except pd.errors.ParserError as error:
        found = re.search(r"(line|row) (\d+)", str(error))
        where = f", line {int(found[2]) + lines_before - 1 - (found[1] == 'line')}" if found else ""
        problem = "a quote is never closed" if "EOF" in str(error) else _RAGGED
        raise FileFormatError(f"{name}{where}: {problem}") from None
    except (ValueError, OverflowError):
        if set(types) == {"category"}:
            raise
        return _parse(body, ["category"] * len(types), separator, mark, lines_before, name)
