"""The engine of the noisy strategies: a model refitted after each answer, and a question rule."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._base.labels import listed
from .._base.types import Floats, Ints, Signs
from .._base.validation import warn
from .._data.choices import Choices
from .._data.things import Ids, Things
from .._design.design import Design
from .._design.inputs import Inputs
from .._design.maps import Map
from .._inference.laplace import ROUGH, Solution, resolve
from .._inference.likelihoods import Likelihood, Logistic
from .._inference.posterior import Posterior
from .._inference.selection import select
from .engine import OPEN, Pair
from .rules import Outlook, Rule
from .rules.base import random_pairs

# A kernel with more would make a person wait for the next question.
_MAX_ANCHORS = 150
# Fewer answers cannot tell one model from another.
_FIRST_CHECKPOINT = 12
# Random pairs drawn beyond the need, so that sides and ties among them vary.
_SPARE_PAIRS = 100


def _last_checkpoint(n_answers: int) -> int:
    """The model is chosen afresh each time the answers have grown by a third."""
    checkpoint, following = 0, _FIRST_CHECKPOINT
    while following <= n_answers:
        checkpoint, following = following, following * 4 // 3
    return checkpoint


class BayesianEngine:
    has_end = False
    trusts_answers = False

    def __init__(self, things: Things, features: Map, rule: Rule, seed: int) -> None:
        self._rule, self._seed = rule, seed
        # Things with the same attributes score the same, so they form one group.
        rows = np.arange(len(things))
        self._firsts, self._group = (rows, rows) if isinstance(things, Ids) else things._distinct()
        self._chosen: tuple[list[tuple[int, int, int]], Solution] | None = None
        if len(things):
            self._inputs = Inputs.of(things, standardize=not features.takes_similarities)
            self._matrix = self._inputs.encode(things[self._firsts], "things").matrix
            self._menu = features.menu(Design(things, self._inputs, self._matrix, _MAX_ANCHORS))
        self.reset()

    def reset(self) -> None:
        self._answers: list[tuple[int, int, int]] = []
        self._asked: set[int] = set()
        self._fresh_outlook: Outlook | None = None

    def _keys(self, first: Any, second: Any) -> Any:
        return np.minimum(first, second) * len(self._firsts) + np.maximum(first, second)

    def tell(self, first: int, second: int, sign: int) -> bool:
        a, b = int(self._group[first]), int(self._group[second])
        self._answers.append((a, b, sign))
        self._asked.add(int(self._keys(a, b)))
        self._fresh_outlook = None
        return True

    def _likelihood(self, answers: list[tuple[int, int, int]]) -> Likelihood:
        a, b, signs = np.array(answers, np.int64).reshape(-1, 3).T
        return Logistic(Choices.of_pairs(a, b, (signs + 1) / 2, np.ones(len(a)), len(self._firsts)))

    @property
    def _outlook(self) -> Outlook:
        if self._fresh_outlook is None:
            solution = self._solve(self._likelihood(self._answers))
            posterior = Posterior.of(solution, exact=False)
            self._fresh_outlook = Outlook(posterior, solution.problem.features, self._answers)
        return self._fresh_outlook

    def _solve(self, likelihood: Likelihood) -> Solution:
        if self._rule.explores and (unsure := self._menu.for_search(likelihood)):
            belief = self._rule.belief
            return select(
                [unsure], self._matrix, likelihood, belief=belief, tolerance=ROUGH
            ).solution
        start = self._checkpoint()
        return resolve(replace(start.problem, likelihood=likelihood), start)

    def _checkpoint(self) -> Solution:
        """Fits start from here and not from the last question's, so that a resumed run gets the
        same bits."""
        early = self._answers[: _last_checkpoint(len(self._answers))]
        if self._chosen is None or self._chosen[0] != early:
            likelihood = self._likelihood(early)
            rng = np.random.default_rng([self._seed, len(early)])
            candidates = self._menu.candidates(likelihood, rng)
            selection = select(candidates, self._matrix, likelihood, belief=self._rule.belief)
            self._chosen = early, selection.solution
        return self._chosen[1]

    def propose(self, count: int, waiting: list[Pair]) -> list[Pair]:
        if len(self._firsts) < 2:
            return []
        rng = np.random.default_rng([self._seed, len(self._answers), len(waiting)])
        waiting = [(int(self._group[a]), int(self._group[b])) for a, b in waiting]
        taken = [*self._asked, *(self._keys(a, b) for a, b in waiting)]
        # Random pairs, enough of them that some are new, end every list of candidates.
        first, second = random_pairs(len(self._firsts), count + len(taken) + _SPARE_PAIRS, rng)
        if self._rule.needs_model:
            a, b = self._rule.candidates(self._outlook, rng)
            first, second = np.r_[a, first], np.r_[b, second]
        keys = self._keys(first, second)
        fresh = np.sort(np.unique(keys, return_index=True)[1])
        fresh = fresh[(first != second)[fresh] & ~np.isin(keys[fresh], taken)]
        pairs = list(zip(first[fresh].tolist(), second[fresh].tolist(), strict=True))
        chosen = self._rule.batch(pairs, count, waiting)
        # Sides are drawn, so that the side shown first says nothing of our guess.
        sides = (rng.permutation(self._firsts[list(pair)]) for pair in chosen)
        return [(int(a), int(b)) for a, b in sides]

    def compare(self, first: Ints, second: Ints) -> Signs:
        a, b = self._group[first], self._group[second]
        if not len(a):
            return np.empty(0, np.int8)
        posterior, features = self._outlook.posterior, self._outlook.features
        signs = np.sign(posterior.mean(features[a]).round(9) - posterior.mean(features[b]).round(9))
        return np.where(a == b, 0, np.where(signs == 0, OPEN, signs)).astype(np.int8)

    def standing(self) -> Floats:
        return self.pool_utility().round(9)

    def pool_utility(self) -> Floats:
        return self._outlook.utilities[self._group] if len(self._group) else np.empty(0)

    def utility(self, given: Any) -> Floats:
        encoded = self._inputs.encode(self._inputs.encoding.read(given, "things"), "things")
        if encoded.unknown:
            warn(f"things: nothing was learned about {listed(encoded.unknown)}: not in the pool")
        return self._outlook.posterior.utilities(encoded.matrix)

    def settled(self) -> float:
        if len(self._firsts) < 2:
            return 1.0
        return self._rule.settled(self._outlook, np.random.default_rng(self._seed))
