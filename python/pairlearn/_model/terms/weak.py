"""More prior variance in the directions that the answers hardly test.

Where things meet only their like, as on a ladder or in leagues, or where two attributes go
together, an independent prior would take what it cannot see to be 0, and be sure of it.
"""

from dataclasses import dataclass

from ..._base.types import Bools, Floats, Matrix
from .base import Term


@dataclass(frozen=True, eq=False)
class WeakDirections(Term):
    """`modes` has a row for each input from `start` on, and gives utilities a variance of 1."""

    kind = "weak"
    is_sparse = True
    # A ladder's height is about one number, so its variance is poorly known. If it could shrink
    # freely, a ladder that looked level by chance would get narrow intervals.
    floor = 1.0

    start: int
    modes: Floats

    def _columns(self, inputs: Matrix) -> Matrix:
        return inputs[:, self.start : self.start + len(self.modes)]

    def places(self, inputs: Matrix) -> Bools:
        """Which things have a place along these directions."""
        return abs(self._columns(inputs)) @ self.modes.any(axis=1) != 0

    @property
    def width(self) -> int:
        return self.modes.shape[1]

    def unit(self, size: float) -> float:
        return 1.0  # opponents differ little in these directions, but things at large do

    def __call__(self, inputs: Matrix) -> Matrix:
        from scipy import sparse

        return sparse.csr_array(self._columns(inputs) @ self.modes)
