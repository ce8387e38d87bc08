"""The time on either side of each limit of size."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest

import designs
import pairlearn as pl
import workloads
from pairlearn._model import limits


def league(n, *, with_items=False):
    rng = np.random.default_rng(0)
    skill, (first, second) = rng.normal(0, 1.5, n), designs.random_pairings(n, 18 * n, rng)
    data = pl.Comparisons(first, second, designs.play(skill, first, second, rng))
    items = pd.DataFrame({"height": skill + rng.normal(0, 3, n)}) if with_items else None
    return lambda: pl.PreferenceModel().fit(data, items=items)


def table(width):
    rng = np.random.default_rng(0)
    rows, (first, second) = rng.normal(size=(1000, width)), designs.random_pairings(1000, 2000, rng)
    worth = 2 * rows[:, 0] - rows[:, 1] ** 2
    data = pl.Comparisons(rows[first], rows[second], designs.play(worth, first, second, rng))
    return partial(pl.PreferenceModel().fit, data)


def study(n, *, retired=0, n_attributes=0):
    rng = np.random.default_rng(0)
    worth, things = rng.normal(0, 1.5, n), rng.normal(size=(n, n_attributes))

    def run():
        learner = pl.ActiveLearner(things if n_attributes else range(n), random_state=0)
        learner.retire(range(retired))
        learner.run(designs.person(worth, np.random.default_rng(0)), budget=600)

    return run


def shaped(count):
    return partial(pl.PreferenceModel().fit, workloads.recorded(workloads.xos, 0, count, 10)[0])


SIDES = {
    "sparse weights factored": (league, limits.FACTORED_SPARSE),
    "items with attributes": (partial(league, with_items=True), limits.FACTORED_SPARSE),
    "weights factored": (league, limits.FACTORED),
    "products": (table, 34),
    "columns": (table, 300),
    "ids in a study": (study, limits.FACTORED_SPARSE),
    "retired ids": (lambda retired: study(100, retired=retired), 0),
    "candidates": (partial(study, n_attributes=5), limits.CANDIDATES),
    "pairs for a shape": (shaped, limits.SHAPED_PAIRS),
}


@pytest.mark.parametrize("name", SIDES)
def test_both_sides(race, figure, name):
    prepare, size = SIDES[name]
    with warnings.catch_warnings(action="ignore", category=pl.PairlearnWarning):
        above, below = race(prepare(size + 1), prepare(size), rounds=2 if size > 10_000 else 4)
    least = 1 / 4 if size == limits.FACTORED_SPARSE and name != "columns" else 1 / 2
    figure(f"{name}: {size + 1:,} over {size:,}", above / below, "x", least=least, most=2)
