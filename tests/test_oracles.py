import pickle
from itertools import combinations

import numpy as np
import pytest

from pairlearn import Outcome, errors, oracles
from support import Recording, start_python

BY_VALUE = oracles.from_function(float)
PAIRS = list(combinations(range(90), 2))


@pytest.mark.parametrize("oracle", [BY_VALUE, oracles.from_leq(lambda a, b: a <= b)])
def test_higher_is_better(oracle):
    assert [oracle(2, 1), oracle(1, 2), oracle(1, 1)] == [
        Outcome.FIRST,
        Outcome.SECOND,
        Outcome.TIE,
    ]


@pytest.mark.parametrize("value", [np.nan, "1", None, np.ones(2)])
def test_a_function_must_give_numbers(value):
    with pytest.raises(errors.OracleError, match="not a number"):
        oracles.from_function(lambda thing: value)(1, 2)


def test_persistent_flips_belong_to_the_unordered_pair():
    oracle = oracles.noisy(BY_VALUE, flip=0.2, random_state=0)
    copy = pickle.loads(pickle.dumps(oracle))
    flipped = [oracle(a, b) == Outcome.FIRST for a, b in PAIRS]
    assert np.mean(flipped) == pytest.approx(0.2, abs=0.02)
    assert [copy(np.int64(b), a) == Outcome.SECOND for a, b in PAIRS[::-1]] == flipped[::-1]
    assert {oracle(a, a) for a in range(50)} == {Outcome.TIE}


def test_fresh_flips_vary():
    oracle = oracles.noisy(BY_VALUE, flip=0.3, persistent=False, random_state=0)
    share = np.mean([oracle(1, 2) == Outcome.FIRST for _ in range(4000)])
    assert share == pytest.approx(0.3, abs=0.03)


def test_a_log_answers_either_order_after_reopening(tmp_path):
    things = [frozenset({"a", 1}), frozenset({("x", 2)}), "007", 7]
    with oracles.logged(lambda a, b: Outcome.FIRST, tmp_path / "log") as oracle:
        for pair in combinations(things, 2):
            oracle(*pair)
    inner = Recording(BY_VALUE)
    again = oracles.logged(inner, tmp_path / "log")
    assert {again(b, a) for a, b in combinations(things, 2)} == {Outcome.SECOND}
    assert not inner.asked


def test_a_log_cut_at_any_byte_keeps_its_whole_answers(tmp_path):
    path = tmp_path / "log"
    with oracles.logged(BY_VALUE, path) as oracle:
        oracle(1, 2), oracle(3, 2)
    content = path.read_bytes()
    for length in range(len(content)):
        path.write_bytes(content[:length])
        inner = Recording(BY_VALUE)
        with oracles.logged(inner, path) as oracle:
            oracle(1, 2), oracle(3, 2)
        assert len(inner.asked) == 2 - max(0, content[:length].count(b"}") - 1)
        assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"my notes", "not a pairlearn-oracle-log"),
        (b'{"a": 1}\n', "not a pairlearn-oracle-log"),
        (b'{"format": "pairlearn-oracle-log", "version": 99}\n', "upgrade"),
        (b'{"format": "pairlearn-oracle-log", "version": 1}\n{"fi\n{}\n', "line 2 is damaged"),
        (b'{"format": "pairlearn-oracle-log", "version": 1}\n{"first": 1}\n', "line 2 is damaged"),
    ],
)
def test_a_foreign_or_damaged_log_is_refused_and_left_alone(tmp_path, content, message):
    (tmp_path / "log").write_bytes(content)
    with pytest.raises(errors.FileFormatError, match=message):
        oracles.logged(BY_VALUE, tmp_path / "log")
    assert (tmp_path / "log").read_bytes() == content


def test_a_log_in_use_by_another_process_is_refused(tmp_path):
    code = """
        import sys, pairlearn as pl
        try:
            pl.oracles.logged(print, sys.argv[1])
        except pl.errors.LogInUseError:
            print("refused")
    """
    with oracles.logged(BY_VALUE, tmp_path / "log"), start_python(code, tmp_path / "log") as child:
        assert child.communicate()[0] == "refused\n"


def test_oracles_in_one_process_share_a_log(tmp_path):
    inner = Recording(BY_VALUE)
    old, new = (oracles.logged(inner, tmp_path / "log") for _ in range(2))
    new(1, 2), old(2, 1), old(3, 4), new(4, 3), pickle.loads(pickle.dumps(old))(5, 6), new(5, 6)
    assert inner.asked == [(1, 2), (3, 4)]


def test_a_thing_that_cannot_be_logged_is_not_asked_about(tmp_path):
    inner = Recording(BY_VALUE)
    with pytest.raises(errors.InputError, match="cannot be stored"):
        oracles.logged(inner, tmp_path / "log")(object(), 1)
    assert not inner.asked
