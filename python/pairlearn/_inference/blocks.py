"""Blocks of features. A model is a few of them side by side, each with its own prior variance.

A block maps a sparse matrix of inputs, one row a thing, to that block's features.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .._base.types import Floats, State
from .kernels import gaussian_kernel, products

Matrix: TypeAlias = Any
"""A dense array or a compressed sparse one."""


@dataclass(frozen=True, eq=False)
class Columns:
    """Some inputs as they are."""

    start: int
    stop: int

    @property
    def width(self) -> int:
        return self.stop - self.start

    def __call__(self, inputs: Matrix) -> Matrix:
        return inputs[:, self.start : self.stop]


@dataclass(frozen=True, eq=False)
class Products:
    """Products of groups of inputs, each less its entry of `centre`."""

    basis: str
    groups: list[tuple[int, ...]]
    centre: Floats

    @property
    def width(self) -> int:
        return len(self.groups)

    def __call__(self, inputs: Matrix) -> Floats:
        return products(
            inputs[:, : len(self.centre)].toarray() - self.centre, self.basis, self.groups
        )


@dataclass(frozen=True, eq=False)
class Projected:
    """A linear map of the inputs: coordinates from a row of similarities."""

    projection: Floats

    @property
    def width(self) -> int:
        return self.projection.shape[1]

    def __call__(self, inputs: Matrix) -> Floats:
        return inputs[:, : len(self.projection)].toarray() @ self.projection


@dataclass(frozen=True, eq=False)
class Kernel:
    """The kernel exp(-|scales * (x - y)|^2), exact at its anchors (Nystrom's approximation)."""

    scales: Floats
    anchors: Floats
    projection: Floats

    @classmethod
    def anchored(cls, candidates: Floats, scales: Floats, most: int) -> "Kernel":
        """Anchors are taken one by one, each the candidate worst expressed by those before."""
        from scipy.linalg import lapack

        scaled = candidates * scales
        factor, pivots, rank, _ = lapack.dpstrf(gaussian_kernel(scaled, scaled), tol=1e-4)
        rank = min(rank, most)
        return cls(
            scales,
            scaled[pivots[:rank] - 1],
            np.triu(lapack.dtrtri(factor[:rank, :rank])[0]).copy(),
        )

    @property
    def width(self) -> int:
        return len(self.anchors)

    def __call__(self, inputs: Matrix) -> Floats:
        scaled = inputs[:, : len(self.scales)].toarray() * self.scales
        return gaussian_kernel(scaled, self.anchors) @ self.projection


Block: TypeAlias = Columns | Products | Projected | Kernel
_KINDS = {kind.__name__: kind for kind in (Columns, Products, Projected, Kernel)}


def side_by_side(blocks: list[Block], inputs: Matrix) -> Matrix:
    """All blocks' features: sparse if all blocks are."""
    from scipy import sparse

    parts: list[Matrix] = [block(inputs) for block in blocks]
    if all(isinstance(block, Columns) for block in blocks):
        return sparse.hstack(parts, format="csr")
    return np.hstack([dense(part) for part in parts])


def dense(matrix: Matrix) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def block_state(block: Block) -> State:
    return {"kind": type(block).__name__, "fields": vars(block)}


def block_from_state(state: State) -> Block:
    fields = state["fields"]
    if "groups" in fields:
        fields["groups"] = list(map(tuple, fields["groups"]))
    return _KINDS[state["kind"]](**fields)
