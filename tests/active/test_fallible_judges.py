"""Chances, skips, and many questions in flight."""

import itertools
import pickle
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import kendalltau

import pairlearn as pl
from pairlearn.errors import InputError, OracleError, PairlearnWarning, Unanswerable
from support import Recording, posix_only, start_python

BY_VALUE = pl.oracles.from_function(float)


def test_chances_teach_more_than_outcomes_and_are_kept(tmp_path):
    rng = np.random.default_rng(0)
    worth = rng.normal(0, 1.5, 60)
    with pl.ActiveLearner(range(60), log=tmp_path / "log", random_state=0) as soft:
        soft.run(lambda a, b: expit(worth[a] - worth[b]), budget=240).save(tmp_path / "saved")
    hard = pl.ActiveLearner(range(60), random_state=0)
    hard.run(lambda a, b: BY_VALUE(worth[a] - worth[b], rng.logistic()), budget=240)
    taus = [kendalltau(each.utility(range(60)), worth)[0] for each in (soft, hard)]
    assert taus[0] > taus[1] + 0.1
    chances = [expit(worth[each.first] - worth[each.second]) for each in soft.answers]
    assert [each.chance for each in soft.answers] == chances
    assert [each.outcome == "first" for each in soft.answers] == [each > 0.5 for each in chances]
    assert list(soft.to_comparisons().first_wins) == chances
    assert list(pl.read_comparisons(tmp_path / "log").first_wins) == chances
    assert pl.load(tmp_path / "saved").answers == soft.answers
    with pl.ActiveLearner(range(60), log=tmp_path / "log") as resumed:
        assert resumed.answers == soft.answers


def test_a_sure_chance_is_an_outcome_and_an_even_one_says_nothing():
    def utilities(oracle):
        learner = pl.ActiveLearner(range(8), pl.strategies.Random(), random_state=0)
        return learner.run(oracle, budget=20).utility(range(8))

    assert utilities(lambda a, b: float(a > b)) == pytest.approx(utilities(BY_VALUE))
    assert utilities(lambda a, b: 0.5) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("answer", [True, 1, 0, np.True_, np.int64(1), 1.5, -0.1, np.nan, None])
def test_what_is_no_chance(answer):
    learner = pl.ActiveLearner(range(3))
    with pytest.raises(OracleError, match="an answer must be"):
        learner.tell(learner.ask(), answer)
    learner.tell(learner.ask(), np.float32(0.25))


def test_an_exact_strategy_takes_no_chance():
    learner = pl.ActiveLearner(range(3), pl.strategies.Exact())
    with pytest.raises(OracleError, match="Only the noisy strategies"):
        learner.tell(learner.ask(), 1.0)


def refusing(*things):
    def oracle(first, second):
        if first in things or second in things:
            raise Unanswerable("filtered")
        return BY_VALUE(first, second)

    return Recording(oracle)


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize(
    "strategy", [pl.strategies.Informative(repeats=True), pl.strategies.Top(3, repeats=True)]
)
def test_a_thing_that_cannot_be_judged_is_soon_left_alone(strategy, workers, tmp_path):
    oracle = refusing(7)
    with (
        pl.ActiveLearner(range(40), strategy, log=tmp_path / "log", random_state=0) as learner,
        pytest.warns(PairlearnWarning, match=r"skipped \(last: filtered\).* about 7 was"),
    ):
        learner.run(oracle, budget=200, workers=workers)
    skipped = Counter(frozenset(pair) for pair in oracle.asked if 7 in pair)
    assert learner.n_questions == 200 == len(oracle.asked) - skipped.total()
    assert 2 <= skipped.total() <= 8 and set(skipped.values()) == {1}
    assert pl.read_comparisons(tmp_path / "log").weights.sum() == 200


def test_a_skipped_pair_never_comes_again():
    learner = pl.ActiveLearner(range(3), pl.strategies.Informative(repeats=True))
    for _ in range(3):
        learner.skip(question := learner.ask())
    assert learner.ask() is None and learner.n_questions == 0
    with pytest.raises(pl.errors.StaleQuestionError):
        learner.skip(question)


def test_an_exact_run_that_a_skip_blocks_says_so():
    learner = pl.ActiveLearner(range(12), pl.strategies.Exact(), random_state=0)
    with pytest.warns(PairlearnWarning, match="unproved"):
        learner.run(refusing(5))
    learner.retire([5])
    assert learner.run(refusing(5)).ranking() == [11, 10, 9, 8, 7, 6, 4, 3, 2, 1, 0]


def test_skips_are_bounded():
    oracle = refusing(*range(50))
    with pytest.raises(OracleError, match="20 of 20 questions were skipped"):
        pl.ActiveLearner(range(50)).run(oracle, budget=1000)
    with pytest.raises(OracleError, match="6 of"):
        pl.ActiveLearner(range(99)).run(oracle, budget=1000, max_skips=5)


def test_so_many_questions_are_in_flight_and_no_more_than_the_budget():
    barrier = threading.Barrier(8, timeout=60)

    def together(first, second):
        barrier.wait()
        return BY_VALUE(first, second)

    learner = pl.ActiveLearner(range(50)).run(oracle := Recording(together), budget=64, workers=8)
    assert learner.n_questions == oracle.n_distinct == len(oracle.asked) == 64


@pytest.mark.parametrize("strategy", [pl.strategies.Exact(), pl.strategies.Sequential()])
def test_an_executor_serves_the_exact_strategies_and_stays_open(strategy):
    with ThreadPoolExecutor(4) as threads:
        learner = pl.ActiveLearner(range(30), strategy).run(BY_VALUE, workers=threads)
        assert learner.ranking() == threads.submit(list, range(29, -1, -1)).result()


BEGUN = []


def first_call_fails(first, second):
    """The workers are threads of this process, so they share the list."""
    BEGUN.append(call := object())
    while len(BEGUN) < 4:
        time.sleep(0.01)
    if BEGUN[0] is call:
        raise KeyError("out of credit")
    time.sleep(0.5)
    return BY_VALUE(first, second)


def test_a_dask_cluster_answers_and_keeps_what_was_in_flight():
    from distributed import Client

    local = {"processes": False, "dashboard_address": None, "protocol": "inproc://"}
    with Client(n_workers=1, threads_per_worker=4, **local) as dask:
        learner, workers = pl.ActiveLearner(range(20)), dask.get_executor()
        with pytest.raises(KeyError):
            learner.run(first_call_fails, budget=4, workers=workers)
        assert learner.n_questions == 3
        assert learner.run(BY_VALUE, budget=60, workers=workers).n_questions == 60


def test_after_an_error_calls_that_have_not_begun_are_not_made():
    calls = itertools.count()

    def oracle(first, second):
        if not next(calls):
            raise KeyError("mine")
        time.sleep(0.1)
        return BY_VALUE(first, second)

    learner = pl.ActiveLearner(range(50))
    with ThreadPoolExecutor(2) as threads, pytest.raises(KeyError):
        learner.run(oracle, budget=200, workers=threads, in_flight=200)
    assert learner.n_questions == next(calls) - 1 < 100


@pytest.mark.parametrize("fault", [KeyError("mine"), KeyboardInterrupt(), "no answer"])
def test_a_failure_keeps_what_was_in_flight(fault):
    calls, paid = itertools.count(), []

    def oracle(first, second):
        if next(calls) == 20:
            if isinstance(fault, str):
                return fault
            raise fault
        time.sleep(0.02)
        paid.append((first, second))
        return BY_VALUE(first, second)

    learner = pl.ActiveLearner(range(50))
    with pytest.raises(OracleError if isinstance(fault, str) else type(fault)):
        learner.run(oracle, budget=500, workers=8)
    assert sorted(paid) == sorted((each.first, each.second) for each in learner.answers)
    assert learner.run(BY_VALUE, budget=60, workers=3).n_questions == 60


@posix_only
def test_ctrl_c_keeps_what_was_in_flight(tmp_path):
    code = """
        import os, sys, time, pairlearn as pl
        def oracle(first, second):
            os.write(1, b"paid\\n")
            time.sleep(0.2)
            return float(first > second)
        try:
            pl.ActiveLearner(range(99), log=sys.argv[1]).run(oracle, budget=900, workers=16)
        except KeyboardInterrupt:
            sys.exit(130)
    """
    with start_python(code, tmp_path / "log") as process:
        lines = [process.stdout.readline() for _ in range(40)]
        process.send_signal(signal.SIGINT)
        lines += process.stdout.readlines()
    assert process.returncode == 130
    assert len(pl.read_comparisons(tmp_path / "log")) == len(lines) < 900


@pytest.mark.parametrize("options", [{"workers": 0}, {"workers": "4"}, {"max_skips": -1}])
def test_bad_options(options):
    with pytest.raises(InputError, match=next(iter(options))):
        pl.ActiveLearner(range(3)).run(BY_VALUE, budget=1, **options)


def test_a_logged_oracle_among_threads_pays_once_for_each_pair(tmp_path):
    def slow(first, second):
        time.sleep(0.01)
        return first / (first + second)

    pairs, oracle = list(itertools.permutations(range(1, 9), 2)) * 2, Recording(slow)
    with pl.oracles.logged(oracle, tmp_path / "log") as logged, ThreadPoolExecutor(16) as threads:
        answers = list(threads.map(logged, *zip(*pairs, strict=True)))
    assert answers == pytest.approx([a / (a + b) for a, b in pairs])
    assert len(oracle.asked) == 28 == len(pl.read_comparisons(tmp_path / "log"))
    with pickle.loads(pickle.dumps(pl.oracles.logged(BY_VALUE, tmp_path / "log"))) as again:
        assert [again(*pair) for pair in pairs] == answers


def test_a_users_own_attributes_make_no_model_judge(tmp_path):
    oracle = Mock(side_effect=BY_VALUE, _judge={"model": object()})
    with pl.ActiveLearner(range(5), log=tmp_path / "log") as learner:
        assert learner.run(oracle, budget=3).n_questions == 3
    assert "judged" not in (tmp_path / "log").read_text()


def test_a_noisy_oracle_reverses_a_chance():
    assert pl.oracles.noisy(lambda a, b: 0.75, flip=1)(1, 2) == 0.25
