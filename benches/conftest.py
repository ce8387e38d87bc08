"""Every benchmark states figures, which are printed together at the end."""

import math
import sys
import time

import pytest
from threadpoolctl import threadpool_limits

from memory import peak_in_new_process


def pytest_itemcollected(item):
    if "race" in item.fixturenames:
        item.add_marker("timed")


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def figure(record_property):
    """Record a figure, and fail if it passes its bounds."""

    def record(name, value, unit="", *, least=-math.inf, most=math.inf):
        least, most = float(least), float(most)
        bounds = f" (at least {least:.4g})" * (least > -math.inf) + f" (at most {most:.4g})" * (
            most < math.inf
        )
        line = f"{name}: {value:,.{0 if value >= 1000 else 3}f}{unit}{bounds}"
        record_property("figure", line)
        assert least <= value <= most, line

    return record


@pytest.fixture
def race(benchmark, record_property):
    """The best times of our code and a baseline, which take turns to meet the same load."""

    def run(ours, baseline, rounds=5, baseline_rounds=None):
        times = []

        def time_baseline():
            if len(times) < (baseline_rounds or rounds):
                start = time.perf_counter()
                baseline()
                times.append(time.perf_counter() - start)

        benchmark.pedantic(ours, setup=time_baseline, rounds=rounds)
        benchmark.extra_info["baseline"] = min(times)
        line = f"[{benchmark.name}: {benchmark.stats['min']:.4f} s against {min(times):.4f} s]"
        record_property("figure", line)
        return benchmark.stats["min"], min(times)

    return run


@pytest.fixture
def tenfold(race, figure):
    """Time and peak memory for the work that `prepare` returns, at a size and at ten times it."""

    def run(name, prepare, size, *, most=12, most_megabytes=math.inf, rounds=3):
        longer, shorter = race(prepare(10 * size), prepare(size), rounds=rounds)
        figure(f"{10 * size:,} {name}: time over {size:,}", longer / shorter, "x", most=most)
        if sys.platform == "linux":
            small, large = (peak_in_new_process(prepare, count) for count in (size, 10 * size))
            # A peak of a few megabytes says more of the allocator than of the work.
            limit = min(most_megabytes, 12 * max(small, 5))
            figure(f"{name}: peak memory grows from {small:.0f} MB to", large, " MB", most=limit)

    return run


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("figures")
    for report in (*terminalreporter.getreports("passed"), *terminalreporter.getreports("failed")):
        for _, line in report.user_properties:
            terminalreporter.line(line)
