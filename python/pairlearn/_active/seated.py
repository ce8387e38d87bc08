"""`Informative` for a short list of plain ids, where a slate follows the answers between refits."""

from collections.abc import Iterator

import numpy as np

from .. import _core
from .._inference.posterior import Posterior
from .bayesian import BayesianEngine
from .engine import Pair
from .slates import Plan, ranked


class SeatedEngine(BayesianEngine):
    """Every thing is in play, so its row is its seat."""

    def reset(self) -> None:
        super().reset()
        self._slate: _core.Slate | None = None
        self._n_fitted = self._n_told = 0

    def _caught_up(self, rng: np.random.Generator) -> _core.Slate:
        """Refits come at fixed counts of answers, so that a resumed run asks the same."""
        answers = self._answers
        n_fitted = len(answers) - len(answers) % max(1, len(self._seat) // 4)
        if self._slate is None or n_fitted != self._n_fitted:
            solution = self._model.solve(answers[:n_fitted])
            self._slate = Plan.of(Posterior.of(solution), solution.problem.features, rng).slate()
            self._n_fitted = self._n_told = n_fitted
        # Out of reach while it learns, so that Ctrl-C cannot make it hear an answer twice.
        slate, self._slate = self._slate, None
        for first, second, sign in answers[self._n_told :]:
            slate.tell((first, second), (sign + 1) / 2, False)
        self._n_told, self._slate = len(answers), slate
        return slate

    def _ranked(
        self, turns: range, waiting: list[Pair], rng: np.random.Generator
    ) -> Iterator[Pair]:
        slate = self._caught_up(rng).copy() if waiting else self._caught_up(rng)
        for pair in waiting:
            slate.expect(pair)
        return ranked(slate, len(self._seat), turns, rng, with_probes=True)
