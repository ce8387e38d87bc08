"""Time and memory for rankings ten times as long, or with ten times the write-ins."""

import contextlib
import io
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pairlearn as pl
from pairlearn._cli import main

N_BALLOTS = 8000


def races(length, *, count, level_size=None, n_judges=None):
    """`level_size` gives how many share each rank."""
    rng = np.random.default_rng(0)
    worth = rng.normal(size=length)
    places = np.argsort(np.argsort(-worth - rng.gumbel(size=(count, length)))).ravel()
    tasks, runners = np.divmod(np.arange(count * length), length)
    size = 1 if level_size is None else level_size(length)
    table = pd.DataFrame({"task": tasks, "item": runners, "rank": 1 + places - places % size})
    table["item"] = "runner " + table["item"].astype(str)
    if n_judges is not None:
        table["respondent"] = tasks % n_judges
    return table


def ballots(n_write_ins):
    rng = np.random.default_rng(0)
    rows = [list(rng.permutation(list("abcdef"))[:3]) for _ in range(N_BALLOTS)]
    for number in range(n_write_ins):
        rows[number * (N_BALLOTS // n_write_ins)][2] = f"other {number}"
    return pd.DataFrame(rows, columns=["1st choice", "2nd choice", "3rd choice"])


TABLES = {
    "runners in one race": (partial(races, count=1), 600),
    "runners in each of 40 races": (partial(races, count=40), 300),
    "runners ranked twice by 20 judges": (partial(races, count=40, n_judges=20), 300),
    "runners in five grades": (partial(races, count=3, level_size=lambda n: n // 5), 600),
    "runners tied in threes": (partial(races, count=3, level_size=lambda _: 3), 600),
    "write-ins": (ballots, 30),
}


def fit(name, is_command, size):
    text = TABLES[name][0](size).to_csv(index=False)

    def run():
        with (
            tempfile.TemporaryDirectory() as folder,
            contextlib.redirect_stdout(io.StringIO()),
            warnings.catch_warnings(action="ignore", category=pl.PairlearnWarning),
        ):
            (path := Path(folder, "rankings.csv")).write_text(text)
            if is_command:
                assert main(["fit", str(path)]) == 0
            else:
                pl.PreferenceModel().fit(pl.read_choices(path))

    return run


@pytest.mark.parametrize("is_command", [False, True], ids=["python", "command"])
@pytest.mark.parametrize("name", TABLES)
def test_ten_times_the_length(tenfold, name, is_command):
    where = "by the command" if is_command else "from Python"
    prepare = partial(fit, name, is_command)
    tenfold(f"{name}, {where}", prepare, TABLES[name][1], most=15, rounds=2)
