"""Prefer no pair."""

import numpy as np

from ..._base.types import Floats, Ints
from ..candidates import Candidates
from .base import Acquisition


class Uniform(Acquisition):
    needs_model = False

    def score(
        self, candidates: Candidates, first: Ints, second: Ints, rng: np.random.Generator
    ) -> Floats:
        return rng.random(len(first))
