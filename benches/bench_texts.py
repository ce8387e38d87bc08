"""Texts, embeddings and judges. Run as a script, it draws the manual's curve."""

import time
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kendalltau, spearmanr

import pairlearn as pl
from judges import KEY, MODEL, ChatServer
from memory import peak_in_new_process
from support import ROOT, data_path
from text_peers import DenseProcess, merge_sort, swiss_rounds
from workloads import embedded_field, logistic_judge, run_in_batches

NAMES, BUDGETS, SEEDS = ["humour", "reviews"], [500, 1000, 2000], range(8)


@cache
def sample(name):
    """A thousand texts' vectors, and their scores as logits with a deviation of 2.5."""
    scores = pd.read_csv(data_path(f"{name}/texts.csv")).score.to_numpy()
    rows = np.random.default_rng(0).permutation(len(scores))[:1000]
    vectors, scores = np.load(data_path(f"{name}/embeddings.npy"))[rows], scores[rows]
    return vectors.astype(float), 2.5 * (scores - scores.mean()) / scores.std()


def tau(order, worth):
    return kendalltau(-np.argsort(order), worth)[0]


def top_share(order, worth):
    return np.mean(worth[order[:10]] >= np.sort(worth)[-10])


def learners(things, worth, seed, strategy=None, budgets=BUDGETS, **options):
    learner = pl.ActiveLearner(things, strategy, random_state=seed)
    judge = logistic_judge(worth, seed, **options)
    return (run_in_batches(learner, judge, budget) for budget in budgets)


def ours(things, worth, measure=tau, **options):
    runs = (learners(things, worth, seed, **options) for seed in SEEDS)
    return np.mean([[measure(each.ranking(), worth) for each in run] for run in runs], axis=0)


def dense_orders(vectors, worth, seed, top=None):
    process, judge = DenseProcess(vectors, seed, top), logistic_judge(worth, seed)
    return [process.run(judge, budget) for budget in BUDGETS]


def dense(vectors, worth, measure=tau, top=None):
    runs = (dense_orders(vectors, worth, seed, top) for seed in SEEDS)
    return np.mean([[measure(order, worth) for order in run] for run in runs], axis=0)


@pytest.mark.parametrize("name", NAMES)
def test_ranking(name, figure):
    (vectors, worth), rows = sample(name), []
    for seed in SEEDS:
        for learner in learners(vectors, worth, seed):
            utility, std = learner.model().utility(range(1000), return_std=True)
            covered = np.mean(abs(utility - utility.mean() - worth) < 1.96 * std)
            rows.append([tau(learner.ranking(), worth), covered, learner.settled])
    taus, covered, settled = np.reshape(rows, (len(SEEDS), -1, 3)).mean(axis=0).T
    for budget, found, peer in zip(BUDGETS, taus, dense(vectors, worth), strict=True):
        figure(f"{name}, {budget}: tau, against {peer:.3f}", found, least=peer - 0.035)
    figure(f"{name}: least cover", covered.min(), least=0.88)
    figure(f"{name}: most that settled is off", abs(settled - taus).max(), most=0.12)
    lost = taus - ours(vectors, worth, lean=2.0)
    figure(f"{name}: most tau lost to a lean of 2", lost.max(), most=0.06)
    noise = np.random.default_rng(0).normal(size=vectors.shape)
    lost = ours(range(1000), worth) - ours(noise, worth)
    figure(f"{name}: most tau lost to vectors of noise", lost.max(), most=0.025)


@pytest.mark.parametrize("name", NAMES)
def test_top(name, figure):
    found = ours(*sample(name), top_share, strategy=pl.strategies.Top(10))
    peer = dense(*sample(name), top_share, top=10)
    # Twice the standard error of the difference.
    least = peer.mean() - 0.1
    figure(f"{name}: top 10, {found.round(2)} against {peer.round(2)}", found.mean(), least=least)


def test_time(race, figure):
    vectors, worth = sample("humour")
    mine, peer = race(
        lambda: [each.ranking() for each in learners(vectors, worth, 0)],
        lambda: dense_orders(vectors, worth, 0),
    )
    figure("1,000 texts: time over the dense process", mine / peer, "x", most=5)


def study_of(count):
    vectors, worth = embedded_field(count, 384)
    return lambda: next(learners(vectors, worth, 0, budgets=[count])).ranking()


def test_scaling(race, figure):
    longer, shorter = race(study_of(100_000), study_of(10_000), rounds=1)
    figure("100,000 texts and questions: time over 10,000", longer / shorter, "x", most=15)


@pytest.mark.timed
def test_memory(figure):
    figure("10,000 texts and questions", peak_in_new_process(study_of, 10_000), " MB", most=1000)


def test_unseen_jokes(figure):
    texts, votes = (pd.read_csv(data_path(f"humour/{each}.csv")) for each in ("texts", "votes"))
    vectors, order = (
        np.load(data_path("humour/embeddings.npy")),
        np.random.default_rng(0).permutation(4030),
    )
    votes = votes[votes.winner.isin(order[:2418]) & votes.loser.isin(order[:2418])]
    data = pl.Comparisons(votes.winner, votes.loser, 1, weights=votes["count"])
    utility = pl.PreferenceModel().fit(data, items=vectors).utility(unseen := order[-806:])
    figure("unseen jokes: Spearman", spearmanr(utility, texts.score[unseen])[0], least=0.59)


@pytest.mark.filterwarnings("ignore:.*were skipped")
@pytest.mark.timed
def test_workers(figure):
    vectors, worth = embedded_field(500, 384)
    texts, seconds = pl.Texts(map(str, range(500)), vectors=vectors), []
    faults = {429: 0.05, 500: 0.02, "nonsense": 0.05}
    for workers in 16, 1:
        with ChatServer(dict(zip(texts, worth, strict=True)), seconds=0.2, faults=faults) as server:
            judge = pl.oracles.language_model("Which is better?", MODEL, server.url, KEY)
            judge("0", "1")  # the client is imported
            start = time.perf_counter()
            pl.ActiveLearner(texts).run(judge, budget=320, workers=workers)
            seconds.append(time.perf_counter() - start)
        assert len(server.answered) == 321
    figure("16 workers over one, at 0.2 s a call", seconds[1] / seconds[0], "x", least=10)


def draw_curve():
    (vectors, worth), budgets, rows = sample("humour"), [500, 1000, 2000, 4000, 8000], []
    for seed in range(3):
        orders = {
            name: [each.ranking() for each in learners(things, worth, seed, budgets=budgets)]
            for name, things in {"pairlearn, texts": vectors, "pairlearn, ids": range(1000)}.items()
        }
        for name, method in {"Swiss rounds": swiss_rounds, "merge sort": merge_sort}.items():
            with warnings.catch_warnings(action="ignore"):
                orders[name] = [method(1000, logistic_judge(worth, seed), each) for each in budgets]
        for name, found in orders.items():
            rows += zip([name] * 5, budgets, (tau(each, worth) for each in found), strict=True)
    table = pd.DataFrame(rows, columns=["method", "questions", "Kendall's tau"])
    axes = pl.plot.learning_curve(table, x="questions", y="Kendall's tau", by="method")
    axes.figure.savefig(ROOT / "docs" / "pictures" / "texts.png", dpi=80)
    print(table.pivot_table("Kendall's tau", "method", "questions").round(2))


if __name__ == "__main__":
    draw_curve()
