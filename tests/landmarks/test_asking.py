"""How a landmark fit treats its oracle, and the answers that it keeps."""

import itertools
import multiprocessing
import threading
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction

import numpy as np
import pytest

import pairlearn as pl
from pairlearn import errors, oracles
from pairlearn._data.outcome import Unreachable
from reference.landmarks import place_one_at_a_time
from support import ROOT, Recording, held_out, posix_only

pytestmark = pytest.mark.filterwarnings("ignore:(no pair|the separators)")

WEIGHTS = np.arange(1, 13) ** 3
F = pl.functions.Additive(WEIGHTS)
SETS = pl.Sets.from_matrix(np.unique(pl.Sets.random(12, 160, random_state=0).to_matrix(), axis=0))
ORACLE = oracles.from_function(F)


def worth(members):
    return sum(int(WEIGHTS[each]) for each in members)


def worths(sets):
    return sets.to_matrix() @ WEIGHTS


def by_pairs(first, second):
    return ORACLE(first, second)


def never(*things):
    pytest.fail("asked again")


def fit(oracle, tolerance=0.0, **options):
    return pl.LandmarkComparator(tolerance=tolerance, random_state=0).fit(SETS, oracle, **options)


def told(comparator):
    answers = comparator.answers_
    return list(zip(answers.first, answers.second, answers.first_wins, strict=True))


def assert_same(one, other):
    assert (one.landmarks_, told(one)) == (other.landmarks_, told(other))
    assert np.array_equal(one.pairs_, other.pairs_)


class Counting:
    def __init__(self, function):
        self.function, self.calls = function, []

    def __call__(self, given):
        self.calls.append(given)
        return self.function(given)


def test_answers_are_all_that_was_told_with_chances_as_given(tmp_path):
    said = []

    def judge(first, second):
        lead = worth(first) - worth(second)
        if len(said) % 50 == 49 and (first, second) not in skipped and len(skipped) < 6:
            skipped.append((first, second))
            said.append(None)
            raise errors.Unanswerable("unsure")
        chance = float(1 / (1 + np.exp(-lead / 300)))
        said.append((first, second, chance if lead % 2 else (np.sign(lead) + 1) / 2))
        return chance if lead % 2 else ORACLE(first, second)

    skipped = []
    with pytest.warns(pl.PairlearnWarning, match="sets are left out.*unsure"):
        comparator = fit(judge, tolerance=0.1)
    comparator.save(tmp_path / "model")
    for copy in comparator, pl.load(tmp_path / "model"):
        assert Counter(told(copy)) == Counter(filter(None, said))
        assert copy.n_queries_ == len(said) - 6
    assert held_out(comparator, F, pl.Sets.random(12, 2000, random_state=1)).overall > 0.85


def test_answers_take_about_the_room_of_their_sets(tmp_path):
    comparator = pl.LandmarkComparator(random_state=0)
    comparator.fit(pl.Sets.random(20, 20_000, random_state=0), oracles.from_function(len))
    comparator.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 20 * 20_000
    answers = comparator.answers_
    assert len(answers) == comparator.n_queries_
    assert np.array_equal(
        2 * answers.first_wins - 1, np.sign(answers.first.sizes - answers.second.sizes)
    )


def test_the_model_is_that_of_the_answers_and_decides_what_compare_leaves():
    f, unseen = (
        pl.functions.Coverage.random(12, random_state=0),
        pl.Sets.random(12, 4000, random_state=1),
    )
    oracle = Recording(oracles.from_function(f))
    with pytest.warns(pl.PairlearnWarning, match=r"undecided.*richer features.*model\(\)"):
        comparator = pl.LandmarkComparator(random_state=0)
        comparator.fit(pl.Sets.random(12, 400, random_state=0), oracle)
    first, second = map(list, zip(*oracle.asked, strict=True))
    data = pl.Comparisons(first, second, list(map(oracle.oracle, first, second)))
    by_hand = held_out(pl.PreferenceModel().fit(data), f, unseen).overall
    assert held_out(comparator.model(), f, unseen).overall == pytest.approx(by_hand, abs=0.01)
    assert by_hand > held_out(comparator, f, unseen).overall + 0.05


def test_a_file_without_answers_says_so(tmp_path):
    pl.load(ROOT / "tests" / "fixtures" / "v1" / "landmarks.pairlearn").save(tmp_path / "again")
    with pytest.raises(errors.NotFittedError, match="kept no answers: fit it again"):
        pl.load(tmp_path / "again").model()


@pytest.mark.parametrize("wrap", [lambda ask: ask, oracles.from_function])
def test_eight_workers_keep_eight_calls_in_flight(wrap):
    together, numbers = threading.Barrier(8, timeout=30), itertools.count()

    def slow(*things):
        if 64 <= next(numbers) < 128:  # once the landmarks are sorted
            together.wait()
        return ORACLE(*things) if len(things) == 2 else worth(*things)

    assert_same(fit(wrap(slow), workers=8), fit(ORACLE))


@pytest.mark.parametrize("persistent", [True, False])
@pytest.mark.parametrize("inner", [by_pairs, oracles.from_function(worth)])
def test_workers_change_nothing_under_noise(inner, persistent):
    def noisy(oracle):
        return oracles.noisy(oracle, flip=0.1, persistent=persistent, random_state=0)

    assert_same(fit(noisy(inner), 0.2, workers=8), fit(noisy(ORACLE), 0.2))


@posix_only
def test_processes_serve_a_logged_oracle(tmp_path):
    inners = by_pairs, oracles.from_function(worth), oracles.from_function(worths, batched=True)
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        for name, inner in enumerate(inners):
            with oracles.logged(inner, tmp_path / str(name)) as logged:
                assert_same(fit(logged, workers=pool), fit(ORACLE))
            assert_same(fit(oracles.logged(never, tmp_path / str(name))), fit(ORACLE))


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("layers", ["", "log", "noise", "log noise", "noise log"])
def test_a_function_values_each_set_once(layers, batched, workers, tmp_path):
    function = Counting(worths if batched else worth)
    oracle = oracles.from_function(function, batched=batched)
    for layer in layers.split():
        is_log = layer == "log"
        oracle = (
            oracles.logged(oracle, tmp_path / "log") if is_log else oracles.noisy(oracle, flip=0)
        )
    comparator = pl.LandmarkComparator(random_state=0)
    comparator.fit(pl.Sets.concatenate([SETS, SETS]), oracle, landmarks=SETS[::12], workers=workers)
    assert Counter(itertools.chain(*function.calls) if batched else function.calls) == Counter(SETS)
    n_rounds = 2 if "log" in layers else 1  # the landmarks go first
    assert len(function.calls) == (n_rounds * workers if batched else len(SETS))
    assert_same(comparator, fit(ORACLE, landmarks=SETS[::12]))


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize(
    "exact", [lambda v: 2**62 + v, lambda v: 10**400 + v, lambda v: 1 + Fraction(v, 10**30)]
)
def test_values_compare_exactly(exact, batched):
    def value(given):
        return [exact(worth(each)) for each in given] if batched else exact(worth(given))

    assert_same(fit(oracles.from_function(value, batched=batched)), fit(ORACLE))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda sets: 1.0, "a number for each of its .* sets, not 1.0"),
        (lambda sets: sets.to_matrix(), r"not the shape \(\d+, 12\)"),
        (lambda sets: np.where(sets.sizes == 6, np.nan, 1), "gave nan for frozenset"),
        (lambda sets: ["1"] * len(sets), "not a number"),
    ],
)
def test_a_batched_function_must_give_a_number_for_each_set(function, message):
    with pytest.raises(errors.OracleError, match=message):
        fit(oracles.from_function(function, batched=True))


def test_a_batched_function_serves_a_learner_with_all_elements(tmp_path):
    oracle = oracles.logged(oracles.from_function(worths, batched=True), tmp_path / "log")
    learner = pl.ActiveLearner(SETS[:8], strategy=pl.strategies.Exact())
    learner.run(oracles.noisy(oracle, flip=0))
    assert learner.ranking() == sorted(SETS[:8], key=worth, reverse=True)


@pytest.mark.parametrize("bad", [0, 3, 70])
@pytest.mark.parametrize("kind", ["pairs", "function", "batched", "logged"])
def test_a_set_that_cannot_be_judged_costs_only_itself(kind, bad, tmp_path):
    def checked(function):
        def call(*given):
            if SETS[bad] in (given[0] if kind == "batched" else given):
                raise errors.Unanswerable("diverged")
            return function(*given)

        return call

    oracle = {
        "pairs": checked(ORACLE),
        "function": oracles.from_function(checked(worth)),
        "batched": oracles.from_function(checked(worths), batched=True),
        "logged": oracles.logged(oracles.from_function(checked(worth)), tmp_path / "log"),
    }[kind]
    with pytest.warns(pl.PairlearnWarning, match=f"1 of {len(SETS)} sets are left out.*diverged"):
        answers = fit(oracle, landmarks=SETS[:12]).answers_
    assert {*answers.first, *answers.second} == set(SETS) - {SETS[bad]}


@pytest.mark.parametrize("wrap", [lambda ask: ask, oracles.from_function])
@pytest.mark.parametrize(
    ("failure", "message"), [(errors.Unanswerable, "20 of 20"), (Unreachable, "10 calls in a row")]
)
def test_an_oracle_that_never_answers_stops_the_fit(wrap, failure, message):
    def refuse(*things):
        raise failure("down")

    with pytest.raises(errors.OracleError, match=f"{message}.*down"):
        fit(wrap(refuse))


@pytest.mark.parametrize("wrap", [lambda ask: ask, oracles.from_function])
def test_a_short_outage_costs_nothing(wrap):
    numbers = itertools.count()

    def flaky(*things):
        if next(numbers) in (5, 6, 100, 101, 102):
            raise Unreachable("down")
        return ORACLE(*things) if len(things) == 2 else worth(*things)

    assert_same(fit(wrap(flaky)), fit(ORACLE))


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize("wrap", [lambda ask: ask, oracles.from_function])
def test_a_stopped_fit_pays_again_only_for_the_values_of_landmarks(wrap, workers, tmp_path):
    numbers, paid = itertools.count(), []

    def simulate(*things):
        if next(numbers) == 100:
            raise KeyboardInterrupt
        paid.append(things)
        return ORACLE(*things) if len(things) == 2 else worth(*things)

    with pytest.raises(KeyboardInterrupt):
        fit(oracles.logged(wrap(simulate), tmp_path / "log"), workers=workers)
    comparator = fit(oracles.logged(wrap(simulate), tmp_path / "log"), workers=workers)
    assert_same(comparator, fit(ORACLE))
    repeated = {things for things, count in Counter(paid).items() if count > 1}
    assert repeated <= {(landmark,) for landmark in comparator.landmarks_}
    assert_same(fit(oracles.logged(wrap(never), tmp_path / "log")), comparator)


def test_a_resumed_fit_does_without_a_landmark_that_was_skipped(tmp_path):
    numbers = itertools.count()

    def judge(first, second):
        if next(numbers) == 9:
            raise errors.Unanswerable("once")
        return ORACLE(first, second)

    with pytest.warns(pl.PairlearnWarning, match="left out"):
        fits = [fit(oracles.logged(each, tmp_path / "log")) for each in (judge, never)]
    assert_same(*fits)


@pytest.mark.parametrize("n_placed", [40, len(SETS)])
def test_a_log_of_an_earlier_release_is_used_whole(n_placed, tmp_path):
    noisy = Recording(oracles.noisy(ORACLE, flip=0.2, random_state=0))
    landmarks, others = list(SETS[::10]), [each for each in SETS if each not in SETS[::10]]
    marks = place_one_at_a_time(
        landmarks, others[:n_placed], oracles.logged(noisy, tmp_path / "log")
    )
    comparator = fit(oracles.logged(noisy, tmp_path / "log"), landmarks=landmarks, workers=3)
    assert list(comparator.landmarks_) == marks
    assert len(noisy.asked) == comparator.n_queries_


def test_bad_workers_are_refused():
    with pytest.raises(errors.InputError, match="workers"):
        fit(ORACLE, workers=0)


@pytest.mark.filterwarnings("ignore:.*left out")
def test_a_log_that_lacks_only_skipped_questions_fits_again(tmp_path):
    def picky(first, second):
        if {0, 1} <= first or {0, 1} <= second:
            raise errors.Unanswerable("no")
        return ORACLE(first, second)

    assert sum({0, 1} <= each for each in SETS) > 30
    with oracles.logged(picky, tmp_path / "log") as logged:
        assert told(fit(logged)) == told(fit(logged))


def test_an_error_at_the_landmarks_wastes_no_other_value(tmp_path):
    valued, landmarks = [], SETS[:8]

    def failing(sets):
        if landmarks[0] in list(sets):
            raise RuntimeError("down")
        valued.extend(sets)
        return worths(sets)

    oracle = oracles.from_function(failing, batched=True)
    with oracles.logged(oracle, tmp_path / "log") as logged, pytest.raises(RuntimeError):
        fit(logged, landmarks=landmarks, workers=4)
    assert set(valued) <= set(landmarks)


def test_ctrl_c_as_the_workers_start_leaves_none_asking(monkeypatch):
    start, started, oracle = threading.Thread.start, [], Recording(by_pairs)

    def interrupted(thread):
        monkeypatch.undo()
        start(thread)
        started.append(thread)
        raise KeyboardInterrupt

    monkeypatch.setattr(threading.Thread, "start", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fit(oracle, workers=2)
    n_asked = len(oracle.asked)
    started[0].join(30)
    assert len(oracle.asked) == n_asked


def test_separators_that_go_against_many_answers_warn():
    sets = pl.Sets.random(25, 1000, sizes=5, random_state=0)
    serves = np.random.default_rng(0).random((40, 25)) ** 3
    oracle = oracles.from_function(lambda sites: serves[:, sorted(sites)].max(axis=1).sum())
    with pytest.warns(pl.PairlearnWarning, match=r"\d% against the answers.*model\(\)"):
        pl.LandmarkComparator(tolerance=0.2, random_state=0).fit(sets, oracle)
