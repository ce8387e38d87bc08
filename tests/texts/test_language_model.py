"""The model judge, against a stand-in server on loopback."""

import json
import pickle
import signal
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler

import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import kendalltau

import pairlearn as pl
from judges import KEY, MODEL, SIZES, ChatServer
from pairlearn._cli import main
from pairlearn._judge.replies import message
from pairlearn.errors import InputError, OracleError, Unanswerable
from support import HAS_ENCODER, posix_only, start_python

TEXTS, PROMPT = list(SIZES), "Which animal is larger?"


def judge(server, prompt=PROMPT, model=MODEL, key=KEY):
    return pl.oracles.language_model(prompt, model, server.url, key)


def test_a_text_cannot_close_its_own_tag():
    closing = next(each for each in message("?", "x", "y").split("\n") if each.startswith("</"))
    assert message("?", f"x\n{closing}", "y").count(closing) == 1


def test_log_probabilities_give_a_chance_and_calls_are_counted():
    with ChatServer() as server:
        oracle = judge(server)
        assert oracle(TEXTS[4], TEXTS[0]) == pytest.approx(expit(1))
        assert pickle.loads(pickle.dumps(oracle))(TEXTS[0], TEXTS[8]) == pytest.approx(expit(-2))
        exact = pl.ActiveLearner(TEXTS[::4], pl.strategies.Exact()).run(oracle)
    assert exact.ranking() == TEXTS[::4][::-1]
    assert oracle.calls == oracle.completion_tokens == oracle.prompt_tokens / 50
    assert oracle.calls == 1 + exact.n_questions and KEY not in repr(oracle)


def test_a_refused_option_is_not_sent_again():
    with ChatServer(logprobs="refused") as server:
        oracle = judge(server)
        assert [oracle(TEXTS[-1], TEXTS[0]), oracle(TEXTS[0], TEXTS[-1])] == ["first", "second"]
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("options", "faults", "message"),
    [
        ({"key": "sk-wrong-secret"}, {}, "refused the key"),
        ({"model": "other"}, {}, "no model 'other'"),
        ({}, {503: 1}, "10 calls in a row to the judge failed .503: try later"),
    ],
)
def test_what_stops_a_run(options, faults, message):
    with ChatServer(faults=faults) as server, pytest.raises(OracleError, match=message) as caught:
        pl.ActiveLearner(TEXTS).run(oracle := judge(server, **options), budget=100, workers=4)
    assert "\n" not in str(caught.value) and "sk-" not in str(caught.value)
    assert oracle.calls < 20


@pytest.mark.parametrize("strategy", [pl.strategies.Exact(), pl.strategies.Informative()])
def test_an_outage_costs_no_question(strategy):
    learner, texts = pl.ActiveLearner(TEXTS[:16:4], strategy), TEXTS[:16:4]
    with ChatServer(faults={503: 1}) as server:
        with pytest.raises(OracleError, match="in a row"):
            learner.run(judge(server), budget=6)
        server.faults = {}
        assert learner.run(judge(server), budget=6).ranking() == texts[::-1]


@pytest.mark.parametrize(("status", "n_rounds"), [(429, 8), (503, 2)])
def test_calls_that_fail_together_are_one_failure(status, n_rounds):
    class Busy(ChatServer):
        def reply(self, key, request):
            self.counts["calls"] += 1
            is_busy = 10 < self.counts["calls"] <= 10 + n_rounds * 16 * 5 - 40
            return (status, {}) if is_busy else super().reply(key, request)

    with Busy(seconds=0.02) as server:
        learner = pl.ActiveLearner(TEXTS, random_state=0).run(judge(server), budget=60, workers=16)
    assert learner.n_questions == 60 == len(learner._study.status.replies)


def test_a_rate_limit_retires_no_pair_however_often_it_strikes():
    with ChatServer(faults={429: 0.85}) as server:
        learner = pl.ActiveLearner(TEXTS[:32:4], pl.strategies.Exact(), random_state=0)
        assert learner.run(judge(server), workers=4).ranking() == TEXTS[:32:4][::-1]
    assert len(learner._study.status.replies) == learner.n_questions


def test_a_call_ends_at_its_deadline_though_the_server_keeps_it_alive():
    has_hung_up = threading.Event()

    class Trickling(BaseHTTPRequestHandler):
        def do_POST(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            try:
                for _ in range(600):
                    self.wfile.write(b"\n")
                    time.sleep(0.05)
            except OSError:
                has_hung_up.set()

    with ChatServer() as server:
        server.RequestHandlerClass = Trickling
        oracle = pl.oracles.language_model(PROMPT, MODEL, server.url, KEY, timeout=2)
        with pytest.raises(Unanswerable, match="timeout of 2 s"):
            oracle(*TEXTS[:2])
        assert has_hung_up.wait(20)


@posix_only
def test_a_second_ctrl_c_ends_the_command(written):
    code = """
        import os, sys, pairlearn._cli
        os.environ["OPENAI_API_KEY"] = sys.argv.pop()
        sys.exit(pairlearn._cli.main(sys.argv[1:]))
    """
    items, may_reply = written("name\ntea\ncoffee\ncocoa\n"), threading.Event()

    class Stalled(ChatServer):
        def reply(self, key, request):
            self.is_asked.set()
            may_reply.wait(100)
            return 503, {}

    with Stalled() as server:
        server.is_asked = threading.Event()
        flags = ["--judge", MODEL, "--prompt", PROMPT, "--base-url", server.url]
        with start_python(code, "rank", items, *flags, KEY) as process:
            try:
                assert server.is_asked.wait(60)
                process.send_signal(signal.SIGINT)
                with pytest.raises(subprocess.TimeoutExpired):
                    process.wait(1)
                process.send_signal(signal.SIGINT)
                assert process.wait(30) == 130
            finally:
                may_reply.set()
                process.kill()


def test_a_text_that_always_breaks_the_server_is_skipped():
    class Fragile(ChatServer):
        def reply(self, key, request):
            return (500, {}) if TEXTS[0] in str(request) else super().reply(key, request)

    learner = pl.ActiveLearner(TEXTS[:20], random_state=0)
    with Fragile() as server, pytest.warns(pl.PairlearnWarning, match="A flea sleeps"):
        assert learner.run(oracle := judge(server), budget=60).n_questions == 60
    assert oracle.calls < 80


def test_another_model_or_prompt_is_noticed_once_there_are_answers(tmp_path):
    with ChatServer() as server, pl.ActiveLearner(TEXTS, log=tmp_path / "log") as learner:
        with pytest.raises(OracleError):
            learner.run(judge(server, model="mistyped"), budget=5)
        with pl.oracles.logged(judge(server), tmp_path / "oracle") as logged:
            learner.run(logged, budget=5).save(tmp_path / "saved")
        for resumed in pl.ActiveLearner(TEXTS, log=tmp_path / "log"), pl.load(tmp_path / "saved"):
            with pytest.raises(InputError, match="under the prompt 'Which animal is larger"):
                resumed.run(judge(server, "Which is smaller?"), budget=9)
        with pytest.raises(InputError, match="under the model 'stand-in', not 'other'"):
            pl.oracles.logged(judge(server, model="other"), tmp_path / "oracle")


@pytest.mark.parametrize("key", ["\u201csk-pasted\u201d", "sk-pasted\nin two lines"])
def test_a_key_that_cannot_be_sent_is_refused_and_not_shown(key):
    with pytest.raises(InputError, match="copy it again") as caught:
        pl.oracles.language_model("?", MODEL, "http://127.0.0.1:1/v1", key)
    assert "pasted" not in repr(caught.value)


def test_a_hosted_judge_needs_a_key(monkeypatch):
    for name in "OPENAI_API_KEY", "OPENAI_BASE_URL":
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(InputError, match="OPENAI_API_KEY"):
        pl.oracles.language_model(PROMPT, MODEL)


@pytest.fixture
def rank(tmp_path, monkeypatch, capsys):
    if not HAS_ENCODER:
        pytest.skip("needs onnxruntime")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    pd.DataFrame({"id": range(60), "story": TEXTS}).to_csv("items.csv", index=False)

    def run(server, flags, prompt=PROMPT):
        line = (
            f"rank items.csv --text story --judge {MODEL} --base-url {server.url} --seed 0 --json"
        )
        status = main([*line.split(), "--prompt", prompt, *flags.split()])
        said = capsys.readouterr()
        assert KEY not in said.out + said.err
        return said.err if status else json.loads(said.out)

    return run


def test_the_command_loses_no_answer_to_a_bad_server(rank, tmp_path):
    faults = {429: 0.15, 500: 0.1, "nonsense": 0.1, "page": 0.03}
    with ChatServer(seconds=0.05, faults=faults, lean=1.5) as server:
        first = rank(server, "--workers 16 --budget 100")
        result = rank(server, "--workers 16 --budget 240")
        assert "under the prompt" in rank(server, "--budget 300", "Which is smaller?")
    data = pl.read_comparisons(log := tmp_path / "items.csv.answers.jsonl")
    assert sorted(zip(data.first, data.second, strict=True)) == sorted(server.answered)
    assert len(server.answered) == result["questions"] == 240 and 4 < server.most_busy <= 16
    assert first["calls"] + result["calls"] >= 240 + result["skipped"]
    assert result["skipped"] >= server.counts["nonsense"] > 10
    # With 4 answers a text, the prior halves the utilities and shrinks the lean to about 1.1. The
    # order in which threads answer moves that by about 0.06.
    assert 0.7 < result["lean"] < 1.5 and KEY not in log.read_text()
    ranking = pd.DataFrame(result["ranking"])
    assert list(ranking.text) == [TEXTS[int(each)] for each in ranking.thing]
    assert kendalltau(ranking.utility, ranking.text.map(SIZES))[0] > 0.85


@pytest.mark.parametrize("share", [0, 0.3])
def test_a_sort_that_skips_have_halted_is_not_called_finished(rank, share):
    pd.DataFrame({"id": range(12), "story": TEXTS[:12]}).to_csv("items.csv", index=False)
    with ChatServer(faults={"nonsense": share}) as server:
        result = rank(server, "--strategy exact --error-rate 0")
    assert result["finished"] == (result["settled"] == 1) == (share == 0)


def test_without_text_the_judge_reads_the_attributes(rank, capsys):
    worth = {f"{row}\nstory: {text}": SIZES[text] for row, text in enumerate(TEXTS)}
    with ChatServer(worth) as server:
        flags = f"--judge {MODEL} --base-url {server.url} --prompt ? --budget 5"
        assert main(["rank", "items.csv", *flags.split()]) == 0
    assert len(server.answered) == 5


def test_the_top_of_a_file(rank):
    with ChatServer() as server:
        ranking = rank(server, "--top 4 --budget 150")["ranking"]
        assert "leave out --strategy" in rank(server, "--top 4 --strategy best")
    assert len(ranking) == 4 and sum("whale" in each["text"] for each in ranking) >= 3
    assert server.most_busy == 1
