"""Things that meet only their near equals: order, intervals, time and memory."""

import numpy as np
import pytest

import designs
import pairlearn as pl


def played(n, reach, games, seed):
    rng = np.random.default_rng(seed)
    skill, pairs = np.sort(rng.normal(0, 2.5, n)), designs.ladder(n, reach, games)
    return skill, pairs, designs.play(skill, *pairs, rng)


@pytest.mark.parametrize(("n", "reach", "games"), [(50, 1, 100), (200, 3, 30), (1000, 10, 6)])
def test_order_and_coverage(figure, n, reach, games):
    scores = []
    for seed in range(10, 30):
        skill, pairs, wins = played(n, reach, games, seed)
        model = pl.PreferenceModel().fit(pl.Comparisons(*pairs, wins))
        rivals = model.utility(range(n)), designs.bradley_terry(n, *pairs, wins)
        taus = [designs.tau(each, skill) for each in rivals]
        scores.append([*taus, designs.coverage(model, range(n), skill)])
    ours, theirs, covered = np.mean(scores, axis=0).tolist()
    figure(f"ladder of {n}, tau (Bradley-Terry {theirs:.3f})", ours, least=round(theirs - 0.03, 3))
    figure(f"ladder of {n}, coverage", 100 * covered, "%", least=88)


def fit_ladder(n):
    _, pairs, wins = played(n, 10, 10, 0)
    return lambda: pl.PreferenceModel().fit(pl.Comparisons(*pairs, wins)).to_frame()


def test_ten_times_the_players(tenfold):
    tenfold("players in a ladder", fit_ladder, 1000)
