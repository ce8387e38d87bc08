"""`Informative` for a large pool with attributes, whose questions come from a sample of it."""

from collections.abc import Iterator

import numpy as np

from .._design.maps import Map
from .._inference.posterior import Posterior
from .._study.pool import Pool
from .bayesian import BayesianEngine
from .engine import Pair
from .pool_model import PoolModel, last_checkpoint
from .rules import Outlook, Rule
from .rules.base import as_pairs

LARGE_POOL = 5000
"""Up to here, choosing the model on the whole pool takes little longer than on a sample."""
# Its millions of pairs hold far more close calls than are scored for one question.
_SAMPLE_SIZE = 3000


class SampledEngine(BayesianEngine):
    """The sample is drawn again whenever the model is chosen again. Results use the whole pool."""

    def __init__(self, pool: Pool, features: Map, rule: Rule, seed: int, *, repeats: bool) -> None:
        super().__init__(pool, features, rule, seed, repeats=repeats)
        self._things, self._features = pool.things, features
        self._sampled = np.empty(0, np.int64)

    def _ranked(
        self, turns: range, waiting: list[Pair], rng: np.random.Generator
    ) -> Iterator[Pair]:
        if len(self._seated) <= LARGE_POOL or self._model.has_twins:
            return super()._ranked(turns, waiting, rng)
        answers = np.array(self._answers, np.int64).reshape(-1, 3)
        drawing = np.random.default_rng([self._seed, last_checkpoint(len(answers)), _SAMPLE_SIZE])
        drawn = drawing.choice(self._seated, _SAMPLE_SIZE, replace=False)
        groups = np.union1d(drawn, answers[:, :2])
        if not np.array_equal(groups, self._sampled):
            things = self._things[self._firsts[groups]]
            model = PoolModel(things, self._features, self._rule, self._seed)
            self._sample_model, self._sampled = model, groups
        answers[:, :2] = np.searchsorted(groups, answers[:, :2])
        solution = self._sample_model.solve([(a, b, sign) for a, b, sign in answers.tolist()])
        in_play = np.flatnonzero(self._seat[groups] >= 0)
        posterior, seats = Posterior.of(solution, exact=False), self._seat[groups[in_play]]
        outlook = Outlook(posterior, solution.problem.features[in_play], [])
        first, second = self._rule.candidates(outlook, turns, rng)
        return as_pairs(seats[first], seats[second])
