"""From the things that a user names to rows of inputs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from .._base.labels import distinct_labels, listed
from .._base.types import Matrix, State
from .._base.validation import is_frame
from .._data.texts import Texts, with_new_texts
from .._data.things import Ids, Table, Things, as_things, things_from_state, things_state
from .._data.vectors import Vectors
from .._model.matrices import as_sparse
from .._model.spectrum import Spectrum
from ..errors import InputError
from .encoding import Encoded, Encoding
from .inputs import Inputs

_NEW = object()


@dataclass(frozen=True, eq=False)
class Describer:
    """A row holds the attributes, then a flag for each thing that has a weight of its own, and then
    the coordinates of an embedding."""

    inputs: Inputs
    items: Table | None
    """The attributes of ids."""
    flagged: Things | None
    """The things that have a weight of their own."""
    spectrum: Spectrum | None = None

    @property
    def n_coordinates(self) -> int:
        return 0 if self.spectrum is None else self.spectrum.rank

    def descriptions(self, inputs: Matrix) -> Matrix:
        """Without the flags of the things' own weights."""
        columns = np.arange(inputs.shape[1])
        is_kept = (columns < self.inputs.width) | (columns >= len(columns) - self.n_coordinates)
        kept = (inputs * is_kept).tocsr()
        kept.eliminate_zeros()
        return kept

    @property
    def _vectors(self) -> Vectors | None:
        """Like those that things must have."""
        if self.spectrum is None:
            return None
        return (self.items and self.items.vectors) or Vectors(self.spectrum.centre[None])

    def read(self, given: Any, name: str, *, blanks: bool = False) -> Things:
        if self.items is not None and isinstance(things := as_things(given, name), Ids):
            return things
        return self.inputs.encoding.read(given, name, blanks=blanks, vectors=self._vectors)

    def encode(self, things: Things, name: str) -> Encoded:
        from scipy import sparse

        described = attributes_of(things, self.items, name)
        encoded = self.inputs.encode(described, name)
        parts: list[Matrix] = [encoded.matrix]
        if self.flagged is not None:
            places = np.array([self._flags.get(each, -1) for each in self._names(things)], np.int64)
            rows, shape = np.flatnonzero(places >= 0), (len(things), len(self.flagged))
            parts.append(sparse.csr_array((np.ones(len(rows)), (rows, places[rows])), shape=shape))
        if self.spectrum is not None:
            assert isinstance(described, Table) and described.vectors is not None
            parts.append(as_sparse(self.spectrum(described.vectors.matrix)))
        if len(parts) == 1:
            return encoded
        return Encoded(sparse.hstack(parts, format="csr"), encoded.unknown)

    @cached_property
    def _flags(self) -> dict[Any, int]:
        assert self.flagged is not None
        return {label: place for place, label in enumerate(Encoding.of(self.flagged).labels)}

    def _names(self, things: Things) -> Iterable[Any]:
        """A row of attributes is a new thing, but a vector alone tells which item it is."""
        if isinstance(things, Ids):
            return things
        if not isinstance(things, Table) or things.vectors is None or things.columns:
            return [_NEW] * len(things)
        assert self.items is not None and self.items.vectors is not None
        if things.are_texts and self.items.are_texts:
            return things
        known = dict[bytes, Any]()
        for digest, label in zip(self.items.vectors.digests(), self.items, strict=True):
            known[digest] = _NEW if digest in known else label
        return [known.get(digest, _NEW) for digest in things.vectors.digests()]

    def state(self) -> State:
        return {
            "inputs": self.inputs.state(),
            "items": None if self.items is None else self.items._state(),
            "flagged": None if self.flagged is None else things_state(self.flagged),
            "spectrum": self.spectrum and self.spectrum.state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Describer:
        return cls(
            Inputs.from_state(state["inputs"]),
            None if state["items"] is None else Table._from_state(state["items"]),
            None if state["flagged"] is None else things_from_state(state["flagged"]),
            state["spectrum"] and Spectrum(**state["spectrum"]),
        )


def spectrum_of(things: Things, rank: int) -> Spectrum | None:
    """If they have an embedding. It keeps at most `rank` coordinates."""
    vectors = things.vectors if isinstance(things, Table) else None
    return Spectrum.of(vectors.matrix, rank) if vectors else None


def read_items(items: Any, things: Things) -> Table:
    if not isinstance(things, Ids):
        raise InputError("items gives attributes by id, but the comparisons are not between ids")
    if isinstance(items, dict):
        import pandas as pd

        items = pd.DataFrame.from_dict(items, orient="index")
    if isinstance(items, Table | Texts):
        return cast(Table, as_things(items, "items")).as_items()
    if not is_frame(items) and np.ndim(items) != 2:
        raise InputError(
            "items must be Texts, a DataFrame indexed by id, or a table with a row for each"
        )
    table = Table.read(items, "items")
    distinct_labels(table, "ids of items")
    return table.as_items()


def attributes_of(things: Things, items: Table | None, name: str) -> Things:
    """Ids are looked up in `items`. Other things describe themselves."""
    if items is None or not isinstance(things, Ids):
        return things
    if any(label not in items.row_of for label in things):
        items = with_new_texts(items, things)
    row_of = items.row_of
    if missing := [label for label in things if label not in row_of]:
        own = ", vectors=..." * (items.vectors is not None and items.vectors.model is None)
        how = f". Give new texts as Texts(texts{own})" * (items.vectors is not None)
        raise InputError(
            f"{name} has ids that are not in the index of items: {listed(missing)}{how}"
        )
    return items[np.array([row_of[label] for label in things], np.int64)]
