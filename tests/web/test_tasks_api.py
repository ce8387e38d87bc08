"""The routes for tasks of several, and the download of their answers."""

import asyncio
import io
import subprocess
import sys

import pandas as pd
import pytest

import conjoints
import pairlearn as pl
from pairlearn._cli import main
from servers import Client

NUMBERS = "name\n" + "\n".join(f"n{each}" for each in range(8))


def join(server, **variables):
    return server.call("/api/respondents", server.links["key"], {"variables": variables})


def reply(server, token, **said):
    question = server.call("/api/question", token).body
    return question, server.call("/api/answer", token, {"number": question["number"], **said})


def test_a_conjoint_through_the_routes(serve, tmp_path, capsys):
    levels = "attribute,level\nrank,Free\nrank,$5\nrank,$10\nroom,8 GB\nroom,16 GB\ncut,-5%\ncut,5%"
    flags = "--levels --show 3 --answer best-worst --none --numeric room,cut --variables weight"
    server = serve(
        levels,
        *flags.split(),
        "--completion-url",
        "https://example.org/done?cc=1",
        "--questions",
        6,
    )
    assert "--variables names 'weight'" in join(server, age="7").body["error"]
    for group in ("=light", "heavy", "heavy"):
        token = join(server, weight=group).body["token"]
        for said, cause in [
            ({"outcome": "first"}, "Pick"),
            ({"best": 0}, "best and worst"),
            ({"best": 0, "worst": 3}, "no position 3"),
            ({"order": 1}, "list"),
            ({}, "outcome must be"),
        ]:
            refused = reply(server, token, **said)[1]
            assert refused.status == 400 and cause in refused.body["error"]
        question, _ = reply(server, token, none=True)
        again = [{"none": True}, {"best": 0, "worst": 1}]
        assert [
            server.call("/api/answer", token, {"number": question["number"], **x}).status
            for x in again
        ] == [200, 409]
        for _ in range(5):
            question, saved = reply(server, token, best=2, worst=0)
            assert saved.status == 200 and "first" not in question
            assert {each["attributes"]["rank"] for each in question["alternatives"]} == {
                "Free",
                "$5",
                "$10",
            }
        assert server.call("/api/question", token).body["completion_url"].endswith("cc=1")
    results = server.as_owner("results").body
    assert results["ranking"] == [] and len(results["importance"]) == 3
    assert [row["term"] for row in results["part_worths"]][:4] == [
        "rank=Free",
        "rank=$5",
        "rank=$10",
        "room",
    ]
    (tmp_path / "answers.csv").write_bytes(server.as_owner("answers.csv").content)
    data = pl.read_choices(tmp_path / "answers.csv")
    table = data.to_frame()
    assert "8 GB" in (tmp_path / "answers.csv").read_text() and list(data._table.variables) == [
        "weight"
    ]
    assert data.n_tasks == 18 and {*table.room.dropna(), *table.cut.dropna()} == {8, 16, -5, 5}
    assert set(data._table.variables["weight"].values()) == {"=light", "heavy"}
    if sys.platform != "win32":
        logged = pl.read_choices(tmp_path / "log.jsonl").to_frame()
        assert (
            table.drop(columns="task").astype(str).equals(logged.drop(columns="task").astype(str))
        )
    assert main(["fit", str(tmp_path / "answers.csv"), "--no-cv"]) == 0
    assert "18 tasks" in capsys.readouterr().out


@pytest.mark.parametrize("strategy", ["informative", "best", "balanced", "random"])
def test_rankings_under_each_strategy(serve, tmp_path, strategy):
    server = serve(NUMBERS, "--answer", "ranking", "--strategy", strategy, "--questions", 25)
    token, seen = server.join(), set()
    while not (question := server.call("/api/question", token).body).get("done"):
        labels = [each["label"] for each in question["alternatives"]]
        seen.add(frozenset(labels))
        order = sorted(range(4), key=labels.__getitem__)
        server.call("/api/answer", token, {"number": question["number"], "order": order})
    assert len(seen) == 25 and server.as_owner("results").body["ranking"][0]["label"] == "n0"
    (tmp_path / "answers.csv").write_bytes(server.as_owner("answers.csv").content)
    assert (
        pl.PreferenceModel().fit(pl.read_choices(tmp_path / "answers.csv")).to_frame().thing[0]
        == "n0"
    )


def test_pairs_of_profiles_with_and_without_ties(serve, tmp_path, capsys):
    server = serve(conjoints.LEVELS_FILE, "--levels")
    token = server.join()
    for said in [{"outcome": "tie"}, {"best": 1}, {"outcome": "first"}] * 2:
        assert reply(server, token, **said)[1].status == 200
    (tmp_path / "answers.csv").write_bytes(server.as_owner("answers.csv").content)
    assert main(["fit", str(tmp_path / "answers.csv"), "--no-cv"]) == 0
    assert "ties: 2" in capsys.readouterr().out
    server.kill()
    server = serve(conjoints.LEVELS_FILE, "--levels", "--no-ties")
    question, refused = reply(server, token, outcome="tie")
    assert not question["ties"] and refused.status == 400


def test_cells_and_labels_stay_as_written(serve, tmp_path):
    (tmp_path / "b.mp4").write_bytes(b"")
    items = 'name,fee,clip\n"two\nlines","$1,299.50",b.mp4\n"a\ttab",$5.00,b.mp4\n'
    server = serve(items, "--show", 3, "--hide-labels", stderr=subprocess.DEVNULL)
    server.as_owner("add", {"label": "007", "attributes": {"fee": "$7.10", "clip": "b.mp4"}})
    server.kill()
    server.start()
    question, _ = reply(server, server.join(), best=0)
    fees, clips = zip(*(each["parts"] for each in question["alternatives"]), strict=True)
    assert {each["value"] for each in fees} == {"$1,299.50", "$5.00", "$7.10"}
    assert {each["kind"] for each in clips} == {"video"} and "mp4" not in str(question)
    table = pd.read_csv(io.BytesIO(server.as_owner("answers.csv").content), dtype=str)
    assert set(table.item) == {"two\nlines", "a\ttab", "007"}


def test_a_code_goes_to_those_with_nothing_left_to_answer(serve):
    exact = "--strategy", "exact", "--error-rate", 0  # or repeats would show up these answers
    server = serve(NUMBERS, *exact, "--completion-code", "C0DE", "--questions", 28)
    early, keen = server.join(), server.join()
    reply(server, early, outcome="first")
    server.as_owner("close", {})
    assert "completion_code" not in server.call("/api/question", early).body
    server.as_owner("reopen", {})
    while not server.call("/api/question", keen).body.get("done"):
        reply(server, keen, outcome="first")
    for token in (keen, server.join()):
        assert server.call("/api/question", token).body["completion_code"] == "C0DE"


@pytest.mark.skipif(sys.platform == "win32", reason="needs limits on resources")
def test_a_crowd_is_served_within_a_hard_limit_on_open_files(serve):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))

    server = serve(NUMBERS, preexec_fn=limit, stderr=subprocess.PIPE)

    async def everyone():
        clients = [Client(server.port, server.links["key"]) for _ in range(180)]
        replies = await asyncio.gather(*(each.call("/api/respondents", {}) for each in clients))
        results = await asyncio.to_thread(server.as_owner, "results")
        for each in clients:
            each.hang_up()
        return {each.status for each in [*replies, results]}

    assert asyncio.run(asyncio.wait_for(everyone(), 60)) == {200}
    server.process.kill()
    with server.process.stderr as errors:
        assert errors.read() == b""
