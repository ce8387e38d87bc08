"""Generated set functions from the applications that Balcan, Vitercik and White name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import metrics, oracles, strategies, theory
from .._active import ActiveLearner
from .._base.types import Floats, State
from .._data.sets import Sets
from ..functions import Coverage
from ._set_functions import quietly, unseen_pairs

METHODS = ["landmarks", "landmarks' model", "chosen pairs"]
_POOL = 2000


@dataclass(frozen=True)
class _Application:
    values: Callable[[Sets], Floats]
    n_elements: int
    sizes: str | int
    function_class: str
    parameters: State


def _auction(rng: np.random.Generator) -> _Application:
    """A bidder on 18 licences, each of which adds a fifth to the worth of every other one held."""
    alone = rng.uniform(0, 20, 18)

    def values(sets: Sets) -> Floats:
        return np.asarray(sets.to_matrix() @ alone * (1 + (sets.sizes - 1) / 5))

    return _Application(values, 18, "binomial", "limited_interactions", {"degree": 2})


def _log_determinant(rng: np.random.Generator) -> _Application:
    """What 8 of 30 noisy sensors in a square tell of a smooth field: twice the information."""
    places = rng.random((30, 2))
    squared_distances = ((places[:, None] - places) ** 2).sum(axis=2)
    covariance = np.eye(30) + 20 * np.exp(-squared_distances / (2 * 0.25**2))

    def values(sets: Sets) -> Floats:
        members = np.nonzero(sets.to_matrix())[1].reshape(len(sets), 8)
        return np.asarray(np.linalg.slogdet(covariance[members[:, :, None], members[:, None]])[1])

    return _Application(values, 30, 8, "submodular", {})


def _cascade(rng: np.random.Generator) -> _Application:
    """How many of 60 people 6 reach, summed over 100 runs of the weighted independent cascade."""
    from scipy.sparse.csgraph import shortest_path

    sociability = rng.lognormal(size=60)
    sociability /= sociability.mean()
    ties = np.triu(rng.random((60, 60)) < np.outer(sociability, sociability) * 5 / 60, 1)
    ties |= ties.T
    chances = ties / np.maximum(ties.sum(axis=0), 1)
    runs = [np.isfinite(shortest_path(rng.random((60, 60)) < chances)) for _ in range(100)]
    reach = Coverage(np.hstack(runs), np.ones(60 * 100))
    return _Application(reach, 60, 6, "submodular", {})


APPLICATIONS = {"auction": _auction, "log-determinant": _log_determinant, "cascade": _cascade}


def applications(application: str, method: str, n_sets: int, seed: int) -> State:
    """Each method gets the questions that a landmark fit of `n_sets` sets takes."""
    rng = np.random.default_rng(seed)
    task = APPLICATIONS[application](rng)
    oracle = oracles.from_function(task.values, batched=True)
    pool = Sets.random(task.n_elements, max(n_sets, _POOL), sizes=task.sizes, random_state=rng)
    first, second = unseen_pairs(pool, 5000, rng, sizes=task.sizes)
    comparator = theory.comparator_for(
        task.function_class, task.n_elements, random_state=rng, **task.parameters
    ).comparator
    signs: Any
    with quietly():
        comparator.fit(pool[:n_sets], oracle)
        if method == "chosen pairs":
            learner = ActiveLearner(pool, strategies.Informative(), random_state=rng)
            learner.run(oracle, budget=comparator.n_queries_)
            signs = np.sign(learner.utility(first) - learner.utility(second)).astype(np.int8)
        else:
            fitted = comparator if method == "landmarks" else comparator.model()
            signs = fitted.compare(first, second)
    score = metrics.accuracy(signs, task.values(first) - task.values(second))
    return {
        "questions": comparator.n_queries_,
        "error": 1 - score.overall,
        "decided": score.decided,
    }
