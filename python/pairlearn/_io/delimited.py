"""Text with separators: finding its separator and header, and parsing it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from .._base.options import option
from .._base.validation import warn, whole_number
from ..errors import FileFormatError, InputError
from .columns import tidy
from .sheet import RAGGED, Sheet, check_width
from .surveys import two_tiers

HEAD_ROWS = 200
_HEAD_CHARACTERS, _LARGE_FILE = 2_000_000, 500_000
_LONGEST_TITLE = 3
"""In cells."""
_NO_SEPARATOR = "\x1f"
_SURELY_TEXT = re.compile(r"(?!true$|false$|inf|nan$)[^\W\d].*", re.I)
# The header that R's write.table gives.
_QUOTED_NAMES = re.compile(r'\s*"[^"\n]*"(?:([ \t,;])"[^"\n]*")+\n')


class Expected(NamedTuple):
    """What a reader knows of its files."""

    is_header: Callable[[list[str]], bool]
    """Recognises a header by its names. Failing that, one is found by its shape."""
    is_list: Callable[[list[list[str]], str], bool] = lambda rows, separator: False
    """Whether rows that a separator cuts are really one column, of names that hold it."""
    may_use_spaces: bool = False


def delimited_sheet(
    text: str,
    name: str,
    expected: Expected,
    given_separator: str | None,
    decimal: str | None,
    header_line: int | None,
) -> Sheet:
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    separator = _separator(text, given_separator, expected, name)
    head, ends = _head(text, separator, name)
    if header_line is None and _QUOTED_NAMES.match(text) and _has_row_names(head, is_quoted=True):
        header_line = 1
    start, header = find_header(head, header_line, expected.is_header, name)
    n_lines = ends[start - 1] if start else 0
    if start and _has_row_names(head[start - 1 :], is_quoted=bool(_QUOTED_NAMES.match(text))):
        header = ["", *header]

    def load(text_columns: Collection[int]) -> Any:
        sample = head[start:] if len(text) > _LARGE_FILE else []
        width = max(len(header), *map(len, head[start:]), 1)
        numeric, mark = _plain_numbers(sample, separator, decimal)
        numeric -= set(text_columns)
        body = io.BytesIO(text.encode())  # text is large, so it is copied only this once
        for _ in range(n_lines):
            body.readline()
        others = "int64" if sample and _holds_only_whole_numbers(body, separator) else "str"
        types = {index: "float64" if index in numeric else others for index in range(width)}
        # Left to infer it, pandas reads text twice as fast. One sure word keeps a column as text.
        for index, cell in enumerate(next((row for row in sample if _filled(row)), [])):
            if _SURELY_TEXT.fullmatch(cell.strip()):
                del types[index]
        return _parse(body, width, types, (separator, mark), n_lines, name)

    return Sheet(name, header, load, decimal, separator=separator, first_line=n_lines + 1)


def _has_row_names(rows: list[list[str]], *, is_quoted: bool) -> bool:
    """R leaves the column of row names out of the header."""
    header, *body = filter(_filled, rows) if _filled(rows[0]) else [[]]
    if not body or any(len(row) != len(header) + 1 for row in body):
        return False
    names = [row[0] for row in body]
    if not any(row[-1].strip() for row in body) or len(set(names)) < len(names):
        return False
    if not all(name.isascii() and name.isdigit() and len(name) < 10 for name in names):
        return is_quoted
    return is_quoted or all(b == a + 1 for a, b in pairwise([0, *map(int, names)]))


def _head(text: str, separator: str, name: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = csv.reader(
        io.StringIO(text[:_HEAD_CHARACTERS]), delimiter=separator, skipinitialspace=True
    )
    limit = csv.field_size_limit(_HEAD_CHARACTERS)  # the module's own is far less
    try:
        rows = [(row, reader.line_num) for row in islice(reader, HEAD_ROWS)]
    except csv.Error as error:
        raise FileFormatError(
            f"{name}, line {reader.line_num}: {error}. Is a quote left open?"
        ) from None
    finally:
        csv.field_size_limit(limit)
    return [row for row, _ in rows], [end for _, end in rows]


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _separator(text: str, given: str | None, expected: Expected, name: str) -> str:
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
        ((usual, count),) = widths.most_common(1) or [(0, 0)]
        # A sentence may have the words of a header, but it has not the width of the rows.
        headers = (row for row in rows if separator != " " or abs(len(row) - usual) <= 1)
        return any(map(expected.is_header, headers)), count / max(1, len(rows))

    fits = {
        separator: fit(separator) for separator in "\t;,|" if separator in text[:_HEAD_CHARACTERS]
    }
    best = max(fits, key=fits.__getitem__, default=_NO_SEPARATOR)
    is_named, share = fits.get(best, (False, 0))
    if (quoted := _QUOTED_NAMES.match(text)) and not is_named:
        return quoted[1]
    if not is_named and share < 1 and expected.may_use_spaces and fit(" ") > (True, 0.5):
        return " "
    if not is_named and expected.is_list(_head(text, _NO_SEPARATOR, name)[0], best):
        return _NO_SEPARATOR
    return best if is_named or share > 0.5 else _NO_SEPARATOR


def find_header(
    head: list[list[str]], line: int | None, is_header: Callable[[list[str]], bool], name: str
) -> tuple[int, list[Hashable]]:
    """How many rows come before the data, and the column names."""
    counts = [count for count in map(_filled, head) if count]
    if not counts:
        raise InputError(f"{name} is empty")
    check_width(max(map(len, head)), name)
    if line is not None and whole_number(line, "header_line", most=len(head)) == 0:
        return 0, [f"column{index + 1}" for index in range(max(map(len, head)))]
    for index, rows in enumerate(pairwise(head)):
        if line in (None, index + 1) and (tiers := two_tiers(*rows)):
            return index + 2, _trimmed(tiers)
        if _filled(rows[0]) > _LONGEST_TITLE or is_header(rows[0]):
            break
    if line is None:
        # A title fills fewer cells than the rows do. A header may leave its first cell empty, and a
        # long one any cell.
        usual = Counter(reversed(counts)).most_common(1)[0][0]
        wide = (
            index
            for index, row in enumerate(head)
            if _filled(row)
            and _filled(row if _filled(row) > _LONGEST_TITLE else row[1:]) >= usual - 1
        )
        named = (index for index, row in enumerate(head) if is_header(row))
        line = 1 + next(named, next(wide, 0))
        for index in [
            index for index, row in enumerate(head[: line - 1]) if _filled(row) >= max(2, usual)
        ][:1]:
            warn(
                f"{name}, line {index + 1}: skipped as a title above the header; if it is not, "
                f"set {option('header_line')}"
            )
    return line, _trimmed(head[line - 1])


def _trimmed(row: list[str]) -> list[Hashable]:
    header = [tidy(cell) for cell in row]
    while header and not header[-1]:
        header.pop()
    return header


def _plain_numbers(
    sample: list[list[str]], separator: str, decimal: str | None
) -> tuple[set[int], str]:
    """Columns of numbers, which pandas parses far faster than text, and their decimal mark."""
    mark = decimal or ("," if separator == ";" else ".")
    number = re.compile(rf"-?(0|[1-9]\d*)(\{mark}\d+)?(e[-+]?\d+)?")
    doubtful = re.compile(r"-?[1-9]\d{0,2},\d{3}|-?\d+")
    numeric = set()
    for index, cells in enumerate(zip(*filter(_filled, sample), strict=False)):
        is_clear = mark == "." or decimal or not all(map(doubtful.fullmatch, cells))
        if all(map(number.fullmatch, cells)) and is_clear:
            numeric.add(index)
    return numeric, mark


def _holds_only_whole_numbers(file: io.BytesIO, separator: str) -> bool:
    """Whether every cell is the plain spelling of its number, so that parsing it loses nothing."""
    whole, start = file.getvalue(), file.tell()
    allowed = f"0123456789\n{separator}".encode()
    if whole[start : start + 1000].translate(None, allowed):
        return False
    body = b"\n" + whole[start:]
    octets = np.frombuffer(body, np.uint8)
    is_digit = octets - np.uint8(ord("0")) < 10
    has_leading_zero = (~is_digit[:-2] & (octets[1:-1] == ord("0")) & is_digit[2:]).any()
    return not has_leading_zero and not body.translate(None, allowed)


def _parse(
    body: io.BytesIO,
    width: int,
    types: dict[int, str],
    marks: tuple[str, str],
    lines_before: int,
    name: str,
) -> Any:
    import pandas as pd

    start, (separator, mark) = body.tell(), marks
    blanks: Any = {index: [""] for index, kind in types.items() if kind == "float64"}
    try:
        return pd.read_csv(
            body,
            sep=separator,
            header=None,
            names=range(width),
            dtype=types,
            decimal=mark,
            keep_default_na=False,
            na_values=blanks,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=len(types) == width,  # else each chunk would infer its own types
        )
    except pd.errors.ParserError as error:
        found = re.search(r"(line|row) (\d+)", str(error))
        where = f", line {int(found[2]) + lines_before + (found[1] == 'row')}" if found else ""
        problem = "a quote is never closed" if "EOF" in str(error) else RAGGED
        raise FileFormatError(f"{name}{where}: {problem}") from None
    except (ValueError, OverflowError):
        if set(types.values()) <= {"str"}:
            raise
        body.seek(start)
        return _parse(body, width, dict.fromkeys(types, "str"), marks, lines_before, name)
