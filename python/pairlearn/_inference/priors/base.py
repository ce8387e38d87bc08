"""Which utilities are plausible: a sum of blocks of features, with normal weights."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import ClassVar, Self

import numpy as np

from ..._base.types import Floats, Matrix, State
from ..matrices import dense, square_sums

# Features whose mean square is below this do not vary, and give no unit for their weights.
_NO_VARIATION = 1e-12


class Block(ABC):
    """Maps a sparse matrix of inputs, one row a thing, to features that share a prior variance."""

    kind: ClassVar[str]
    """Its name in model files."""
    is_sparse: ClassVar[bool] = False
    """Whether its features come as a sparse matrix."""
    is_smooth: ClassVar[bool] = False
    """Whether its features, though sparse in form, are shared by all things. It must come last."""
    is_partial: ClassVar[bool] = False
    """Whether each thing's features would have length 1 if none were left out."""
    _kinds: ClassVar[dict[str, type[Block]]] = {}

    def __init_subclass__(cls) -> None:
        Block._kinds[cls.kind] = cls

    @property
    @abstractmethod
    def width(self) -> int: ...

    @property
    def degree(self) -> float:
        """The most inputs that one feature multiplies together."""
        return 1

    def unit(self, size: float) -> float:
        """The believed variance of utilities over that of its weights, given the mean square by
        which its features differ within a pair."""
        return size if size > _NO_VARIATION else 1.0

    @abstractmethod
    def __call__(self, inputs: Matrix) -> Matrix: ...

    @abstractmethod
    def state(self) -> State: ...

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self: ...


@dataclass(frozen=True, eq=False)
class Prior:
    blocks: tuple[Block, ...] = ()

    @classmethod
    def of(cls, *blocks: Block) -> Prior:
        return cls(blocks)

    def __add__(self, other: Prior) -> Prior:
        return Prior(self.blocks + other.blocks)

    @property
    def widths(self) -> list[int]:
        return [block.width for block in self.blocks]

    @property
    def width(self) -> int:
        return sum(self.widths)

    @property
    def spans(self) -> list[slice]:
        """Each block's place among the features."""
        return [slice(*ends) for ends in pairwise(accumulate(self.widths, initial=0))]

    @property
    def degree(self) -> float:
        return max(block.degree for block in self.blocks)

    @property
    def is_sparse(self) -> bool:
        return all(block.is_sparse for block in self.blocks)

    def features(self, inputs: Matrix) -> Matrix:
        """All blocks' features, side by side: sparse if all blocks are."""
        from scipy import sparse

        parts: list[Matrix] = [block(inputs) for block in self.blocks]
        if self.is_sparse:
            return sparse.hstack(parts, format="csr")
        return np.hstack([dense(part) for part in parts])

    def unexpressed(self, features: Matrix, variances: Floats) -> Floats:
        """Each thing's variance that no weight accounts for. It is large far from the data."""
        missed = np.zeros(features.shape[0])
        for block, span, variance in zip(self.blocks, self.spans, variances, strict=True):
            if block.is_partial:
                missed += variance * np.maximum(1 - square_sums(features[:, span]), 0)
        return missed

    def state(self) -> list[State]:
        return [{"kind": block.kind, **block.state()} for block in self.blocks]

    @classmethod
    def from_state(cls, state: list[State]) -> Prior:
        return cls(tuple(Block._kinds[block["kind"]].from_state(block) for block in state))
