"""A weight for each of some linear combinations of the inputs."""

from dataclasses import dataclass
from typing import Self

from ..._base.types import Floats, Matrix, State
from .base import Term


@dataclass(frozen=True, eq=False)
class Projected(Term):
    """Coordinates from a row of similarities."""

    kind = "projected"

    projection: Floats

    @property
    def width(self) -> int:
        return self.projection.shape[1]

    def __call__(self, inputs: Matrix) -> Floats:
        return inputs[:, : len(self.projection)].toarray() @ self.projection

    def state(self) -> State:
        return {"projection": self.projection}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["projection"])
