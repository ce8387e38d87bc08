"""Other ways to rank from a noisy judge: a dense Gaussian process, a sort and Swiss rounds."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.special import log_ndtr

import pairlearn as pl

Judge = Callable[[int, int], Any]
BATCH = 32


class DenseProcess:
    """Fixed variances for a linear kernel, a Gaussian one and each item. Probit answers are taken
    in by matching moments, and a batch is the disjoint pairs that cut the variance most."""

    def __init__(self, vectors: np.ndarray, seed: int, top: int | None = None) -> None:
        centred = vectors - vectors.mean(axis=0)
        unit = centred / np.linalg.norm(centred, axis=1)[:, None]
        cosines = unit @ unit.T
        self._covariance = 0.7 * (cosines + np.exp(2 * cosines - 2)) + 0.6 * np.eye(len(unit))
        self._means, self._top = np.zeros(len(unit)), top
        self._rng, self._asked = np.random.default_rng(seed), set[tuple[int, int]]()

    def _tried(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Pairs as two rows, and each item's weight."""
        n, rng, means = len(self._means), self._rng, self._means
        if self._top is None:
            places = rng.integers(n, size=count)
            near = (places + rng.integers(-n // 10, n // 10, count)).clip(0, n - 1)
            return np.lexsort([rng.random(n), means])[np.array([places, near])], np.ones(n)
        deviations = np.sqrt(self._covariance.diagonal())
        cut = np.sort(rng.normal(means, deviations, (8, n)))[:, -self._top].mean()
        scores = (means - cut) / deviations
        hopeful = np.argsort(scores)[-4 * BATCH :]
        return rng.choice(hopeful, (2, count)), np.exp(-scores * scores / 2) / deviations

    def _batch(self, count: int) -> Iterator[tuple[int, int]]:
        (a, b), weights = self._tried(30 * count)
        across, at = self._covariance[a] - self._covariance[b], np.arange(len(a))
        spread = 1 + across[at, a] - across[at, b]
        scores = (self._means[a] - self._means[b]) / np.sqrt(spread)
        fall = (across * across) @ weights
        if self._top is None:
            fall -= across.sum(axis=1) ** 2 / len(weights)
        gains = fall / spread * np.exp(-scores * scores - log_ndtr(scores) - log_ndtr(-scores))
        busy = set[int]()
        for row in np.argsort(-gains):
            pair = min(a[row], b[row]), max(a[row], b[row])
            if a[row] != b[row] and pair not in self._asked and busy.isdisjoint(pair):
                self._asked.add(pair)
                busy.update(pair)
                yield a[row], b[row]
                if len(busy) == 2 * count:
                    return

    def run(self, judge: Judge, budget: int) -> np.ndarray:
        """The order, best first."""
        while (left := budget - len(self._asked)) > 0:
            pairs = self._batch(min(BATCH, left))
            won, lost = np.array([(a, b) if judge(a, b) == "first" else (b, a) for a, b in pairs]).T
            across = self._covariance[won] - self._covariance[lost]
            joint = across[:, won] - across[:, lost]
            roots = np.sqrt(1 + joint.diagonal())
            scores = (self._means[won] - self._means[lost]) / roots
            ratios = np.exp(-scores * scores / 2 - log_ndtr(scores)) / np.sqrt(2 * np.pi)
            np.fill_diagonal(joint, roots**2 / (ratios * (scores + ratios)))
            gains = np.linalg.solve(joint, across)
            self._means += roots / (scores + ratios) @ gains
            self._covariance -= across.T @ gains
        return np.argsort(-self._means)


def _fitted_order(n: int, games: list[tuple[int, int, bool]]) -> np.ndarray:
    """Both of the plain methods get a Bradley-Terry fit, which is better than their own order."""
    first, second, wins = zip(*games, strict=True)
    model = pl.PreferenceModel(prior_scale=2.5).fit(pl.Comparisons(first, second, wins))
    return np.argsort(-model.utility(range(n)))


def merge_sort(n: int, judge: Judge, budget: int) -> np.ndarray:
    """From the bottom up, cut short at the budget."""
    runs, games = [[each] for each in range(n)], []
    while len(runs) > 1 and len(games) < budget:
        left, right, merged = runs.pop(0), runs.pop(0), []
        while left and right and len(games) < budget:
            games.append((left[0], right[0], judge(left[0], right[0]) == "first"))
            merged.append((left if games[-1][2] else right).pop(0))
        runs.append(merged + left + right)
    return _fitted_order(n, games)


def swiss_rounds(n: int, judge: Judge, budget: int) -> np.ndarray:
    """Each round pairs those with as many wins."""
    rng, wins, games = np.random.default_rng(0), np.zeros(n), []
    while len(games) < budget:
        for a, b in np.lexsort([rng.random(n), wins]).reshape(-1, 2)[: budget - len(games)]:
            games.append((a, b, judge(a, b) == "first"))
            wins[a if games[-1][2] else b] += 1
    return _fitted_order(n, games)
