"""What wrong answers cost an exact ranking."""

import math

import numpy as np

from .. import oracles, strategies, theory
from .._active import ActiveLearner
from .._base.types import State

BOUND = "log2 Q / (1 - H(p))"


def channel_bound(n: int, d: int, error_rate: float) -> float:
    """The bits of a ranking, over those that one answer can carry."""
    entropy = -sum(share * math.log2(share) for share in (error_rate, 1 - error_rate) if share)
    return math.log2(theory.ranking_count(n, d)) / (1 - entropy)


def wrong_answers(method: str, n: int, d: int, error_rate: float, seed: int) -> State:
    """Gaussian items and a Gaussian linear score. Each answer is wrong at random."""
    if method == BOUND:
        return {"questions": channel_bound(n, d, error_rate)}
    rng = np.random.default_rng(seed)
    items = rng.normal(size=(n, d))
    scores = items @ rng.normal(size=d)
    honest = oracles.from_function(scores.item)
    oracle = oracles.noisy(honest, flip=error_rate, persistent=False, random_state=rng)
    strategy = getattr(strategies, method)(error_rate=error_rate)
    learner = ActiveLearner(items, strategy, random_state=rng).run(oracle)
    is_right = learner.ranking() == np.argsort(-scores).tolist()
    return {"questions": learner.n_questions, "exactly_right": float(is_right)}
