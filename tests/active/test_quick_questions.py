"""Between refits, questions come from updates, and in a large pool from a sample of it."""

import numpy as np
import pytest

import pairlearn as pl

POOLS = {"ids": range(40), "sets": pl.Sets.random(20, 12_000, random_state=0)}
WORTH = pl.functions.Additive(np.random.default_rng(0).normal(size=20))
ORACLES = {"ids": pl.oracles.from_function(float), "sets": pl.oracles.from_function(WORTH)}


@pytest.mark.parametrize("kind", POOLS)
def test_a_resumed_run_asks_what_an_unbroken_one_does(kind, tmp_path):
    whole = pl.ActiveLearner(POOLS[kind], random_state=3).run(ORACLES[kind], budget=27)
    for budget in (14, 27):
        with pl.ActiveLearner(POOLS[kind], random_state=3, log=tmp_path / "log") as resumed:
            resumed.run(ORACLES[kind], budget=budget)
    assert resumed.answers == whole.answers


def test_a_sample_teaches_about_the_whole_pool_and_leaves_out_the_retired():
    sets = POOLS["sets"]
    learner = pl.ActiveLearner(sets, random_state=0).run(ORACLES["sets"], budget=20)
    retired = {side for each in learner.answers for side in (each.first, each.second)}
    learner.retire(list(retired))
    learner.run(ORACLES["sets"], budget=100)
    assert all(retired.isdisjoint([each.first, each.second]) for each in learner.answers[20:])
    assert pl.metrics.kendall_distance(learner.utility(sets[:2000]), WORTH(sets[:2000])) < 0.04
