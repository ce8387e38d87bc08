"""Challenge the leader with its likeliest beater."""

import numpy as np

from ..._base.types import Floats, Ints
from ..candidates import Candidates
from ..goals import OPTIMISM, Optimum
from .base import Acquisition


class UpperConfidenceBound(Acquisition):
    """That of the challenger's lead over the leader."""

    goal = Optimum()

    def score(
        self, candidates: Candidates, first: Ints, second: Ints, rng: np.random.Generator
    ) -> Floats:
        lead, variance = candidates.marginal.leads(first, second)
        return OPTIMISM * np.sqrt(variance) - np.abs(lead)

    def pairs(self, candidates: Candidates, rng: np.random.Generator) -> tuple[Ints, Ints]:
        order = candidates.order(rng)
        defender = _defender(candidates, order)
        return np.full(len(order) - 1, defender), order[order != defender]

    def score_joining(
        self, candidates: Candidates, task: list[int], others: Ints, rng: np.random.Generator
    ) -> Floats:
        return super().score_joining(candidates, task[:1], others, rng)


def _defender(candidates: Candidates, order: Ints) -> int:
    """The leader, unless something unbeaten has beaten it. One win cannot outweigh a long
    record, so the upstart needs other opponents to prove itself."""
    beaten_by = candidates.beaten_by
    upstarts = beaten_by.get(candidates.keys[order[0]], set()) - beaten_by.keys()
    rows = [candidates.row_of[key] for key in upstarts if key in candidates.row_of]
    return int(order[np.isin(order, rows).argmax()])
