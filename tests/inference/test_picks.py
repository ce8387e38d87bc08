"""The likelihood of tasks and the posterior of tastes, against literal twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from pairlearn import _core
from pairlearn._data.tasks import Tasks
from pairlearn._inference.likelihoods import Picks, Tied
from reference.picks import chance_of

LEVELS = st.lists(st.integers(-2, 2), min_size=2, max_size=6).map(sorted)


def picks_of(levels):
    zeros, count = np.zeros(len(levels), np.int64), len(levels)
    by_slot = np.arange(count), np.array(levels), zeros, np.full(count, 1.5), zeros
    tasks = Tasks.of_rows(zeros, *by_slot, count)
    return Picks(tasks.tally(), tasks)


def check_derivatives(picks, utilities):
    slopes, (diagonal, rows, factors) = picks.derivatives(utilities)
    steps = 1e-4 * np.eye(len(utilities))
    rises = [picks.loss(utilities + step) - picks.loss(utilities - step) for step in steps]
    assert slopes == pytest.approx(np.array(rises) / 2e-4, abs=1e-5)
    bends = [
        picks.derivatives(utilities + step)[0] - picks.derivatives(utilities - step)[0]
        for step in steps
    ]
    hessian = np.diag(diagonal) + rows.T.toarray() * factors @ rows.toarray()
    assert hessian == pytest.approx(np.array(bends) / 2e-4, abs=1e-5)


@given(LEVELS, st.integers(0, 1000))
def test_a_task_has_the_chance_of_all_orders_that_fit_it(levels, seed):
    picks, utilities = picks_of(levels), np.random.default_rng(seed).normal(0, 2, len(levels))
    expected = -1.5 * np.log(chance_of(levels, utilities))
    assert picks.loss(utilities) == pytest.approx(expected, abs=1e-5)
    check_derivatives(picks, utilities)


def test_a_wide_tie_among_equals_has_a_known_chance():
    assert np.exp(-picks_of([-1] * 20 + [0] * 2).loss(np.zeros(22)) / 1.5) == pytest.approx(1 / 231)


def test_pairs_one_by_one_agree_with_their_tally():
    rng = np.random.default_rng(0)
    sides, shares = rng.integers([[0], [3]], [[3], [6]], size=(2, 20)), rng.choice([0, 0.5, 1], 20)
    tasks = Tasks.of_pairs(sides, shares, rng.uniform(1, 2, 20), np.arange(20) % 3, 6, ties=True)
    tally, utilities = tasks.tally(), rng.normal(size=6)
    picks = Picks(tally, tasks, np.full(len(tasks), 0.7))
    expected = Tied(tally, 0.7).loss(utilities[tally.shown[0]] - utilities[tally.shown[1]])
    assert picks.loss(utilities[tasks.things]) == pytest.approx(expected)
    check_derivatives(picks, utilities[tasks.things])


@pytest.mark.parametrize("with_ties", [False, True])
def test_the_gradient_of_tastes_is_that_of_a_literal_posterior(with_ties):
    rng, (n_things, width, rank, n_people) = np.random.default_rng(0), (5, 3, 2, 2)
    tasks = [[-1, 0], [0, 0], [-1, 0], [0, 0]]
    if not with_ties:
        tasks = [[-1, 0, 0], [-1, -1, 0, 1], [-2, -1, 0], [-1, 0]]
    starts, levels = np.cumsum([0, *map(len, tasks)]), np.concatenate(tasks)
    things, firsts = rng.integers(n_things, size=len(levels)), np.array([0, 1, -1, 1])
    weights, thresholds = rng.uniform(0.5, 2, 4), rng.uniform(0.3, 1, 4 * with_ties)
    careless, offsets = np.array([3.0, 4.0]), rng.normal(size=n_things + 1)
    shapes = [(4, 2), (n_things + 1, 4), (n_things, width), (2 * width + rank + 4, 6)]
    basis, shared, traits, settings = (rng.normal(0, 0.4, shape) for shape in shapes)
    means = rng.normal(-0.5, 0.2, len(settings))

    def energy(position):
        coordinates, numbers, loadings, people = np.split(position, np.cumsum([2, 6, width * rank]))
        spreads, rows, columns, rest = np.split(np.exp(settings @ numbers + means), [3, 6, 8])
        gain_spread, odds, stretch, scale = rest
        loadings = loadings.reshape(width, rank) * np.outer(rows, columns)
        *values, bonus = shared @ basis @ coordinates + offsets
        total = (position[2:] ** 2).sum() / 2 + ((coordinates / scale) ** 2).sum() / 2
        for person, own in enumerate(people.reshape(n_people, -1)):
            worths = values + traits @ (loadings @ own[:rank] + spreads * own[rank + 1 :])
            worths, chance = worths * np.exp(gain_spread * own[rank] - gain_spread**2 / 2), 1.0
            for task in (2 * person, 2 * person + 1):
                shown = worths[things[starts[task] : starts[task + 1]]]
                shown = shown + bonus * (np.arange(len(shown)) == firsts[task])
                found = chance_of(tasks[task], shown)
                if with_ties:
                    leads = (shown[0] - shown[1]) * np.array([1, -1])
                    wins = 1 / (1 + np.exp(stretch * thresholds[task] - leads))
                    found = wins[0] if tasks[task][0] else 1 - wins.sum()
                chance *= found ** weights[task]
            total -= np.log((chance + odds * np.exp(-careless[person])) / (1 + odds))
        return total + 2 * np.log(scale)

    def native(matrix):
        rows = sparse.csr_array(matrix)
        return rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data, rows.shape[1]

    size = 2 + 6 + width * rank + n_people * (rank + 1 + width)
    chains = _core.TasteChains(
        (starts, levels, np.array([0, 2, 4]), things, firsts),
        (weights, thresholds, careless),
        tuple(map(native, (basis, shared, traits, np.ones((n_people, width)), settings))),
        (offsets, rank, means),
        rng.normal(0, 0.7, size * 8),
        0,
        1,
    )
    chains.allow_careless()
    chains.advance(1, 0.5, False)
    for chain in (0, 7):
        position = chains.position(size)[:, chain].astype(float)
        rises = [energy(position + step) - energy(position - step) for step in 1e-5 * np.eye(size)]
        assert chains.gradient()[:, chain] == pytest.approx(np.array(rises) / 2e-5, abs=2e-3)
