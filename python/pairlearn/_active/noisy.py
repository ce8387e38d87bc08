"""The engine of the noisy strategies: a model of the answers, and an acquisition function."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._base.labels import listed
from .._base.types import Floats, Ints, Signs
from .._base.validation import warn
from .._model import agreement
from .._preference.fitted import Fitted
from .._preference.settings import Settings
from .._search.best import Search
from .._study.region import Region
from .acquisition import Acquisition
from .candidates import Candidates, compared
from .engine import OPEN, Observation, Pair, Seen, Shown
from .proposer import Asking, Proposer
from .sources import Source, SpaceSource
from .study_model import StudyModel


class NoisyEngine:
    has_end = False
    trusts_answers, has_model = False, True
    lists_every_pair = True

    def __init__(
        self,
        source: Source,
        acquisition: Acquisition,
        options: Settings,
        seed: int,
        asking: Asking,
    ) -> None:
        self.source, self.acquisition, self._asking, self._seed = source, acquisition, asking, seed
        if acquisition.needs_model:
            options = replace(options, are_chosen=True, hyperprior=acquisition.goal.hyperprior)
        self._model = StudyModel(source, options, acquisition.goal, seed)
        self.reset()

    def reset(self) -> None:
        self._told: list[Observation] = []
        self._proposer = Proposer(self.source, self.acquisition, self._asking)
        self._fitted: Fitted | None = None
        self._following: tuple[Candidates, int, int] | None = None
        """With how many answers there were when they were picked, and how many they have heard."""

    def tell(self, answer: Observation) -> bool:
        self._told.append(answer)
        self._fitted = None
        self._proposer.note(answer.shown, answer.respondent)
        return True

    @property
    def needs_candidates(self) -> bool:
        return self.acquisition.needs_model and self._proposer.size > 1

    def candidates(self) -> Candidates:
        # Out of reach while they learn, so that Ctrl-C cannot make them hear an answer twice.
        following, self._following = self._following, None
        count = self._model.last_pick(len(self._told))
        if following is None or following[1] != count:
            following = self._model.candidates(self._told[:count]), count, count
        for answer in self._told[following[2] :]:
            following[0].observe(answer)
        self._following = following[0], count, len(self._told)
        return following[0]

    def propose(self, count: int, waiting: list[Shown], seen: Seen) -> list[Shown]:
        rng = np.random.default_rng([self._seed, len(self._told), len(waiting)])
        candidates = self.candidates().expecting(waiting) if self.needs_candidates else None
        start = len(self._told) + len(waiting)
        turns = range(start, start + count)
        return self._proposer.propose(
            turns, candidates, seen, rng, waiting=waiting, avoided=waiting
        )

    @property
    def fitted(self) -> Fitted:
        """The model behind every result."""
        if self._fitted is None:
            self._fitted = self._model.fitted(self._told)
        return self._fitted

    def settled(self) -> float:
        if self.source.n_things < 2 or not self._told:
            return float(self.source.n_things < 2)
        return self._model.settled(self._told, self.fitted)

    def utility(self, given: Any) -> Floats:
        things = self.source.read(given)
        if unknown := self.source.encoder.encode_with_unknown(things, "things")[1]:
            warn(f"things: nothing was learned about {listed(unknown)}: not in the pool")
        return self.fitted.means(self.fitted.encoded(things, "things"))

    def _utilities(self, keys: list[Any]) -> Floats:
        if not keys:
            return np.empty(0)
        return self.fitted.means(self.fitted.encoded(self.source.things(keys), "things"))

    def walls(self) -> list[Pair]:
        return []

    def strain(self) -> str | None:
        return None

    def overruled(self) -> Ints:
        if not self._told or not self.fitted.goes_against_many:
            return np.empty(0, np.int64)
        keys, pairs = compared(self._told), self.fitted.answers.pairs
        circle = agreement.circles(agreement.beat_graph(pairs))
        against = agreement.overruled(pairs, circle, self._utilities(keys))
        found = {frozenset((keys[a], keys[b])) for a, b in np.array(pairs.sides).T[against]}
        return np.flatnonzero([frozenset(each.shown) in found for each in self._told])

    # Over a list, as a `PoolEngine`.

    def compare(self, first: Ints, second: Ints) -> Signs:
        a, b = np.split(self._utilities([*first.tolist(), *second.tolist()]).round(9), 2)
        signs = np.sign(a - b)
        return np.where(first == second, 0, np.where(signs == 0, OPEN, signs)).astype(np.int8)

    def standing(self) -> Floats:
        return self.pool_utility().round(9)

    def pool_utility(self) -> Floats:
        return self._utilities(self.source.keys)


def search_of(engine: NoisyEngine, region: Region, seconds: float) -> Search:
    """For the best of a space."""
    assert isinstance(engine.source, SpaceSource)
    return Search(engine.source.over_elements(engine.fitted.posterior), region.rules, seconds)
