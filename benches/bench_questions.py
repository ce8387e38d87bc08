"""Choosing questions when answers are noisy: what they buy, and how long a person waits."""

import time
from functools import partial

import numpy as np
import pytest

import designs
import pairlearn as pl
from pairlearn import features, functions, oracles, strategies
from pairlearn._active import goals
from support import data_path, lookup_oracle, measured_function

both_kinds = pytest.mark.parametrize("kind", [strategies.Informative, strategies.Random])


@both_kinds
@pytest.mark.parametrize(("flip", "budget", "least"), [(0, 300, 99), (0.1, 600, 98)])
def test_additive(figure, kind, flip, budget, least):
    scores = []
    for rng in map(np.random.default_rng, range(5)):
        f = (
            functions.Additive(rng.normal(size=30))
            if len(scores) % 2
            else functions.Additive.random(30, random_state=rng)
        )
        oracle = oracles.noisy(oracles.from_function(f), flip=flip, random_state=rng)
        learner = pl.ActiveLearner(
            pl.Sets.random(30, 2000, random_state=rng), kind(), random_state=rng
        )
        unseen = pl.Sets.random(30, 3000, random_state=rng)
        scores.append(
            1
            - pl.metrics.kendall_distance(
                learner.run(oracle, budget=budget).utility(unseen), f(unseen)
            )
        )
    target = least if kind is strategies.Informative else 0
    figure(
        f"additive, flip {flip}, {budget} questions, {kind.__name__}",
        100 * np.mean(scores),
        "%",
        least=target,
    )


@both_kinds
def test_sonar(figure, kind):
    similarity, errors = np.loadtxt(data_path("aural_sonar/similarity.csv"), delimiter=","), []
    for reference in range(0, 100, 10):
        others = np.delete(np.arange(100), reference)
        truth = similarity[reference, others]
        # The reference's row holds the answers, so the kernel is made without it.
        kernel, strategy = similarity[np.ix_(others, others)], kind(features=features.Precomputed())
        learner = pl.ActiveLearner(kernel, strategy, random_state=reference)
        learner.run(oracles.from_function(truth.item), budget=200)
        errors.append(pl.metrics.kendall_distance(learner.utility(range(99)), truth))
    figure(
        f"sonar, Kendall error, {kind.__name__}",
        np.mean(errors),
        most=0.13 if kind is strategies.Informative else 1,
    )


def study_of_ids(n, spread, budget, seed, strategy=None):
    rng = np.random.default_rng(seed)
    skill, learner = (
        rng.normal(0, spread, n),
        pl.ActiveLearner(range(n), strategy, random_state=seed),
    )
    return learner.run(designs.person(skill, rng), budget=budget), skill


@pytest.mark.parametrize("n", [20, 50])
@pytest.mark.parametrize(("spread", "bound"), [(0, {"most": 0.3}), (3, {"least": 0.65})])
def test_settled(figure, n, spread, bound):
    settled = [study_of_ids(n, spread, 5 * n, seed)[0].settled for seed in range(100, 120)]
    figure(f"settled, {n} ids with s.d. {spread}", np.mean(settled), **bound)


def test_repeats(figure):
    strategy = strategies.Informative(repeats=True)
    studies = (study_of_ids(20, 1, 400, seed, strategy) for seed in range(100, 140))
    errors = [
        pl.metrics.kendall_distance(each.utility(range(20)), skill) for each, skill in studies
    ]
    figure("20 ids, 400 answers with repeats, misordered", 100 * np.mean(errors), "%", most=11)


@pytest.fixture
def with_refits(monkeypatch):
    """Makes work run with a refit after every answer."""

    def plainly(work):
        with monkeypatch.context() as patch:
            patch.setattr(goals.Ranking, "refit_gap", lambda *_: 1)
            return work()

    return plainly


def test_plain_ids(race, figure, with_refits):
    study = prepared_study(100)
    ours, theirs = race(study, partial(with_refits, study), rounds=3, baseline_rounds=1)
    figure(f"100 ids, {2 * ours:.2f} ms a question, against refits", theirs / ours, "x", least=15)


def prepared_study(n_ids):
    return partial(study_of_ids, n_ids, 2, 500, 0)


def test_ten_times_the_ids(tenfold):
    tenfold("ids, with 500 questions", prepared_study, 100, most=3, rounds=2)


def test_best_protein(figure):
    (sets, values), ranks = measured_function("poelwijk_fluorescence"), []
    value_of, oracle = dict(zip(sets, values, strict=True)), lookup_oracle(sets, values)
    for seed in range(41):
        learner = pl.ActiveLearner(sets, strategies.Best(), random_state=seed).run(
            oracle, budget=100
        )
        ranks.append(1 + (values > value_of[learner.ranking()[0]]).sum())
    beyond = 100 * np.mean(np.array(ranks) > 10)
    name = f"Best on poelwijk (median true rank {np.median(ranks)}), runs that end beyond rank 10"
    figure(name, beyond, "%", most=60)


def waits_among(size, kind):
    """In milliseconds."""
    oracle, waits = oracles.from_function(functions.XOS.random(30, random_state=0)), []
    learner = pl.ActiveLearner(pl.Sets.random(30, size, random_state=0), kind(), random_state=0)
    for _ in range(100):
        start = time.perf_counter()
        question = learner.ask()
        waits.append(1000 * (time.perf_counter() - start))
        learner.tell(question, oracle(question.first, question.second))
    return waits


def prepared_pool(size):
    return partial(waits_among, size, strategies.Informative)


def test_ten_times_the_pool(tenfold):
    tenfold("sets in a pool, with 100 questions", prepared_pool, 10_000, rounds=2)


@pytest.mark.parametrize("kind", [strategies.Informative, strategies.Best])
@pytest.mark.timed
def test_waiting_time(figure, kind):
    medians = {}
    for size in (1000, 10_000, 100_000):
        waits = waits_among(size, kind)
        medians[size] = np.median(waits)
        figure(
            f"{kind.__name__}, pool of {size:,}: longest wait {max(waits):.0f} ms, mean "
            f"{np.mean(waits):.1f} ms, median",
            medians[size],
            " ms",
        )
    figure(
        f"{kind.__name__}, median wait for 100,000 over 10,000",
        medians[100_000] / medians[10_000],
        "x",
        most=3,
    )
