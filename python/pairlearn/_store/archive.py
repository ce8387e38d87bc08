"""The model file: a zip of `model.json` and the raw arrays that it refers to. No pickle."""

import json
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from .. import features
from .._base.files import accessing, as_path, replacing
from .._base.labels import from_json, to_json
from .._base.types import PathLike, State
from ..errors import FileFormatError
from . import v1, v2, v3

FORMAT = "pairlearn-model"
VERSION = 4
_DTYPES = ("<f8", "<f4", "<i8", "<i4", "<u8", "|b1")
# Files are written uncompressed, so only one that was zipped again comes near this.
_UNPACKED_ALLOWANCE = 128 << 20

T = TypeVar("T")


def write(path: PathLike, kind: str, state: State, *, private: bool = False) -> None:
    members: dict[str, bytes] = {}

    def as_member(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        array = value.astype(value.dtype.newbyteorder("<"), copy=False)
        name = f"arrays/{len(members)}"
        members[name] = array.tobytes()
        return {"$array": name, "dtype": array.dtype.str, "shape": array.shape}

    document = {"format": FORMAT, "version": VERSION, "kind": kind, "state": state}
    text = json.dumps(document, default=as_member)
    with replacing(as_path(path), private=private) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in {"model.json": text.encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content)


def read(path: PathLike, builders: Mapping[str, Callable[[State], T]]) -> T:
    path = as_path(path)
    with accessing(path, "read"):
        size, file = path.stat().st_size, path.open("rb")
    try:
        with file, zipfile.ZipFile(file) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            if unpacked > size + _UNPACKED_ALLOWANCE:
                raise FileFormatError(
                    f"{path} would unpack to {unpacked:,} bytes; the limit for a model file is "
                    f"its own size plus {_UNPACKED_ALLOWANCE:,}"
                )
            document = json.loads(_member(archive, "model.json"))
            check_format(document, FORMAT, VERSION, path)
            kind, state = document["kind"], _with_arrays(document["state"], archive)
            if document["version"] == 1:
                state = v1.upgrade_model(kind, state)
            if document["version"] <= 2:
                state = v2.upgrade_model(kind, state)
            if document["version"] <= 3:
                state = v3.upgrade_model(kind, state)
            return builders[kind](state)
    except FileFormatError:
        raise
    except Exception as error:  # damage can surface as nearly any error, from zlib to NumPy
        raise FileFormatError(
            f"{path} is damaged or is not a pairlearn model ({type(error).__name__}: {error}). "
            "A model is written by `save`, or by `pairlearn fit FILE -o MODEL`"
        ) from error


def check_format(header: Any, name: str, version: int, path: PathLike) -> None:
    if not isinstance(header, dict) or header.get("format") != name:
        raise FileFormatError(f"{path} is not a {name} file")
    if header.get("version") not in range(1, version + 1):
        raise FileFormatError(
            f"{path} has format version {header.get('version')!r}, and this release reads up to "
            f"version {version}: upgrade pairlearn"
        )


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size)


def _with_arrays(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return [_with_arrays(part, archive) for part in value]
    if not isinstance(value, dict):
        return value
    if "$array" not in value:
        return {key: _with_arrays(part, archive) for key, part in value.items()}
    if value["dtype"] not in _DTYPES:
        raise ValueError(f"an array has the type {value['dtype']!r}")
    array = np.frombuffer(_member(archive, value["$array"]), value["dtype"])
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError("an array holds a number that is not finite")
    return array.astype(array.dtype.newbyteorder("=")).reshape(value["shape"])


def features_state(given: Any) -> Any:
    """A feature map as JSON. None and "auto" stand for themselves."""
    if not isinstance(given, features.FeatureMap):
        return given
    options = {field.name: to_json(getattr(given, field.name)) for field in fields(given)}
    return {"map": type(given).__name__, "options": options}


def features_from_state(state: Any) -> Any:
    if not isinstance(state, dict):
        return state
    maps = {kind.__name__: kind for kind in features.FeatureMap.__subclasses__()}
    options = {name: from_json(value) for name, value in state["options"].items()}
    return maps[state["map"]](**options)
