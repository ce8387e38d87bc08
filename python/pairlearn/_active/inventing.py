"""The engine over a space, which makes up the bundles that it asks about."""

from functools import cached_property
from typing import Any

import numpy as np

from .._base.types import Floats, Ints, Told, Words
from .._data.sets import Sets
from .._inference.shapes import Sample, Tracker
from .._search.roaming import Roamer
from .._study.region import Region
from .engine import Pair, Seen
from .rules import Prospect, Rule
from .rules.base import N_TYPICAL, random_pairs

# Rounds of random bundles that may find no new pair before the space is taken to be used up.
_MAX_ROUNDS = 4


class InventingEngine:
    has_end = False
    trusts_answers = False
    lists_every_pair = True

    def __init__(
        self,
        region: Region,
        rule: Rule,
        shape: str | None,
        seed: int,
        *,
        additive: bool,
        repeats: bool,
    ) -> None:
        self._region, self._rule, self._seed, self._repeats = region, rule, seed, repeats
        self._shape, self._additive, self._roamer = shape, additive, Roamer(region.rules)
        # Rows only grow, so that one keeps its meaning when answers are undone.
        self._row_of: dict[Any, int] = {}
        self._sets = region.sets_of([])._words
        self.reset()

    @cached_property
    def _typical(self) -> Words:
        return self._roamer.random(N_TYPICAL, np.random.default_rng(self._seed))

    @cached_property
    def _tracker(self) -> Tracker:
        n_elements = len(self._region.elements)
        return Tracker(n_elements, self._typical, self._shape, self._seed, additive=self._additive)

    @property
    def n_things(self) -> float:
        return np.inf if self._roamer.listed is None else len(self._roamer.listed)

    def reset(self) -> None:
        self._answers: Told = []
        self._result: Sample | None = None

    def tell(self, first: Any, second: Any, sign: int) -> bool:
        a, b = (self._row_of.setdefault(thing, len(self._row_of)) for thing in (first, second))
        self._answers.append((a, b, sign))
        self._result = None
        return True

    @property
    def _shown(self) -> Words:
        if fresh := list(self._row_of)[len(self._sets) :]:
            self._sets = np.vstack([self._sets, self._region.sets_of(fresh)._words])
        return self._sets

    @property
    def result(self) -> Sample:
        if self._result is None:
            sample = self._tracker.for_results(self._shown, self._answers)
            sample.warn_if_disputed()
            self._result = sample
        return self._result

    def _prospect(self) -> Prospect:
        return Prospect(self._tracker.for_questions(self._shown, self._answers), self._roamer)

    def propose(self, count: int, waiting: list[Pair], seen: Seen) -> list[Pair]:
        rng = np.random.default_rng([self._seed, len(self._answers), len(waiting)])
        taken = set(map(frozenset, waiting)) | set(() if self._repeats else seen.pairs)
        chosen: list[Pair] = []
        if self._rule.needs_model:
            invented = self._rule.invent(self._prospect(), rng)
            chosen = self._rule.batch(self._fresh(*invented, taken), count, waiting)
        for _ in range(_MAX_ROUNDS):
            if len(chosen) < count:
                taken |= set(map(frozenset, chosen))
                needed = count - len(chosen)
                chosen += self._fresh(*self._at_random(needed, len(taken), rng), taken)[:needed]
        # Sides are drawn, so that the side shown first says nothing of our guess.
        return [pair if rng.random() < 0.5 else (pair[1], pair[0]) for pair in chosen]

    def _at_random(
        self, count: int, n_taken: int, rng: np.random.Generator
    ) -> tuple[Words, Ints, Ints]:
        """From a list, enough pairs that some are new if any is."""
        listed = self._roamer.listed
        bundles = self._roamer.random(2 * count + N_TYPICAL, rng) if listed is None else listed
        return bundles, *random_pairs(len(bundles), 2 * count + n_taken, rng)

    def _fresh(
        self, bundles: Words, first: Ints, second: Ints, taken: set[frozenset[Any]]
    ) -> list[Pair]:
        used, region = np.unique([first, second]).tolist(), self._region
        things = map(region.space._thing, Sets._of(bundles[used], region.elements))
        thing_of, pairs = dict(zip(used, things, strict=True)), dict[frozenset[Any], Pair]()
        for a, b in zip(first.tolist(), second.tolist(), strict=True):
            pairs.setdefault(frozenset(pair := (thing_of[a], thing_of[b])), pair)
        return [pair for key, pair in pairs.items() if len(key) == 2 and key not in taken]

    def overruled(self) -> Ints:
        return np.empty(0, np.int64)

    def utility(self, given: Any) -> Floats:
        words = self._region.space._read(given, "things", self._region.elements)._words
        chunks = np.array_split(words, 1 + len(words) // 20_000)
        return np.concatenate([self.result.drawn.utilities(each).mean(axis=1) for each in chunks])

    def settled(self) -> float:
        if self.n_things < 2 or not self._answers:
            return float(self.n_things < 2)
        return self._rule.settled_in_space(self._prospect(), np.random.default_rng(self._seed))
