"""One learner, several respondents."""

import pytest

import pairlearn as pl
from pairlearn._cli import main
from pairlearn.errors import InputError
from pairlearn.strategies import Best, Exact, Informative, Random, Sequential

ORACLE = pl.oracles.from_function(
    lambda thing: sum(thing) if isinstance(thing, frozenset) else thing
)


def pair_of(question):
    return frozenset((question.first, question.second))


def answer(learner, respondent, oracle=ORACLE):
    if (question := learner.ask(respondent)) is not None:
        learner.tell(question, oracle(question.first, question.second))
    return question


@pytest.mark.parametrize("strategy", [Informative(), Best(), Random()])
@pytest.mark.parametrize("things", [range(4), pl.Bundles(4, size=1)], ids=["list", "space"])
def test_everyone_gets_every_pair_once(things, strategy):
    learner = pl.ActiveLearner(things, strategy, random_state=0)
    asked = {name: [] for name in "abc"}
    for _ in range(6):
        assert len({pair_of(learner.ask(name)) for name in asked}) > 1
        for name, pairs in asked.items():
            pairs.append(pair_of(answer(learner, name)))
    assert [len(set(pairs)) for pairs in asked.values()] == [6, 6, 6]
    assert learner.ask("a") is None and learner.ask("d") is not None
    assert learner.to_comparisons().respondents.tolist() == list("abc") * 6


def test_repeats_allow_a_pair_again():
    learner = pl.ActiveLearner(range(2), Informative(repeats=True))
    assert all(answer(learner, "a") for _ in range(3))


def test_open_questions_are_spread_and_outlive_the_learner(tmp_path):
    learner = pl.ActiveLearner(range(30), log=tmp_path / "log", random_state=0)
    questions = [learner.ask(person) for person in range(12)]
    assert len({thing for each in questions for thing in pair_of(each)}) == 24
    again = pl.ActiveLearner(range(30), log=tmp_path / "log")
    assert [again.ask(person) for person in range(12)] == questions


@pytest.mark.parametrize("strategy", [Exact(), Sequential()])
def test_a_person_who_leaves_holds_nobody_up(strategy):
    learner = pl.ActiveLearner(range(6), strategy, random_state=0)
    learner.ask("gone")
    while answer(learner, "here"):
        pass
    assert learner.ranking() == [5, 4, 3, 2, 1, 0]


def test_undo_leaves_others_alone():
    learner = pl.ActiveLearner(range(9), random_state=0)
    first = answer(learner, "a")
    answer(learner, "b")
    mine, theirs = learner.ask("a"), learner.ask("b")
    assert learner.undo(respondent="a") == first == learner.ask("a")
    learner.tell(theirs, pl.Outcome.TIE)
    with pytest.raises(pl.errors.StaleQuestionError):
        learner.tell(mine, pl.Outcome.TIE)
    assert learner.to_comparisons().respondents.tolist() == ["b", "b"]


def test_excluded_answers_are_set_aside_and_kept(tmp_path):
    log, reverse = tmp_path / "log", pl.oracles.from_function(lambda thing: -thing)
    with pl.ActiveLearner(range(3), log=log, random_state=0) as learner:
        for name, oracle in [("good", ORACLE), ("bad", reverse), ("worse", reverse)] * 3:
            answer(learner, name, oracle)
        assert learner.ranking() == [0, 1, 2]
        learner.exclude("bad")
        with pytest.raises(InputError, match="no respondent 'bed'"):
            learner.exclude("bed")
    assert main(["exclude", str(log), "worse"]) == 0
    data = pl.read_comparisons(log)
    assert set(data.respondents) == {"good"} and data.reading.n_used == 3 < data.reading.n_rows
    pl.ActiveLearner(range(3), log=log).save(tmp_path / "saved")
    learner = pl.load(tmp_path / "saved")
    assert learner.ranking() == [2, 1, 0] and len(learner.answers) == 9
    learner.include("bad")
    learner.include("worse")
    assert learner.ranking() == [0, 1, 2] and len(learner.to_comparisons()) == 9
