"""An append-only JSON Lines file with a versioned header and one writer at a time."""

import io
import json
import os
import weakref
from collections.abc import Callable
from pathlib import Path

import filelock

from .._base.files import accessing, as_path, sync_folder
from .._base.types import PathLike, State
from ..errors import FileFormatError, LogInUseError
from .archive import check_format

# Running a notebook cell again opens a log whose last owner is still alive. The newcomer takes
# over; the old owner may write again only if nothing was added meanwhile.
_OWNERS: weakref.WeakValueDictionary[Path, "Journal"] = weakref.WeakValueDictionary()


class Journal:
    def __init__(self, path: PathLike, name: str, version: int) -> None:
        self.path = Path(os.path.realpath(as_path(path)))
        self._identity: State = {"format": name, "version": version}
        self._file: io.FileIO | None = None
        self._process = 0
        self._size = 0

    def open(self, header: State, replay: Callable[[State], None]) -> None:
        """Pass each stored record to `replay`, the header first; a new file gets `header`.

        The file is changed only after all of it has been accepted.
        """
        try:
            with accessing(self.path, "open"):
                file = self._acquire()
                file.seek(0)
                content = file.readall()
                self._size = self._replay(content, replay)
                if self._size < len(content):
                    file.truncate(self._size)
                if self._size == 0:
                    self.append(self._identity | header)
                    sync_folder(self.path.parent)
                elif not content[: self._size].endswith(b"\n"):
                    self._size += file.write(b"\n")
        except BaseException:
            self.close()
            raise

    def _replay(self, content: bytes, replay: Callable[[State], None]) -> int:
        """Return the length of what is whole. Only the last line may be torn."""
        lines, whole = content.splitlines(keepends=True), 0
        name, version = self._identity["format"], self._identity["version"]
        opening = json.dumps(self._identity).encode()[:-1]
        for number, line in enumerate(lines, 1):
            try:
                record = json.loads(line) if line.strip() or number == 1 else None
            except (ValueError, RecursionError):
                ours = number > 1 or opening.startswith(line) or line.startswith(opening)
                if ours and number == len(lines) and not line.endswith(b"\n"):
                    break
                problem = f"line {number} is damaged" if ours else f"it is not a {name} file"
                raise FileFormatError(f"cannot resume {self.path}: {problem}") from None
            if number == 1:
                check_format(record, name, version, self.path)
            try:
                if record is not None:
                    replay(record)
            except FileFormatError:
                raise
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                raise FileFormatError(
                    f"cannot resume {self.path}: line {number} is damaged ({error!r})"
                ) from error
            whole += len(line)
        return whole

    def is_current(self) -> bool:
        """Hold the file, and say whether it is as this journal left it."""
        if self._file is not None and self._process == os.getpid():
            return True
        with accessing(self.path, "open"):
            if os.fstat(self._acquire().fileno()).st_size == self._size:
                return True
        self.close()
        return False

    def require_current(self) -> io.FileIO:
        if not self.is_current() or self._file is None:
            raise LogInUseError(f"{self.path} has been written by another learner: open it again")
        return self._file

    def append(self, record: State, *, sync: bool = True) -> None:
        """Without `sync` the line survives a killed process but not a power cut."""
        line = json.dumps(record).encode() + b"\n"
        file = self.require_current()
        with accessing(self.path, "write"):
            try:
                written = 0
                while written < len(line):
                    written += file.write(line[written:])
                if sync:
                    os.fsync(file.fileno())
            except OSError:
                # Half a line followed by more lines would make the whole log unreadable.
                file.truncate(self._size)
                raise
        self._size += len(line)

    def _acquire(self) -> io.FileIO:
        self.close()
        if (owner := _OWNERS.get(self.path)) is not None:
            owner.close()
        file = io.FileIO(self.path, "a+")
        if not filelock.lock_descriptor(file.fileno(), blocking=False):
            file.close()
            raise LogInUseError(f"{self.path} is in use by another process")
        self._file, self._process = file, os.getpid()
        _OWNERS[self.path] = self
        return file

    def close(self) -> None:
        file, self._file = getattr(self, "_file", None), None
        if file is not None:
            with file:
                # A forked child shares the parent's lock, and must leave it in place.
                if self._process == os.getpid():
                    filelock.unlock_descriptor(file.fileno())

    def __del__(self) -> None:
        self.close()

    def __getstate__(self) -> State:
        return self.__dict__ | {"_file": None}
