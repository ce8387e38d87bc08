import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pairlearn as pl
from baselines import coverage_workload, levels, tuned_fit, tuned_predict
from pairlearn import features, functions, oracles
from reference.landmarks import encode, minimal_pairs
from support import Recording, held_out, lookup_oracle, measured_function

ignore_weak_fits = pytest.mark.filterwarnings("ignore:(no pair|all landmarks|the separators)")


def draw_problem(n, seed, kind, n_sets, n_landmarks):
    rng = np.random.default_rng(seed)
    total = n_sets + n_landmarks
    matrix = rng.random((total, n)) < rng.random((total, 1))
    if kind == "duplicates":
        matrix = matrix[rng.integers(12, size=total)]
    sums = matrix @ rng.integers(-3, 9, n)
    values = {
        "additive": sums,
        "duplicates": sums % 7,
        "ties": np.abs(sums) // (1 + n // 2),
        "constant": np.zeros(total),
        "coverage": (matrix @ (rng.random((n, 9)) < 2 / n)) @ rng.integers(1, 9, 9),
        "wild": (matrix @ rng.integers(1000, size=n)) % 5,
    }[kind]
    return matrix, values.astype(float)


def assert_matches_twin(matrix, values, n_landmarks, encoded, **options):
    sets = pl.Sets.from_matrix(matrix)
    value_of = dict(zip(sets, values, strict=True))
    comparator = pl.LandmarkComparator(**options)
    comparator.fit(sets[n_landmarks:], lookup_oracle(sets, values), landmarks=sets[:n_landmarks])
    marks = np.unique(values[:n_landmarks])
    assert [value_of[landmark] for landmark in comparator.landmarks_] == list(marks)
    assert comparator.pairs_.tolist() == minimal_pairs(encoded, values, marks)
    for i, j in comparator.pairs_:
        low, high = np.flatnonzero(values <= marks[i]), np.flatnonzero(values >= marks[j])
        verdicts = comparator.verdicts(sets[np.resize(high, 400)], sets[np.resize(low, 400)])
        assert set(verdicts) <= {pl.Verdict.FIRST, pl.Verdict.BOTH}


KINDS = st.sampled_from(["additive", "duplicates", "ties", "constant", "coverage", "wild"])


@ignore_weak_fits
@pytest.mark.parametrize("solver", ["auto", "lp"])
@pytest.mark.parametrize("n", [1, 2, 7, 63, 64, 65, 130])
@settings(max_examples=12)
@given(seed=st.integers(0, 10**6), kind=KINDS, per_element=st.sampled_from([1, 3]))
def test_pairs_equal_the_literal_twins(n, solver, seed, kind, per_element):
    n_landmarks = 5 if n > 7 else 12
    matrix, values = draw_problem(n, seed, kind, 30 + per_element * n, n_landmarks)
    assert_matches_twin(matrix, values, n_landmarks, matrix, solver=solver)


@ignore_weak_fits
@pytest.mark.parametrize("solver", ["auto", "lp"])
@pytest.mark.parametrize("basis", ["and", "or", "parity"])
@settings(max_examples=10)
@given(seed=st.integers(0, 10**6), kind=KINDS)
def test_pairs_equal_the_twins_with_richer_features(solver, basis, seed, kind):
    matrix, values = draw_problem(7, seed, kind, 150, 8)
    degree_two = (
        features.Fourier(degree=2) if basis == "parity" else features.Interactions(2, basis=basis)
    )
    encoded = encode(matrix, 2, basis)
    assert_matches_twin(matrix, values, 8, encoded, features=degree_two, solver=solver)


@pytest.fixture(scope="module")
def workload():
    covers, weights, sets, landmarks = coverage_workload(20, 3000, 45, seed=5)
    return functions.Coverage(covers, weights), sets, landmarks


def fit(workload, **options):
    f, sets, landmarks = workload
    comparator = pl.LandmarkComparator(**options)
    return comparator.fit(sets, oracles.from_function(f), landmarks=landmarks)


UNSEEN = pl.Sets.random(20, 6000, sizes="uniform-size", random_state=9)
A, B, C = UNSEEN[:2000], UNSEEN[2000:4000], UNSEEN[4000:]


@pytest.mark.parametrize("solver", ["auto", "lp"])
def test_a_sweep_of_many_stretches_equals_the_highs_sweep(workload, solver):
    f, sets, landmarks = workload
    everything = np.vstack([sets, landmarks])
    expected = tuned_fit(everything, *levels(f(everything), f(landmarks)))
    comparator = fit(workload, solver=solver)
    assert list(map(tuple, comparator.pairs_)) == list(expected)
    assert held_out(comparator, f, UNSEEN).overall > 0.9


def test_compare_is_antisymmetric_and_transitive(workload):
    comparator = fit(workload)
    ab, bc, ac = comparator.compare(A, B), comparator.compare(B, C), comparator.compare(A, C)
    assert ab.dtype == np.int8
    assert np.array_equal(ab, -comparator.compare(B, A))
    chained = (ab >= 0) & (bc >= 0)
    assert np.array_equal(ac[chained], np.sign(ab + bc)[chained])


def test_compare_agrees_with_step_seven_where_one_direction_fires(workload):
    comparator = fit(workload)
    verdicts, signs = comparator.verdicts(A, B), comparator.compare(A, B)
    assert set(verdicts) == set(pl.Verdict)
    single = verdicts != pl.Verdict.BOTH
    assert np.array_equal(verdicts[single], signs[single])


def test_results_do_not_depend_on_threads_layout_or_storage(workload, tmp_path):
    f, sets, landmarks = workload
    plain = fit(workload)
    plain.save(tmp_path / "model")
    in_python = pl.LandmarkComparator().fit(
        sets, Recording(oracles.from_function(f)), landmarks=landmarks
    )
    variants = [
        fit(workload, n_jobs=2),
        fit(workload, n_jobs=7),
        fit((f, np.asfortranarray(sets), np.asfortranarray(landmarks, dtype=float))),
        fit((f, pd.DataFrame(sets), pd.DataFrame(landmarks).iloc[:, ::-1])),
        in_python,
        pl.load(tmp_path / "model"),
        pickle.loads(pickle.dumps(plain)),
    ]
    for variant in variants:
        assert variant.landmarks_ == plain.landmarks_
        assert variant.n_queries_ == plain.n_queries_
        assert np.array_equal(variant.pairs_, plain.pairs_)
        assert np.array_equal(variant.verdicts(A, B), plain.verdicts(A, B))
        assert np.array_equal(variant.compare(A, B), plain.compare(A, B))


def test_questions_are_few_counted_and_never_repeated():
    sets = pl.Sets.random(9, 1500, random_state=0)
    oracle = Recording(oracles.from_function(functions.Additive(np.arange(9) ** 2)))
    comparator = pl.LandmarkComparator(n_landmarks=31, random_state=0).fit(sets, oracle)
    assert comparator.n_queries_ == len(oracle.asked) == oracle.n_distinct
    assert all(first != second for first, second in oracle.asked)
    assert comparator.n_queries_ <= len(set(sets)) * math.log2(32)


def test_ties_with_a_landmark_are_trained_on():
    """The strict reading of step 4 leaves both sides empty when f is one bit."""
    f = functions.Additive([1, 0, 0, 0, 0])
    comparator = pl.LandmarkComparator(n_landmarks=10, random_state=0)
    comparator.fit(pl.Sets.random(5, 200, random_state=0), oracles.from_function(f))
    assert comparator.pairs_.tolist() == [[0, 1]]
    assert held_out(comparator, f, pl.Sets.random(5, 400, random_state=1)).overall == 1


def test_elements_match_by_label():
    f = functions.Additive({"tent": 8, "stove": 4, "fuel": 2, "lamp": 1})
    matrix = pl.Sets.random(4, 100, random_state=0).to_matrix()
    sets = pl.Sets.from_matrix(matrix, elements=["lamp", "tent", "fuel", "stove"])
    comparator = pl.LandmarkComparator(n_landmarks=100).fit(sets, oracles.from_function(f))
    assert list(comparator.compare([{"tent"}, {"lamp"}], [{"stove", "fuel"}, {"fuel"}])) == [1, -1]


def test_running_out_of_time_is_reported_and_not_read_as_inseparable(workload):
    with pytest.warns(pl.PairlearnWarning) as caught:
        fit(workload, solver="lp", time_limit=1e-9)
    assert "ran out of time" in str(caught[0].message)


@pytest.mark.filterwarnings("ignore:the separators leave")
def test_poelwijk_is_learned_as_well_as_by_the_baseline():
    sets, values = measured_function("poelwijk_fluorescence")
    encoded, oracle = encode(sets.to_matrix(), 2, "and"), lookup_oracle(sets, values)
    ours, theirs = [], []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        seen, unseen = np.split(rng.permutation(len(sets)), [2030])
        a, b = rng.choice(unseen, (2, 20_000))
        comparator = pl.LandmarkComparator(features=features.Interactions(2))
        comparator.fit(sets[seen[30:]], oracle, landmarks=sets[seen[:30]])
        separators = tuned_fit(encoded[seen], *levels(values[seen], values[seen[:30]]))
        truth = values[a] - values[b]
        ours.append(pl.metrics.accuracy(comparator.compare(sets[a], sets[b]), truth))
        theirs.append(pl.metrics.accuracy(tuned_predict(separators, encoded[a], encoded[b]), truth))
    print("ours", np.mean(ours, axis=0), "baseline", np.mean(theirs, axis=0))
    assert np.mean(ours, axis=0)[0] >= np.mean(theirs, axis=0)[0] - 0.01


def test_poelwijk_with_linear_features_says_what_to_try():
    sets, values = measured_function("poelwijk_fluorescence")
    sample = sets[np.random.default_rng(0).permutation(len(sets))[:2000]]
    with pytest.warns(pl.PairlearnWarning, match=r"Interactions\(2\).*tolerance"):
        pl.LandmarkComparator(n_landmarks=30, random_state=0).fit(
            sample, lookup_oracle(sets, values)
        )
