"""`pairlearn rank`, through a real pseudo-terminal."""

import io
import json
import re
import shlex
import shutil
import signal
import subprocess
import sys

import pytest
import wcwidth

import pairlearn as pl
from pairlearn._cli import main
from support import ROOT

pexpect = pytest.importorskip("pexpect")
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")


def start(path, *flags):
    return pexpect.spawn(
        sys.executable,
        ["-m", "pairlearn", "rank", str(path), *flags],
        encoding="utf-8",
        timeout=60,
        # A suite that is started in the background ignores Ctrl-C, as its children would.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def next_question(child):
    """Its number and both options, or None at the end."""
    if child.expect(["q quit\r\n", "Finished"]):
        return None
    number, first, second = re.search(
        r"Question (\d+).*\[1\] (.*?) +\[2\] (.*?)\r", child.before, re.S
    ).groups()
    return int(number), first, second


@pytest.mark.parametrize("with_attributes", [True, False])
def test_answer_undo_interrupt_resume_and_finish(tmp_path, with_attributes):
    items = pl.read_items(shutil.copy(ROOT / "tests" / "files" / "items.csv", tmp_path))
    if not with_attributes:
        items[[]].to_csv(tmp_path / "items.csv")

    def answer(child, question):
        child.send("1" if items.area[question[1]] > items.area[question[2]] else "\x1b[C")

    with start(tmp_path / "items.csv") as child:
        opening = next_question(child)
        assert ("district" in child.before) == with_attributes
        child.send("x\x1b[15~t")  # a stray key and F5 are ignored
        assert next_question(child)[0] == 2
        child.send("u")
        assert next_question(child) == opening
        answer(child, opening)
        answer(child, next_question(child))
        interrupted = next_question(child)
        child.sendintr()
        child.expect("2 answers saved")
        child.expect(pexpect.EOF)
        assert child.getecho()
        assert child.wait() == 130
    with start(tmp_path / "items.csv") as child:
        assert next_question(child) == interrupted
        child.send("q")
        child.expect(pexpect.EOF)
        assert child.wait() == 0
    with start(tmp_path / "items.csv") as child:
        while question := next_question(child):
            answer(child, question)
        child.expect(pexpect.EOF)
        assert sorted(items.index, key=child.before.index) == list(
            items.area.sort_values().index[::-1]
        )
        assert child.wait() == 0


def test_piped_keys_work_and_only_the_result_is_on_stdout(tmp_path):
    (tmp_path / "list.csv").write_text("name\nx\ny\x1b[2J\nz\n")
    command = [sys.executable, "-m", "pairlearn", "rank", tmp_path / "list.csv", "--json"]
    done = subprocess.run(command, input="1\n", text=True, capture_output=True, check=True)
    result = json.loads(done.stdout)
    assert (result["finished"], result["questions"], len(result["ranking"])) == (False, 1, 3)
    assert "\x1b" not in done.stderr


def piped(path, keys, *flags):
    command = [sys.executable, "-m", "pairlearn", "rank", path, "--json", *flags]
    return subprocess.run(command, input=keys, text=True, capture_output=True)


def test_a_list_may_gain_lose_and_reorder_rows(tmp_path):
    (tmp_path / "list.csv").write_text("name\nAlder\nBirch\nCedar\n")
    first = piped(tmp_path / "list.csv", "1" * 9, "--error-rate", "0")
    assert "trusts every answer" in first.stderr
    assert "--strategy informative" in first.stderr
    (tmp_path / "list.csv").write_text("name\nElm\nCedar\nAlder\n")
    second = piped(tmp_path / "list.csv", "1" * 9, "--error-rate", "0")
    results = [json.loads(each.stdout) for each in (first, second)]
    before, after = ([row["thing"] for row in each["ranking"]] for each in results)
    assert after == ["Elm", *(name for name in before if name != "Birch")]
    assert 0 < results[1]["questions"] - results[0]["questions"] <= 2


@pytest.mark.parametrize(("flags", "is_mended"), [([], True), (["--error-rate", "0"], False)])
def test_one_wrong_key_is_caught_by_default(tmp_path, flags, is_mended):
    names, had = [f"film{place}" for place in range(8)], []
    (tmp_path / "list.csv").write_text("\n".join(["name", *names]))
    with start(tmp_path / "list.csv", "--csv", "--seed", "0", *flags) as child:
        while question := next_question(child):
            number, first, second = question
            child.send("1" if (first < second) != (number == 4) else "2")
            had.append((first, second))
        child.expect(pexpect.EOF)
    assert (re.findall(r"film\d", child.before) == names) == is_mended
    assert (had[3][::-1] in had) == is_mended


def test_someone_who_always_presses_one_key_is_told_so(tmp_path):
    (tmp_path / "list.csv").write_text("name\nAlder\nBirch\nCedar\nElm\n")
    done = piped(tmp_path / "list.csv", "1" * 60)
    assert json.loads(done.stdout)["finished"]
    assert "keep contradicting" in done.stderr


@pytest.mark.parametrize("flags", ["--error-rate 0.5", "--error-rate 0.1 --strategy informative"])
def test_an_error_rate_that_cannot_apply_is_refused(tmp_path, capsys, flags):
    (tmp_path / "list.csv").write_text("name\nAlder\nBirch\n")
    assert main(["rank", str(tmp_path / "list.csv"), *flags.split()]) != 0
    assert "--error-rate" in capsys.readouterr().err


def test_changed_attributes_are_named(tmp_path):
    (tmp_path / "list.csv").write_text("name,price\nAlder,1\nBirch,2\n")
    assert "--repeats" in piped(tmp_path / "list.csv", "1").stderr
    (tmp_path / "list.csv").write_text("name,price\nAlder,1\nBirch,3\n")
    refused = piped(tmp_path / "list.csv", "")
    assert refused.returncode == 2
    assert "'Birch' have changed ('price' was 2.0, and is 3.0)" in refused.stderr


GEAR = """Name;Cost;Kind;Notes
tent;140;roof;heavy
tarp;35;roof;
stove;55;heat;
grill;30,5;heat;
lamp, big;45;misc;
"""


def rank_gear(tmp_path, flags, keys):
    (tmp_path / "gear.csv").write_text(GEAR)
    command = [
        sys.executable,
        "-m",
        "pairlearn",
        "rank",
        "gear.csv",
        "--seed=0",
        *shlex.split(flags),
    ]
    return subprocess.run(command, input=keys, capture_output=True, text=True, cwd=tmp_path)


def test_rules_make_it_a_search_that_resumes_and_ends_with_the_best_bundle(tmp_path):
    flags = "--max-cost 130 --size 2-3 --one-of tent,tarp --budget 3"
    first = rank_gear(tmp_path, flags, "1q")
    assert "Both have: " in first.stderr
    assert re.fullmatch(r"Best bundle: .*tarp \(cost [\d.]+\)", first.stdout.splitlines()[-1])
    result = json.loads(rank_gear(tmp_path, f"{flags} --json", "2t").stdout)
    assert (result["finished"], result["questions"]) == (True, 3)
    assert result["best"]["cost"] <= 130
    assert sorted(row["element"] for row in result["elements"]) == result["best"]["bundle"]


def test_rules_that_clash_are_named(tmp_path):
    ended = rank_gear(tmp_path, "--max-cost 100 --one-per kind", "")
    assert ended.returncode == 2
    assert "budget 100; one of" in ended.stderr


def test_one_allowed_bundle_needs_no_questions(tmp_path):
    ended = rank_gear(tmp_path, """--size 1 --required '"lamp, big"'""", "")
    assert "Only one bundle" in ended.stderr
    assert ended.stdout.endswith("Best bundle: lamp, big\n")


def test_long_text_is_wrapped_and_utilities_are_shown(tmp_path, monkeypatch, capsys):
    essays = [" ".join([word] * 40) for word in ("alpha", "\u6f22\u5b57")]
    (tmp_path / "essays.csv").write_text(
        "name,essay\n" + "\n".join(f"{each[:2]},{each}" for each in essays), "utf-8"
    )
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"1")))
    assert main(["rank", str(tmp_path / "essays.csv")]) == 0
    shown = capsys.readouterr()
    sides = [line for line in shown.err.splitlines() if line.startswith("  ")]
    assert max(map(wcwidth.width, sides)) <= 60 and "".join(sides).count("alpha") == 40
    assert shown.out.split()[:3] == ["rank", "thing", "utility"]
