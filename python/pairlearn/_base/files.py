"""Reading and writing files, with errors that name the file."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ..errors import FileAccessError, InputError, MissingFileError
from .types import PathLike


def as_path(path: PathLike, name: str = "path") -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"{name} must be the path of a file, not {path!r}")
    return Path(path).expanduser()


@contextmanager
def accessing(path: Path, verb: str) -> Iterator[None]:
    try:
        yield
    except FileAccessError:
        raise
    except OSError as error:
        kind = MissingFileError if isinstance(error, FileNotFoundError) else FileAccessError
        raise kind(f"cannot {verb} {path}: {error.strerror or error}") from error


def sync_folder(folder: Path) -> None:
    """Make a new name in the folder survive a power cut, where the system can."""
    if sys.platform != "win32":
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that appears whole, or leaves the old one as it was."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".pairlearn-{secrets.token_hex(8)}.tmp"
    with accessing(path, "write"):
        if target.exists() and not target.is_file():
            raise FileAccessError(f"cannot write {path}: it is not a regular file")
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    sync_folder(target.parent)
