"""Valuations with a shape, drawn by sampling. Each is one feature, so their mean is linear."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ... import _core
from ..._base.types import Floats, Matrix, State, Words
from .base import Block

# As laid out in rust/core/src/shapes: each element's needs and then its plain weight.
_LANES = 16
_ACROSS, _SIZE, _GAIN, _ADVANTAGE, _THRESHOLD, _N_TERMS = range(2 * _LANES, 2 * _LANES + 6)


@dataclass(frozen=True, eq=False)
class Drawn(Block):
    kind = "drawn"

    tables: Floats
    """By draw, element and need."""
    terms: Floats
    """A row for each draw."""

    @classmethod
    def of(cls, tables: Floats, terms: Floats) -> Self:
        rows = terms.reshape(-1, _N_TERMS)
        return cls(tables.reshape(len(rows), -1, _LANES), rows)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        tables, terms = [part.tables for part in parts], [part.terms for part in parts]
        return cls(np.concatenate(tables), np.concatenate(terms))

    def __getitem__(self, draws: slice) -> Self:
        return type(self)(self.tables[draws], self.terms[draws])

    @property
    def width(self) -> int:
        return len(self.terms)

    @property
    def degree(self) -> float:
        return math.inf

    @property
    def native(self) -> tuple[Floats, Floats]:
        return self.tables.ravel(), self.terms.ravel()

    @property
    def advantages(self) -> Floats:
        return self.terms[:, _ADVANTAGE]

    @property
    def tie_threshold(self) -> float:
        return float(self.terms[:, _THRESHOLD].mean())

    def utilities(self, words: Words) -> Floats:
        """A row for each packed set, and a column for each draw."""
        return _core.shaped_utilities(self.native, words, self.tables.shape[1])

    def __call__(self, inputs: Matrix) -> Floats:
        flags = inputs[:, : self.tables.shape[1]].astype(bool).toarray()
        return self.utilities(_core.pack(flags.view(np.uint8)))

    def concave_units(self) -> tuple[Floats, Floats, Floats] | None:
        """If the mean is a sum of heights * (worths @ bundle) ** roots, with roots of at most 1:
        the heights, worths and roots, by draw and need."""
        terms, needs = self.terms, slice(_LANES - 1)
        roots = terms[:, _LANES:][:, needs]
        has_more = self.tables[..., -1].any() or terms[:, _SIZE].any()
        if has_more or (terms[:, _ACROSS] != 1).any() or (roots > 1).any():
            return None
        heights = np.exp(terms[:, needs]) * terms[:, [_GAIN]] / self.width
        return heights, self.tables[..., needs].transpose(0, 2, 1), roots

    def state(self) -> State:
        return {"tables": self.tables, "terms": self.terms}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls.of(state["tables"], state["terms"])
