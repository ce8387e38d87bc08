"""How things are shown: as a label, text, media, attributes, or a bundle with its cost."""

import hashlib
import hmac
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._base.labels import in_order, listed
from .._base.text import name_of
from .._base.validation import warn
from .._data.things import Ids, Table, Things
from .._search.spaces import Bundles, Space
from .._study.pool import Pool
from .._study.region import Region

MEDIA_TYPES = {
    **{f".{each}": f"image/{each}" for each in ("png", "jpeg", "gif", "webp", "avif", "bmp")},
    **{f".{each}": f"audio/{each}" for each in ("wav", "ogg", "flac", "aac")},
    ".jpg": "image/jpeg",
    ".svg": "image/svg+xml",
    ".mp3": "audio/mpeg",
    ".m4a": "audio/mp4",
    ".opus": "audio/ogg",
}
# Longer text reads better as a paragraph than in a table.
_LONGEST_CELL = 60

Part = dict[str, Any]


def modelled_columns(things: Things | Space) -> list[Hashable]:
    """A column of text that differs in every row describes the things, but cannot explain them."""
    if not isinstance(things, Table):
        return []
    return [
        name
        for name, column in things.columns.items()
        if not isinstance(column, Ids) or len(column.compact().labels) < len(things)
    ]


@dataclass(frozen=True)
class Medium:
    name: str
    content_type: str


class Catalogue:
    def __init__(self, folder: Path, secret: str, *, hides_labels: bool) -> None:
        self._folder, self._secret, self._hides_labels = folder.resolve(), secret, hides_labels
        self._ground: Pool | Region | None = None
        self._media: dict[str, Medium] = {}
        self._cells: dict[Hashable, list[Any]] = {}
        self._addresses: dict[Any, str] = {}
        self._long: set[Hashable] = set()
        self._costs: dict[Hashable, float] = {}
        self._settled: set[str] = set()
        self._missing: set[str] = set()

    def follow(self, ground: Pool | Region) -> None:
        if ground is self._ground:
            return
        self._ground = ground
        if isinstance(ground, Region):
            assert isinstance(ground.space, Bundles)
            self._costs = dict(zip(ground.space.elements, ground.space._costs or (), strict=False))
            return
        columns = ground.things.columns if isinstance(ground.things, Table) else {}
        self._cells = {
            name: list(each) if isinstance(each, Ids) else each.tolist()
            for name, each in columns.items()
        }
        self._long = {
            name
            for name, cells in self._cells.items()
            if any(len(str(cell)) > _LONGEST_CELL for cell in cells)
        }
        texts = {
            cell
            for cells in (ground.labels, *self._cells.values())
            for cell in cells
            if isinstance(cell, str)
        }
        missing = set(filter(self._is_missing, texts - self._settled))
        self._settled |= texts - missing
        if news := sorted(missing - self._missing):
            warn(f"{listed(news)} is shown as text, since the items' folder holds no such file")
        self._missing = missing

    def can_hide_labels(self) -> bool:
        ground = self._ground
        return isinstance(ground, Pool) and (
            bool(self._cells) or all(self._is_content(ground.labels[row]) for row in ground.rows)
        )

    def _is_content(self, thing: Any) -> bool:
        return thing in self._addresses or len(name_of(thing, " + ")) > _LONGEST_CELL

    def _is_missing(self, text: str) -> bool:
        """If it names a media file that is there, that file gets an address."""
        if (content_type := MEDIA_TYPES.get(Path(text).suffix.lower())) is None:
            return False
        if self._file(text) is None:
            return True
        # An image cannot send a token, so its address is the secret. It hides the file's name too.
        address = hmac.new(self._secret.encode(), text.encode(), hashlib.sha256).hexdigest()[:32]
        self._addresses[text], self._media[address] = address, Medium(text, content_type)
        return False

    def _file(self, name: str) -> Path | None:
        try:
            path = (self._folder / name.replace("\\", "/")).resolve()
            is_medium = path.suffix.lower() in MEDIA_TYPES
            return (
                path if is_medium and path.is_relative_to(self._folder) and path.is_file() else None
            )
        except (OSError, ValueError, RuntimeError):  # too long, not a path, or a loop of links
            return None

    def medium(self, address: str) -> tuple[Path, str] | None:
        """It is looked up again, in case a link has been changed."""
        medium = self._media.get(address)
        path = medium and self._file(medium.name)
        return (path, medium.content_type) if medium and path else None

    def sides(self, first: Any, second: Any) -> tuple[Part, Part]:
        return self.side(first, second, "A"), self.side(second, first, "B")

    def side(self, thing: Any, other: Any, alias: str) -> Part:
        """`heading` is what the page shows of the label, if anything."""
        label, ground = name_of(thing, " + "), self._ground
        if not isinstance(ground, Pool):
            return {"label": label, "heading": None, "parts": self._elements(thing, other)}
        row, facing = ground.row_of[thing], ground.row_of[other]
        parts = [
            self._part(str(name), cells[row], cells[facing], name in self._long)
            for name, cells in self._cells.items()
        ]
        if is_content := self._is_content(thing):
            parts.insert(0, self._part("", thing, other, True))
        if self._hides_labels and parts:
            return {"label": alias, "heading": None, "parts": parts}
        return {"label": label, "heading": None if is_content else label, "parts": parts}

    def _part(self, name: str, cell: Any, other: Any, is_long: bool) -> Part:
        kind, value = "text" if is_long else "attribute", name_of(cell)
        if (address := self._addresses.get(cell)) is not None:
            kind, value = self._media[address].content_type.split("/")[0], f"media/{address}"
        return {"kind": kind, "name": name, "value": value, "differs": cell != other}

    def _elements(self, bundle: frozenset[Any], other: frozenset[Any]) -> list[Part]:
        """What differs comes first."""
        parts: list[Part] = [
            {"kind": "element", "name": "", "value": str(each), "differs": each not in other}
            for each in (*in_order(bundle - other), *in_order(bundle & other))
        ]
        if self._costs:
            cost, facing = (
                sum(self._costs.get(each, 0) for each in in_order(side)) for side in (bundle, other)
            )
            parts.append(self._part("cost", float(cost), float(facing), False))
        return parts
