"""From a path to bytes and text, within limits on size."""

import bz2
import gzip
import io
import lzma
import re
import stat
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from .._base.files import accessing
from .._base.labels import listed
from .._base.options import option
from .._base.validation import warn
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


def _only_member(file: io.BytesIO) -> Any:
    """None for a workbook, which its own reader unpacks, or finds to be damaged."""
    if not zipfile.is_zipfile(file):
        return None
    archive = zipfile.ZipFile(file)
    names = [x for x in archive.namelist() if not x.endswith("/") and not x.startswith("__MACOSX")]
    if any(name.endswith(".xml") for name in names):
        return None
    if len(names) != 1:
        raise zipfile.BadZipFile(f"it must hold one file, and it has {listed(names) or 'none'}")
    return archive.open(names[0])


# By how each starts.
_PACKINGS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"PK\x03\x04": _only_member,
}
# A zip file with a password or an unknown method raises a RuntimeError.
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
)


class Decoded(NamedTuple):
    text: str
    guess: str | None
    """The encoding, if others would have read the bytes as well."""


def read_bytes(path: Path) -> bytes:
    """A compressed file is unpacked."""
    with accessing(path, "read"):
        status = path.stat()
        is_endless = stat.S_ISCHR(status.st_mode) or stat.S_ISBLK(status.st_mode)
        if status.st_size > MAX_FILE_BYTES or is_endless:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
        content = path.read_bytes()
    opener = next((each for start, each in _PACKINGS.items() if re.match(start, content)), None)
    if opener is None:
        return content
    try:
        if (file := opener(io.BytesIO(content))) is None:
            return content
        with file:
            content = file.read(MAX_UNPACKED_BYTES + 1)
    except _DAMAGE as error:
        raise FileFormatError(f"{path} cannot be unpacked: {error}") from None
    if len(content) > MAX_UNPACKED_BYTES:
        raise InputError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes")
    return content


def decode(content: bytes, path: Path, encoding: str | None) -> Decoded:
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
    except UnicodeError as error:
        if encoding is not None and isinstance(error, UnicodeDecodeError):
            line = content.count(b"\n", 0, error.start) + 1
            raise FileFormatError(
                f"{path}, line {line}: this is not {encoding}: mend it, or give another "
                f"{option('encoding')}"
            ) from None
        text = "\0"
    except LookupError:
        raise InputError(f"encoding {encoding!r} is unknown") from None
    if "\0" in text:
        raise FileFormatError(
            f"{path} is not CSV, TSV, xlsx, JSON or Parquet, or is in an encoding that "
            f"must be named with {option('encoding')}"
        )
    # A byte order mark can also open each of several files joined end to end.
    text = text.replace("\ufeff", "").rstrip("\x1a")
    return Decoded(text, name if encoding is None and name == "cp1252" else None)


def warn_of_guess(file: object, guess: str, names: Any) -> bool:
    """Whether some name depends on it."""
    changed = [name for name in names if isinstance(name, str) and not name.isascii()]
    if changed:
        warn(
            f"{file} is not UTF-8 throughout, so its encoding is guessed to be {guess}, which "
            f"gives {listed(changed, 3)}. If that is wrong, give {option('encoding')}, or save it "
            "all as UTF-8"
        )
    return bool(changed)
