"""The keys of a study on the web, and the private file beside its log that keeps them."""

import hashlib
import json
import os
import secrets
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .._base.files import accessing, make_private, replacing
from .._base.types import State
from .._store.archive import check_format
from ..errors import FileFormatError

FORMAT, VERSION = "pairlearn-study-keys", 1
OPENING = f'{{"format": "{FORMAT}"'.encode()


def new_secret() -> str:
    """In hexadecimal, so that no terminal or chat cuts a link short."""
    return secrets.token_hex(20)


@dataclass(frozen=True, repr=False)
class Keys:
    """The secrets in the respondents' link and in the owner's. By default they are new."""

    key: str = field(default_factory=new_secret)
    owner_key: str = field(default_factory=new_secret)

    @classmethod
    def of(cls, record: State) -> "Keys":
        return cls(str(record["key"]), str(record["owner_key"]))

    @property
    def digest(self) -> str:
        """What a log holds in their place. It ties them to that study, and opens nothing."""
        return hashlib.sha256(f"{self.key} {self.owner_key}".encode()).hexdigest()


def keys_path(log: Path) -> Path:
    """The key file. It lies beside the log itself, whatever link leads there."""
    return Path(f"{os.path.realpath(log)}.keys")


def read_keys(log: Path) -> dict[str, Keys]:
    """The keys in a log's key file, by their digests. There are none if there is no file."""
    path = keys_path(log)
    with accessing(path, "read"):
        if not path.exists():
            return {}
        content = path.read_bytes()
    try:
        if (document := json.loads(content))["format"] != FORMAT:
            raise ValueError("another format")
        check_format(document, FORMAT, VERSION, path)
        found = {digest: Keys.of(each) for digest, each in document["studies"].items()}
        if any(digest != keys.digest for digest, keys in found.items()):
            raise ValueError("a key was changed")
    except FileFormatError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        raise FileFormatError(
            f"{path} is damaged or is not a study's key file: restore it, or move it away. A study "
            "that has lost its keys gets new links"
        ) from None
    make_private(path)  # a copy may have lost its mode
    return found


def add_keys(log: Path, keys: Keys) -> None:
    """Put keys on disk. Those of an earlier study stay, since its log may be moved back."""
    studies = {digest: asdict(x) for digest, x in (read_keys(log) | {keys.digest: keys}).items()}
    document = {"format": FORMAT, "version": VERSION, "studies": studies}
    with replacing(keys_path(log), private=True) as file:
        file.write(f"{json.dumps(document)}\n".encode())
