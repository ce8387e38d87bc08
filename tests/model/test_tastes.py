"""The posterior of tastes, against a literal twin."""

import numpy as np
import pytest
from scipy import sparse

from pairlearn import _core
from pairlearn._model.likelihood import LOGIT
from reference.picks import chance_of


@pytest.mark.parametrize("with_ties", [False, True])
def test_the_gradient_of_tastes_is_that_of_a_literal_posterior(with_ties):
    rng, (n_things, width, rank, n_people) = np.random.default_rng(0), (5, 3, 2, 2)
    tasks = [[-1, 0], [0, 0], [-1, 0], [0, 0]]
    if not with_ties:
        tasks = [[-1, 0, 0], [-1, -1, 0, 1], [-2, -1, 0], [-1, 0]]
    starts, levels = np.cumsum([0, *map(len, tasks)]), np.concatenate(tasks)
    things, covariate = rng.integers(n_things, size=len(levels)), rng.normal(size=len(levels))
    weights, thresholds = rng.uniform(0.5, 2, 4), rng.uniform(0.3, 1, 4 * with_ties)
    careless, offsets = np.array([3.0, 4.0]), rng.normal(size=n_things + 1)
    shapes = [(4, 2), (n_things + 1, 4), (n_things, width), (3 * width + rank + 4, 6)]
    basis, shared, traits, settings = (rng.normal(0, 0.4, shape) for shape in shapes)
    means, variables = rng.normal(-0.5, 0.2, len(settings)), rng.normal(size=(n_people, 2))

    def energy(position):
        ends = np.cumsum([2, 6, width * rank, width * 2])
        coordinates, numbers, loadings, shifts, people = np.split(position, ends)
        logs, skews = np.split(settings @ numbers + means, [-width])
        spreads, rows, columns, rest = np.split(np.exp(logs), [3, 6, 8])
        gain_spread, odds, stretch, scale = rest
        loadings = loadings.reshape(width, rank) * np.outer(rows, columns)
        *values, effect = shared @ basis @ coordinates + offsets
        total = (position[2:] ** 2).sum() / 2 + ((coordinates / scale) ** 2).sum() / 2
        for person, own in enumerate(people.reshape(n_people, -1)):
            skewed = own[rank + 1 :] + skews * (own[rank + 1 :] ** 2 - 1)
            shift = variables[person] @ shifts.reshape(2, width)
            worths = values + traits @ (loadings @ own[:rank] + shift + spreads * skewed)
            worths, chance = worths * np.exp(gain_spread * own[rank] - gain_spread**2 / 2), 1.0
            for task in (2 * person, 2 * person + 1):
                shown = worths[things[starts[task] : starts[task + 1]]]
                shown = shown + effect * covariate[starts[task] : starts[task + 1]]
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

    size = 2 + 6 + width * (rank + 2) + n_people * (rank + 1 + width)
    chains = _core.TasteChains(
        (starts, levels, np.array([0, 2, 4]), things, native(covariate[:, None]), LOGIT.native),
        (weights, thresholds, careless),
        tuple(
            map(native, (basis, shared, traits, np.ones((n_people, width)), settings, variables))
        ),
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
