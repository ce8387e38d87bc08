"""Valuations with a shape, drawn by sampling. Each is one feature, so their mean is linear."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ... import _core
from ..._base.types import Floats, Matrix, Words
from .base import Term

# As laid out in rust/core/src/shapes: each element's needs and then its plain weight.
_LANES = 16
_ACROSS, _SIZE, _GAIN, _THRESHOLD, _N_PARTS = range(2 * _LANES, 2 * _LANES + 5)
# The log size of a need that adds nothing to a bundle's value.
_LOG_OF_NOTHING = -50.0


@dataclass(frozen=True, eq=False)
class Drawn(Term):
    kind = "drawn"

    tables: Floats
    """By draw, element and need."""
    parts: Floats
    """A row for each draw."""

    @classmethod
    def of(cls, tables: Floats, parts: Floats) -> Self:
        rows = parts.reshape(-1, _N_PARTS)
        return cls(tables.reshape(len(rows), -1, _LANES), rows)

    @classmethod
    def additive(cls, worths: Floats) -> Self:
        """Valuations that add up their members' worths, which are by draw and element."""
        tables, parts = np.zeros((*worths.shape, _LANES)), np.zeros((len(worths), _N_PARTS))
        tables[..., -1] = worths
        parts[:, :_LANES], parts[:, [_ACROSS, _GAIN]] = _LOG_OF_NOTHING, 1
        return cls(tables, parts)

    @classmethod
    def joined(cls, several: list[Self]) -> Self:
        tables, parts = [each.tables for each in several], [each.parts for each in several]
        return cls(np.concatenate(tables), np.concatenate(parts))

    def __getitem__(self, draws: slice) -> Self:
        return type(self)(self.tables[draws], self.parts[draws])

    @property
    def width(self) -> int:
        return len(self.parts)

    @property
    def degree(self) -> float:
        return math.inf

    @property
    def native(self) -> tuple[Floats, Floats]:
        return self.tables.ravel(), self.parts.ravel()

    @property
    def tie_threshold(self) -> float:
        return float(self.parts[:, _THRESHOLD].mean())

    def utilities(self, words: Words) -> Floats:
        """A row for each packed set, and a column for each draw."""
        return _core.shaped_utilities(self.native, words, self.tables.shape[1])

    def __call__(self, inputs: Matrix) -> Floats:
        flags = inputs[:, : self.tables.shape[1]].astype(bool).toarray()
        return self.utilities(_core.pack(flags.view(np.uint8)))

    def concave_units(self) -> tuple[Floats, Floats, Floats] | None:
        """If the mean is a sum of heights * (worths @ bundle) ** roots, with roots of at most 1:
        the heights, worths and roots, by draw and need."""
        parts, needs = self.parts, slice(_LANES - 1)
        roots = parts[:, _LANES:][:, needs]
        has_more = self.tables[..., -1].any() or parts[:, _SIZE].any()
        if has_more or (parts[:, _ACROSS] != 1).any() or (roots > 1).any():
            return None
        heights = np.exp(parts[:, needs]) * parts[:, [_GAIN]] / self.width
        return heights, self.tables[..., needs].transpose(0, 2, 1), roots
