import numpy as np
import pytest

import pairlearn as pl
from pairlearn import functions, oracles
from pairlearn.strategies import Best, Informative, Random
from support import Recording

every_kind = pytest.mark.parametrize("kind", [Informative, Best, Random])
F = functions.Additive.random(12, random_state=0)
POOL, UNSEEN = (pl.Sets.random(12, 500, random_state=seed) for seed in (1, 2))
NOISY = oracles.noisy(oracles.from_function(F), flip=0.1, random_state=0)


def test_chosen_questions_beat_random_ones_and_the_result_settles():
    chosen, random = (
        pl.ActiveLearner(POOL, strategy, random_state=0) for strategy in (None, Random())
    )
    early = chosen.run(NOISY, budget=15).settled
    errors = [
        pl.metrics.kendall_distance(each.run(NOISY, budget=200).utility(UNSEEN), F(UNSEEN))
        for each in (chosen, random)
    ]
    assert errors[0] < 0.6 * errors[1]
    assert 0 < early < chosen.settled < 1


def test_best_finds_a_top_bundle_with_few_questions():
    oracle = oracles.from_function(F)
    picks = [
        pl.ActiveLearner(POOL, Best(), random_state=seed).run(oracle, budget=40).ranking()[0]
        for seed in range(5)
    ]
    assert np.median([(F(POOL) > F(pick)).sum() for pick in picks]) <= 2


@every_kind
@pytest.mark.parametrize("things", [list(range(7)), np.arange(7.0)[:, None]], ids=["ids", "table"])
def test_no_pair_is_asked_twice_and_the_pairs_run_out(kind, things):
    oracle = Recording(oracles.from_function(int))
    with pytest.warns(pl.PairlearnWarning, match="ends at 21 answers of 99.*repeats=True"):
        learner = pl.ActiveLearner(things, kind(), random_state=0).run(oracle, budget=99)
    assert len(oracle.asked) == oracle.n_distinct == 21
    assert learner.ranking() == list(range(7))[::-1]


@every_kind
@pytest.mark.parametrize("n", [0, 1, 2])
def test_zero_one_and_two_items(kind, n):
    learner = pl.ActiveLearner(np.arange(n)[:, None], kind()).run(
        oracles.from_function(int), budget=5
    )
    assert (learner.ranking(), learner.n_questions) == (list(range(n))[::-1], n // 2)


def test_many_plain_ids():
    learner = pl.ActiveLearner(range(400), random_state=0).run(
        oracles.from_function(int), budget=300
    )
    assert pl.metrics.kendall_distance(learner.utility(range(400)), range(400)) < 0.35


@every_kind
def test_a_strategy_with_no_end_needs_a_budget(kind):
    with pytest.raises(pl.errors.InputError, match="budget"):
        pl.ActiveLearner(POOL, kind()).run(NOISY)
