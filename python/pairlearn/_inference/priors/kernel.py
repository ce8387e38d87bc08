"""Things that are alike have like utilities."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._base.types import Floats, Matrix, State
from ..kernels import gaussian_kernel
from ..matrices import inverse_root, times_triangle
from .base import Block

# A candidate that the anchors express this well would add nothing but rounding error.
_EXPRESSED, _JITTER = 1e-4, 1e-10


@dataclass(frozen=True, eq=False)
class Kernel(Block):
    """The kernel exp(-|scales * (x - y)|^2), exact at its anchors (Nystrom's approximation)."""

    kind = "kernel"
    is_partial = True

    scales: Floats
    anchors: Floats
    projection: Floats

    @classmethod
    def anchored(cls, candidates: Floats, scales: Floats, most: int) -> Self:
        """Anchors are taken one by one, each the candidate worst expressed by those before."""
        from scipy.linalg import lapack

        scaled = candidates * scales
        # Single precision is enough to choose them, and the factor is then made in double.
        rough = (scaled - scaled.mean(axis=0)).astype(np.float32)
        _, pivots, rank, _ = lapack.spstrf(
            gaussian_kernel(rough, rough).T, tol=_EXPRESSED, overwrite_a=True
        )
        anchors = scaled[pivots[: min(rank, most)] - 1]
        kernel = gaussian_kernel(anchors, anchors) + _JITTER * np.eye(len(anchors))
        return cls(scales, anchors, np.ascontiguousarray(inverse_root(kernel)))

    @property
    def width(self) -> int:
        return len(self.anchors)

    @property
    def degree(self) -> float:
        return math.inf

    def __call__(self, inputs: Matrix) -> Floats:
        scaled = inputs[:, : len(self.scales)].toarray() * self.scales
        return times_triangle(gaussian_kernel(scaled, self.anchors), self.projection)

    def state(self) -> State:
        return {"scales": self.scales, "anchors": self.anchors, "projection": self.projection}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["scales"], state["anchors"], state["projection"])
