"""Reading 1,000,000 rows, beside pandas, with its text held by Python and by pyarrow."""

import numpy as np
import pandas as pd
import pytest

import pairlearn as pl

NAMES = np.array([f"item {k}" for k in range(1000)])
BUNDLES = np.array([f"x{k % 10}+y{k // 10}" for k in range(1000)])


def layouts(count):
    rng = np.random.default_rng(0)
    a, flips = rng.integers(1000, size=count), rng.integers(2, size=count)
    b, side = (a + rng.integers(1, 1000, size=count)) % 1000, np.where(flips, "first", "second")
    named = {"first": NAMES[a], "second": NAMES[b]}
    return {
        "winner first": {"winner": NAMES[a], "loser": NAMES[b]},
        "numeric ids": {"winner": a, "loser": b},
        "two sides": named | {"winner": side, "weight": rng.random(count).round(4)},
        "scores": named | {"score1": a % 5, "score2": b % 4},
        "counts": named | {"win1": 1 + a % 9, "win2": b % 7},
        "one-hot": named | {"winner_a": flips, "winner_b": 1 - flips, "winner_tie": 0 * flips},
        "crowd": {
            "worker": NAMES[a % 50],
            "left": NAMES[a],
            "right": NAMES[b],
            "label": NAMES[np.where(flips, a, b)],
        },
        "bundles": {"first": BUNDLES[a], "second": BUNDLES[b], "winner": side},
        "wide": {
            "price1": rng.random(count).round(5),
            "price2": a / 7,
            "kind1": NAMES[a % 5],
            "kind2": NAMES[b % 5],
            "choice": 1 + flips,
        },
        "long": {
            "task": np.arange(count) // 2,
            "price": b / 7,
            "kind": NAMES[a % 5],
            "chosen": np.arange(count) % 2,
        },
    }


@pytest.fixture(scope="module")
def million():
    return layouts(10**6)


@pytest.mark.parametrize(("storage", "most"), [("python", 5.5), ("pyarrow", 8)])
@pytest.mark.parametrize("layout", layouts(2))
def test_a_million_rows(race, figure, tmp_path, million, layout, storage, most):
    path, options = tmp_path / "large.csv", {"bundle_separator": "+"} if layout == "bundles" else {}
    pd.DataFrame(million[layout]).to_csv(path, index=False)
    with pd.option_context("mode.string_storage", storage, "mode.max_threads", 1):
        ours, theirs = race(
            lambda: pl.read_comparisons(path, **options), lambda: pd.read_csv(path), rounds=2
        )
    figure(f"{layout}, text in {storage}, time over read_csv's", ours / theirs, "x", most=most)


def test_json_lines(race, figure, tmp_path, million):
    pd.DataFrame(million["two sides"]).to_json(
        path := tmp_path / "large", orient="records", lines=True
    )
    ours, theirs = race(
        lambda: pl.read_comparisons(path), lambda: pd.read_json(path, lines=True), rounds=1
    )
    figure("JSON Lines, time over read_json's", ours / theirs, "x", most=3)


def test_parquet(race, figure, tmp_path, million):
    frame, packed, text = pd.DataFrame(million["two sides"]), tmp_path / "packed", tmp_path / "text"
    frame.to_parquet(packed)
    frame.to_csv(text, index=False)
    ours, theirs = race(
        lambda: pl.read_comparisons(packed), lambda: pl.read_comparisons(text), rounds=2
    )
    figure("Parquet, time over the same rows as CSV", ours / theirs, "x", most=0.5)


def test_ten_times_the_rows(race, figure, tmp_path, million):
    frame, large, small = pd.DataFrame(million["crowd"]), tmp_path / "large", tmp_path / "small"
    frame.to_csv(large, index=False)
    frame[:100_000].to_csv(small, index=False)
    longer, shorter = race(
        lambda: pl.read_comparisons(large), lambda: pl.read_comparisons(small), rounds=3
    )
    figure("1,000,000 rows over 100,000", longer / shorter, "x", most=12)


def test_ten_times_the_columns(race, figure, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).integers(9, size=(20, 4000))).add_prefix("c")
    frame.to_csv(wide := tmp_path / "wide", index_label="id")
    frame.iloc[:, :400].to_csv(narrow := tmp_path / "narrow", index_label="id")
    longer, shorter = race(lambda: pl.read_items(wide), lambda: pl.read_items(narrow), rounds=2)
    figure("4,000 columns of items over 400", longer / shorter, "x", most=12)
