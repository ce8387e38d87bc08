"""The engine of the noisy strategies: a model refitted after each answer, and a question rule."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._base.labels import listed
from .._base.types import Floats, Ints, Signs, Told
from .._base.validation import warn
from .._data.sets import Sets
from .._design.maps import Map
from .._inference import agreement
from .._inference.laplace import Solution
from .._inference.posterior import Posterior
from .._study.pool import Pool
from .engine import OPEN, Pair, Seen
from .pool_model import PoolModel
from .rules import Outlook, Rule
from .rules.base import as_pairs, random_pairs
from .slates import Plan

# Random pairs drawn beyond the need, so that they vary from one question to the next.
_SPARE_PAIRS = 100


class BayesianEngine:
    has_end = False
    trusts_answers = False
    lists_every_pair = True

    def __init__(self, pool: Pool, features: Map, rule: Rule, seed: int, *, repeats: bool) -> None:
        self._rule, self._seed, self._repeats = rule, seed, repeats
        # A set that is listed twice is one thing.
        things, rows = pool.things, np.arange(len(pool.things))
        firsts, self._group = things._distinct() if isinstance(things, Sets) else (rows, rows)
        self._firsts = firsts
        # Rules see only the things in play, and know each by its seat.
        self._seated = np.flatnonzero(pool.in_play[firsts])
        self._rows, self._seat = firsts[self._seated], np.full(len(firsts), -1)
        self._seat[self._seated] = np.arange(len(self._seated))
        if len(things):
            self._model = PoolModel(things[firsts], features, rule, seed)
        self.reset()

    def reset(self) -> None:
        self._answers: Told = []
        self._seated_answers: Told = []
        self._fits: dict[str, Solution] = {}

    def tell(self, first: int, second: int, sign: int) -> bool:
        a, b = int(self._group[first]), int(self._group[second])
        self._answers.append((a, b, sign))
        if min(seats := (int(self._seat[a]), int(self._seat[b]))) >= 0:
            self._seated_answers.append((*seats, sign))
        self._fits = {}
        return True

    @property
    def _solution(self) -> Solution:
        if "questions" not in self._fits:
            self._fits["questions"] = self._model.solve(self._answers)
        return self._fits["questions"]

    @property
    def _result(self) -> Solution:
        if "results" not in self._fits:
            self._fits["results"] = self._model.following(self._solution)
        return self._fits["results"]

    def _outlook(self, solution: Solution) -> Outlook:
        features = solution.problem.features
        if len(self._seated) < len(self._seat):
            features = features[self._seated]
        return Outlook(Posterior.of(solution, exact=False), features, self._seated_answers)

    def _question_outlook(self) -> Outlook:
        return self._outlook(self._solution)

    def propose(self, count: int, waiting: list[Pair], seen: Seen) -> list[Pair]:
        if len(self._seated) < 2:
            return []
        rng = np.random.default_rng([self._seed, len(self._answers), len(waiting)])
        waiting = [
            (int(self._seat[self._group[a]]), int(self._seat[self._group[b]])) for a, b in waiting
        ]
        rows, seen = self._rows, Seen() if self._repeats else seen

        def fresh() -> Iterator[Pair]:
            taken = set(map(frozenset, waiting))
            # Random pairs, enough of them that some are new, end every list of candidates.
            spare = count + len(waiting) + len(seen.pairs) + _SPARE_PAIRS
            for a, b in self._candidates(count, waiting, spare, rng):
                if (
                    a != b
                    and (key := frozenset((a, b))) not in taken
                    and not seen.has(rows[a], rows[b])
                ):
                    taken.add(key)
                    yield a, b

        chosen = [
            (int(rows[a]), int(rows[b])) for a, b in self._rule.batch(fresh(), count, waiting)
        ]
        # Sides are drawn, so that the side shown first says nothing of our guess.
        return [(a, b) if rng.random() < 0.5 else (b, a) for a, b in chosen]

    def _candidates(
        self, count: int, waiting: list[Pair], n_spare: int, rng: np.random.Generator
    ) -> Iterator[Pair]:
        if self._rule.needs_model:
            start = len(self._answers) + len(waiting)
            yield from self._ranked(range(start, start + count), waiting, rng)
        yield from as_pairs(*random_pairs(len(self._seated), n_spare, rng))

    def _ranked(
        self, turns: range, waiting: list[Pair], rng: np.random.Generator
    ) -> Iterator[Pair]:
        return as_pairs(*self._rule.candidates(self._question_outlook(), turns, rng))

    def plan(self) -> Plan | None:
        """Its rows are the pool's. None if there is no pair to ask."""
        if len(self._seated) < 2:
            return None
        rng = np.random.default_rng([self._seed, len(self._answers)])
        plan = Plan.of(Posterior.of(self._solution), self._outlook(self._solution).features, rng)
        return plan._replace(rows=self._rows[plan.rows])

    def overruled(self) -> Ints:
        if not self._answers:
            return np.empty(0, np.int64)
        tally, size = self._model.likelihood(self._answers).tally, len(self._seat)
        against = agreement.overruled(tally, self._utilities())
        if not agreement.is_many(int(against.sum()), tally):
            return np.empty(0, np.int64)
        pairs = np.sort(np.array(self._answers)[:, :2], axis=1) @ [1, size]
        return np.flatnonzero(np.isin(pairs, (tally.shown[0] * size + tally.shown[1])[against]))

    def _utilities(self, groups: Ints | slice = slice(None)) -> Floats:
        return self._result.problem.features[groups] @ self._result.weights

    def compare(self, first: Ints, second: Ints) -> Signs:
        a, b = self._group[first], self._group[second]
        if not len(a):
            return np.empty(0, np.int8)
        signs = np.sign(self._utilities(a).round(9) - self._utilities(b).round(9))
        return np.where(a == b, 0, np.where(signs == 0, OPEN, signs)).astype(np.int8)

    def standing(self) -> Floats:
        return self.pool_utility().round(9)

    def pool_utility(self) -> Floats:
        return self._utilities()[self._group] if len(self._group) else np.empty(0)

    def utility(self, given: Any) -> Floats:
        inputs = self._model.inputs
        encoded = inputs.encode(inputs.encoding.read(given, "things"), "things")
        if encoded.unknown:
            warn(f"things: nothing was learned about {listed(encoded.unknown)}: not in the pool")
        return self._model.utilities_of(encoded.matrix, self._result)

    def settled(self) -> float:
        if len(self._seated) < 2:
            return 1.0
        return sum(
            chance * self._rule.settled(self._outlook(fit), np.random.default_rng(self._seed))
            for chance, fit in self._model.across_scales(self._solution)
        )
