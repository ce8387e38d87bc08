"""Exact ranking: questions beside the information bound, and time beside the baseline."""

import math
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

import baselines
import pairlearn as pl
from pairlearn import features, oracles, strategies, theory
from support import data_path

SIZES = {(100, 5): 50, (100, 10): 101, (100, 20): 191, (1000, 10): 168}


def problem(n, d, seed, ideal_point=False, law="standard_normal"):
    draw = getattr(np.random.default_rng(seed), law)
    items, target = draw((n, d)), draw(d)
    return items, -((items - target) ** 2).sum(axis=1) if ideal_point else items @ target


def questions(things, scores, strategy, seed=0):
    score_of = dict(
        zip(
            things if isinstance(things, pl.Sets) else range(len(scores)),
            scores.tolist(),
            strict=True,
        )
    )
    learner = pl.ActiveLearner(things, strategy, random_state=seed)
    ranking = learner.run(oracles.from_function(score_of.get)).ranking()
    assert [score_of[thing] for thing in ranking] == sorted(scores, reverse=True)
    return learner.n_questions


def mean_questions(make, strategy):
    return np.mean([questions(*make(seed), strategy, seed) for seed in range(10)])


@pytest.mark.parametrize(("n", "d"), SIZES)
@pytest.mark.parametrize(
    ("ideal_point", "law"),
    [(False, "standard_normal"), (True, "standard_normal"), (True, "random")],
)
def test_questions(figure, n, d, ideal_point, law):
    bound = math.log2(theory.ranking_count(n, d, ideal_point=ideal_point))
    exact, sequential = (
        mean_questions(
            lambda seed: problem(n, d, seed, ideal_point, law), kind(ideal_point=ideal_point)
        )
        for kind in (strategies.Exact, strategies.Sequential)
    )
    model = "unit cube" if law == "random" else "ideal point" if ideal_point else "linear"
    most = {"linear": SIZES[n, d], "ideal point": round(1.12 * bound, 1), "unit cube": math.inf}[
        model
    ]
    figure(
        f"{model} n={n} d={d}: log2 Q {bound:.1f}, Sequential {sequential:.1f}, Exact",
        exact,
        most=most,
    )


def test_beer_styles(figure):
    styles = pd.read_csv(data_path("bjcp_styles/styles.csv"))
    items = np.column_stack([styles.ibu_min + styles.ibu_max, styles.srm_min + styles.srm_max]) / 2
    x, y = ((items - items.mean(axis=0)) / items.std(axis=0)).T
    terms = np.column_stack([x, y, x * x, x * y, y * y])

    def make(seed):
        return items, (terms * np.random.default_rng(seed).normal(size=5)).sum(axis=1)

    for kind in (strategies.Sequential, strategies.Exact):
        figure(
            f"93 beer styles, {kind.__name__}",
            mean_questions(make, kind(features=features.Polynomial(2))),
        )


@pytest.mark.parametrize("kind", [strategies.Sequential, strategies.Exact])
def test_bundles(figure, kind):
    def make(seed):
        sets = pl.Sets.random(15, 500, random_state=seed)
        return sets, pl.functions.Additive.random(15, random_state=seed)(sets)

    figure(f"500 bundles of 15 elements, {kind.__name__}", mean_questions(make, kind()))


@pytest.mark.filterwarnings("ignore:the answers keep")
@pytest.mark.parametrize(
    ("model", "n", "d", "error_rate", "most"),
    [
        ("linear", 1000, 10, 0.01, 240),
        ("linear", 1000, 10, 0.05, 360),
        ("ideal point", 100, 5, 0.02, 105),
        ("plain list", 10, 9, 0.02, 36),
        ("plain list", 100, 99, 0.02, 900),
    ],
)
def test_wrong_answers(figure, model, n, d, error_rate, most):
    ideal_point = model == "ideal point"

    def run(seed, stated):
        items, scores = problem(n, d, seed, ideal_point)
        honest = oracles.from_function(scores.item)
        oracle = oracles.noisy(honest, flip=error_rate, persistent=False, random_state=seed)
        strategy = strategies.Exact(ideal_point=ideal_point, error_rate=stated)
        things = range(n) if model == "plain list" else items
        learner = pl.ActiveLearner(things, strategy, random_state=seed).run(oracle)
        return learner.ranking() == np.argsort(-scores).tolist(), learner.n_questions

    right, count = np.mean([run(seed, error_rate) for seed in range(100)], axis=0)
    trusting = np.mean([run(seed, 0)[0] for seed in range(100)])
    capacity = 1 - entropy([error_rate, 1 - error_rate], base=2)
    bound = math.log2(theory.ranking_count(n, d, ideal_point=ideal_point)) / capacity
    name = f"{model} n={n} d={d}, {error_rate:.0%} wrong"
    figure(f"{name}: exactly right {trusting:.0%} at error_rate=0, and at that", right, least=0.9)
    figure(f"{name}: the channel's bound is {bound:.0f}, and questions", count, most=most)


def under_flips(strategy, budget=None):
    """The mean Kendall error and number of questions, where a tenth of the answers are wrong."""
    runs = []
    for seed in range(30):
        items, scores = problem(100, 2, seed, ideal_point=True, law="random")
        oracle = oracles.noisy(oracles.from_function(scores.item), flip=0.1, random_state=seed)
        learner = pl.ActiveLearner(items, strategy, random_state=seed).run(oracle, budget=budget)
        error = pl.metrics.ranking_distance(learner.ranking(), np.argsort(-scores))
        runs.append((error, learner.n_questions))
    return np.mean(runs, axis=0)


def test_voting(figure):
    error, count = under_flips(strategies.Voting(40, ideal_point=True))
    unvoted = under_flips(strategies.Voting(0, ideal_point=True))[0]
    figure("10% flips, Kendall error without votes", unvoted)
    figure("10% flips, Kendall error with 40 votes", error, most=0.08)
    figure("10% flips, questions with 40 votes", count, most=1000)


def test_informative_beside_voting(figure):
    error = under_flips(strategies.Informative(features=features.Polynomial(2)), 100)[0]
    figure("10% flips, Kendall error of Informative after 100 questions", error, most=0.08)


def test_time_against_the_baseline(race, figure):
    items, scores = problem(1000, 10, 0)
    ours, theirs = race(
        lambda: questions(items, scores, strategies.Exact()),
        lambda: baselines.insertion_rank(items, lambda a, b: scores[a] > scores[b]),
        baseline_rounds=2,
    )
    figure("Exact, n=1,000, d=10, against insertion_rank", theirs / ours, "x", least=50)


def exact_ranking(n):
    return partial(questions, *problem(n, 10, 0), strategies.Exact())


def test_ten_times_the_items(tenfold):
    tenfold("items ranked by Exact", exact_ranking, 10_000, most=25)
