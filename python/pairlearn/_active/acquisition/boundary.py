"""Ask the pair that teaches most about which things make the cut."""

import numpy as np

from ..._base.types import Floats, Ints
from ..candidates import Candidates
from ..goals import Shortlist, random_pairs
from .base import N_SCORED
from .information import Information
from .variance_reduction import narrowing

# Pairs come from so many things: twice what a batch of 32 needs.
_N_DOUBTFUL = 128


class Boundary(Information):
    """The expected fall in the variance of utilities, each weighted by its density at the cut."""

    def __init__(self, k: int) -> None:
        self.goal: Shortlist = Shortlist(k)

    def _densities(self, candidates: Candidates) -> Floats:
        means, deviations = candidates.marginal.means, candidates.marginal.deviations
        leads = self.goal.leads(means, deviations)
        return np.exp(-(leads**2) / 2) / np.maximum(deviations, np.finfo(float).eps)

    def contenders(self, candidates: Candidates, rng: np.random.Generator) -> Ints:
        densities = self._densities(candidates)
        return np.lexsort([rng.random(len(densities)), -densities])[:_N_DOUBTFUL]

    def pairs(self, candidates: Candidates, rng: np.random.Generator) -> tuple[Ints, Ints]:
        doubtful = self.contenders(candidates, rng)
        first, second = random_pairs(len(doubtful), N_SCORED // 3, rng)
        return doubtful[first], doubtful[second]

    def score(
        self, candidates: Candidates, first: Ints, second: Ints, rng: np.random.Generator
    ) -> Floats:
        marginal = candidates.marginal
        rows, sides = np.unique([first, second], return_inverse=True)
        (a, b), weights = sides.reshape(2, -1), self._densities(candidates)[rows]
        covariance, weights = marginal.covariance(rows), weights / (weights.sum() or 1)
        # What moves them all alike moves the cut too.
        covariance -= (covariance @ weights)[:, None]
        products = (covariance * weights) @ covariance.T
        shared = products[a, a] + products[b, b] - 2 * products[a, b]
        return narrowing(candidates, first, second) * shared
