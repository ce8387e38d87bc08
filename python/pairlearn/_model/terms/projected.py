"""A weight for each of some linear combinations of the inputs."""

from dataclasses import dataclass

from ..._base.types import Floats, Matrix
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
