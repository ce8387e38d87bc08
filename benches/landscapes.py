"""Values that are far from additive, with a known truth. Each gives things and their values."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

import pairlearn as pl

N_UNSEEN = 4000

Valued = tuple[pl.Sets | pd.DataFrame, np.ndarray]


def rugged(rng: np.random.Generator, count: int, n_sites: int = 12) -> Valued:
    """Kauffman's NK model, with K = 2."""
    rows = rng.integers(2, size=(count, n_sites))
    triples = [rng.choice(n_sites, 3, replace=False) for _ in range(n_sites)]
    values = sum(rng.normal(size=8)[rows[:, sites] @ [1, 2, 4]] for sites in triples)
    return pl.Sets.from_matrix(rows), values


def long_rugged(rng: np.random.Generator, count: int) -> Valued:
    return rugged(rng, count, 20)


def two_traits(rng: np.random.Generator, count: int) -> Valued:
    """One additive trait sets the sign, and another the size."""
    rows = rng.integers(2, size=(count, 12))
    sign, size = rng.normal(size=(2, 12)) @ rows.T
    return pl.Sets.from_matrix(rows), np.tanh(sign) * np.abs(size)


def wavy_table(rng: np.random.Generator, count: int) -> Valued:
    x = rng.normal(size=(8, count))
    values = np.sin(2 * x[0]) + x[1] * x[2] - x[3] ** 2 / 2 + 0.3 * x[4]
    return pd.DataFrame(x.T).add_prefix("x"), values


LANDSCAPES = [rugged, long_rugged, two_traits, wavy_table]


def recorded(
    landscape: Callable[..., Valued], seed: int, n_answers: int = 2000
) -> Iterator[pl.Comparisons]:
    """Answers with noise of 0.2 s.d. in each valuation, and then unseen true ones."""
    rng = np.random.default_rng(seed)
    things, values = landscape(rng, 2 * (n_answers + N_UNSEEN))
    noisy = values + rng.normal(0, 0.2 * values.std(), len(values))
    for worth, start, count in [(noisy, 0, n_answers), (values, 2 * n_answers, N_UNSEEN)]:
        a, b = slice(start, start + count), slice(start + count, start + 2 * count)
        yield pl.Comparisons(things[a], things[b], worth[a] > worth[b])[values[a] != values[b]]
