"""The engine of `Informative`, `Best` and `Random`: a model refitted after each answer."""

from typing import Any

import numpy as np

from .. import _core
from .._base.labels import listed
from .._base.types import Floats, Ints, Signs
from .._base.validation import warn
from .._data.things import Ids, Things
from .._design.inputs import Inputs
from .._inference.blocks import Matrix
from .._inference.laplace import Tally, resolve
from .._inference.posterior import Posterior
from .._inference.selection import Choice, Selector
from ..strategies import Best, Random, _Bayesian
from .engine import OPEN, Pair

_N_CANDIDATES = 3000
# Chosen questions are close calls, whose answers look like noise even when they are not. So the
# prior leans towards little noise, which costs less than the opposite mistake.
_BELIEF = (50.0, 1.0)
# In a search, a prior that wide would spend the whole budget exploring.
_SEARCH_BELIEF = (12.0, 1.0)


def _last_checkpoint(n_answers: int) -> int:
    """The model is chosen afresh each time the answers have grown by a third."""
    checkpoint, following = 0, 12
    while following <= n_answers:
        checkpoint, following = following, following * 4 // 3
    return checkpoint


class BayesianEngine:
    has_end = False
    trusts_answers = False

    def __init__(self, things: Things, strategy: _Bayesian, seed: int) -> None:
        self._strategy, self._seed = strategy, seed
        # Things with the same attributes score the same, so they form one group.
        rows = np.arange(len(things))
        self._firsts, self._group = (rows, rows) if isinstance(things, Ids) else things._distinct()
        self._choice: tuple[list[tuple[int, int, int]], Choice] | None = None
        if len(things):
            self._inputs = Inputs.of(things, strategy.features)
            matrix = self._inputs.encode(things[self._firsts], "things").matrix
            self._selector = Selector(
                things,
                self._inputs,
                matrix,
                strategy.features,
                max_anchors=150,
                belief=_SEARCH_BELIEF if isinstance(strategy, Best) else _BELIEF,
            )
        self.reset()

    def reset(self) -> None:
        self._answers: list[tuple[int, int, int]] = []
        self._asked: set[int] = set()
        self._belief: tuple[Posterior, Matrix] | None = None

    def _keys(self, first: Any, second: Any) -> Any:
        return np.minimum(first, second) * len(self._firsts) + np.maximum(first, second)

    def tell(self, first: int, second: int, sign: int) -> bool:
        a, b = int(self._group[first]), int(self._group[second])
        self._answers.append((a, b, sign))
        self._asked.add(int(self._keys(a, b)))
        self._belief = None
        return True

    def _tally(self, answers: list[tuple[int, int, int]]) -> Tally:
        a, b, signs = np.array(answers, np.int64).reshape(-1, 3).T
        return Tally(*_core.tally(a, b, (signs + 1) / 2, np.ones(len(a)), len(self._firsts), False))

    @property
    def _fit(self) -> tuple[Posterior, Matrix]:
        """The posterior and the pool's features."""
        if self._belief is None:
            tally = self._tally(self._answers)
            exact = self._selector.interpolate(tally) if isinstance(self._strategy, Best) else None
            choice = exact or self._checkpoint()
            features = choice.solution.problem.features
            solution = (
                choice.solution
                if exact
                else resolve(
                    self._selector.problem(choice.blocks, tally, features), choice.solution
                )
            )
            self._belief = Posterior.of(choice.blocks, solution, exact=False), features
        return self._belief

    def _checkpoint(self) -> Choice:
        """Fits start from here and not from the last question's, so that a resumed run gets the
        same bits."""
        early = self._answers[: _last_checkpoint(len(self._answers))]
        if self._choice is None or self._choice[0] != early:
            rng = np.random.default_rng([self._seed, len(early)])
            self._choice = early, self._selector.choose(self._tally(early), rng)
        return self._choice[1]

    def _utilities(self) -> Floats:
        return self._fit[0].mean(self._fit[1]) if len(self._firsts) else np.empty(0)

    def _leads(self, first: Ints, second: Ints) -> tuple[Floats, Floats]:
        """The mean and the variance of each pair's margin."""
        posterior, features = self._fit
        a, b = features[first], features[second]
        missed = posterior.unexpressed(a) + posterior.unexpressed(b)
        return posterior.mean(a - b), posterior.variance(a - b) + missed + 1e-12

    def propose(self, count: int, waiting: list[Pair]) -> list[Pair]:
        rng = np.random.default_rng([self._seed, len(self._answers), len(waiting)])
        waiting = [(int(self._group[a]), int(self._group[b])) for a, b in waiting]
        taken = [*self._asked, *(self._keys(a, b) for a, b in waiting)]
        if len(self._firsts) < 2:
            return []
        # Random pairs, enough of them that some are new, end every list of candidates.
        first, second = self._random_pairs(rng, count + len(taken) + 100)
        if not isinstance(self._strategy, Random):
            first, second = self._by_worth(rng, first, second, taken)
        keys = self._keys(first, second)
        fresh = np.sort(np.unique(keys, return_index=True)[1])
        fresh = fresh[(first != second)[fresh] & ~np.isin(keys[fresh], taken)]
        pairs = list(zip(first[fresh].tolist(), second[fresh].tolist(), strict=True))
        chosen = (
            _spread_out(pairs, count, waiting)
            if not isinstance(self._strategy, Best | Random)
            else pairs[:count]
        )
        # Sides are drawn, so that the side shown first says nothing of our guess.
        return [
            (int(a), int(b))
            for a, b in (rng.permutation(self._firsts[list(pair)]) for pair in chosen)
        ]

    def _random_pairs(self, rng: np.random.Generator, count: int) -> tuple[Ints, Ints]:
        """Distinct pairs, or all of them."""
        n_pairs = len(self._firsts) * (len(self._firsts) - 1) // 2
        drawn = rng.choice(n_pairs, min(count, n_pairs), replace=False)
        later = ((1 + np.sqrt(1 + 8 * drawn)) / 2).astype(np.int64)
        return drawn - later * (later - 1) // 2, later

    def _by_worth(
        self, rng: np.random.Generator, first: Ints, second: Ints, taken: list[int]
    ) -> tuple[Ints, Ints]:
        """The strategy's candidates, best first, and then the pairs given."""
        from scipy.special import expit

        utilities, n_groups = self._utilities(), len(self._firsts)
        order = np.lexsort([rng.random(n_groups), -utilities])
        if isinstance(self._strategy, Best):
            defender = self._defender(order)
            b = order[order != defender][:_N_CANDIDATES]
            a = np.full(len(b), defender)
            lead, variance = self._leads(a, b)
            worth = 1.5 * np.sqrt(variance) - lead  # an upper confidence bound on the upset
        else:
            a, b = self._close_pairs(rng, order)
            lead, variance = self._leads(a, b)
            chance = expit(lead)
            worth = chance * (1 - chance) * variance
        ranked = np.argsort(-worth, kind="stable")
        return np.r_[a[ranked], first], np.r_[b[ranked], second]

    def _defender(self, order: Ints) -> int:
        """The leader, unless something unbeaten has beaten it. One win cannot outweigh a long
        record, and no pair is asked twice, so the upstart needs other opponents to prove itself."""
        results = [(a, b) if sign > 0 else (b, a) for a, b, sign in self._answers if sign]
        upstarts = {winner for winner, loser in results if loser == order[0]}
        upstarts -= {loser for _, loser in results}
        return int(order[np.isin(order, list(upstarts)).argmax()])

    def _close_pairs(self, rng: np.random.Generator, order: Ints) -> tuple[Ints, Ints]:
        """A sample of pairs whose distance in the ranking is log-uniform, or all pairs if few."""
        if len(order) ** 2 <= 4 * _N_CANDIDATES:
            return self._random_pairs(rng, len(order) ** 2)
        distances = ((len(order) / 4) ** rng.random(_N_CANDIDATES)).astype(np.int64)
        places = rng.integers(len(order) - distances)
        return order[places], order[places + distances]

    def compare(self, first: Ints, second: Ints) -> Signs:
        utilities, a, b = self.standing(), first, second
        signs = np.sign(utilities[a] - utilities[b])
        return np.where((signs == 0) & (self._group[a] != self._group[b]), OPEN, signs).astype(
            np.int8
        )

    def standing(self) -> Floats:
        return self.pool_utility().round(9)

    def pool_utility(self) -> Floats:
        return self._utilities()[self._group]

    def utility(self, given: Any) -> Floats:
        encoded = self._inputs.encode(self._inputs.encoding.read(given, "things"), "things")
        if encoded.unknown:
            warn(f"things: nothing was learned about {listed(encoded.unknown)}: not in the pool")
        return self._fit[0].utilities(encoded.matrix)

    def settled(self) -> float:
        from scipy.special import erf

        if len(self._firsts) < 2:
            return 1.0
        if isinstance(self._strategy, Best):
            leader, *rivals = np.argsort(-self._utilities())[:_N_CANDIDATES]
            lead, variance = self._leads(np.full(len(rivals), leader), np.array(rivals))
            return float(erf(lead / np.sqrt(2 * variance)).min())
        lead, variance = self._leads(*self._random_pairs(np.random.default_rng(self._seed), 1000))
        return float(erf(np.abs(lead) / np.sqrt(2 * variance)).mean())


def _spread_out(pairs: list[Pair], count: int, waiting: list[Pair]) -> list[Pair]:
    """The first pairs that share no thing, since such answers overlap least; then the next best."""
    used = {thing for pair in waiting for thing in pair}
    chosen: dict[Pair, None] = {}
    for pair in pairs:
        if len(chosen) == count:
            break
        if used.isdisjoint(pair):
            used.update(pair)
            chosen[pair] = None
    return [*chosen, *(pair for pair in pairs[:count] if pair not in chosen)][:count]
