import math
import pickle

import numpy as np
import pytest

import pairlearn as pl
from pairlearn import functions, oracles
from support import Recording


def monotone_submodular_tables(n, k, start=()):
    """Every one with values in 0..k, built up a set at a time."""
    s = len(start)
    if s == 2**n:
        yield start
        return
    bits = [1 << i for i in range(n) if s >> i & 1]
    least = max((start[s ^ a] for a in bits), default=0)
    bounds = [start[s ^ a] + start[s ^ b] - start[s ^ a ^ b] for a in bits for b in bits if a < b]
    for value in range(least, min([k, *bounds]) + 1):
        yield from monotone_submodular_tables(n, k, (*start, value))


@pytest.mark.parametrize(
    ("n", "k", "alpha"),
    [(3, 1, 1), (5, 1, 1), (3, 2, 1), (4, 2, 1), (4, 3, 1), (4, 2, 2), (4, 3, 2), (3, 5, 3)],
)
def test_every_monotone_submodular_function(n, k, alpha):
    sets = pl.Sets.from_matrix((np.arange(2**n)[:, None] >> np.arange(n)) & 1)
    a, b = np.indices((2**n, 2**n)).reshape(2, -1)
    n_small = sum(math.comb(n, size) for size in range(math.ceil(k / alpha) + 1))
    tables = list(monotone_submodular_tables(n, k))
    assert len(tables) == 2**n + 1 if k == 1 else len(tables) > 2**n
    for table in map(np.array, tables):
        oracle = Recording(oracles.from_function(functions.Table(table)))
        comparator = pl.MembershipComparator(max_value=k, alpha=alpha).fit(n, oracle)
        apart = np.maximum(table[a], table[b]) > alpha * np.minimum(table[a], table[b])
        promised = apart | (alpha == 1)
        assert np.array_equal(
            comparator.compare(sets[a], sets[b])[promised], np.sign(table[a] - table[b])[promised]
        )
        assert comparator.n_queries_ == len(oracle.asked)
        assert comparator.n_queries_ <= (n if k == 1 else n_small * math.ceil(math.log2(k + 2)))


def test_labels_survive_storage(tmp_path):
    f = functions.BudgetAdditive({"a": 2, "b": 1, "c": 0}, 2)
    comparator = pl.MembershipComparator(max_value=2).fit(f.elements, oracles.from_function(f))
    comparator.save(tmp_path / "model")
    for copy in (pl.load(tmp_path / "model"), pickle.loads(pickle.dumps(comparator))):
        assert list(copy.compare([{"a"}, {"c"}, {"a", "b"}], [{"b", "c"}, {"b"}, {"a"}])) == [
            1,
            -1,
            0,
        ]


@pytest.mark.parametrize(
    ("table", "k", "message"),
    [
        ([0, 1, 1, 0], 2, "not monotone"),
        ([1, 0], 1, "not monotone"),
        ([0, 1, 2, 3], 2, "max_value"),
        ([0, 0, 0, 1], 2, "not submodular: 0 adds nothing to the empty set, but does to {1}"),
        ([0, 1, 1, 1, 1, 2, 2, 3], 3, "not submodular"),
    ],
)
def test_a_function_outside_the_class_draws_a_warning(table, k, message):
    f = functions.Table(table)
    with pytest.warns(pl.PairlearnWarning, match=message):
        pl.MembershipComparator(max_value=k).fit(f.elements, oracles.from_function(f))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_value": 0}, "max_value"),
        ({"max_value": 2, "alpha": 0.5}, "alpha"),
        ({"max_value": 30}, "limit"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(pl.errors.InputError, match=message):
        pl.MembershipComparator(**options).fit(100, oracles.from_function(len))


def test_a_skip_stops_a_fit_that_promises_every_comparison():
    def value(members):
        if members == {1, 2}:
            raise pl.errors.Unanswerable("no licence")
        return len(members)

    with pytest.raises(pl.errors.OracleError, match="skipped.*no licence"):
        pl.MembershipComparator(max_value=2).fit(4, oracles.from_function(value))
