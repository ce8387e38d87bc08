"""No output of a command takes the place of another, of an input, of a log or of its keys."""

import contextlib
import os
from pathlib import Path

import pytest

import pairlearn as pl
from pairlearn._cli import main
from pairlearn._study.keys import Keys, add_keys
from support import posix_only

pytestmark = posix_only


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("votes.csv").write_text("winner,loser,town\ntea,coffee,a\ncoffee,tea,a\ntea,cocoa,b\n")
    for name in ("items.csv", "study.keys", "m-2-b"):
        Path(name).write_text("name\ntea\ncoffee\ncocoa\n")
    pl.ActiveLearner(["tea", "coffee"], log="log").close()
    add_keys(Path("log"), Keys())
    Path("sub").mkdir()
    links = {"here": ".", "to-out": "out", "to-votes": "votes.csv", "loop.keys": "loop"}
    for name, target in links.items():
        Path(name).symlink_to(target)
    os.link("items.csv", "twin")


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        *(
            (f"fit votes.csv -o out --report {path}", "the model and the report need a file each")
            for path in ("out", "./out", "sub/../out", "here/out", "to-out", "~/out")
        ),
        ("fit votes.csv -o items.csv --report twin", "need a file each"),
        ("fit votes.csv --by town -o m --report ./m-1-a", "the model for 'a' and the report"),
        ("fit votes.csv --by town -o m --items m-2-b", "m-2-b is an input"),
        ("fit votes.csv -o to-votes", "is an input"),
        ("fit votes.csv --items items.csv --report twin", "is an input"),
        ("fit votes.csv -o here/log", "is a log of answers"),
        ("fit votes.csv --report log.keys", "is a study's key file"),
        ("report m-2-b ~/m-2-b", "is an input"),
        ("rank items.csv --log twin", "is an input"),
        ("serve study.keys --port 0 --log study", "study.keys is an input"),
        ("serve items.csv --port 0 --log loop", "the log and the log's key file"),
    ],
)
def test_paths_to_one_file_are_refused_before_anything_is_written(capsys, command, cause):
    before = contents()
    assert main(command.split()) == 2
    assert cause in capsys.readouterr().err and contents() == before


def test_what_is_printed_is_an_output_too(capsys):
    with Path("out").open("w") as file, contextlib.redirect_stdout(file):
        assert main(["fit", "votes.csv", "-o", "out"]) == 2
    assert "what is printed and the model need a file each" in capsys.readouterr().err


def test_outputs_of_an_earlier_run_are_replaced():
    for _ in range(2):
        assert main(["fit", "votes.csv", "-o", "out", "--report", "sub/out"]) == 0
    assert isinstance(pl.load("out"), pl.PreferenceModel)
