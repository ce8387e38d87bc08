"""Asking, telling, undoing and logging, under every strategy."""

import pickle
import time

import numpy as np
import pytest

import pairlearn as pl
from pairlearn import Outcome, errors, oracles, strategies
from support import start_python

ITEMS = np.random.default_rng(0).normal(size=(40, 4))
ORACLE = oracles.from_function((ITEMS @ [1, -2, 0.5, 3]).item)


@pytest.fixture(
    params=[
        strategies.Sequential(),
        strategies.Exact(),
        strategies.Voting(3),
        strategies.Informative(),
        strategies.Best(),
        strategies.Random(),
    ],
    ids=lambda each: type(each).__name__,
)
def make(request):
    return lambda **options: pl.ActiveLearner(ITEMS, request.param, **{"random_state": 0} | options)


def test_asking_twice_gives_the_same_question_and_telling_twice_fails(make):
    learner = make()
    question = learner.ask()
    assert learner.ask() == question
    with pytest.raises(errors.OracleError):
        learner.tell(question, True)
    learner.tell(question, Outcome.FIRST)
    following = learner.ask()
    for stale in (question, pl.Question(following.number, 38, 38)):
        with pytest.raises(errors.StaleQuestionError):
            learner.tell(stale, Outcome.SECOND)
    assert learner.answers == (pl.Answer(1, question.first, question.second, Outcome.FIRST),)
    assert learner.ask() == following


def test_undo_leaves_no_trace(make, tmp_path):
    learner = make(log=tmp_path / "log").run(ORACLE, budget=5)
    question = learner.ask()
    learner.tell(question, Outcome.TIE)
    withdrawn = learner.ask()
    assert learner.undo() == question == learner.ask()
    with pytest.raises(errors.StaleQuestionError):
        learner.tell(withdrawn, Outcome.FIRST)
    expected = make().run(ORACLE, budget=20).answers
    assert learner.run(ORACLE, budget=20).answers == expected
    assert make(log=tmp_path / "log").answers == expected
    with pytest.raises(errors.InputError, match="no answer"):
        make().undo()


def test_resuming_loading_and_unpickling_continue_the_same_run(make, tmp_path):
    begun = make(log=tmp_path / "log").run(ORACLE, budget=12)
    begun.save(tmp_path / "model")
    expected = make().run(ORACLE, budget=25)
    for copy in (
        make(log=tmp_path / "log", random_state=None),
        pl.load(tmp_path / "model"),
        pickle.loads(pickle.dumps(make().run(ORACLE, budget=12))),
    ):
        assert copy.n_questions == 12
        assert copy.run(ORACLE, budget=25).answers == expected.answers
        assert copy.ranking() == expected.ranking()
    with pytest.raises(errors.LogInUseError):
        begun.run(ORACLE, budget=25)


def test_batches_are_answered_in_any_order(make):
    learner = make()
    while learner.n_questions < 150 and (batch := learner.ask_batch(4)):
        assert learner.ask_batch(4) == batch
        assert len({frozenset([each.first, each.second]) for each in batch}) == len(batch) <= 4
        for question in reversed(batch):
            learner.tell(question, ORACLE(question.first, question.second))
    assert len({answer.number for answer in learner.answers}) == learner.n_questions
    assert pl.metrics.kendall_distance(learner.utility(ITEMS), ITEMS @ [1, -2, 0.5, 3]) < 0.1


def test_an_oracles_exception_loses_nothing(make):
    learner = make().run(ORACLE, budget=3)
    question = learner.ask()
    with pytest.raises(ZeroDivisionError):
        learner.run(lambda first, second: 1 / 0, budget=9)
    assert (learner.n_questions, learner.ask()) == (3, question)


def test_a_contradiction_within_a_batch_is_kept_and_reported():
    learner = pl.ActiveLearner([[0.0], [1.0], [2.0]], strategies.Exact())
    first, second = learner.ask_batch(2)
    learner.tell(first, Outcome.FIRST)
    learner.tell(second, Outcome.SECOND)
    with pytest.warns(pl.PairlearnWarning, match="question 2 contradicts"):
        assert learner.ranking() == [0, 1, 2]
    assert learner.n_questions == 2


def test_a_log_follows_its_items_in_any_order_and_refuses_others(tmp_path):
    log, strategy = tmp_path / "log", strategies.Exact()
    pl.ActiveLearner(["bb", "a", "ccc"], strategy, log=log).run(oracles.from_function(len))
    assert pl.ActiveLearner(["a", "ccc", "bb"], strategy, log=log).n_questions >= 2
    before = log.read_bytes()
    with pytest.raises(errors.FileFormatError, match="other items"):
        pl.ActiveLearner(["a", "bb", "cc"], strategy, log=log)
    assert log.read_bytes() == before
    pl.ActiveLearner(ITEMS, strategy, log=tmp_path / "table")
    with pytest.raises(errors.FileFormatError, match="other items"):
        pl.ActiveLearner(ITEMS + 1e-9, strategy, log=tmp_path / "table")


def test_a_torn_last_line_is_survived(make, tmp_path):
    log = tmp_path / "log"
    expected = make(log=log).run(ORACLE, budget=6).answers
    log.write_bytes(log.read_bytes()[:-9])
    assert make(log=log).answers == expected[:5]
    assert make(log=log).run(ORACLE, budget=6).answers == make(log=log).answers == expected


def test_an_answer_that_cannot_be_written_is_not_acknowledged(tmp_path, monkeypatch):
    learner = pl.ActiveLearner(ITEMS, strategies.Exact(), log=tmp_path / "log")

    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(errors.FileAccessError):
        patch.setattr("os.fsync", disk_full)
        learner.run(ORACLE)
    assert learner.n_questions == 0
    answers = learner.run(ORACLE).answers
    assert pl.ActiveLearner(ITEMS, strategies.Exact(), log=tmp_path / "log").answers == answers


def test_killing_the_process_loses_no_acknowledged_answer(tmp_path):
    code = """
        import sys, pairlearn as pl
        learner = pl.ActiveLearner(range(20_000), pl.strategies.Sequential(), log=sys.argv[1])
        while question := learner.ask():
            learner.tell(question, pl.oracles.from_function(int)(question.first, question.second))
            print(question.number)
    """

    def reopen():
        return pl.ActiveLearner(range(20_000), strategies.Sequential(), log=tmp_path / "log")

    for delay in np.random.default_rng(0).random(5) / 20:
        with start_python(code, tmp_path / "log") as child:
            try:
                printed = child.stdout.readline()
                with pytest.raises(errors.LogInUseError, match="another process"):
                    reopen()
                time.sleep(delay)
            finally:
                child.kill()
            acknowledged = int((printed + child.stdout.read()).split("\n")[-2])
        with reopen() as learner:
            assert acknowledged <= learner.n_questions <= acknowledged + 1


def test_compare_takes_only_members(make):
    with pytest.raises(errors.InputError, match="second: row 1 is 40"):
        make().compare([0, 1], [2, 40])
    with pytest.raises(errors.InputError, match="3 columns"):
        make().utility(np.ones((2, 3)))
    with pytest.raises(errors.InputError, match="row 1 is not as long"):
        make().utility([[1, 2, 3, 4], [1]])
