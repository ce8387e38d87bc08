"""Learners over `Bundles` and `Profiles`."""

import pickle
from collections import Counter
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import pairlearn as pl
import workloads
from pairlearn import errors, oracles
from pairlearn.strategies import Best, Exact, Informative, Random
from support import Recording

COSTS = np.random.default_rng(0).integers(1, 30, 40)
GRID = np.arange(49).reshape(7, 7)
LEVELS = {"roof": ["hard", "soft"], "doors": [2, 4, 5], "paint": ["red", "grey", "blue"]}
MANY_LEVELS = {name: range(5) for name in "abcdef"}
# Each space, with its rules written out again.
SPACES = {
    "shop": (
        pl.Bundles(
            40, size=(4, 8), costs=COSTS, budget=70, required=[0], forbidden=[1], groups=[[2, 3, 4]]
        ),
        lambda s: (
            4 <= len(s) <= 8
            and COSTS[list(s)].sum() <= 70
            and s & {0, 1} == {0}
            and len(s & {2, 3, 4}) == 1
        ),
    ),
    "assignment": (
        pl.Bundles(49, groups=[*GRID, *GRID.T]),
        lambda s: len(s) == len({each // 7 for each in s}) == len({each % 7 for each in s}) == 7,
    ),
    "profiles": (
        pl.Profiles(MANY_LEVELS, forbidden=[{"a": 4, "b": 4}, {"c": 4}]),
        lambda p: list(p) == list("abcdef") and p["c"] != 4 and (p["a"], p["b"]) != (4, 4),
    ),
}
TASTE = oracles.from_function(
    lambda thing: sum(thing.values()) if isinstance(thing, dict) else sum(k * k % 11 for k in thing)
)


@pytest.mark.parametrize("kind", [Best, Informative, Random])
@pytest.mark.parametrize("name", SPACES)
def test_everything_shown_keeps_the_rules_and_no_pair_repeats(name, kind):
    (space, is_allowed), oracle = SPACES[name], Recording(TASTE)
    learner = pl.ActiveLearner(space, kind(), random_state=0).run(oracle, budget=6)
    for question in reversed(learner.ask_batch(10)):
        learner.tell(question, oracle(question.first, question.second))
    shown = [learner.best().bundle, *(side for pair in oracle.asked for side in pair)]
    assert all(is_allowed(each) and each in space for each in shown)
    assert oracle.n_distinct == 16


def test_two_columns_of_a_table_pair_by_row():
    table = pd.DataFrame({"id": [2, 0, 1], "cost": [1, 5, 9]})
    assert {2} in pl.Bundles(table.id, costs=table.cost, budget=1)


def test_random_bundles_are_about_uniform():
    batch = pl.ActiveLearner(pl.Bundles(30, size=(1, 4)), Random(), random_state=0).ask_batch(400)
    shown = {side for each in batch for side in (each.first, each.second)}
    assert np.mean([len(each) == 4 for each in shown]) == pytest.approx(27405 / 31930, abs=0.06)
    counts = Counter(element for each in shown for element in each)
    assert max(counts.values()) < 2 * min(counts.values())


def test_the_best_bundle_is_found_from_noisy_answers():
    regrets = [workloads.regret(workloads.facility, seed, 60, 3) for seed in range(50, 56)]
    assert np.mean(regrets) < 0.2


def test_the_best_profile_is_found_though_attributes_interact():
    def worth(car):
        return (car["doors"] == 4) + (car["paint"] == "red") * (3 if car["roof"] == "soft" else -1)

    space = pl.Profiles(LEVELS, forbidden=[{"roof": "soft", "doors": 4}, {"doors": 5}])
    learner = pl.ActiveLearner(space, random_state=0).run(oracles.from_function(worth), budget=20)
    found, model = learner.explain(), learner.model()
    assert found.best == ({"roof": "soft", "doors": 2, "paint": "red"}, found.best.utility, True)
    cars = [dict(zip(LEVELS, each, strict=True)) for each in product(*LEVELS.values())]
    cars = [car for car in cars if car in space]
    assert model.utility(cars) == pytest.approx(learner.utility(cars))
    assert pl.PreferenceModel().fit(learner.to_comparisons()).chosen_
    with pytest.raises(TypeError, match="cannot be changed"):
        found.best.bundle["roof"] = "hard"


@pytest.mark.parametrize(
    ("space", "level"), [(pl.Bundles(4, size=2), 15), (pl.Bundles(3, size=3), 0)]
)
def test_a_small_space_runs_out_of_pairs(space, level):
    learner = pl.ActiveLearner(space, random_state=0)
    assert len(learner.ask_batch(10**9)) == level
    for question in learner.ask_batch(20):
        learner.tell(question, TASTE(question.first, question.second))
    assert learner.ask() is None
    assert learner.best().bundle == ({2, 3} if level else {0, 1, 2})


@pytest.mark.parametrize("name", ["shop", "profiles"])
def test_resuming_undoing_and_loading_all_lead_to_the_same_questions(name, tmp_path):
    space, log = SPACES[name][0], tmp_path / "log"
    whole = pl.ActiveLearner(space, random_state=1).run(TASTE, budget=12)
    learner = pl.ActiveLearner(space, log=log, random_state=1).run(TASTE, budget=2)
    learner.run(lambda *_: "tie", budget=8)
    for _ in range(6):
        learner.undo()
    learner.run(TASTE, budget=7).save(tmp_path / "model")
    question = learner.ask()
    resumed = pl.ActiveLearner(space, log=log)
    resumed.tell(question, TASTE(question.first, question.second))
    for each in (resumed, pickle.loads(pickle.dumps(whole)), pl.load(tmp_path / "model")):
        assert each.run(TASTE, budget=12).answers == whole.answers
        assert each.utility([question.first]) == whole.utility([question.first])


def test_a_log_goes_on_under_other_rules_and_elements(tmp_path):
    log = tmp_path / "log"
    before = pl.ActiveLearner(pl.Bundles(range(8), size=2), log=log, random_state=0)
    before.run(oracles.from_function(sum), budget=15).ask()
    learner = pl.ActiveLearner(pl.Bundles([8, *range(7)], size=3, forbidden=[8]), log=log)
    assert learner.answers == before.answers
    assert {len(learner.ask().first), len(learner.best().bundle - {7, 8})} == {3}
    for other in (pl.Bundles(list("abcdefgh")), range(8), pl.Profiles(LEVELS)):
        with pytest.raises(errors.FileFormatError, match="other items"):
            pl.ActiveLearner(other, log=log)


def test_settled_tells_coin_flips_from_a_taste():
    rng, space = np.random.default_rng(0), pl.Bundles(12, size=3)

    def settled(oracle, seed):
        return pl.ActiveLearner(space, random_state=seed).run(oracle, budget=50).settled

    flips = [settled(lambda *_: rng.choice(["first", "second"]), seed) for seed in range(6)]
    assert np.mean(flips) + 0.15 < settled(TASTE, 0)


@pytest.mark.parametrize(
    "things", [pl.Bundles(6, size=3), list(map(set, combinations(range(6), 3)))]
)
def test_a_shape_holds_for_a_space_and_a_pool(things):
    learner = pl.ActiveLearner(things, Best(shape="submodular"), random_state=0)
    learner.run(oracles.from_function(sum), budget=20)
    assert learner.best().bundle == learner.model().best(size=3).bundle == {3, 4, 5}
    assert pl.functions.check_submodular(lambda s: learner.utility([s])[0], elements=6)


def test_a_pool_has_a_best_thing_and_a_model():
    rows = np.random.default_rng(0).normal(size=(12, 2))
    learner = pl.ActiveLearner(rows, Exact(), random_state=0)
    assert not learner.best().proved
    learner.run(oracles.from_function(lambda row: rows[row, 0]))
    assert learner.best()[::2] == (rows[:, 0].argmax(), True)
    assert len(learner.to_comparisons()) == learner.n_questions
    assert learner.model().effects().effect[0] > 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: pl.Bundles(
                300, size=5, costs=range(300), budget=20, required=[19], forbidden=[40]
            ),
            "rules: size 5; budget 20 and required 19 clash",
        ),
        (
            lambda: pl.Bundles(300, size=2, groups=[[0], [1, 2], [1, 2, 3], [9]]),
            r"size 2; one of 0; one of 1, 2(, 3)? and one of 9 clash",
        ),
        (lambda: pl.Bundles(3, costs=[1, 2, 3], budget=-1), "budget -1 cannot be met"),
        (lambda: pl.Profiles({"a": [1], "b": [2]}, forbidden=[{"a": 1}]), "one 'a' and forbidden"),
        (lambda: pl.Profiles(LEVELS, forbidden=[{"roof": "tin"}]), "unknown level 'tin'"),
        (lambda: pl.Profiles({"roof": "hard"}), "sequence of labels"),
        (lambda: pl.Bundles({"a", "b"}, costs=[1, 2], budget=1), "has no order"),
        (lambda: pl.Bundles(pd.DataFrame({"name": ["a"]})), "not a table"),
        (lambda: pl.Bundles(5001), "limited to 5,000"),
        (lambda: pl.Bundles(5, size=(3, 2)), "largest size"),
        (lambda: pl.ActiveLearner(pl.Bundles(5), Exact()), "needs a list"),
        (lambda: pl.ActiveLearner(pl.Bundles(5)).ranking(), r"use best\(\)"),
        (lambda: pl.ActiveLearner(pl.Bundles(5)).retire([1]), "another space"),
        (lambda: pl.ActiveLearner(pl.Bundles(50)).ask_batch(10**9), "limited to 5,000"),
        (lambda: pl.ActiveLearner(pl.Bundles(5)).utility([{9}]), "unknown element 9"),
        (lambda: pl.ActiveLearner(range(5), Best(shape="xos")), "about bundles"),
    ],
)
def test_refusals_name_their_cause(make, message):
    with pytest.raises(errors.InputError, match=message):
        make()
