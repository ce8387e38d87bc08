import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

import designs
import pairlearn as pl
import real_data


def outcomes(lead, threshold):
    first, second = expit(lead - threshold), expit(-lead - threshold)
    return np.column_stack([first, 1 - first - second, second])


def games(threshold, count=6000):
    rng = np.random.default_rng(0)
    skill, (a, b) = rng.normal(size=6), designs.random_pairings(6, count, rng)
    results = rng.multinomial(1, outcomes(skill[a] - skill[b], threshold)).argmax(axis=1)
    return a, b, results


@pytest.mark.parametrize("advantage", [False, True])
@pytest.mark.parametrize("threshold", [0.05, 0.7, 2.5])
def test_chances_match_a_direct_maximum_of_the_likelihood(threshold, advantage, tmp_path):
    a, b, results = games(threshold)

    def chances(x):
        return outcomes(x[a] - x[b] + x[7] * advantage, np.exp(x[6]))

    best = minimize(lambda x: -np.log(chances(x)[np.arange(len(a)), results]).mean(), np.zeros(8))
    model = pl.PreferenceModel(first_advantage=advantage)
    model.fit(pl.Comparisons(a, b, 1 - results / 2)).save(tmp_path / "model")
    found = pl.load(tmp_path / "model").outcome_probability(a, b)
    assert found == pytest.approx(chances(best.x), abs=0.006)
    assert model.win_probability(a, b) == pytest.approx(found @ [1, 0.5, 0])
    if not advantage:
        assert model.win_probability(a, b) + model.win_probability(b, a) == pytest.approx(1)


@pytest.mark.parametrize(
    ("shares", "ties", "expected"),
    [
        ([1, 0.5, 0], None, True),
        ([1, 0.5, 0.25], None, False),
        ([1, 0.5, 0], False, False),
        ([1, 0.5, 0.25], True, True),
        ([1, 1, 0], None, False),
    ],
)
def test_when_a_half_is_a_tie(shares, ties, expected):
    data = pl.Comparisons(["a", "b", "c"], ["b", "c", "a"], shares, ties=ties)
    for part in (data, data[:2]):
        tie = pl.PreferenceModel().fit(part).outcome_probability(["a"], ["b"])[0, 1]
        assert (tie > 0) == expected


def test_nothing_but_ties():
    model = pl.PreferenceModel().fit(pl.Comparisons(["a"], ["b"], 0.5, weights=[200]))
    assert model.outcome_probability(["a"], ["b"])[0, 1] > 0.95


def test_ties_in_llmfao():
    assert real_data.llmfao_log_loss() <= 1.02
