"""Each row of Tables 1 and 2 keeps its promise, on problems where the promise is not empty."""

import numpy as np
import pytest

import pairlearn as pl
from pairlearn import features, oracles, theory
from pairlearn import functions as fn
from pairlearn.experiments._set_functions import class_example, unseen_pairs
from support import held_out


@pytest.mark.parametrize("name", theory.FUNCTION_CLASSES)
def test_separated_pairs_are_ordered(name):
    rng = np.random.default_rng(0)
    f, parameters = class_example(name, rng)
    promise = theory.comparator_for(name, 16, n_landmarks=50, random_state=rng, **parameters)
    seen = pl.Sets.random(16, 4000, random_state=rng)
    promise.comparator.fit(seen, oracles.from_function(f))
    first, second = unseen_pairs(seen, 5000, rng)
    separated = promise.covers(f(first), f(second))
    truth = (f(first) - f(second))[separated]
    assert separated.mean() >= 0.1
    assert pl.metrics.accuracy((first.sizes - second.sizes)[separated], truth).overall < 0.9
    assert (
        pl.metrics.accuracy(promise.comparator.compare(first, second)[separated], truth).overall
        >= 0.9
    )


def test_coverage_of_any_degree_is_exact_for_small_n():
    f, sets = (
        fn.Coverage.random(6, degree=6, random_state=0),
        pl.Sets.random(6, 800, random_state=0),
    )
    comparator = theory.comparator_for("coverage", 6).comparator
    comparator.fit(sets, oracles.from_function(f), landmarks=sets)
    assert held_out(comparator, f, sets).overall == 1


@pytest.mark.parametrize("kind", [fn.LimitedInteractions, fn.FourierSparse])
def test_exactly_linear_classes_reach_97_percent(kind):
    f = kind.random(20, degree=2, n_terms=60, random_state=4)
    comparator = pl.LandmarkComparator(
        features=features.Fourier(degree=2), n_landmarks=90, n_jobs=2, random_state=0
    )
    comparator.fit(pl.Sets.random(20, 10_000, random_state=5), oracles.from_function(f))
    assert held_out(comparator, f, pl.Sets.random(20, 40_000, random_state=6)).overall >= 0.97


def test_sparse_separators_need_a_quarter_of_the_sets():
    f = fn.FourierSparse.random(20, degree=2, n_terms=5, random_state=0)  # of 210 candidates

    def accuracy(n_sets, **parameters):
        promise = theory.comparator_for(
            "fourier", 20, degree=2, n_landmarks=20, random_state=0, **parameters
        )
        promise.comparator.fit(pl.Sets.random(20, n_sets, random_state=1), oracles.from_function(f))
        return held_out(promise.comparator, f, pl.Sets.random(20, 10_000, random_state=2)).overall

    assert accuracy(120, n_nonzero=5) > accuracy(480)


@pytest.mark.parametrize(
    "f",
    [
        fn.HardMatroid.random(random_state=0),
        fn.HardXOS.random(random_state=0),
        fn.HardMatroid.random(curvature=0.5, random_state=0),
    ],
    ids=["theorem 5", "theorem 6", "theorem 7"],
)
def test_the_hard_families_cannot_be_learned(f):
    members = f.members[np.random.default_rng(1).permutation(len(f.members))]
    seen, unseen = members[:400], members[400:]
    comparator = pl.LandmarkComparator(features=features.Interactions(2), random_state=0)
    comparator.fit(seen, oracles.from_function(f))
    assert held_out(comparator, f, seen).overall == 1
    score = held_out(
        comparator, f, unseen[np.random.default_rng(2).integers(len(unseen), size=20_000)]
    )
    assert score.overall + (1 - score.decided) / 2 == pytest.approx(0.5, abs=0.05)
