"""The exact strategies with an error rate, and the spot check of their walls."""

import copy
import itertools
import re
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import nnls

import pairlearn as pl
from pairlearn import features, oracles
from pairlearn.errors import InputError, Unanswerable
from pairlearn.strategies import Exact, Informative, Sequential
from support import Recording

FLIPPED = {"first": "second", "second": "first", "tie": "first"}


class Slipping:
    """Right but for the calls with these numbers, and never wrong twice about one pair."""

    def __init__(self, scores, slips=()):
        self.honest, self.slips = oracles.from_function(scores.item), set(slips)
        self.calls, self.wronged = itertools.count(), set()

    def __call__(self, first, second):
        outcome, pair = self.honest(first, second), frozenset((first, second))
        if next(self.calls) not in self.slips or pair in self.wronged:
            return outcome
        self.wronged.add(pair)
        return pl.Outcome(FLIPPED[outcome.value])


def problem(kind, seed, n=40):
    """Things, their scores, and the options of a strategy that can express those."""
    rng = np.random.default_rng(seed)
    items = rng.integers(-3, 4, (n, 3)) if "ties" in kind else rng.normal(size=(n, 3))
    target = rng.integers(1, 4, 3) if "ties" in kind else rng.normal(size=3)
    linear, closeness = items @ target, -((items - target) ** 2).sum(axis=1)
    return {
        "list": (range(n), linear, {}),
        "list with ties": (range(n), linear, {}),
        "linear": (items, linear, {}),
        "linear with ties": (items, linear, {}),
        "ideal point": (items, closeness, {"ideal_point": True}),
        "polynomial": (items, linear**2, {"features": features.Polynomial(2)}),
        "radial": (items, np.sin(linear), {"features": features.RBF()}),
    }[kind]


KINDS = ["list", "list with ties", "linear", "linear with ties", "ideal point", "polynomial"]
every_problem = pytest.mark.parametrize("kind", [*KINDS, "radial"])
both_strategies = pytest.mark.parametrize("strategy", [Exact, Sequential])


def is_right(learner, scores, among=None):
    rows = np.arange(len(scores)) if among is None else np.array(among)
    a, b = (rows[side] for side in np.triu_indices(len(rows), 1))
    return np.array_equal(learner.compare(a, b), np.sign(scores[a] - scores[b]))


@every_problem
@both_strategies
@settings(max_examples=10)
@given(
    seed=st.integers(0, 10**6),
    slips=st.sets(st.integers(0, 60), max_size=4),
    batch=st.sampled_from([1, 5]),
)
def test_slips_that_are_not_repeated_never_spoil_the_ranking(kind, strategy, seed, slips, batch):
    things, scores, options = problem(kind, seed)
    learner = pl.ActiveLearner(things, strategy(error_rate=0.05, **options), random_state=seed)
    judge, last_sides = Slipping(scores, slips), {}
    while questions := learner.ask_batch(batch):
        assert learner.settled < 1 or batch > 1
        for question in reversed(questions):
            sides = question.alternatives
            assert last_sides.get(frozenset(sides)) != sides
            last_sides[frozenset(sides)] = sides
            learner.tell(question, judge(*sides))
    assert is_right(learner, scores)
    assert learner.ranking() == np.argsort(-scores, kind="stable").tolist()
    assert learner.settled == 1


@pytest.mark.parametrize("slip", [0, 3, 11])
def test_a_slip_is_mended_under_a_bound_on_smoothness(slip):
    items = np.arange(14.0)[:, None] * [1, 0] + np.random.default_rng(0).random((14, 2)) * [0, 1]
    scores = items[:, 0] * 1.1
    learner = pl.ActiveLearner(items, Sequential(smoothness=1e4, error_rate=0.05), random_state=0)
    assert is_right(learner.run(Slipping(scores, [slip])), scores)


@pytest.mark.filterwarnings("ignore:the answers keep")
@pytest.mark.parametrize(
    ("kind", "strategy"), [("list", Exact), ("linear", Exact), ("ideal point", Sequential)]
)
def test_the_ranking_is_rarely_wrong_at_the_stated_rate(kind, strategy):
    def run(seed, error_rate):
        things, scores, options = problem(kind, seed, n=25)
        judge = oracles.from_function(scores.item)
        judge = oracles.noisy(judge, flip=0.08, persistent=False, random_state=seed)
        learner = pl.ActiveLearner(things, strategy(error_rate=error_rate, **options))
        return is_right(learner.run(judge), scores)

    assert sum(run(seed, 0.08) for seed in range(100)) >= 90
    assert sum(run(seed, 0) for seed in range(100)) <= 50


def walls_by_nnls(items, answers):
    rows = [items[it.first] - items[it.second] for it in answers]
    rows = np.array(
        [row if it.outcome == "first" else -row for row, it in zip(rows, answers, strict=True)]
    )
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    residuals = [nnls(np.delete(rows, k, 0).T, rows[k])[1] for k in range(len(rows))]
    return {
        frozenset(it.alternatives)
        for it, left in zip(answers, residuals, strict=True)
        if left > 1e-10
    }


@both_strategies
@settings(max_examples=10)
@given(seed=st.integers(0, 10**6))
def test_a_spot_check_asks_the_walls_first_with_their_sides_changed(strategy, seed):
    items, scores, _ = problem("linear", seed)
    learner = pl.ActiveLearner(items, strategy(), random_state=seed).run(Slipping(scores))
    answers, judge = learner.answers, Recording(Slipping(scores))
    walls = walls_by_nnls(items, answers)
    assert learner.spot_check(judge, 30).n_checked == 30
    assert set(map(frozenset, judge.asked[: len(walls)])) == walls
    assert not {it.alternatives for it in answers} & set(judge.asked)
    assert set(map(frozenset, judge.asked[len(walls) :])).isdisjoint(
        frozenset(it.alternatives) for it in answers
    )


@pytest.mark.filterwarnings("ignore:the answer to question")
@pytest.mark.parametrize("kind", ["list", "linear"])
def test_a_slip_is_found_by_a_spot_check_and_mended_from_the_same_log(kind, tmp_path):
    things, scores, _ = problem(kind, 1, n=20)
    judge, log = Slipping(scores, [2]), tmp_path / "log"
    with pl.ActiveLearner(things, Exact(), log=log, random_state=0) as learner:
        assert not is_right(learner.run(judge), scores)
        with pytest.warns(pl.PairlearnWarning, match="error_rate"):
            (mismatch,) = learner.spot_check(judge, 19 if kind == "list" else 6).mismatches
    assert {frozenset(mismatch.alternatives)} == judge.wronged
    with pl.ActiveLearner(things, Exact(error_rate=0.02), log=log) as learner:
        assert is_right(learner.run(judge), scores)


def test_a_short_spot_check_still_tests_the_model():
    items, scores, _ = problem("linear", 0, n=200)
    learner = pl.ActiveLearner(items, Exact(), random_state=0).run(Slipping(scores))
    asked, judge = (
        {frozenset(it.alternatives) for it in learner.answers},
        Recording(Slipping(scores)),
    )
    learner.spot_check(judge, 3)
    assert [frozenset(pair) in asked for pair in judge.asked] == [True, True, False]


@pytest.mark.parametrize("kind", ["list with ties", "linear", "linear with ties"])
@both_strategies
def test_resuming_and_undo_ask_what_an_unbroken_run_asks(kind, strategy, tmp_path):
    things, scores, _ = problem(kind, 3, n=20)
    careful = strategy(error_rate=0.05)
    unbroken = pl.ActiveLearner(things, careful, random_state=0).run(Slipping(scores, [1, 4, 9]))
    for answer in unbroken.answers:
        with pl.ActiveLearner(things, careful, log=tmp_path / "log", random_state=0) as learner:
            assert learner.ask().alternatives == answer.alternatives
            learner.tell(learner.ask(), pl.Outcome(FLIPPED[answer.outcome.value]))
            learner.ask()
            learner.tell(learner.undo(), answer.outcome)
    learner.save(tmp_path / "saved")
    loaded = pl.load(tmp_path / "saved")
    assert (loaded.strategy, loaded.ask()) == (careful, None)
    assert is_right(loaded, scores)


@pytest.mark.parametrize("kind", ["list", "linear"])
@both_strategies
@pytest.mark.parametrize("seed", range(5))
def test_no_ranking_rests_on_a_slip_about_a_retired_thing(kind, strategy, seed):
    things, scores, _ = problem(kind, seed)
    learner = pl.ActiveLearner(things[:30], strategy(error_rate=0.05), random_state=seed)
    judge = Slipping(scores, [3])
    learner.run(judge, budget=5)
    retired = learner.answers[3].first
    learner.retire([retired])
    learner.run(judge).add(things[30:])
    assert is_right(learner.run(judge), scores, np.delete(np.arange(40), retired))


@pytest.mark.parametrize("kind", ["list", "list with ties"])
def test_a_finished_list_keeps_its_order_when_things_are_retired(kind):
    things, scores, _ = problem(kind, 0)
    learner = pl.ActiveLearner(things, Exact(error_rate=0.02), random_state=0)
    learner.run(Slipping(scores, [7, 30])).retire(range(8))
    assert (np.diff(scores[learner.ranking()]) <= 0).all()
    assert is_right(learner.run(Slipping(scores)), scores, range(8, 40))


@pytest.mark.parametrize("kind", ["linear", "linear with ties"])
@both_strategies
def test_a_ranking_finished_after_a_retired_slip_opens_finished(kind, strategy):
    for seed in range(80, 110):
        items, scores, _ = problem(kind, seed, n=20)
        learner = pl.ActiveLearner(items, strategy(error_rate=0.02), random_state=seed)
        judge = Slipping(scores, [slip := 2 + seed % 6])
        answers = learner.run(judge, budget=slip + 5).answers
        learner.retire([each.first for each in answers[slip : slip + 1]])
        replayed = copy.copy(learner.run(judge))
        assert (replayed.ask(), replayed.ranking()) == (None, learner.ranking())


@pytest.mark.parametrize("kind", ["list", "linear"])
def test_a_repeat_that_is_skipped_leaves_the_ranking_unproved(kind):
    things, scores, _ = problem(kind, 0, n=12)
    honest, times = oracles.from_function(scores.item), Counter()

    def weary(first, second):
        times[pair := frozenset((first, second))] += 1
        if times[pair] > 1:
            raise Unanswerable("I have answered that")
        return honest(first, second)

    with pytest.warns(pl.PairlearnWarning, match="unproved"):
        learner = pl.ActiveLearner(things, Exact(error_rate=0.05), random_state=0).run(weary)
    assert max(times.values()) == 2
    assert learner.settled < 1
    assert is_right(learner, scores)


def test_someone_whose_answers_do_not_count_is_not_asked_for_ever():
    things, scores, _ = problem("list", 0, n=8)
    learner, judge = pl.ActiveLearner(things, Exact(error_rate=0.05)), Slipping(scores)
    learner.ask("b")
    learner.exclude("b")
    for name in "ab" * 100:
        if question := learner.ask(name):
            learner.tell(question, judge(*question.alternatives))
    assert (learner.ask("a"), learner.ask("b")) == (None, None)
    assert is_right(learner, scores)


@pytest.mark.parametrize("kind", ["list", "linear"])
@pytest.mark.parametrize("fault", ["coin", "always first"])
@both_strategies
def test_answers_that_keep_contradicting_end_with_a_warning(kind, fault, strategy):
    def is_noticed(seed):
        things, rng = problem(kind, seed, n=100)[0], np.random.default_rng(seed)
        chance = 0.5 if fault == "coin" else 1
        learner = pl.ActiveLearner(things, strategy(error_rate=0.02), random_state=seed)
        with warnings.catch_warnings(record=True, action="always") as caught:
            learner.run(lambda a, b: pl.Outcome("first" if rng.random() < chance else "second"))
        assert learner.n_questions < 1000
        return any(re.search("keep contradicting.*Informative", str(it.message)) for it in caught)

    # With three attributes a run is so short that a coin may pass for a judge.
    assert sum(map(is_noticed, range(20))) >= (15 if (kind, fault) == ("linear", "coin") else 20)


@both_strategies
def test_a_consistent_judge_whom_the_features_cannot_express_is_noticed(strategy):
    def is_noticed(seed):
        items, linear, _ = problem("linear", seed, n=200)
        learner = pl.ActiveLearner(items, strategy(error_rate=0.02), random_state=seed)
        with warnings.catch_warnings(record=True, action="always") as caught:
            learner.run(Slipping(linear + items[:, 0] ** 2))
        return any("features cannot express" in str(each.message) for each in caught)

    assert sum(map(is_noticed, range(30))) >= 24


class Counted:
    def __init__(self, oracle):
        self.oracle, self.calls = oracle, 0

    def __call__(self, first, second):
        self.calls += 1
        return self.oracle(first, second)


def by_hand(learner, oracle):
    while question := learner.ask():
        learner.tell(question, oracle(question.first, question.second))


@pytest.mark.parametrize(
    "drive",
    [
        by_hand,
        lambda learner, oracle: learner.run(oracle),
        lambda learner, oracle: learner.run(lambda a, b: oracle(a, b), workers=2, in_flight=1),
    ],
)
def test_a_log_passes_repeats_on_and_replays_them_in_turn(drive, tmp_path):
    items, scores, _ = problem("linear", 0)
    judge, runs = Counted(Slipping(scores, [0, 5, 6])), []
    for _ in range(2):
        with oracles.logged(judge, tmp_path / "oracle") as logged:
            runs.append(pl.ActiveLearner(items, Exact(error_rate=0.05), random_state=0))
            drive(runs[-1], logged)
            first = runs[-1].answers[0]
            assert logged(first.first, first.second) == first.outcome
    assert runs[0].answers == runs[1].answers
    assert judge.calls == runs[0].n_questions
    assert is_right(runs[1], scores)


def test_a_log_of_the_oracle_keeps_count_when_the_learner_is_resumed(tmp_path):
    items, scores, _ = problem("linear", 0)
    judge = Counted(Slipping(scores, [0, 5, 6]))
    for budget in [*range(1, 40), None]:
        with (
            oracles.logged(judge, tmp_path / "oracle") as logged,
            pl.ActiveLearner(items, Exact(error_rate=0.05), log=tmp_path / "log") as learner,
        ):
            learner.run(logged, budget=budget)
    assert judge.calls == learner.n_questions
    assert is_right(learner, scores)


def test_the_repeats_of_a_noisy_strategy_reach_a_logged_oracle(tmp_path):
    judge = Counted(Slipping(np.arange(3.0)))
    with oracles.logged(judge, tmp_path / "oracle") as logged:
        pl.ActiveLearner(range(3), Informative(repeats=True)).run(logged, budget=12)
    assert judge.calls == 12


def test_workers_in_other_processes_get_repeats():
    scores = pd.Series(np.arange(8.0))
    with ProcessPoolExecutor(1) as pool:
        learner = pl.ActiveLearner(range(8), Exact(error_rate=0.05))
        learner.run(oracles.from_function(scores.get), workers=pool)
    assert max(Counter(frozenset(it.alternatives) for it in learner.answers).values()) > 1
    assert is_right(learner, scores.to_numpy())


@pytest.mark.parametrize("error_rate", [-0.1, 0.5, 2, float("nan"), "0.1", None])
def test_an_impossible_rate_is_refused(error_rate):
    with pytest.raises(InputError, match="error_rate"):
        Exact(error_rate=error_rate)
