"""Exact ranking: questions beside the information bound, and time beside the baseline."""

import math
import sys

import numpy as np
import pandas as pd
import pytest

import baselines
import pairlearn as pl
from pairlearn import features, oracles, strategies, theory
from support import ROOT, data_path, start_python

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


def test_voting(figure):
    errors, counts = {}, {}
    for votes in (0, 40):
        runs = []
        for seed in range(30):
            items, scores = problem(100, 2, seed, ideal_point=True, law="random")
            oracle = oracles.noisy(oracles.from_function(scores.item), flip=0.1, random_state=seed)
            learner = pl.ActiveLearner(
                items, strategies.Voting(votes, ideal_point=True), random_state=seed
            ).run(oracle)
            runs.append(
                (
                    pl.metrics.ranking_distance(learner.ranking(), np.argsort(-scores)),
                    learner.n_questions,
                )
            )
        errors[votes], counts[votes] = np.mean(runs, axis=0)
    figure("10% flips, Kendall error without votes", errors[0])
    figure("10% flips, Kendall error with 40 votes", errors[40], most=0.08)
    figure("10% flips, questions with 40 votes", counts[40], most=1000)


def test_informative_beside_voting(figure):
    errors = []
    for seed in range(30):
        items, scores = problem(100, 2, seed, ideal_point=True, law="random")
        oracle = oracles.noisy(oracles.from_function(scores.item), flip=0.1, random_state=seed)
        strategy = strategies.Informative(features=pl.features.Polynomial(2))
        learner = pl.ActiveLearner(items, strategy, random_state=seed).run(oracle, budget=100)
        errors.append(pl.metrics.ranking_distance(learner.ranking(), np.argsort(-scores)))
    figure(
        "10% flips, Kendall error of Informative after 100 questions", np.mean(errors), most=0.08
    )


def test_time_against_the_baseline(race, figure):
    items, scores = problem(1000, 10, 0)
    ours, theirs = race(
        lambda: questions(items, scores, strategies.Exact()),
        lambda: baselines.insertion_rank(items, lambda a, b: scores[a] > scores[b]),
        baseline_rounds=2,
    )
    figure("Exact, n=1,000, d=10, against insertion_rank", theirs / ours, "x", least=50)


def test_ten_times_the_items(race, figure):
    small, large = problem(1000, 10, 0), problem(10_000, 10, 0)
    longer, shorter = race(
        lambda: questions(*large, strategies.Exact()), lambda: questions(*small, strategies.Exact())
    )
    figure("Exact, time for n=10,000 over n=1,000", longer / shorter, "x", most=25)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_memory(figure):
    code = """
        import sys
        sys.path[:0] = sys.argv[1:3]
        from bench_active import problem, questions, strategies
        from memory import peak_growth
        questions(*problem(100, 10, 0), strategies.Exact())
        large = problem(int(sys.argv[3]), 10, 0)
        print(peak_growth(lambda: questions(*large, strategies.Exact())))
    """
    peaks = []
    for n in (10_000, 100_000):
        with start_python(code, ROOT / "benches", ROOT / "tests", n) as child:
            peaks.append(float(child.communicate()[0]))
    figure(
        f"Exact, memory for n=100,000 over n=10,000 ({peaks[0]:.0f} MB)",
        peaks[1] / peaks[0],
        "x",
        most=12,
    )
