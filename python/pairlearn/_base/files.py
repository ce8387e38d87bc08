"""Reading and writing files, with errors that name the file."""

import errno
import os
import secrets
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

import filelock

from ..errors import FileAccessError, InputError, MissingFileError
from .types import PathLike

# A draft is locked the moment after it is made. One that is still empty after this long may go.
_SECONDS_TO_LOCK = 2

PRIVATE, ORDINARY = 0o600, 0o666
"""The modes of a file for its owner alone, and of one that is left to the umask."""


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


def sync_file(descriptor: int) -> None:
    """Make what was written survive a power cut."""
    os.fsync(descriptor)
    if sys.platform != "win32":
        import fcntl

        # On macOS fsync leaves it in the drive's cache. Network drives cannot do more.
        if (full_sync := getattr(fcntl, "F_FULLFSYNC", None)) is not None:
            try:
                fcntl.fcntl(descriptor, full_sync)
            except OSError as error:
                if error.errno not in (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY):
                    raise


def sync_folder(folder: Path) -> None:
    """Make a new name in the folder survive a power cut, where the system can."""
    if sys.platform != "win32":
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                sync_file(descriptor)
            finally:
                os.close(descriptor)


def make_private(path: Path) -> None:
    with suppress(OSError):  # not every drive has permissions
        path.chmod(PRIVATE)


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """Write a file that appears whole, or leaves the old one as it was.

    From its first byte it has the old one's mode, or if `private` is for its owner alone.
    """
    target = Path(os.path.realpath(path))
    draft = target.parent / f".pairlearn-{secrets.token_hex(8)}.tmp"
    with accessing(path, "write"):
        if target.exists() and not target.is_file():
            raise FileAccessError(f"cannot write {path}: it is not a regular file")
        _remove_abandoned_drafts(target.parent)
        inherits = target.exists() and not private
        mode = stat.S_IMODE(target.stat().st_mode) if inherits else PRIVATE if private else ORDINARY
        try:
            with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
                with suppress(OSError):  # where there are no locks, no draft is removed either
                    filelock.lock_descriptor(file.fileno())
                yield file
                file.flush()
                sync_file(file.fileno())
                if inherits:
                    draft.chmod(mode)  # the umask may have narrowed it
                if sys.platform == "win32":  # where an open file cannot be renamed
                    file.close()
                draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    sync_folder(target.parent)


def _remove_abandoned_drafts(folder: Path) -> None:
    """A writer that is killed leaves its draft, but not its lock."""
    for draft in folder.glob(f".pairlearn-{'[0-9a-f]' * 16}.tmp"):
        with suppress(OSError):
            status = draft.stat()
            if status.st_size or time.time() - status.st_mtime > _SECONDS_TO_LOCK:
                with draft.open("rb") as file:
                    is_abandoned = filelock.lock_descriptor(file.fileno(), blocking=False)
                if is_abandoned:
                    draft.unlink()
