"""Ask the pair that teaches most about all the things."""

import numpy as np

from ..._base.types import Floats, Ints
from ..candidates import Candidates
from .information import Information


def narrowing(candidates: Candidates, first: Ints, second: Ints) -> Floats:
    """How far an answer is expected to cut the variance of anything, for each unit of its squared
    covariance with the margin. The margin's own variance flattens the link (MacKay)."""
    lead, variance = candidates.marginal.leads(first, second)
    flattening = 1 / (1 + np.pi * variance / 8)
    upset = candidates.marginal.likelihood.chances(-np.abs(lead) * np.sqrt(flattening))
    return upset * (1 - upset) * flattening


class VarianceReduction(Information):
    """The expected fall in the summed variance of utilities (Cohn, Ghahramani and Jordan).

    It costs the square of the rank for each candidate. That pays with an embedding, where a
    margin's variance is partly two things' own and partly what hundreds share.
    """

    def score(
        self, candidates: Candidates, first: Ints, second: Ints, rng: np.random.Generator
    ) -> Floats:
        return narrowing(candidates, first, second) * candidates.marginal.reach(first, second)
