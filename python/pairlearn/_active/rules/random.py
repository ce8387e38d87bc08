"""Prefer no pair."""

import numpy as np

from ..._base.types import Ints
from .base import Outlook, Rule, random_pairs


class RandomRule(Rule):
    needs_model = False

    def candidates(
        self, outlook: Outlook, turns: range, rng: np.random.Generator
    ) -> tuple[Ints, Ints]:
        return random_pairs(len(outlook), 1, rng)
