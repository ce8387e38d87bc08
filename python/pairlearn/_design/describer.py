"""From the things that a user names to rows of inputs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.labels import distinct_labels, listed
from .._base.types import Matrix, State
from .._base.validation import is_frame
from .._data.things import Ids, Table, Things, as_things, things_from_state, things_state
from ..errors import InputError
from .encoding import Encoded, Encoding
from .inputs import Inputs


@dataclass(frozen=True, eq=False)
class Describer:
    inputs: Inputs
    items: Table | None
    """The attributes of ids."""
    flagged: Things | None
    """The things that have a weight of their own."""

    def read(self, given: Any, name: str, *, blanks: bool = False) -> Things:
        if self.items is not None and isinstance(things := as_things(given, name), Ids):
            return things
        return self.inputs.encoding.read(given, name, blanks=blanks)

    def encode(self, things: Things, name: str) -> Encoded:
        """The attributes, followed by a flag for each thing that has a weight of its own."""
        from scipy import sparse

        encoded = self.inputs.encode(attributes_of(things, self.items, name), name)
        if self.flagged is None:
            return encoded
        flags: Matrix = sparse.csr_array((len(things), len(self.flagged)))
        if isinstance(things, Ids):
            flags = Encoding.of(self.flagged).encode(things, name).matrix
        return Encoded(sparse.hstack([encoded.matrix, flags], format="csr"), encoded.unknown)

    def state(self) -> State:
        return {
            "inputs": self.inputs.state(),
            "items": None if self.items is None else self.items._state(),
            "flagged": None if self.flagged is None else things_state(self.flagged),
        }

    @classmethod
    def from_state(cls, state: State) -> Describer:
        return cls(
            Inputs.from_state(state["inputs"]),
            None if state["items"] is None else Table._from_state(state["items"]),
            None if state["flagged"] is None else things_from_state(state["flagged"]),
        )


def read_items(items: Any, things: Things) -> Table:
    if not isinstance(things, Ids):
        raise InputError("items gives attributes by id, but the comparisons are not between ids")
    if isinstance(items, dict):
        import pandas as pd

        items = pd.DataFrame.from_dict(items, orient="index")
    if isinstance(items, Table):
        return items
    if not is_frame(items) and np.ndim(items) != 2:
        raise InputError("items must be a DataFrame indexed by id, or a table with a row for each")
    table = Table.read(items, "items")
    distinct_labels(table, "ids of items")
    return table


def attributes_of(things: Things, items: Table | None, name: str) -> Things:
    """Ids are looked up in `items`. Other things describe themselves."""
    if items is None or not isinstance(things, Ids):
        return things
    row_of = {label: row for row, label in enumerate(items)}
    if missing := [label for label in things if label not in row_of]:
        raise InputError(f"{name} has ids that are not in the index of items: {listed(missing)}")
    return items[np.array([row_of[label] for label in things], np.int64)]
