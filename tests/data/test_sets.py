import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from pairlearn import Sets
from pairlearn.errors import InputError


@given(width=st.sampled_from([1, 7, 63, 64, 65, 130]), seed=st.integers(0, 999))
def test_every_way_in_gives_the_same_sets(width, seed):
    matrix = np.random.default_rng(seed).random((9, width)) < 0.4
    expected = [frozenset(np.flatnonzero(row).tolist()) for row in matrix]
    for sets in [
        Sets.from_matrix(matrix),
        Sets.from_matrix(np.asfortranarray(matrix)),
        Sets.from_matrix(np.repeat(matrix, 2, axis=1)[:, ::2]),
        Sets.from_matrix(matrix.astype(float).tolist()),
        Sets.from_matrix(scipy.sparse.coo_array(matrix)),
        Sets.from_iterables(expected, elements=range(width)),
        pickle.loads(pickle.dumps(Sets.from_matrix(matrix))),
    ]:
        assert list(sets) == expected
        assert sets[-1] == expected[-1]
        assert list(sets[[4, 2]]) == [expected[4], expected[2]]
        assert np.array_equal(sets.to_matrix(), matrix)
        assert np.array_equal(sets.sizes, matrix.sum(axis=1))


def test_labels():
    assert Sets.from_iterables([{10, 9}, {2}]).elements == (2, 9, 10)
    assert Sets.from_iterables([{"b", 1}, {"a"}]).elements == (1, "a", "b")
    assert Sets.from_matrix(pd.DataFrame({"x": [1], "y": [0]}))[0] == {"x"}
    joined = Sets.concatenate([Sets.from_iterables([{"b"}]), Sets.from_iterables([{"a"}])])
    assert list(joined) == [{"b"}, {"a"}]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Sets.from_matrix([[0, 0.5]]), "row 0, column 1 is 0.5"),
        (lambda: Sets.from_matrix([[np.nan]]), "is nan"),
        (lambda: Sets.from_matrix([["1"]]), "is '1'"),
        (lambda: Sets.from_matrix([[0, pd.NA]]), "column 1 is <NA>"),
        (lambda: Sets.from_matrix([0, 1]), "2-D"),
        (lambda: Sets.from_matrix([[0, 1], [1]]), "equally long"),
        (lambda: Sets.from_matrix([[0, 1]], elements="ab"), "sequence of labels"),
        (lambda: Sets.from_matrix([[0, 1]], elements=["a", "a"]), "duplicate"),
        (lambda: Sets.from_matrix([[0, 1]], elements=["a"]), "2 columns"),
        (lambda: Sets.from_iterables(["tent"]), "row 0 is 'tent', not a set"),
        (lambda: Sets.from_iterables([{float("nan")}]), "missing"),
        (lambda: Sets.from_iterables([{"a"}, {"b"}], elements=["a"]), "row 1 .* element 'b'"),
        (lambda: Sets.random(4, 2, sizes=5), "sizes"),
        (lambda: Sets.random(4, 2, sizes="normal"), "sizes"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ("binomial", np.array([1, 3, 3, 1]) / 8),
        ("uniform-size", [0.25] * 4),
        ("log-uniform-size", [0, *np.diff(np.log([1, 2, 3, 4])) / np.log(4)]),
        (2, [0, 0, 1, 0]),
    ],
)
def test_random_sizes_follow_their_law(sizes, expected):
    sets = Sets.random(3, 20_000, sizes=sizes, random_state=0)
    assert np.bincount(sets.sizes, minlength=4) / len(sets) == pytest.approx(expected, abs=0.015)
    assert np.ptp(sets.to_matrix().mean(axis=0)) < 0.02
    assert sets == Sets.random(3, 20_000, sizes=sizes, random_state=0)
