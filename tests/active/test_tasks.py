"""Tasks of several, and balanced designs."""

import itertools
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import conjoints
import pairlearn as pl
from pairlearn import strategies
from pairlearn.errors import InputError

WORTH = np.linspace(-3, 3, 10)
GROUNDS = {
    "list": (range(10), WORTH.__getitem__, 9),
    "bundles": (pl.Bundles(6, size=2), lambda bundle: 2 * sum(bundle), {4, 5}),
    "profiles": (
        pl.Profiles({"a": [0, 1, 2], "b": ["$1", "$3", "$2"]}, numeric=["b"]),
        lambda profile: 3 * profile["a"] - 2 * int(profile["b"][1:]),
        {"a": 2, "b": "$1"},
    ),
}
NOISY = [strategies.Informative, strategies.Best, strategies.Random, strategies.Balanced]
FORMS = itertools.cycle(
    [
        ("best", True),
        ("best-worst", False),
        ("ranking", True),
        ("ranking", False),
        ("best-worst", True),
    ]
)


@pytest.mark.parametrize(
    ("ground", "strategy", "form"),
    [
        *((ground, kind(repeats=True), next(FORMS)) for ground in GROUNDS for kind in NOISY),
        ("list", strategies.Top(3, repeats=True), ("best-worst", True)),
    ],
    ids=str,
)
def test_every_noisy_strategy_finds_the_best_from_tasks(ground, strategy, form, tmp_path):
    (things, worth, best), (answer, none) = GROUNDS[ground], form
    options = {"show": 4, "answer": answer, "none": none, "log": tmp_path / "log"}

    def oracle(*shown):
        assert len(set(shown)) == 4
        if none and max(map(worth, shown)) < worth(best) - 3:
            return pl.Pick(none=True)
        return pl.oracles.from_function(worth)(*shown)

    learner = pl.ActiveLearner(things, strategy, random_state=0, **options).run(oracle, budget=40)
    assert learner.best().bundle == best and learner.settled > 0.5
    learner.save(tmp_path / "saved")
    following = learner.ask()
    assert (
        pickle.loads(pickle.dumps(learner)).ask() == pl.load(tmp_path / "saved").ask() == following
    )
    resumed = pl.ActiveLearner(things, strategy, **options)
    assert resumed.answers == learner.answers and resumed.ask() == following
    assert resumed.undo().alternatives == learner.answers[-1].alternatives
    pd.testing.assert_frame_equal(
        pl.read_choices(tmp_path / "log").to_frame(), resumed.to_choices().to_frame()
    )


@pytest.mark.parametrize(
    ("form", "said", "cause"),
    [
        ({}, pl.Outcome.FIRST, "give a Pick"),
        ({}, 0.7, "give a Pick"),
        ({}, pl.Pick(best=4), "no position 4"),
        ({}, pl.Pick(none=True), "not on offer"),
        ({}, pl.Pick(best=0, worst=1), "best alone"),
        ({"answer": "best-worst"}, pl.Pick(best=0), "best and worst"),
        ({"answer": "best-worst"}, pl.Pick(worst=0), "best and worst"),
        ({"answer": "ranking"}, pl.Pick(order=[0, 1]), "all 4"),
    ],
)
def test_an_answer_of_another_kind_is_refused_and_the_question_stays(form, said, cause):
    learner = pl.ActiveLearner(range(6), show=4, **form)
    with pytest.raises(InputError, match=cause):
        learner.tell(question := learner.ask(), said)
    assert learner.ask() == question and not learner.answers


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: pl.Pick(), "one of"),
        (lambda: pl.Pick(best=1, none=True), "one of"),
        (lambda: pl.Pick(best=1, worst=1), "both"),
        (lambda: pl.Pick(order=[0, 0]), "twice"),
        (lambda: pl.Pick(best=True), "whole numbers"),
        (lambda: pl.ActiveLearner(range(9), show=21), "from 2 to 20"),
        (lambda: pl.ActiveLearner(range(9), strategies.Exact(), show=3), "only which of two"),
        (lambda: pl.ActiveLearner(range(9), strategies.Exact(), none=True), "only which of two"),
        (lambda: pl.ActiveLearner(range(9), show=3).run(lambda a, b: 1, budget=1), "3 things"),
        (lambda: pl.Profiles({"a": ["Free", "$1"]}, numeric=["a"]), "'Free' is not a number"),
        (lambda: pl.Profiles({"a": ["512 GB", "1 TB"]}, numeric=["a"]), "one unit"),
        (lambda: pl.Profiles({"a": ["999", "1.299"]}, numeric=["a"]), "thousands or decimals"),
        (lambda: pl.Profiles({"a": [1, 2]}, numeric=["b"]), "not among the attributes"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


@pytest.mark.parametrize(
    ("levels", "numbers"),
    [
        (["1 year", "2 years", "0"], [0, 1, 2]),
        (["4,50 €", "12 €"], [4.5, 12]),
        (["$999", "$1,299"], [999, 1299]),
        (["$1,299", "$499", "$799"], [499, 799, 1299]),
        (["-10%", "+10%"], [-10, 10]),
        (["40 m2", "55 m2"], [40, 55]),
    ],
)
def test_numeric_levels_are_read_as_written(levels, numbers):
    learner = pl.ActiveLearner(
        pl.Profiles({"a": levels}, numeric=["a"]), strategies.Balanced(), show=3
    )
    learner.tell(question := learner.ask(), pl.Pick(best=0))
    assert {each["a"] for each in question.alternatives} == set(levels)
    assert sorted(learner.to_choices().to_frame().a) == numbers


def test_a_study_of_pairs_goes_on_with_tasks(tmp_path):
    oracle, log = pl.oracles.from_function(WORTH.__getitem__), tmp_path / "log"
    pairs = pl.ActiveLearner(range(10), log=log).run(oracle, budget=5)
    pairs.tell(pairs.ask(), pl.Pick(best=1))
    assert pairs.answers[-1].outcome == pl.Outcome.SECOND and len(pairs.undo().alternatives) == 2
    tasks = pl.ActiveLearner(range(10), log=log, show=5, answer="ranking").run(oracle, budget=30)
    assert tasks.ranking() == list(range(9, -1, -1)) and len(tasks.to_choices()) == 5 * 2 + 25 * 5
    for call, cause in [
        (tasks.to_comparisons, "to_choices"),
        (lambda: pl.read_comparisons(log), "read_choices"),
        (lambda: pl.ActiveLearner(range(10), strategies.Exact(), log=log).ranking(), "only pairs"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()


@pytest.mark.parametrize("kind", NOISY)
def test_a_short_list_gives_each_task_once(kind):
    learner = pl.ActiveLearner(range(6), kind(), show=4, random_state=0)
    with pytest.warns(pl.PairlearnWarning, match="every task has been asked"):
        learner.run(pl.oracles.from_function(float), budget=99)
    assert (
        len({frozenset(each.alternatives) for each in learner.answers}) == learner.n_questions == 15
    )


def test_best_worst_tasks_of_four_are_worth_two_pairs():
    fours = [
        conjoints.maxdiff_error(seed, 100, 300, show=4, answer="best-worst") for seed in range(3)
    ]
    assert np.mean(fours) <= np.mean([conjoints.maxdiff_error(seed, 100, 600) for seed in range(3)])


@pytest.mark.parametrize("answer", ["best-worst", "ranking"])
def test_none_competes_only_for_the_first_pick(answer):
    rng, worth = np.random.default_rng(0), np.linspace(-1, 1, 6)
    learner = pl.ActiveLearner(
        range(6), strategies.Random(repeats=True), show=3, answer=answer, none=True, random_state=0
    )
    learner.run(
        lambda *shown: conjoints.pick_among(worth[list(shown)], rng, answer, 1.0), budget=2000
    )
    for model in (learner.model(), pl.PreferenceModel().fit(learner.to_choices())):
        assert model.effects().effect.to_numpy() == pytest.approx(
            [*worth[list(map(int, model.effects().term[:6]))], 1], abs=0.2
        )


def test_items_are_balanced_for_each_person_and_for_all():
    learner, overall = (
        pl.ActiveLearner(range(30), strategies.Balanced(), show=4, random_state=0),
        Counter(),
    )
    for person in range(15):
        shown = []
        for _ in range(10):
            learner.tell(question := learner.ask(person), pl.Pick(best=0))
            shown.append(question.alternatives)
        own = Counter(itertools.chain(*shown))
        assert len(own) == 30 and max(own.values()) == 2
        meetings = Counter(
            pair for each in shown for pair in itertools.combinations(sorted(each), 2)
        )
        assert max(meetings.values()) == 1
        overall += own
    assert np.ptp(list(overall.values())) <= 2


def test_levels_are_balanced_and_forbidden_combinations_never_come():
    def shown(space):
        learner = pl.ActiveLearner(space, strategies.Balanced(), show=3, random_state=0)
        tasks = [each for name in range(20) for each in learner.ask_batch(20, respondent=name)]
        return pd.DataFrame([dict(each) for task in tasks for each in task.alternatives])

    table = shown(conjoints.space())
    for name, levels in conjoints.LEVELS.items():
        assert (table[name][:60].value_counts() == 60 / len(levels)).all()
        assert (table[name].groupby(table.index // 3).nunique() == min(3, len(levels))).all()
    for first, second in itertools.combinations(table, 2):
        counts = pd.crosstab(table[first], table[second]).to_numpy()
        assert counts.std() < 0.6 * np.sqrt(counts.mean())  # random ones give about 0.9
    table = shown(conjoints.space(forbidden=[{"brand": "Alder", "price": "$4.50"}]))
    assert table.query("brand == 'Alder' and price == '$4.50'").empty
    # Among the allowed profiles, either is a fifth rarer than the other levels.
    assert all(
        table[name].value_counts(normalize=True).min() > 0.95 / table[name].nunique()
        for name in table
    )
