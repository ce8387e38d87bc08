"""Ask the pair that is both close and uncertain."""

import numpy as np

from ..._base.types import Ints
from ..engine import Pair
from .base import N_CANDIDATES, Outlook, Rule, by_worth, random_pairs


class InformativeRule(Rule):
    def candidates(self, outlook: Outlook, rng: np.random.Generator) -> tuple[Ints, Ints]:
        from scipy.special import expit

        first, second = _close_pairs(outlook.order(rng), rng)
        lead, variance = outlook.leads(first, second)
        chance = expit(lead)
        return by_worth(first, second, chance * (1 - chance) * variance)

    def batch(self, pairs: list[Pair], count: int, waiting: list[Pair]) -> list[Pair]:
        """The first pairs that share no thing, as such answers overlap least; then the next."""
        used = {thing for pair in waiting for thing in pair}
        chosen: dict[Pair, None] = {}
        for pair in pairs:
            if len(chosen) == count:
                break
            if used.isdisjoint(pair):
                used.update(pair)
                chosen[pair] = None
        return [*chosen, *(pair for pair in pairs[:count] if pair not in chosen)][:count]


def _close_pairs(order: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """A sample of pairs whose distance in the ranking is log-uniform, or all pairs if few."""
    if len(order) ** 2 <= 4 * N_CANDIDATES:
        return random_pairs(len(order), len(order) ** 2, rng)
    distances = ((len(order) / 4) ** rng.random(N_CANDIDATES)).astype(np.int64)
    places = rng.integers(len(order) - distances)
    return order[places], order[places + distances]
