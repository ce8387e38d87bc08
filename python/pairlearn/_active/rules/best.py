"""Challenge the leader with its likeliest beater."""

import numpy as np

from ..._base.types import Ints, Told, Words
from ..._inference.problem import Belief
from .base import N_CANDIDATES, Outlook, Prospect, Rule, by_worth

# A challenger is judged this many standard deviations above its mean.
_OPTIMISM = 1.5
# Neighbours of the leader keep the questions useful once most draws agree on it.
_N_NEIGHBOURS = 12


class BestRule(Rule):
    # A prior as wide as the other rules' would spend the whole budget exploring.
    belief = Belief(12.0, 1.0)
    explores = True

    def candidates(
        self, outlook: Outlook, turns: range, rng: np.random.Generator
    ) -> tuple[Ints, Ints]:
        order = outlook.order(rng)
        defender = _defender(order, outlook.answers)
        rivals = order[order != defender][:N_CANDIDATES]
        defenders = np.full(len(rivals), defender)
        lead, variance = outlook.leads(defenders, rivals)
        return by_worth(defenders, rivals, _OPTIMISM * np.sqrt(variance) - lead)

    def invent(self, prospect: Prospect, rng: np.random.Generator) -> tuple[Words, Ints, Ints]:
        """The pair whose better member is expected to be best."""
        near = prospect.roamer.near(prospect.leader_of(prospect.contenders), _N_NEIGHBOURS, rng)
        bundles = np.unique(np.vstack([prospect.contenders, near]), axis=0)
        utilities, (first, second) = prospect.utilities(bundles), np.triu_indices(len(bundles), 1)
        worth = np.maximum(utilities[first], utilities[second]).mean(axis=1)
        return bundles, *by_worth(first, second, worth)

    def settled_in_space(self, prospect: Prospect, rng: np.random.Generator) -> float:
        """How much of the way from an average bundle to the best the leader is expected to go."""
        utilities = prospect.utilities(prospect.contenders)
        gains = utilities - prospect.utilities(prospect.sample.task.typical).mean(axis=0)
        shares = gains / np.maximum(gains.max(axis=0), np.finfo(float).eps)
        return float(np.clip(shares.mean(axis=1).max(), 0, 1))

    def settled(self, outlook: Outlook, rng: np.random.Generator) -> float:
        from scipy.special import erf

        leader, *rivals = np.argsort(-outlook.utilities)[:N_CANDIDATES]
        lead, variance = outlook.leads(np.full(len(rivals), leader), np.array(rivals))
        return float(erf(lead / np.sqrt(2 * variance)).min())


def _defender(order: Ints, answers: Told) -> int:
    """The leader, unless something unbeaten has beaten it. One win cannot outweigh a long
    record, so the upstart needs other opponents to prove itself."""
    results = [(a, b) if sign > 0 else (b, a) for a, b, sign in answers if sign]
    upstarts = {winner for winner, loser in results if loser == order[0]}
    upstarts -= {loser for _, loser in results}
    return int(order[np.isin(order, list(upstarts)).argmax()])
