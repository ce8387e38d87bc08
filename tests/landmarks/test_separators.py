"""Every engine and kind of features against HiGHS, and the separators as users read them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import pairlearn as pl
from pairlearn import features, oracles
from pairlearn.errors import InputError
from reference.landmarks import encode, minimal_pairs
from support import Recording, lookup_oracle

pytestmark = pytest.mark.filterwarnings("ignore:(no pair|all landmarks|the separators)")
SEEDS = st.integers(0, 10**6)


def fitted(matrix, values, n_landmarks=5, **options):
    sets = pl.Sets.from_matrix(matrix)
    oracle = lookup_oracle(sets, values)
    return pl.LandmarkComparator(**options).fit(sets, oracle, landmarks=sets[:n_landmarks])


def above(comparator, described):
    """By `separators_` alone. `described` has a column for each feature, by name."""
    frame = comparator.separators_
    weights = frame.drop(columns=["lower", "upper", "threshold"])
    scores = pd.DataFrame(described)[weights.columns].to_numpy(float) @ weights.to_numpy().T
    return scores > frame["threshold"].to_numpy()


def assert_right(comparator, matrix, described, values, n_landmarks=5):
    marks = np.unique(values[:n_landmarks])
    assert comparator.pairs_.tolist() == minimal_pairs(described, values, marks)
    sides = above(comparator, described)
    for (lower, upper), is_above in zip(comparator.pairs_, sides.T, strict=True):
        assert is_above[values >= marks[upper]].all()
        assert not is_above[values <= marks[lower]].any()
    assert np.array_equal(comparator.utility(matrix), sides.sum(axis=1))


@pytest.mark.parametrize(
    ("n", "n_sets", "density"),
    [(40, 400, 0.5), (120, 420, 0.3), (200, 700, 0.015), (600, 150, 0.5), (3000, 300, 0.001)],
)
@settings(max_examples=3)
@given(seed=SEEDS, noise=st.sampled_from([0, 0.3, 3]))
def test_narrow_wide_and_sparse_rows_keep_the_pairs_of_highs(n, n_sets, density, seed, noise):
    rng = np.random.default_rng(seed)
    matrix = rng.permutation(np.unique(rng.random((n_sets, n)) < density, axis=0))
    sums = matrix @ rng.lognormal(size=n)
    values = sums + noise * sums.std() * rng.normal(size=len(sums))
    assert_right(fitted(matrix, values, 4), matrix, matrix, values, 4)


def test_a_small_conflict_among_wide_rows_is_found():
    """Two elements that are worthless together, and nothing else that a sum could not express."""
    rng = np.random.default_rng(0)
    matrix = np.zeros((400, 2000), bool)
    matrix[[0, 1, 2, 2], [0, 1, 0, 1]] = True
    matrix[4:, 2:] = rng.random((396, 1998)) < 0.005
    values = matrix @ rng.random(2000)
    values[:4] = 3, 4, 1, 0
    assert_right(fitted(matrix, values, 9), matrix, matrix, values, 9)


@pytest.mark.parametrize("options", [{}, {"solver": "lp"}, {"sparse": True}])
@settings(max_examples=8)
@given(seed=SEEDS, width=st.sampled_from([1, 3, 12]), noise=st.sampled_from([0, 0.2]))
def test_own_features_in_any_units_keep_the_pairs_of_highs(options, seed, width, noise):
    rng = np.random.default_rng(seed)
    matrix = (rng.permutation(1024)[:90, None] >> np.arange(10)) & 1
    plain = rng.normal(size=(90, width)) * (rng.random((90, width)) < rng.uniform(0.5, 2, width))
    values = plain @ rng.normal(size=width) + noise * rng.normal(size=90)
    offsets = rng.choice([0, 1e4], width)
    given_as = (plain + offsets) * 10.0 ** rng.integers(-9, 10, width)
    table = dict(zip(pl.Sets.from_matrix(matrix), given_as, strict=True))
    comparator = fitted(matrix, values, features=table.__getitem__, **options)
    assert comparator.pairs_.tolist() == minimal_pairs(plain, values, values[:5])
    assert np.array_equal(comparator.utility(matrix), above(comparator, given_as).sum(axis=1))


@pytest.mark.parametrize("tolerance", [0, 0.1])
def test_own_features_that_are_bits_keep_the_pairs_of_the_map(tolerance):
    rng = np.random.default_rng(1)
    matrix = rng.random((300, 150)) < 0.02
    values = np.sqrt(matrix @ rng.random(150))

    def indicators(members):
        return np.isin(np.arange(150), list(members))

    own = fitted(matrix, values, features=indicators, tolerance=tolerance)
    mapped = fitted(matrix, values, tolerance=tolerance)
    assert len(own.pairs_) > 2
    assert np.array_equal(own.pairs_, mapped.pairs_)
    first, second = np.split(rng.random((1000, 150)) < 0.02, 2)
    assert np.array_equal(own.verdicts(first, second), mapped.verdicts(first, second))
    assert np.array_equal(own.compare(first, second), mapped.compare(first, second))
    assert set(own.verdicts(first, second)) >= {-1, 0, 1}


@settings(max_examples=10)
@given(seed=SEEDS)
def test_a_sparse_separator_has_the_least_l1_length_of_highs(seed):
    rng = np.random.default_rng(seed)
    matrix = (rng.permutation(512)[:70, None] >> np.arange(9)) & 1
    encoded = encode(matrix, 2, "and")
    values = encoded @ (rng.normal(size=45) * (rng.random(45) < 0.3)) + matrix[:, 0]
    comparator = fitted(matrix, values, features=features.Interactions(2), sparse=True)
    marks, frame = np.unique(values[:5]), comparator.separators_
    for (lower, upper), weights in zip(comparator.pairs_, frame.to_numpy()[:, 3:], strict=True):
        low, high = encoded[values <= marks[lower]], encoded[values >= marks[upper]]
        half_gap = ((high @ weights).min() - (low @ weights).max()) / 2
        signs = np.r_[-np.ones(len(low)), np.ones(len(high))][:, None]
        rows = np.vstack([low, high]) * signs
        constraints = np.hstack([rows, -rows, signs, -signs])
        least = linprog(np.r_[np.ones(90), 0, 0], -constraints, -np.ones(len(rows))).fun
        assert np.abs(weights).sum() / half_gap == pytest.approx(least, rel=1e-4)


def test_separators_name_their_features_and_rank_counts_them():
    f = pl.functions.Additive({"tent": 8, "lower": 4, "fuel": 2, ("a", 1): 1})
    matrix = (np.arange(16)[:, None] >> np.arange(4)) & 1
    sets = pl.Sets.from_matrix(matrix, elements=f.elements)
    comparator = pl.LandmarkComparator(features=features.Interactions(2, basis="or"))
    comparator.fit(sets, oracles.from_function(f), landmarks=sets)
    frame = comparator.separators_
    names = ["lower", "upper", "threshold", "tent", "'lower'", "fuel", ("a", 1), "tent | lower"]
    assert list(frame.columns[:8]) == names
    assert frame[["lower", "upper"]].to_numpy().tolist() == comparator.pairs_.tolist()
    assert np.array_equal(comparator.utility(sets), f(sets))
    assert comparator.rank(sets) == sorted(sets, key=f, reverse=True)
    assert comparator.rank([]) == []


def test_half_a_million_features_cost_what_the_sets_have(tmp_path):
    sets = pl.Sets.random(1000, 200, sizes=4, random_state=0)
    oracle = oracles.from_function(pl.functions.Additive.random(1000, random_state=0))
    comparator = pl.LandmarkComparator(features=features.Interactions(2), random_state=0)
    comparator.fit(sets, oracle).save(tmp_path / "model")
    assert len(comparator.pairs_) == len(comparator.landmarks_) - 1
    assert comparator.separators_.shape[1] <= 3 + 200 * (4 + 6)
    assert np.array_equal(pl.load(tmp_path / "model").utility(sets), comparator.utility(sets))


@pytest.mark.parametrize("kind", ["cut", "directed_cut"])
def test_a_cut_with_known_edges_is_linear_in_their_features(kind):
    rng = np.random.default_rng(0)
    edges = np.array([(node, (node + step) % 250) for node in range(250) for step in (1, 7)])
    matrix = rng.random((1200, 250)) < 0.5
    tails, heads = matrix[:, edges[:, 0]], matrix[:, edges[:, 1]]
    values = (tails ^ heads if kind == "cut" else tails & ~heads) @ rng.random(len(edges))
    sets = pl.Sets.from_matrix(matrix)
    comparator = pl.theory.comparator_for(kind, 250, support=edges, n_landmarks=6).comparator
    comparator.fit(sets, lookup_oracle(sets, values))
    assert len(comparator.pairs_) == 5
    assert comparator.separators_.shape[1] == 3 + (500 if kind == "cut" else 750)


def size_and_sum(members):
    return pd.Series({"size": len(members), "sum": sum(members)})


def test_own_features_have_names_and_say_why_they_cannot_be_saved(tmp_path):
    sets = pl.Sets.random(12, 150, random_state=0)
    comparator = pl.LandmarkComparator(features=size_and_sum, random_state=0)
    comparator.fit(sets, oracles.from_function(lambda members: sum(members) - 4 * len(members)))
    middle = comparator.separators_.iloc[len(comparator.pairs_) // 2]
    assert middle["size"] / middle["sum"] == pytest.approx(-4, abs=0.5)
    with pytest.raises(InputError, match="holds no code, so it cannot store size_and_sum"):
        comparator.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())
    copy = pickle.loads(pickle.dumps(comparator))
    assert np.array_equal(copy.utility(sets), comparator.utility(sets))
    assert len(comparator.compare([], [])) == 0


@pytest.mark.parametrize(
    ("describe", "message"),
    [
        (lambda members: None, "None, which is no vector"),
        (lambda members: "12", "no vector"),
        (lambda members: members, "no vector"),
        (lambda members: {"size": 1}, "no vector"),
        (lambda members: [1j], "no vector"),
        (lambda members: [[1], [2, 3]], "no vector"),
        (lambda members: [], "0 numbers"),
        (lambda members: np.eye(2), r"shape \(2, 2\)"),
        (lambda members: [1] * (1 + len(members)), "for another set"),
        (lambda members: [1, np.nan if 3 in members else 0], "nan at index 1"),
        (lambda members: [1.5e308 if 3 in members else -1.5e308], "too far apart"),
        (lambda members: pd.Series([1, 2], ["a", "b"][:: 1 - 2 * (3 in members)]), "another order"),
        (features.Linear, "features must be"),
    ],
)
def test_faulty_features_are_refused_before_any_question(describe, message):
    oracle = Recording(oracles.from_function(len))
    with pytest.raises(InputError, match=message):
        pl.LandmarkComparator(features=describe).fit(pl.Sets.random(6, 40, random_state=0), oracle)
    assert not oracle.asked


@pytest.mark.parametrize("describe", [None, lambda members: [0, 0], lambda members: 7])
def test_sets_with_no_feature_that_varies_are_never_told_apart(describe):
    sets = pl.Sets.from_iterables([set(), {1}] if describe else [set()] * 2, elements=range(200))
    comparator = pl.LandmarkComparator(features=describe).fit(sets, oracles.from_function(len))
    assert comparator.compare([{1}], [set()]).tolist() == [0]
    assert comparator.verdicts([{1}], [set()]).tolist() == [0]
    assert len(comparator.separators_) == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_tolerance_loses_no_perfect_separator_under_heavy_tails(seed):
    rng = np.random.default_rng(seed)
    prices, sets = rng.lognormal(0, 3, (200, 4)), pl.Sets.from_matrix(np.eye(200, dtype=bool))
    oracle = lookup_oracle(sets, prices @ rng.random(4))
    comparator = pl.LandmarkComparator(features=lambda one: prices[min(one)], tolerance=0.02)
    comparator.fit(sets, oracle, landmarks=sets[:10])
    assert comparator.pairs_.tolist() == [[lower, lower + 1] for lower in range(9)]
