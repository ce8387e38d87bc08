"""The files of a sentence encoder, in a folder or from the Hugging Face hub."""

import json
import mmap
import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import InputError

TOKENIZER = "tokenizer.json"
GRAPHS = ("onnx/model.onnx", "model.onnx")
# How ONNX names a tensor's file, in protobuf: the key "location", then the length of its value.
_LOCATION = re.compile(rb"\n\x08location\x12([\x80-\xff]?[\x00-\x7f])")


@dataclass(frozen=True)
class Stamp:
    """A file as it is now. A copy can keep its size and `modified`, but not `changed`."""

    path: Path
    size: int
    modified: int
    changed: int

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        status = path.stat()
        return cls(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@dataclass(frozen=True)
class Folder:
    """A model's files, laid out as Sentence Transformers saves them."""

    path: Path

    @classmethod
    def of(cls, model: str) -> "Folder":
        return cls(Path(model)) if Path(model).is_dir() else _downloaded(model)

    def has(self, file: str) -> bool:
        return (self.path / file).is_file()

    def config(self, file: str) -> Any:
        """The content of a JSON file, which is empty if there is no such file."""
        try:
            return json.loads((self.path / file).read_bytes()) if self.has(file) else {}
        except ValueError as error:
            raise InputError(f"its {file} is not JSON: {error}") from None

    def modules(self) -> list[tuple[str, str]]:
        """The class and the subfolder of each step from a text to its vector."""
        listed = self.config("modules.json")
        return [(each["type"].rpartition(".")[2], each["path"]) for each in listed]

    def pooling_configs(self) -> list[str]:
        paths = (path for kind, path in self.modules() if kind == "Pooling")
        return [posixpath.join(path, "config.json") for path in paths]

    def network_files(self) -> list[str]:
        """The tokenizer, the graph, and then any files that hold the graph's weights."""
        if (graph := next(filter(self.has, GRAPHS), None)) is None:
            return [TOKENIZER, GRAPHS[0]]
        names = _external_data(Stamp.of(self.path / graph))
        weights = (posixpath.join(posixpath.dirname(graph), name) for name in names)
        return [TOKENIZER, graph, *map(posixpath.normpath, weights)]

    def missing_files(self) -> list[str]:
        return [
            each for each in self.network_files() + self.pooling_configs() if not self.has(each)
        ]


@cache
def _external_data(graph: Stamp) -> list[str]:
    """The files that a graph refers to. onnxruntime does not tell them."""
    if not graph.size:  # which cannot be mapped
        return []
    names = set[str]()
    with graph.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as raw:
        for found in _LOCATION.finditer(raw):
            length = sum((byte & 127) << 7 * place for place, byte in enumerate(found[1]))
            names.add(raw[found.end() : found.end() + length].decode(errors="replace"))
    return sorted(names)


def _downloaded(model: str) -> Folder:
    """The hub's copy on this machine. If it is whole the hub is not asked, and if not it is
    finished at its own revision, so that a model does not change under a study."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache
    from huggingface_hub.errors import LocalEntryNotFoundError

    def snapshot(files: list[str], **options: Any) -> Folder:
        return Folder(Path(snapshot_download(model, allow_patterns=files, **options)))

    wanted = ["*.json", *GRAPHS]
    try:
        with suppress(LocalEntryNotFoundError):  # also if the hub's list of files shows a gap
            if not (folder := snapshot(wanted, local_files_only=True)).missing_files():
                return folder
        kept = (try_to_load_from_cache(model, graph) for graph in GRAPHS)
        revisions = (
            Path(path).parents[graph.count("/")].name
            for graph, path in zip(GRAPHS, kept, strict=True)
            if isinstance(path, str)
        )
        folder = snapshot(wanted, revision=next(revisions, None))
        if weights := folder.missing_files():  # only the graph knows their names
            snapshot(weights, revision=folder.path.name)
        return folder
    except InputError:
        raise
    except Exception as error:  # those of its HTTP client share no base with its own
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"it is no folder, and could not be had from the Hugging Face hub: {cause}"
        ) from None
