"""From a path to text, or to the cells of a workbook, within limits on size."""

import io
import stat
import warnings
import zipfile
from pathlib import Path
from typing import Any

from .._base.files import accessing
from .._base.validation import warn
from ..errors import FileFormatError, InputError, PairlearnError

MAX_FILE_BYTES = 2_000_000_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_WORKBOOK_CELLS = 20_000_000

# What spreadsheets save. Among all encodings, a guess from a few names would often be wrong.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "cp1252"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
]


def read_bytes(path: Path) -> bytes:
    with accessing(path, "read"):
        status = path.stat()
        is_endless = stat.S_ISCHR(status.st_mode) or stat.S_ISBLK(status.st_mode)
        if status.st_size > MAX_FILE_BYTES or is_endless:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
        return path.read_bytes()


def decode(content: bytes, path: Path, encoding: str | None) -> str:
    import chardet

    name = (
        encoding
        or chardet.detect(
            content,
            include_encodings=_ENCODINGS,
            no_match_encoding="utf-8",
            max_bytes=len(content) + 1,
            compat_names=False,
        )["encoding"]
    )
    try:
        text = content.decode(name or "utf-8")
    except UnicodeError:
        text = "\0"
    except LookupError:
        raise InputError(f"encoding {encoding!r} is unknown") from None
    if "\0" in text:
        raise FileFormatError(
            f"{path} is not CSV, TSV or xlsx, or is in an encoding that must be named with "
            "encoding="
        )
    # A byte order mark can also open each of several files joined end to end.
    return text.replace("\ufeff", "").rstrip("\x1a")


def is_workbook(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04")


def workbook_rows(content: bytes, path: Path, sheet: str | None) -> list[list[Any]]:
    try:
        import openpyxl
    except ImportError:
        raise PairlearnError(
            "reading xlsx needs openpyxl: install pairlearn's 'excel' extra"
        ) from None
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path} would unpack to {unpacked:,} bytes; the limit is {MAX_UNPACKED_BYTES:,}"
            )
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            names = [each.title for each in book.worksheets]
            if sheet is not None and sheet not in names:
                raise InputError(
                    f"{path} has no sheet {sheet!r}, only {', '.join(map(repr, names))}"
                )
            rows = _cells(book[sheet or names[0]], path)
    except InputError:
        raise
    except Exception as error:  # damage can surface as nearly any error, from zlib to XML
        raise FileFormatError(f"{path} is damaged or is not an xlsx file ({error!r})") from error
    if sheet is None and len(names) > 1:
        warn(f"{path}: only the first sheet, {names[0]!r}, was read: choose with sheet=")
    return rows


def _cells(worksheet: Any, path: Path) -> list[list[Any]]:
    worksheet.reset_dimensions()  # the stated size may be wrong
    rows, width = [], 1
    for row in worksheet.iter_rows(values_only=True):
        cells = ["" if cell is None else cell for cell in row]
        while cells and cells[-1] == "":
            cells.pop()
        rows.append(cells)
        width = max(width, len(row))
        if len(rows) * width > MAX_WORKBOOK_CELLS:
            raise InputError(
                f"{path} has more than the limit of {MAX_WORKBOOK_CELLS:,} cells: save it as CSV"
            )
    return rows
