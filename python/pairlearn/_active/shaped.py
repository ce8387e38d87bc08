"""The engine of the noisy strategies over a pool of sets whose values have a given shape."""

from typing import Any

import numpy as np

from .._base.types import Floats, Ints, Told
from .._data.sets import Sets, as_sets
from .._design.maps import Map
from .._inference.shapes import Sample, Tracker
from .._study.pool import Pool
from .bayesian import BayesianEngine
from .rules import Outlook, Rule
from .rules.base import N_TYPICAL


class ShapedEngine(BayesianEngine):
    def __init__(
        self, pool: Pool, features: Map, rule: Rule, shape: str, seed: int, *, repeats: bool
    ) -> None:
        additive = features.is_additive_for_shapes(pool.things)
        super().__init__(pool, features, rule, seed, repeats=repeats)
        assert isinstance(pool.things, Sets)
        self._sets = sets = pool.things[self._firsts]
        typical = sets._words[np.random.default_rng(seed).permutation(len(sets))[:N_TYPICAL]]
        self._tracker = Tracker(len(sets.elements), typical, shape, seed, additive=additive)
        self._final: tuple[Told, Sample, Floats] | None = None

    def _question_outlook(self) -> Outlook:
        sample = self._tracker.for_questions(self._sets._words, self._answers)
        draws = sample.drawn.utilities(self._sets._words[self._seated])
        return Outlook(sample.posterior(), draws, self._seated_answers)

    def _results(self) -> tuple[Sample, Floats]:
        if self._final is None or self._final[0] != self._answers:
            sample = self._tracker.for_results(self._sets._words, self._answers)
            sample.warn_if_disputed()
            means = sample.drawn.utilities(self._sets._words).mean(axis=1)
            self._final = list(self._answers), sample, means
        return self._final[1:]

    def _utilities(self, groups: Ints | slice = slice(None)) -> Floats:
        return self._results()[1][groups]

    def utility(self, given: Any) -> Floats:
        words = as_sets(given, "things", self._sets.elements)._words
        return self._results()[0].drawn.utilities(words).mean(axis=1)

    def settled(self) -> float:
        if len(self._seated) < 2 or not self._answers:
            return float(len(self._seated) < 2)
        return self._rule.settled(self._question_outlook(), np.random.default_rng(self._seed))
