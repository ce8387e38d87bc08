"""The solvers' short cuts, each beside the plain way."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.special import expit

from pairlearn._data.tally import Tally
from pairlearn._inference import relevance
from pairlearn._inference.fused import fused
from pairlearn._inference.laplace import solve
from pairlearn._inference.likelihoods import Logistic
from pairlearn._inference.matrices import inverse_root
from pairlearn._inference.priors import Columns, Prior
from pairlearn._inference.problem import Belief, Problem


@pytest.mark.parametrize("size", [1, 96, 97, 401])
def test_the_inverse_root_is_an_upper_triangle_of_the_inverse(size):
    rows = np.random.default_rng(size).normal(size=(2 * size, size))
    root = inverse_root(rows.T @ rows)
    assert not np.tril(root, -1).any()
    np.testing.assert_allclose(root @ root.T, np.linalg.inv(rows.T @ rows), atol=1e-10)


def wide_problem(advantage):
    rng = np.random.default_rng(0)
    inputs = sparse.csr_array(rng.normal(size=(60, 80)) * (rng.random((60, 80)) < 0.1))
    sides, shares = rng.integers(60, size=(2, 900)), rng.random(900)
    tally = Tally.of_pairs(*sides, shares, rng.random(900), 60, keep_sides=advantage)
    options = {"advantage": advantage, "belief": Belief(known_scale=1.5), "max_sparse_factor": 0}
    return Problem.of(Prior.of(Columns(0, 80)), inputs, Logistic(tally), **options)


@pytest.mark.parametrize("advantage", [False, True])
@pytest.mark.parametrize("scale", [1, 1000])
def test_fused_derivatives_are_those_of_the_pairs(advantage, scale):
    problem = wide_problem(advantage)
    weights = scale * np.random.default_rng(1).normal(size=problem.n_weights)
    (wins, losses), margins = problem.likelihood.tally.wins, problem.rows @ weights
    gradient, curvatures = fused(problem).likelihood.derivatives(weights)
    slopes = losses * expit(margins) - wins * expit(-margins)
    np.testing.assert_allclose(gradient, slopes @ problem.rows, atol=1e-10)
    expected = (wins + losses) * expit(margins) * expit(-margins)
    np.testing.assert_allclose(curvatures.by_pair, expected, atol=1e-12)


@pytest.mark.parametrize("advantage", [False, True])
def test_conjugate_gradients_find_what_factoring_does(advantage):
    problem = wide_problem(advantage)
    wide, factored = solve(problem), solve(replace(problem, factor=True), tolerance=1e-12)
    assert wide.problem is problem
    np.testing.assert_allclose(wide.weights, factored.weights, atol=1e-3)
    np.testing.assert_allclose(wide.full_root(), factored.root, atol=1e-3)


def log_marginal(sides, won, logs):
    """Laplace's approximation, written out for the margins."""
    scaled = sides * np.exp(logs[1:] / 2)
    kernels = np.exp(-((scaled[:, None, :, None] - scaled[None, :, None, :]) ** 2).sum(axis=-1))
    prior = np.exp(logs[0]) * (kernels[0, 0] + kernels[1, 1] - kernels[0, 1] - kernels[1, 0])
    duals = optimize.fsolve(lambda duals: duals - won + expit(prior @ duals), 0 * won, xtol=1e-12)
    margins = prior @ duals
    bent = np.eye(len(won)) + prior * expit(margins) * expit(-margins)
    fit = np.log(expit(margins * (2 * won - 1))).sum()
    return fit - duals @ margins / 2 - np.linalg.slogdet(bent)[1] / 2


def test_the_slopes_for_a_kernels_scales_match_differences(monkeypatch):
    monkeypatch.setattr(relevance, "_TOLERANCE", 1e-9)
    rng = np.random.default_rng(0)
    sides, logs = rng.normal(size=(2, 40, 3)), np.log([3, 0.5, 0.1, 0.2])
    won = (np.sin(sides[0, :, 0]) > np.sin(sides[1, :, 0])) * 1.0
    likelihood = Logistic(Tally((np.arange(40), np.arange(40, 80)), (won, 1 - won)))
    batch = relevance._Batch(sparse.csr_array(np.vstack(sides)), likelihood)
    by_variance, by_rate = batch.slopes(np.exp(logs[0]), np.exp(logs[1:]), np.eye(40))
    expected = optimize.approx_fprime(logs, lambda at: log_marginal(sides, won, at), 1e-5)
    np.testing.assert_allclose(np.r_[by_variance, by_rate], expected, atol=2e-3)
