import multiprocessing
import signal

import numpy as np
import pytest

import pairlearn as pl
from pairlearn import errors, features, functions, oracles
from support import Recording, posix_only, start_python

SETS = pl.Sets.random(12, 300, random_state=0)
ORACLE = oracles.from_function(functions.Additive(np.arange(12.0) ** 1.5))


@pytest.mark.parametrize(
    ("options", "sets", "message"),
    [
        ({"n_landmarks": 20}, SETS[:5], "too few sets"),
        ({}, SETS[:1], "too few sets"),
        ({}, [], "too few sets"),
        ({"n_landmarks": 1}, SETS, "n_landmarks"),
        ({"n_landmarks": 2.5}, SETS, "n_landmarks"),
        ({"solver": "fast"}, SETS, "solver"),
        ({"n_jobs": 0}, SETS, "n_jobs"),
        ({"time_limit": -1}, SETS, "time_limit"),
        ({"random_state": "x"}, SETS, "random_state"),
        ({"features": "auto"}, SETS, "features must be"),
        ({"features": features.Fourier(support=[{"x"}])}, SETS, "unknown element 'x'"),
        ({"features": features.Interactions(500)}, pl.Sets.random(1000, 9), "limit is 1,000,000"),
        ({"features": features.Fourier()}, pl.Sets.random(40, 9), "limit is 1,000,000"),
        ({}, [[0, 1], [2, 0]], "row 1, column 0 is 2"),
    ],
)
def test_bad_input_is_refused_before_any_question(options, sets, message):
    oracle = Recording(ORACLE)
    with pytest.raises(errors.InputError, match=message):
        pl.LandmarkComparator(**options).fit(sets, oracle)
    assert not oracle.asked


def test_bad_input_to_compare():
    with pytest.raises(errors.NotFittedError):
        pl.LandmarkComparator().compare(SETS, SETS)
    comparator = pl.LandmarkComparator(random_state=0).fit(SETS, ORACLE)
    with pytest.raises(errors.InputError, match="second: row 1 has the unknown element 99"):
        comparator.compare([{1}, {2}], [{1}, {99}])
    with pytest.raises(errors.InputError, match="first has 300 and second has 2"):
        comparator.compare(SETS, SETS[:2])
    with pytest.raises(errors.InputError, match="3 columns"):
        comparator.compare(np.ones((1, 3)), np.ones((1, 3)))
    assert len(comparator.compare([], [])) == 0


@pytest.mark.parametrize("answer", [True, np.False_, 1, None, "yes"])
def test_an_oracle_must_answer_with_an_outcome(answer):
    with pytest.raises(errors.OracleError, match="from_function.*from_leq"):
        pl.LandmarkComparator().fit(SETS, lambda first, second: answer)


def test_the_oracles_own_exception_passes_through():
    failure = KeyError("mine")

    def oracle(first, second):
        raise failure

    with pytest.raises(KeyError) as caught:
        pl.LandmarkComparator().fit(SETS, oracle)
    assert caught.value is failure


@pytest.mark.filterwarnings("ignore::pairlearn.errors.PairlearnWarning")
@pytest.mark.parametrize("solver", ["auto", "lp"])
@pytest.mark.parametrize("seed", range(5))
def test_an_inconsistent_oracle_still_gives_an_order(solver, seed):
    rng, outcomes = np.random.default_rng(seed), list(pl.Outcome)
    comparator = pl.LandmarkComparator(solver=solver, random_state=seed)
    comparator.fit(SETS, lambda first, second: outcomes[rng.integers(2 + seed % 2)])
    assert np.array_equal(
        comparator.compare(SETS, SETS[::-1]), -comparator.compare(SETS[::-1], SETS)
    )


@posix_only
@pytest.mark.parametrize("solver", ["auto", "lp"])
def test_ctrl_c_stops_a_fit_that_would_take_minutes(solver):
    code = """
        import os, signal, sys, threading, numpy as np, pairlearn as pl
        f = pl.functions.Additive(np.arange(70))
        comparator = pl.LandmarkComparator(features=pl.features.Interactions(2), solver=sys.argv[1])
        sets = pl.Sets.random(70, 100_000, random_state=0)
        threading.Timer(0.7, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            comparator.fit(sets, pl.oracles.from_function(f))
        except KeyboardInterrupt:
            print("interrupted")
    """
    with start_python(code, solver) as child:
        try:
            assert child.communicate(timeout=60)[0] == "interrupted\n"
        finally:
            child.kill()


@posix_only
def test_a_killed_unseeded_fit_resumes_and_every_answer_counts(tmp_path):
    code = """
        import os, signal, sys, numpy as np, pairlearn as pl
        truth = pl.oracles.from_function(pl.functions.Additive(np.arange(12.0) ** 1.5))
        answers = iter(range(500))
        def oracle(first, second):
            if next(answers, None) is None:
                os.kill(os.getpid(), signal.SIGKILL)
            return truth(first, second)
        sets = pl.Sets.random(12, 300, random_state=0)
        pl.LandmarkComparator().fit(sets, pl.oracles.logged(oracle, sys.argv[1]))
    """
    with start_python(code, tmp_path / "log") as child:
        assert child.wait() == -signal.SIGKILL
    oracle = Recording(ORACLE)
    comparator = pl.LandmarkComparator().fit(SETS, oracles.logged(oracle, tmp_path / "log"))
    assert len(oracle.asked) == comparator.n_queries_ - 500


def pairs_with_two_threads():
    return pl.LandmarkComparator(n_jobs=2, random_state=0).fit(SETS, ORACLE).pairs_.tolist()


@posix_only
def test_fitting_works_in_a_forked_child():
    expected = pairs_with_two_threads()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(pairs_with_two_threads).get(timeout=60) == expected
