"""A weight for each of some products of inputs."""

from dataclasses import dataclass

from ..._base.types import Floats, Matrix
from ..kernels import products
from .base import Term


@dataclass(frozen=True, eq=False)
class Products(Term):
    """Products of groups of inputs, all of one size, each input less its entry of `centre`."""

    kind = "products"

    basis: str
    groups: list[tuple[int, ...]]
    centre: Floats
    bounds: Floats | None = None
    """The least and the most that each input counts as, or a square would turn up far away."""

    @property
    def width(self) -> int:
        return len(self.groups)

    @property
    def degree(self) -> float:
        return len(self.groups[-1])

    def __call__(self, inputs: Matrix) -> Floats:
        values = inputs[:, : len(self.centre)].toarray()
        values = values if self.bounds is None else values.clip(*self.bounds)
        return products(values - self.centre, self.basis, self.groups)
