"""The noisy model beside its peers."""

from functools import partial

import choix
import evalica
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRanker

import landscapes
import pairlearn as pl
import real_data
from memory import peak_in_new_process


def ranker_arrays(data):
    if isinstance(data.first, pl.Sets):
        sides = pl.Sets.concatenate([data.first, data.second]).to_matrix()
    else:
        sides = pd.get_dummies(pd.concat([data.first, data.second])).to_numpy()
    rows = np.arange(2 * len(data)).reshape(2, -1).T.ravel()
    return sides[rows].astype(float), np.r_[data.first_wins, 1 - data.first_wins][rows].astype(int)


@pytest.fixture
def beside_ranker(race, figure):
    def run(name, train, test, least, most=6):
        model, (rows, labels) = pl.PreferenceModel(), ranker_arrays(train)
        ranker, groups = LGBMRanker(verbose=-1, n_jobs=1), [2] * len(train)
        ours, theirs = race(
            lambda: model.fit(train), lambda: ranker.fit(rows, labels, group=groups)
        )
        summary = f"{name} ({model.chosen_}, log loss {real_data.log_loss(model, test):.3f})"
        figure(summary, 100 * real_data.accuracy(model, test), "%", least=least)
        figure(f"{name}, peak memory", peak_in_new_process(default_fit, train), " MB")
        figure(f"{name}, time over LGBMRanker's", ours / theirs, "x", most=most)

    return run


def default_fit(train):
    return partial(pl.PreferenceModel().fit, train)


@pytest.mark.parametrize("name", real_data.TARGETS)
def test_real_data(beside_ranker, name):
    beside_ranker(name, *real_data.split(name), real_data.TARGETS[name])


@pytest.mark.parametrize("landscape", landscapes.LANDSCAPES)
def test_landscapes(beside_ranker, landscape):
    beside_ranker(landscape.__name__, *landscapes.recorded(landscape, 0), 85, most=7)


def rugged_fit(count):
    return default_fit(next(landscapes.recorded(landscapes.long_rugged, 0, count)))


def test_ten_times_the_pairs(tenfold):
    tenfold("pairs on a rugged landscape", rugged_fit, 2000)


def test_first_advantage(figure):
    train, test = real_data.split("dota2")
    model = pl.PreferenceModel(first_advantage=True).fit(train)
    figure("dota2 with first_advantage", 100 * real_data.accuracy(model, test), "%", least=57)


def test_ties(figure):
    figure("llmfao, log loss over win, tie and loss", real_data.llmfao_log_loss(), most=1.02)


def games(count):
    rng = np.random.default_rng(0)
    skill, a = rng.normal(size=1000), rng.integers(1000, size=count)
    b = (a + rng.integers(1, 1000, size=count)) % 1000
    won = rng.logistic(size=count) < skill[a] - skill[b]
    return np.where(won, a, b), np.where(won, b, a)


def fit_ids(winners, losers):
    return pl.PreferenceModel().fit(pl.Comparisons(winners, losers, 1)).utility(np.arange(1000))


def by_choix(winners, losers):
    counts = np.bincount(winners * 1000 + losers, minlength=1000**2).reshape(1000, 1000)
    return choix.ilsr_pairwise_dense(counts.astype(float))


def by_evalica(winners, losers):
    scores = evalica.bradley_terry(
        winners.tolist(), losers.tolist(), [evalica.Winner.X] * len(winners)
    ).scores
    return scores.sort_index().to_numpy()


@pytest.mark.parametrize(("peer", "least"), [(by_choix, 1.2), (by_evalica, 3)])
def test_plain_ids(race, figure, peer, least):
    data = games(1_000_000)
    ours, theirs = race(lambda: fit_ids(*data), lambda: peer(*data), baseline_rounds=3)
    figure(
        f"Kendall distance from the order {peer.__name__}",
        pl.metrics.kendall_distance(fit_ids(*data), peer(*data)),
        most=0.001,
    )
    figure(
        f"1,000 ids, 1,000,000 comparisons, against the fit {peer.__name__}",
        theirs / ours,
        "x",
        least=least,
    )


def prepared_ids(count):
    return partial(fit_ids, *games(count))


def test_ten_times_the_comparisons(tenfold):
    tenfold("comparisons of 1,000 ids", prepared_ids, 1_000_000)
