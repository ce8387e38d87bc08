"""Things as the inputs of a preference model: encoded, with numeric attributes standardised."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .._base.types import Floats, State
from .._data.things import Table, Things
from .encoding import Encoded, Encoding, centre_and_spread


@dataclass(frozen=True, eq=False)
class Inputs:
    encoding: Encoding
    centre: Floats
    spread: Floats
    """For each column. Those of 0 and 1 are left alone, and so stay sparse."""

    @classmethod
    def of(cls, things: Things, *, standardize: bool) -> Inputs:
        encoding = Encoding.of(things)
        centre, spread = np.zeros(len(encoding.numeric)), np.ones(len(encoding.numeric))
        if standardize and isinstance(things, Table) and encoding.numeric.any():
            numbers = np.array(
                [each for each in things.columns.values() if isinstance(each, np.ndarray)]
            )
            centre[encoding.numeric], spread[encoding.numeric] = centre_and_spread(numbers.T)
        return cls(encoding, centre, spread)

    @property
    def width(self) -> int:
        return len(self.centre)

    def encode(self, things: Things, name: str) -> Encoded:
        if isinstance(things, Table):
            labels, columns = list(self.encoding.attributes), dict(things.columns)
            for column in np.flatnonzero(self.encoding.numeric):
                label = labels[self.encoding.owners[column]]
                if isinstance(values := columns[label], np.ndarray):
                    columns[label] = (values - self.centre[column]) / self.spread[column]
            things = replace(things, columns=columns)
        return self.encoding.encode(things, name)

    def state(self) -> State:
        return {"encoding": self.encoding.state(), "centre": self.centre, "spread": self.spread}

    @classmethod
    def from_state(cls, state: State) -> Inputs:
        return cls(Encoding.from_state(state["encoding"]), state["centre"], state["spread"])
