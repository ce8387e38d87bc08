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

    @property
    def width(self) -> int:
        return len(self.groups)

    @property
    def degree(self) -> float:
        return len(self.groups[-1])

    def __call__(self, inputs: Matrix) -> Floats:
        return products(
            inputs[:, : len(self.centre)].toarray() - self.centre, self.basis, self.groups
        )
