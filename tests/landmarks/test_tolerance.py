"""Algorithm 2."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pairlearn as pl
from pairlearn import functions, oracles
from reference.landmarks import has_positive_direction, minimal_pairs
from support import Recording, held_out, lookup_oracle, measured_function


def noisy_fit(tolerance, n_sets=3000, **options):
    f = functions.Additive.random(12, random_state=0)
    oracle = Recording(oracles.noisy(oracles.from_function(f), flip=0.05, random_state=0))
    comparator = pl.LandmarkComparator(
        n_landmarks=30, tolerance=tolerance, random_state=0, **options
    )
    comparator.fit(pl.Sets.random(12, n_sets, random_state=1), oracle)
    assert comparator.n_queries_ == len(oracle.asked) == oracle.n_distinct
    return comparator, held_out(comparator, f, pl.Sets.random(12, 10_000, random_state=2))


@pytest.mark.parametrize("options", [{}, {"solver": "lp"}, {"sparse": True}])
def test_flipped_answers_are_tolerated(options):
    assert noisy_fit(0.15, 1000, **options)[1].overall > 0.9


def test_threads_change_nothing():
    (one, one_score), (two, two_score) = noisy_fit(0.1), noisy_fit(0.1, n_jobs=2)
    assert np.array_equal(one.pairs_, two.pairs_)
    assert one_score == two_score


@pytest.mark.parametrize("tolerance", [0, 0.005, 0.02])
def test_too_low_a_tolerance_draws_a_warning(tolerance):
    with pytest.warns(pl.PairlearnWarning, match="tolerance"):
        noisy_fit(tolerance)


def fit_small(seed, tolerance, **options):
    rng = np.random.default_rng(seed)
    sets = pl.Sets.from_matrix((rng.permutation(32)[:14, None] >> np.arange(5)) & 1)
    values = sets.to_matrix() @ rng.random(5) + rng.normal(size=len(sets))
    comparator = pl.LandmarkComparator(tolerance=tolerance, **options)
    comparator.fit(sets[5:], lookup_oracle(sets, values), landmarks=sets[:5])
    return comparator, sets.to_matrix(), values


def within_tolerance(rows, wrong, tolerance):
    low = rows[:, -1] < 0
    minority = all(2 * wrong[side].sum() < side.sum() for side in (low, ~low))
    return minority and wrong.sum() <= tolerance * len(rows)


@pytest.mark.filterwarnings("ignore:(no pair|the separators)")
@pytest.mark.parametrize("options", [{}, {"solver": "lp"}, {"sparse": True}, {"exact": True}])
@given(seed=st.integers(0, 10**6), tolerance=st.sampled_from([0.1, 0.25, 0.49]))
def test_every_kept_separator_is_within_tolerance(options, seed, tolerance):
    comparator, matrix, values = fit_small(seed, tolerance, **options)
    marks, fit = np.sort(values[:5]), comparator._fit.separators
    for (i, j), weights, threshold in zip(fit.pairs, fit.weights, fit.thresholds, strict=True):
        side = 1 * (values >= marks[j]) - (values <= marks[i])
        wrong = side * (matrix @ weights - threshold) <= 0
        assert within_tolerance(side[side != 0, None], wrong[side != 0], tolerance)


@pytest.mark.filterwarnings("ignore:(no pair|the separators)")
@settings(max_examples=25)
@given(seed=st.integers(0, 10**6), tolerance=st.sampled_from([0.1, 0.16]))
def test_the_exact_pairs_equal_brute_force(seed, tolerance):
    def some_few_can_go(rows):
        choices = combinations(range(len(rows)), 2)
        flags = (
            np.isin(np.arange(len(rows)), wrong) for wrong in [(), *range(len(rows)), *choices]
        )
        allowed = (wrong for wrong in flags if within_tolerance(rows, wrong, tolerance))
        return any(has_positive_direction(rows[~wrong]) for wrong in allowed)

    comparator, matrix, values = fit_small(seed, tolerance, exact=True)
    assert comparator.pairs_.tolist() == minimal_pairs(matrix, values, values[:5], some_few_can_go)


def test_an_exact_search_that_runs_out_of_time_says_so():
    with pytest.warns(pl.PairlearnWarning) as caught:
        noisy_fit(0.02, 800, exact=True, time_limit=1e-6)
    assert "ran out of time" in str(caught[0].message)


def test_an_exact_search_is_refused_for_large_inputs():
    with pytest.raises(pl.errors.InputError, match="exact=True is limited"):
        noisy_fit(0.1, exact=True)


@pytest.mark.filterwarnings("ignore:the separators leave")
def test_poelwijk_with_linear_features_is_usable():
    f = functions.Table.from_sets(*measured_function("poelwijk_fluorescence"))
    comparator = pl.LandmarkComparator(n_landmarks=30, tolerance=0.25, random_state=0)
    comparator.fit(pl.Sets.random(13, 2000, random_state=1), oracles.from_function(f))
    score = held_out(comparator, f, pl.Sets.random(13, 40_000, random_state=2))
    assert score.decided > 0.7
    assert score.among_decided > 0.7
