"""The landmark fit and its predictions. Both sides start from arrays and pay for the oracle."""

from functools import partial
from itertools import combinations

import numpy as np
import pytest

import baselines
import pairlearn as pl

SMALL, LARGE = (50, 20_000, 60), (100, 100_000, 100)


def fit(workload, **options):
    covers, weights, sets, landmarks = workload
    oracle = pl.oracles.from_function(pl.functions.Coverage(covers, weights))
    return pl.LandmarkComparator(**options).fit(sets, oracle, landmarks=landmarks)


def placed(workload):
    covers, weights, sets, landmarks = workload
    everything = np.vstack([sets, landmarks])
    values = baselines.coverage_values(covers, weights, everything)
    return everything, *baselines.levels(values, values[len(sets) :])


@pytest.mark.parametrize(("size", "seed"), [(SMALL, 11), (SMALL, 12), (SMALL, 13), (LARGE, 11)])
def test_fit(race, figure, size, seed):
    workload, expected = baselines.coverage_workload(*size, seed), {}
    ours, theirs = race(
        lambda: fit(workload),
        lambda: expected.update(baselines.tuned_fit(*placed(workload))),
        rounds=10 if size == SMALL else 2,
    )
    assert list(map(tuple, fit(workload).pairs_)) == list(expected)
    figure(f"fit {size}, seed {seed}, against tuned_fit", theirs / ours, "x", least=40)


def small_sets(n, n_sets):
    """Sets of about three elements."""
    drawn = np.random.default_rng(1).random((n_sets + 28, n), np.float32) < 3 / n
    return *baselines.coverage_workload(n, 1, 1, 11)[:2], drawn[:n_sets], drawn[n_sets:]


def test_fit_of_small_sets(race, figure):
    workload, expected = small_sets(3000, 2000), {}
    ours, theirs = race(
        lambda: fit(workload),
        lambda: expected.update(baselines.tuned_fit(*placed(workload))),
        rounds=2,
    )
    assert list(map(tuple, fit(workload).pairs_)) == list(expected)
    figure("fit 2,000 sets of 3 in 3,000, against tuned_fit", theirs / ours, "x", least=10)


def test_fit_of_a_python_function(race, figure):
    sets = pl.Sets.random(50, 20_000, random_state=0)
    weights = np.random.default_rng(0).integers(1, 1000, 50).tolist()

    def value(members):
        return sum(weights[element] for element in members)

    def fit_of(function):
        return pl.LandmarkComparator(random_state=0).fit(sets, pl.oracles.from_function(function))

    ours, theirs = race(
        lambda: fit_of(value),
        lambda: (list(map(value, sets)), fit_of(pl.functions.Additive(weights))),
    )
    figure("fit of a Python function, over valuing each set once", ours / theirs, "x", most=1.5)


def test_fit_of_a_cut(race, figure):
    rng = np.random.default_rng(0)
    edges = np.array([rng.choice(1000, 2, replace=False) for _ in range(3000)])
    weights, sets = rng.random(len(edges)), pl.Sets.random(1000, 5000, random_state=0)

    def cuts(batch):
        matrix = batch.to_matrix()
        return (matrix[:, edges[:, 0]] ^ matrix[:, edges[:, 1]]) @ weights

    comparator = pl.theory.comparator_for("cut", 1000, support=edges, random_state=0).comparator
    oracle = pl.oracles.from_function(cuts, batched=True)
    ours, valuing = race(lambda: comparator.fit(sets, oracle), lambda: cuts(sets), rounds=2)
    assert len(comparator.pairs_) == len(comparator.landmarks_) - 1
    figure("fit a cut of 1,000 nodes, over valuing its 5,000 sets", ours / valuing, "x", most=25)


def test_sparse_separators(race, figure):
    workload = baselines.coverage_workload(22, 500, 18, 11)
    pairs = pl.features.Interactions(2, basis="or")
    sparse, dense = race(
        lambda: fit(workload, features=pairs, sparse=True), lambda: fit(workload, features=pairs)
    )
    figure("sparse=True with 253 features, over the plain fit", sparse / dense, "x", most=50)


def test_fit_by_lp_alone(race, figure):
    workload = baselines.coverage_workload(*SMALL, 11)
    ours, theirs = race(
        lambda: fit(workload, solver="lp"), lambda: baselines.tuned_fit(*placed(workload)), rounds=2
    )
    figure(f"fit {SMALL} with solver='lp', against tuned_fit", theirs / ours, "x")


def test_fit_as_printed(race, figure):
    workload = baselines.coverage_workload(*SMALL, 11)
    sets, level, m = placed(workload)
    pairs = list(combinations(range(m), 2))
    sample = np.random.default_rng(0).choice(pairs, 20, replace=False)
    ours, theirs = race(
        lambda: fit(workload),
        lambda: [baselines.literal_separable(sets, level, i, j) for i, j in sample],
        baseline_rounds=1,
    )
    estimate = theirs / len(sample) * len(pairs)
    figure(f"fit {SMALL} against all {len(pairs)} LPs, estimated from 20", estimate / ours, "x")


def test_compare(race, figure):
    workload = baselines.coverage_workload(*SMALL, 11)
    comparator, separators = fit(workload), baselines.tuned_fit(*placed(workload))
    first, second = np.split(baselines.coverage_workload(50, 2_000_000, 0, 1)[2], 2)
    a, b = pl.Sets.from_matrix(first), pl.Sets.from_matrix(second)
    ours, theirs = race(
        lambda: comparator.compare(a, b),
        lambda: baselines.tuned_predict(separators, first, second),
        rounds=15,
    )
    figure("compare 1,000,000 pairs, against tuned_predict", theirs / ours, "x", least=8)


def prepared_fit(n_sets):
    return partial(fit, baselines.coverage_workload(50, n_sets, 60, 11))


def test_ten_times_the_sets(tenfold):
    tenfold("sets in a landmark fit", prepared_fit, 100_000, most_megabytes=300)


def prepared_small_sets(n, n_sets):
    covers, weights, *sides = small_sets(n, n_sets)
    return partial(fit, (covers, weights, *map(pl.Sets.from_matrix, sides)))


def test_ten_times_the_small_sets(tenfold):
    tenfold("sets of 3 in 3,000", partial(prepared_small_sets, 3000), 2000, most=15)


def test_ten_times_the_elements(tenfold):
    tenfold("elements, in sets of 3", partial(prepared_small_sets, n_sets=2000), 300, most=15)


def prepared_compare(n_pairs):
    sides = (pl.Sets.random(50, n_pairs, random_state=seed) for seed in range(2))
    return partial(fit(baselines.coverage_workload(*SMALL, 11)).compare, *sides)


def test_ten_times_the_pairs(tenfold):
    tenfold("pairs compared", prepared_compare, 1_000_000)


def test_two_threads(race, figure):
    workload = baselines.coverage_workload(*LARGE, 11)
    two, one = race(lambda: fit(workload, n_jobs=2), lambda: fit(workload))
    figure(f"fit {LARGE} with n_jobs=2, against one thread", one / two, "x", least=1.6)
