"""Worth that a set has from the attributes of its elements."""

from dataclasses import dataclass

from ..._base.types import Floats, Matrix
from .base import Term


@dataclass(frozen=True, eq=False)
class Summed(Term):
    """A weight for each feature of an element, which is summed over the members of a set."""

    kind = "summed"
    is_sparse = True

    by_element: Floats
    """A row of features for each element."""
    share: float = 1.0
    """The variance expected of it, as a share of that expected of other terms."""

    @property
    def width(self) -> int:
        return self.by_element.shape[1]

    def unit(self, size: float) -> float:
        return super().unit(size) / self.share

    def __call__(self, inputs: Matrix) -> Matrix:
        from scipy import sparse

        return sparse.csr_array(inputs[:, : len(self.by_element)] @ self.by_element)
