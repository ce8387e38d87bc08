"""No acknowledged answer is lost or counted twice, whatever happens to the file or the process."""

import itertools
import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

import pairlearn as pl
from pairlearn import errors, oracles, strategies
from support import ROOT, posix_only, start_python

IDS, ORACLE = list(range(12)), oracles.from_function(lambda label: label * 5 % 13)
OLD_LOG = ROOT / "tests" / "fixtures" / "v1" / "kinds" / "exact-ids.jsonl"
FLATS = [f"flat {k}" for k in range(14)]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def sorter(log, things=IDS, **options):
    return pl.ActiveLearner(things, strategies.Exact(), log=log, **options)


def interrupted(action, at_line):
    """Whether Ctrl-C, at this line of the package's code, came before the action ended."""
    lines = itertools.count()

    def trace(frame, event, _):
        # Python ignores an interrupt in a finaliser, and cannot raise one as a lock is released.
        names = {frame.f_code.co_name, frame.f_back.f_code.co_name}
        is_ours = "pairlearn" in frame.f_globals.get("__name__", "")
        if not is_ours or "__del__" in names or frame.f_code.co_name == "locked":
            return None
        if event == "line" and next(lines) == at_line:
            raise KeyboardInterrupt
        return trace

    sys.settrace(trace)
    try:
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False


@posix_only
def test_an_open_question_and_the_time_of_each_answer_are_kept(log):
    start, batch = datetime.now(UTC), pl.ActiveLearner(IDS, log=log).ask_batch(3)
    learner = pl.ActiveLearner(IDS[::-1], log=log)
    learner.tell(batch[1], "tie")
    assert learner.ask_batch(2) == [batch[0], batch[2]]
    stamp = datetime.fromisoformat(json.loads(log.read_text().splitlines()[-1])["time"])
    assert start.replace(microsecond=0) <= stamp <= datetime.now(UTC)


def test_a_finished_sort_stays_finished_in_any_order_and_under_any_seed(log):
    first = sorter(log, random_state=0).run(ORACLE)
    again = sorter(log, IDS[::-1], random_state=1)
    assert (again.ask(), again.ranking()) == (None, first.ranking())


MISHAPS = {
    "replaced": lambda log, old: os.replace(shutil.copy(log, f"{log}.new"), log),
    "deleted": lambda log, old: log.unlink(),
    "emptied": lambda log, old: log.write_bytes(b""),
    "set back": lambda log, old: log.write_bytes(old),
    "other line ends": lambda log, old: log.write_bytes(log.read_bytes().replace(b"\n", b"\r\n")),
}


@pytest.mark.parametrize("mishap", MISHAPS.values(), ids=MISHAPS)
@pytest.mark.parametrize("budget", [5, 9])
@posix_only
def test_a_log_that_is_replaced_while_open_is_made_whole(log, mishap, budget):
    with sorter(log).run(ORACLE, budget=2) as learner:
        old = log.read_bytes()
        learner.run(ORACLE, budget=5)
        mishap(log, old)
        learner.run(ORACLE, budget=budget)
    assert len(learner.answers) == budget
    assert sorter(log).answers == learner.answers


@posix_only
def test_a_deleted_oracle_log_is_made_whole(log):
    with oracles.logged(ORACLE, log) as oracle:
        answer = oracle(1, 2)
        log.unlink()
        oracle(3, 4)
    assert oracles.logged(lambda *_: pytest.fail("asked again"), log)(1, 2) == answer


@posix_only
def test_a_log_with_answers_from_elsewhere_is_left_alone(log, tmp_path):
    learner = sorter(log).run(ORACLE, budget=2)
    question = learner.ask()
    sorter(shutil.copy(log, tmp_path / "copy")).run(ORACLE, budget=4).close()
    theirs = os.replace(tmp_path / "copy", log) or log.read_bytes()
    with pytest.raises(errors.LogInUseError, match="open it again"):
        learner.tell(question, "first")
    assert (log.read_bytes(), learner.n_questions) == (theirs, 2)


@pytest.mark.parametrize("step", ["tell", "undo", "retire"])
@posix_only
def test_learner_and_log_agree_after_an_interrupt_at_any_line(tmp_path, step):
    for line in itertools.count():
        learner = sorter(tmp_path / f"{line}", IDS[:5], random_state=0).run(ORACLE, budget=1)
        question = learner.ask()
        action = {
            "tell": lambda: learner.run(ORACLE, budget=2),  # noqa: B023
            "undo": learner.undo,
            "retire": lambda: learner.retire([question.first]),  # noqa: B023
        }[step]
        if not interrupted(action, line):
            break
        copy = sorter(shutil.copy(tmp_path / f"{line}", tmp_path / "copy"), IDS[:5])
        assert (copy.answers, copy.ranking()) == (learner.answers, learner.ranking())
        answers = learner.run(ORACLE).answers
        assert sorter(tmp_path / f"{line}", IDS[:5]).answers == answers
        assert len({each.number for each in answers}) == len(answers)
    assert line > 30


@pytest.mark.filterwarnings("ignore:the side shown first")
def test_one_of_many_threads_answers_a_question(log):
    learner = pl.ActiveLearner(IDS, log=log)

    def tell(question):
        try:
            learner.tell(question, "first")
        except errors.StaleQuestionError:
            return 0
        return len(learner.ranking()) // 12

    with ThreadPoolExecutor(6) as threads:
        assert [sum(threads.map(tell, [learner.ask()] * 6)) for _ in range(20)] == [1] * 20
    assert pl.ActiveLearner(IDS, log=log).answers == learner.answers


def test_every_line_may_be_duplicated(log):
    learner = sorter(log).run(ORACLE, budget=4)
    learner.undo()
    learner.run(ORACLE, budget=6).undo()
    learner.close()
    lines = log.read_text().splitlines(keepends=True)
    for doubled in (lines + lines, [line for line in lines for _ in range(2)]):
        log.write_text("".join(doubled))
        assert sorter(log).answers == learner.answers


@pytest.mark.parametrize("things", [FLATS[::-1], [*FLATS, "new"], FLATS[1:]], ids=len)
@posix_only
def test_a_version_1_log_goes_on_with_a_changed_list_and_doubled_lines(log, things):
    expected = sorter(shutil.copy(OLD_LOG, log), FLATS)
    header, *lines = OLD_LOG.read_text().splitlines(keepends=True)
    log.write_text(header + "".join(line * 2 for line in lines))
    learner = sorter(log, things)
    assert learner.answers == expected.answers
    assert json.loads(log.read_text().splitlines()[0])["version"] == 4
    place = learner.ranking().index
    for each in learner.answers:
        if {each.first, each.second} <= set(things) and each.outcome != "tie":
            assert (place(each.first) < place(each.second)) == (each.outcome == "first")


def test_an_upgrade_that_is_interrupted_at_any_line_loses_nothing(log):
    expected = sorter(shutil.copy(OLD_LOG, log), FLATS).answers
    for line in itertools.count(step=7):
        shutil.copy(OLD_LOG, log)
        was_cut = interrupted(lambda: sorter(log, FLATS), line)
        assert sorter(log, FLATS).answers == expected
        if not was_cut:
            break
    assert line > 100


@posix_only
def test_syncing_asks_for_a_full_flush_where_there_is_one(log, monkeypatch):
    learner, requests = sorter(log), []
    monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr("fcntl.fcntl", lambda _, request: requests.append(request))
    learner.run(ORACLE, budget=2)
    assert requests == [51, 51]


def test_a_killed_save_leaves_nothing_after_the_next(tmp_path):
    code = """
        import os, sys, pairlearn as pl
        os.fsync = lambda descriptor: os._exit(1)
        pl.ActiveLearner([1, 2]).save(sys.argv[1])
    """
    with start_python(code, tmp_path / "model") as child:
        assert child.wait() == 1
    assert [path.suffix for path in tmp_path.iterdir()] == [".tmp"]
    pl.ActiveLearner([1, 2]).save(tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
