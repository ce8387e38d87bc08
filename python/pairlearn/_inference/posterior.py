"""What a fit believes about utilities: their means and their uncertainty."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from .._base.types import Floats, State
from .blocks import Block, Columns, Kernel, Matrix, block_from_state, block_state, side_by_side
from .laplace import Solution

_CHUNK_CELLS = 4_000_000


@dataclass(eq=False)
class Posterior:
    blocks: list[Block]
    weights: Floats
    """Those of the blocks, then the first side's advantage if there is one."""
    variances: Floats
    """Each block's prior variance."""
    _root: Floats | Solution
    """The covariance's root, or the solution from which it is worked out when first needed."""

    @classmethod
    def of(cls, blocks: list[Block], solution: Solution, *, exact: bool = True) -> Posterior:
        return cls(
            blocks, solution.weights, solution.variances, solution if exact else solution.root
        )

    @property
    def root(self) -> Floats:
        if isinstance(self._root, Solution):
            self._root = self._root.full_root()
        # One layout, so that sums round the same way before saving and after.
        self._root = np.ascontiguousarray(self._root)
        return self._root

    @property
    def width(self) -> int:
        return sum(block.width for block in self.blocks)

    @property
    def advantage(self) -> float:
        return float(self.weights[self.width :].sum())

    @property
    def is_additive(self) -> bool:
        return all(isinstance(block, Columns) for block in self.blocks)

    def chunks(self, n_rows: int) -> Iterator[slice]:
        """Runs of rows whose features or variances are small enough to work out at once."""
        step = max(1, _CHUNK_CELLS // max(1, min(self.width, 2500)))
        return (slice(start, start + step) for start in range(0, max(1, n_rows), step))

    def features(self, inputs: Matrix) -> Matrix:
        return side_by_side(self.blocks, inputs)

    def mean(self, features: Matrix) -> Floats:
        return features @ self.weights[: self.width]

    def utilities(self, inputs: Matrix) -> Floats:
        if self.is_additive:
            return self.mean(self.features(inputs))
        return np.concatenate(
            [self.mean(self.features(inputs[rows])) for rows in self.chunks(inputs.shape[0])]
        )

    def variance(self, features: Matrix, less: Floats | None = None) -> Floats:
        """The variance of each row's product with the weights, after taking `less` from the row."""
        root = self.root[: self.width]
        less = np.zeros(self.width) if less is None else less
        if root.ndim == 1:
            squares = (features * features) @ root**2 - 2 * (features @ (less * root**2))
            return np.maximum(squares + less**2 @ root**2, 0)
        shift = less @ root
        parts = (features[rows] @ root - shift for rows in self.chunks(features.shape[0]))
        return np.concatenate([np.einsum("ij,ij->i", part, part) for part in parts])

    def unexpressed(self, features: Matrix) -> Floats:
        """Prior variance that a kernel's anchors miss. It is large far from the data."""
        missed = np.zeros(features.shape[0])
        ends = accumulate(block.width for block in self.blocks)
        for block, variance, end in zip(self.blocks, self.variances, ends, strict=True):
            if isinstance(block, Kernel):
                part = features[:, end - block.width : end]
                missed += variance * np.maximum(1 - np.einsum("ij,ij->i", part, part), 0)
        return missed

    def state(self) -> State:
        blocks = [block_state(block) for block in self.blocks]
        return {
            "blocks": blocks,
            "weights": self.weights,
            "variances": self.variances,
            "root": self.root,
        }

    @classmethod
    def from_state(cls, state: State) -> Posterior:
        blocks = [block_from_state(block) for block in state["blocks"]]
        return cls(blocks, state["weights"], state["variances"], state["root"])


def win_probability(margin: Floats, variance: Floats) -> Floats:
    """The logistic of a Gaussian margin, averaged by MacKay's approximation."""
    from scipy.special import expit

    return expit(margin / np.sqrt(1 + np.pi / 8 * variance))
