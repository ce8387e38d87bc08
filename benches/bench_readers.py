"""Reading 1,000,000 rows, beside pandas."""

import numpy as np
import pandas as pd
import pytest

import pairlearn as pl


@pytest.mark.parametrize(
    "layout", ["winner first", "numeric ids", "two sides", "bundles", "wide", "long"]
)
def test_a_million_rows(race, figure, tmp_path, layout):
    rng, count, options = np.random.default_rng(0), 10**6, {}
    names = np.array([f"item {k}" for k in range(1000)])
    a = rng.integers(1000, size=count)
    b = (a + rng.integers(1, 1000, size=count)) % 1000
    side = np.where(a % 2, "first", "second")
    if layout == "bundles":
        names, options = (
            np.array([f"x{k % 10}+y{k // 10}" for k in range(1000)]),
            {"bundle_separator": "+"},
        )
    columns = {
        "winner first": {"winner": names[a], "loser": names[b]},
        "numeric ids": {"winner": a, "loser": b},
        "two sides": {
            "first": names[a],
            "second": names[b],
            "winner": side,
            "weight": rng.random(count).round(4),
        },
        "bundles": {"first": names[a], "second": names[b], "winner": side},
        "wide": {
            "price1": rng.random(count).round(5),
            "price2": a / 7,
            "kind1": names[a % 5],
            "kind2": names[b % 5],
            "choice": 1 + a % 2,
        },
        "long": {
            "task": np.arange(count) // 2,
            "price": b / 7,
            "kind": names[a % 5],
            "chosen": np.arange(count) % 2,
        },
    }[layout]
    pd.DataFrame(columns).to_csv(tmp_path / "large.csv", index=False)
    ours, theirs = race(
        lambda: pl.read_comparisons(tmp_path / "large.csv", **options),
        lambda: pd.read_csv(tmp_path / "large.csv"),
        rounds=3,
    )
    figure(f"1,000,000 rows, {layout}, time over read_csv's", ours / theirs, "x", most=3)
