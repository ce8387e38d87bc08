"""The posterior of some things' utilities, which follows later answers without a refit.

It is the assumed-density filter of rust/core/src/marginal.rs. Things are known by their row.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from .. import _core
from .._base.types import Floats, Ints, Matrix
from .likelihood import Likelihood
from .matrices import scaled_rows, square_sums

# They fix a mean over many pairs, or a leader's regret, within a per cent or two.
_N_DRAWS = 200


class Marginal:
    def __init__(
        self,
        likelihood: Likelihood,
        means: Floats,
        features: Matrix,
        variances: Floats,
        loadings: Floats,
        is_sampled: bool,
    ) -> None:
        """The sparse `features` have independent weights with those `variances`. If it
        `is_sampled`, each column of the `loadings` stands for a draw."""
        features.sum_duplicates()  # which also sorts each row
        self.likelihood, self._features, self._is_sampled = likelihood, features, is_sampled
        self.rank = int(loadings.shape[1])
        entries = features.indptr.astype(np.int64), features.indices.astype(np.int64), features.data
        self._native = _core.Marginal(means, entries, variances, loadings)

    def __len__(self) -> int:
        return int(self._features.shape[0])

    @property
    def means(self) -> Floats:
        return self._native.means()

    def _spread(self) -> tuple[Floats, Floats]:
        variances, loadings = self._native.spread()
        return variances, loadings.reshape(len(self), self.rank)

    def __reduce__(self) -> tuple[Any, ...]:
        parts = self.likelihood, self.means, self._features, *self._spread(), self._is_sampled
        return Marginal, parts

    def leads(self, first: Ints, second: Ints) -> tuple[Floats, Floats]:
        """The mean and the variance of each pair's margin."""
        means = self.means
        return means[first] - means[second], self._native.lead_variances(first, second)

    @property
    def deviations(self) -> Floats:
        variances, loadings = self._spread()
        return np.sqrt(self._squares @ variances + square_sums(loadings))

    @cached_property
    def _squares(self) -> Matrix:
        return self._features * self._features

    def reach(self, first: Ints, second: Ints) -> Floats:
        """For each margin, the sum of its squared covariances with all things' leads over their
        average. It takes the sparse features to be each thing's own."""
        variances, loadings = self._spread()
        own, loadings = self._squares @ variances, loadings - loadings.mean(axis=0)
        loadings = loadings.astype(np.float32)
        # Times the loadings, a margin's row gives its covariances, but for its own two things'.
        images = loadings @ (loadings.T @ loadings) + 2 * own[:, None].astype(np.float32) * loadings
        rows = loadings[first] - loadings[second]
        shared = np.einsum("ij,ij->i", rows, images[first] - images[second])
        return shared + own[first] ** 2 + own[second] ** 2

    def covariance(self, rows: Ints) -> Floats:
        (variances, loadings), features = self._spread(), self._features[rows]
        sparse = features @ scaled_rows(features.T.tocsr(), variances)
        return sparse.toarray() + loadings[rows] @ loadings[rows].T

    def draws(self, rng: np.random.Generator) -> Floats:
        """A row for each thing."""
        variances, loadings = self._spread()
        if self._is_sampled:
            return self.means[:, None] + loadings * np.sqrt(self.rank)
        used = np.unique(self._features.indices)
        weights = np.sqrt(variances[used, None]) * rng.standard_normal((len(used), _N_DRAWS))
        shared = loadings @ rng.standard_normal((self.rank, _N_DRAWS))
        return self.means[:, None] + shared + self._features[:, used] @ weights

    def update(
        self, shown: Sequence[int], levels: Sequence[int], chance: float | None = None
    ) -> None:
        """By one task, with levels as in `Observations`. A longer task counts as its pairs, each
        for less. Until the next refit, a tie is half a win. A pair may have the `chance` that its
        first is better instead."""
        answers = [
            ((a, b), 0.5 if above == below else float(above < below), 2 / len(shown))
            for (a, above), (b, below) in combinations(zip(shown, levels, strict=True), 2)
            if above != below or len(shown) == 2
        ]
        if chance is not None:
            answers = [((shown[0], shown[1]), chance, 1.0)]
        self._native.update(self.likelihood.native, answers)

    def expecting(self, questions: Iterable[Sequence[int]]) -> Marginal:
        """A copy that is as narrow as the answers to these will make it."""
        answers = [
            (pair, None, 2 / len(each)) for each in questions for pair in combinations(each, 2)
        ]
        narrowed = object.__new__(Marginal)
        narrowed.__dict__ = vars(self) | {"_native": self._native.copy()}
        narrowed._native.update(self.likelihood.native, answers)
        return narrowed
