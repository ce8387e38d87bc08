"""The engine of the noisy strategies: a model of the answers, and an acquisition function."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from .._base.labels import listed
from .._base.types import Floats, Ints, Signs
from .._base.validation import warn
from .._model import agreement
from .._preference.fitted import Fitted
from .._preference.fitting import Options
from .acquisition import Acquisition
from .candidates import Candidates, Observation, compared
from .engine import OPEN, Pair, Seen
from .sources import Source
from .study_model import StudyModel

# The best pair is nearly always new, so only so many are put in order at first.
_FIRST_LOOK = 32


def ranked_pairs(
    acquisition: Acquisition,
    candidates: Candidates,
    waiting: list[Pair],
    turns: range,
    rng: np.random.Generator,
) -> Iterator[Pair]:
    """Pairs of keys, best first, for the questions at those places in the run."""
    if len(keys := candidates.keys) < 2:
        return
    candidates = candidates.expecting(waiting)
    yield from ((keys[a], keys[b]) for a, b in acquisition.urgent(candidates, turns, rng))
    first, second = acquisition.pairs(candidates, rng)
    scores = acquisition.score(candidates, first, second, rng)
    is_early = scores >= np.partition(scores, rank := -min(_FIRST_LOOK, len(scores)))[rank]
    for some in map(np.flatnonzero, (is_early, ~is_early)):
        for at in some[np.lexsort([rng.random(len(some)), -scores[some]])]:
            yield keys[first[at]], keys[second[at]]


class NoisyEngine:
    has_end = False
    trusts_answers = False
    lists_every_pair = True

    def __init__(
        self,
        source: Source,
        acquisition: Acquisition,
        options: Options,
        seed: int,
        *,
        repeats: bool,
    ) -> None:
        self.source, self.acquisition, self.repeats, self._seed = source, acquisition, repeats, seed
        if acquisition.needs_model:
            options = replace(options, are_chosen=True, hyperprior=acquisition.goal.hyperprior)
        self._model = StudyModel(source, options, acquisition.goal, seed)
        self.reset()

    def reset(self) -> None:
        self._told: list[Observation] = []
        self._fitted: Fitted | None = None
        self._following: tuple[Candidates, int, int] | None = None
        """With how many answers there were when they were picked, and how many they have heard."""

    def tell(
        self,
        first: Any,
        second: Any,
        sign: int,
        respondent: Hashable = None,
        chance: float | None = None,
    ) -> bool:
        self.observe(Observation.of_pair(first, second, sign, respondent, chance))
        return True

    def observe(self, answer: Observation) -> None:
        self._told.append(answer)
        self._fitted = None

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

    def propose(self, count: int, waiting: list[Pair], seen: Seen) -> list[Pair]:
        if self.source.n_things < 2:
            return []
        rng = np.random.default_rng([self._seed, len(self._told), len(waiting)])
        seen, taken = (
            seen._replace(pairs=seen.skipped) if self.repeats else seen,
            set(map(frozenset, waiting)),
        )
        # Random pairs, enough of them that some are new, end every list.
        pairs = self.source.random_pairs(count + len(waiting) + len(seen.pairs), rng)
        if self.acquisition.needs_model:
            turns = range(start := len(self._told) + len(waiting), start + count)
            pairs = chain(
                ranked_pairs(self.acquisition, self.candidates(), waiting, turns, rng), pairs
            )

        def fresh() -> Iterator[Pair]:
            for a, b in pairs:
                if a != b and (key := frozenset((a, b))) not in taken and not seen.has(a, b):
                    taken.add(key)
                    yield a, b

        chosen = self.acquisition.batch(fresh(), count, waiting)
        # Sides are drawn, so that the side shown first says nothing of our guess.
        return [(a, b) if rng.random() < 0.5 else (b, a) for a, b in chosen]

    def propose_task(self, size: int) -> tuple[Any, ...]:
        """Up to `size` things to show together: the best pair, and then each time the candidate
        whose pairs with those before score highest in all."""
        candidates, rng = self.candidates(), np.random.default_rng([self._seed, len(self._told)])
        turn = range(len(self._told), len(self._told) + 1)
        pair = next(ranked_pairs(self.acquisition, candidates, [], turn, rng), ())
        rows, everyone = [candidates.row_of[key] for key in pair], np.arange(len(candidates.keys))
        while 0 < len(rows) < min(size, len(everyone)):
            others = np.setdiff1d(everyone, rows)
            pairs = np.repeat(rows, len(others)), np.tile(others, len(rows))
            scores = self.acquisition.score(candidates, *pairs, rng).reshape(len(rows), -1)
            rows.append(int(others[scores.sum(axis=0).argmax()]))
        return tuple(candidates.keys[row] for row in rng.permutation(rows))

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
        encoded = self.source.inputs.encode(things := self.source.read(given), "things")
        if encoded.unknown:
            warn(f"things: nothing was learned about {listed(encoded.unknown)}: not in the pool")
        return self.fitted.means(self.fitted.encoded(things, "things"))

    def _utilities(self, keys: list[Any]) -> Floats:
        if not keys:
            return np.empty(0)
        return self.fitted.means(self.fitted.encoded(self.source.things(keys), "things"))

    def overruled(self) -> Ints:
        if not self._told or not self.fitted.goes_against_many:
            return np.empty(0, np.int64)
        keys, pairs = compared(self._told), self.fitted.answers.pairs
        against = agreement.overruled(pairs, self._utilities(keys))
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
