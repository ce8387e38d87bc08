"""What could be asked about, with no list of it."""

from typing import Any

from ..._base.labels import from_json
from ..._base.types import State
from .base import Space
from .bundles import Bundles
from .profiles import Profiles

__all__ = ["Bundles", "Profiles", "Space", "space_from_record"]


def space_from_record(record: State) -> Space:
    def labels(stored: list[Any]) -> Any:
        return tuple(map(from_json, stored))

    forbidden = labels(record["forbidden"])
    if "profiles" in record:
        levels, numeric = dict(labels(record["profiles"])), labels(record.get("numeric", []))
        return Profiles(levels, forbidden=forbidden, numeric=numeric)
    rules = record["size"], record["costs"], record["budget"], labels(record["required"])
    return Bundles._unchecked(
        labels(record["bundles"]), *rules, forbidden, map(labels, record["groups"])
    )
