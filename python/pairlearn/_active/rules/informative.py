"""Ask the pair that is both close and uncertain."""

from collections.abc import Iterable

import numpy as np

from ..._base.types import Ints, Words
from ..engine import Pair
from .base import N_CANDIDATES, Outlook, Prospect, Rule, by_worth, random_pairs

# Where each thing has a weight of its own, close calls alone cannot tell a wide field from coin
# flips. One question in this many can; more began to cost accuracy.
PROBE_EVERY = 8
# In a space, random bundles whose pairs are scored. Some of them are sure to be close calls.
_N_BUNDLES = 48


class InformativeRule(Rule):
    def candidates(
        self, outlook: Outlook, turns: range, rng: np.random.Generator
    ) -> tuple[Ints, Ints]:
        from scipy.special import expit

        order = outlook.order(rng)
        first, second = _close_pairs(order, rng)
        lead, variance = outlook.leads(first, second)
        chance = expit(lead)
        first, second = by_worth(first, second, chance * (1 - chance) * variance)
        if outlook.posterior.width < len(order):
            return first, second
        top, bottom = probes(order, n_probes(turns, len(order)), rng)
        return np.r_[top, first], np.r_[bottom, second]

    def invent(self, prospect: Prospect, rng: np.random.Generator) -> tuple[Words, Ints, Ints]:
        """The pair whose answer the draws disagree about most."""
        from scipy.special import expit

        bundles = prospect.roamer.random(_N_BUNDLES, rng)
        utilities, (first, second) = prospect.utilities(bundles), np.triu_indices(len(bundles), 1)
        return bundles, *by_worth(
            first, second, expit(utilities[first] - utilities[second]).var(axis=1)
        )

    def batch(self, pairs: Iterable[Pair], count: int, waiting: list[Pair]) -> list[Pair]:
        """The first pairs that share no thing, as such answers overlap least; then the next."""
        used, chosen, passed = {thing for pair in waiting for thing in pair}, [], list[Pair]()
        for pair in pairs:
            if used.isdisjoint(pair):
                used.update(pair)
                chosen.append(pair)
            else:
                passed.append(pair)
            if len(chosen) == count or len(passed) >= count + N_CANDIDATES:
                break
        return [*chosen, *passed][:count]


def n_probes(turns: range, n_things: int) -> int:
    """None come until there is an order to probe."""
    return (turns.start >= n_things) * (turns.stop // PROBE_EVERY - turns.start // PROBE_EVERY)


def probes(order: Ints, count: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Each sets one of the top third against one of the bottom third."""
    top, bottom = rng.integers(max(1, len(order) // 3), size=(2, count))
    return order[top], order[-1 - bottom]


def _close_pairs(order: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """A sample of pairs whose distance in the ranking is log-uniform, or all pairs if few."""
    if len(order) ** 2 <= 4 * N_CANDIDATES:
        return random_pairs(len(order), len(order) ** 2, rng)
    distances = ((len(order) / 4) ** rng.random(N_CANDIDATES)).astype(np.int64)
    places = rng.integers(len(order) - distances)
    return order[places], order[places + distances]
