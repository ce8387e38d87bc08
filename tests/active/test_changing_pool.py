"""Things come and go in the middle of a run."""

import numpy as np
import pandas as pd
import pytest

import pairlearn as pl
from pairlearn import errors, oracles, strategies
from support import Recording, posix_only

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(14, 2)), columns=["a", "b"])
SETS = pl.Sets.from_matrix((np.arange(1, 15)[:, None] >> np.arange(4)) & 1)
POOLS = {
    "ids": (list(range(14)), lambda label: label * 5 % 14),
    "table": (TABLE, (TABLE.a - 2 * TABLE.b).get),
    "sets": (SETS, lambda bundle: sum(2.1**element for element in bundle)),
}
EXACT = [strategies.Sequential(), strategies.Exact(), strategies.Voting(2)]
NOISY = [strategies.Informative(), strategies.Best(), strategies.Random()]


@pytest.mark.parametrize("strategy", EXACT + NOISY, ids=lambda each: type(each).__name__)
@pytest.mark.parametrize("kind", POOLS)
def test_add_and_retire_keep_every_answer(kind, strategy, tmp_path):
    things, worth = POOLS[kind]
    labels = list(things.index if kind == "table" else things)
    oracle = Recording(oracles.from_function(worth))
    learner = pl.ActiveLearner(things[:10], strategy, log=tmp_path / "log", random_state=0)
    early = learner.run(oracle, budget=4).answers
    gone = {early[0].first, early[-1].second}
    learner.retire(list(gone))
    learner.add(things[10:])
    left = [label for label in labels if label not in gone]
    learner.run(oracle, budget=None if strategy in EXACT else 4 + 60)

    assert learner.answers[:4] == early
    assert gone.isdisjoint(thing for pair in oracle.asked[4:] for thing in pair)
    assert oracle.n_distinct == len(oracle.asked)
    assert sorted(learner.ranking(), key=worth) == sorted(left, key=worth)
    error = pl.metrics.ranking_distance(learner.ranking(), sorted(left, key=worth, reverse=True))
    assert error <= (0 if strategy in EXACT else 0.05)

    learner.save(tmp_path / "model")
    reopened = pl.ActiveLearner(things[:10], strategy, log=tmp_path / "log")
    for copy in (pl.load(tmp_path / "model"), reopened):
        assert (copy.answers, copy.ranking()) == (learner.answers, learner.ranking())
    reopened.add(list(gone))
    assert set(reopened.ranking()) == set(labels)


@pytest.mark.parametrize("strategy", EXACT, ids=lambda each: type(each).__name__)
def test_adding_to_a_finished_sort_asks_only_about_the_newcomer(strategy):
    oracle = oracles.from_function(lambda label: label * 17 % 41)
    learner = pl.ActiveLearner(range(30), strategy, random_state=0).run(oracle)
    before = learner.n_questions
    learner.add([30])
    later = learner.run(oracle).answers[before:]
    assert learner.ranking() == sorted(range(31), key=lambda label: -(label * 17 % 41))
    if not isinstance(strategy, strategies.Voting):
        assert 0 < len(later) <= 5
        assert all(30 in (each.first, each.second) for each in later)


@pytest.mark.parametrize("kind", POOLS)
def test_answers_given_under_another_strategy_count_with_all_they_imply(kind, tmp_path):
    things, worth = POOLS[kind]
    oracle = oracles.from_function(worth)
    pl.ActiveLearner(things, strategies.Random(), log=tmp_path / "log").run(oracle, budget=91)
    learner = pl.ActiveLearner(things[::-1], strategies.Sequential(), log=tmp_path / "log")
    assert learner.ask() is None
    assert learner.ranking() == sorted(learner.ranking(), key=worth, reverse=True)


def test_a_sort_warns_of_stored_answers_that_it_cannot_follow(tmp_path):
    circle = pl.ActiveLearner(range(3), strategies.Random(), log=tmp_path / "log")
    circle.run(lambda a, b: "first" if (a - b) % 3 == 1 else "second", budget=3)
    with pytest.warns(pl.PairlearnWarning, match="contradicts"):
        pl.ActiveLearner(range(3), strategies.Exact(), log=tmp_path / "log").ranking()


def test_rows_of_an_array_or_of_similarities_are_numbered_on():
    points = TABLE.to_numpy()
    worth = points @ [1, -2]
    for rows, features in [(points, None), (points @ points[:10].T, pl.features.Precomputed())]:
        learner = pl.ActiveLearner(rows[:10], strategies.Exact(features=features))
        learner.add(rows[10:])
        learner.run(oracles.from_function(worth.item))
        assert learner.ranking() == np.argsort(-worth).tolist()


@posix_only
def test_what_cannot_be_added_or_retired_changes_nothing(tmp_path):
    learner = pl.ActiveLearner(TABLE, log=tmp_path / "log")
    before = (tmp_path / "log").read_bytes()
    for change, things, message in [
        (learner.add, TABLE[:1] + 1, "attributes of 0 have changed"),
        (learner.add, TABLE[["a"]], "lacks the columns 'b'"),
        (learner.add, [{"tent"}], "were rows of attributes"),
        (learner.add, ["new"], "not one of the things"),
        (learner.retire, [3, 99], "not one of the things"),
    ]:
        with pytest.raises(errors.InputError, match=message):
            change(things)
    assert (tmp_path / "log").read_bytes() == before
    assert len(learner.ranking()) == 14


def test_an_added_thing_that_is_then_listed_leaves_with_the_list(tmp_path):
    pl.ActiveLearner(list("abc"), log=tmp_path / "log").add(["d", "c"])
    for names, kept in [("ab", "abd"), ("abcd", "abcd"), ("abc", "abc")]:
        assert sorted(pl.ActiveLearner(list(names), log=tmp_path / "log").ranking()) == list(kept)


def test_a_script_that_adds_rows_can_run_again(tmp_path):
    rows = np.random.default_rng(0).normal(size=(8, 2))
    for _ in range(2):
        learner = pl.ActiveLearner(rows[:6], log=tmp_path / "log")
        learner.add(rows[6:])
        assert sorted(learner.ranking()) == list(range(8))
