"""Helpers shared by the tests and the benchmarks."""

import os
import subprocess
import sys
import textwrap
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import pairlearn as pl

ROOT = Path(__file__).parent.parent

posix_only = pytest.mark.skipif(
    sys.platform == "win32", reason="needs signals, a fork, or to touch a log that is open"
)
# Some platforms have no wheel of these.
HAS_PYARROW, HAS_ENCODER = (find_spec(name) is not None for name in ("pyarrow", "onnxruntime"))
needs_pyarrow = pytest.mark.skipif(not HAS_PYARROW, reason="needs pyarrow")


def data_path(name):
    path = Path(os.environ.get("PAIRLEARN_DATA", ROOT.parent / "shared" / "data")) / name
    if not path.exists():
        pytest.skip(f"{name} is not under PAIRLEARN_DATA")
    return path


def measured_function(name):
    """A data set that gives a value for every subset: (sets, values)."""
    table = np.loadtxt(data_path(f"{name}/values.csv"), delimiter=",", skiprows=1)
    return pl.Sets.from_matrix(table[:, :-1]), table[:, -1]


def lookup_oracle(things, values):
    return pl.oracles.from_function(dict(zip(things, values, strict=True)).__getitem__)


def held_out(comparator, f, sets):
    """Accuracy on the first half of `sets` against the second."""
    first, second = sets[: len(sets) // 2], sets[len(sets) // 2 :]
    return pl.metrics.accuracy(comparator.compare(first, second), f(first) - f(second))


class Recording:
    """An oracle that remembers what it was asked."""

    def __init__(self, oracle):
        self.oracle, self.asked = oracle, []

    def __call__(self, first, second):
        self.asked.append((first, second))
        return self.oracle(first, second)

    @property
    def n_distinct(self):
        return len({frozenset(pair) for pair in self.asked})


def start_python(code, *arguments):
    """It heeds Ctrl-C, which the children of a suite that runs in the background would ignore."""
    heed = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    command = [sys.executable, "-u", "-c", heed + textwrap.dedent(code), *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def first_advantage(model):
    return model.covariate_effects().set_index("term").effect.get("first side", 0.0)
