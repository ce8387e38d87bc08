"""Who meets whom, and an independent Bradley-Terry fit. Shared with the benchmarks."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.special import expit

import pairlearn as pl


def ladder(n, reach, games):
    """Each player meets the next `reach`."""
    first = np.concatenate([np.arange(n - step) for step in range(1, reach + 1)])
    second = np.concatenate([np.arange(step, n) for step in range(1, reach + 1)])
    return np.repeat(first, games), np.repeat(second, games)


def random_pairings(n, count, rng):
    first = rng.integers(n, size=count)
    return first, (first + rng.integers(1, n, size=count)) % n


def matchmaking(n, count, width, rng):
    first = rng.integers(n, size=count)
    second = np.rint(first + rng.normal(0, width, count)).astype(int)
    kept = (second >= 0) & (second < n) & (first != second)
    return first[kept], second[kept]


def play(skill, first, second, rng):
    return (rng.random(len(first)) < expit(skill[first] - skill[second])) * 1.0


def person(skill, rng):
    return lambda a, b: "first" if rng.random() < expit(skill[a] - skill[b]) else "second"


def bradley_terry(n, first, second, wins):
    """Unpenalised but for a trace that fixes the mean, by Newton's method."""
    ones = sparse.eye_array(n, format="csr")
    rows, skill = ones[first] - ones[second], np.zeros(n)
    for _ in range(8):
        chance = expit(rows @ skill)
        hessian = rows.T @ (rows * (chance * (1 - chance))[:, None]) + 1e-7 * ones
        skill += spsolve(hessian.tocsc(), rows.T @ (wins - chance) - 1e-7 * skill)
    return skill


def tau(a, b):
    return 1 - 2 * pl.metrics.kendall_distance(a, b)


def coverage(model, ids, skill):
    mean, std = model.utility(ids, return_std=True)
    return np.mean(np.abs(mean - mean.mean() - skill + skill.mean()) < 1.96 * std)
