"""Prefer no pair."""

import numpy as np

from ..._base.types import Ints, Words
from .base import Outlook, Prospect, Rule, random_pairs


class RandomRule(Rule):
    needs_model = False

    def candidates(
        self, outlook: Outlook, turns: range, rng: np.random.Generator
    ) -> tuple[Ints, Ints]:
        return random_pairs(len(outlook), 1, rng)

    def invent(self, prospect: Prospect, rng: np.random.Generator) -> tuple[Words, Ints, Ints]:
        bundles = prospect.roamer.random(2, rng)
        return bundles, *random_pairs(len(bundles), 1, rng)
