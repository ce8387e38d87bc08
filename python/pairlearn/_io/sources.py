"""From a path to bytes and text, within limits on size."""

import stat
from pathlib import Path

from .._base.files import accessing
from ..errors import FileFormatError, InputError

MAX_FILE_BYTES = 2_000_000_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_PAIRS = 20_000_000
"""That a layout may make from fewer rows."""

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
            f"{path} is not CSV, TSV, xlsx, JSON or Parquet, or is in an encoding that "
            "must be named with encoding="
        )
    # A byte order mark can also open each of several files joined end to end.
    return text.replace("\ufeff", "").rstrip("\x1a")
