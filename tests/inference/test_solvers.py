"""The solvers' short cuts, each beside the plain way."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.special import expit

from pairlearn._data.tally import Tally
from pairlearn._inference import relevance, single
from pairlearn._inference.fused import fused
from pairlearn._inference.kernels import gaussian_kernel
from pairlearn._inference.laplace import solve
from pairlearn._inference.likelihoods import Logistic
from pairlearn._inference.matrices import inverse_root
from pairlearn._inference.priors import Columns, Prior
from pairlearn._inference.problem import Belief, Problem
from pairlearn._inference.single import as_rival


@pytest.mark.parametrize("size", [1, 96, 97, 401])
def test_the_inverse_root_is_an_upper_triangle_of_the_inverse(size):
    rows = np.random.default_rng(size).normal(size=(2 * size, size))
    root = inverse_root(rows.T @ rows)
    assert not np.tril(root, -1).any()
    np.testing.assert_allclose(root @ root.T, np.linalg.inv(rows.T @ rows), atol=1e-10)


@pytest.mark.parametrize(("kind", "error"), [(np.float32, 3e-5), (np.float64, 1e-13)])
def test_the_gaussian_kernel_follows_its_formula(kind, error):
    points = (np.random.default_rng(0).normal(size=(50, 3)) * [0.1, 1, 3]).astype(kind)
    expected = np.exp(-((points[:, None] - points[:37]) ** 2).sum(axis=2, dtype=float))
    np.testing.assert_allclose(gaussian_kernel(points, points[:37]), expected, rtol=0, atol=error)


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


def dense_problem(features, advantage=False):
    rng, (count, width) = np.random.default_rng(2), features.shape
    first, second = np.arange(count).reshape(2, -1)
    leads = (features[first] - features[second]) @ rng.normal(0, 0.3, width)
    won = (rng.logistic(size=len(leads)) < leads) * 1.0
    tally = Tally.of_pairs(first, second, won, np.ones(len(won)), count, keep_sides=advantage)
    prior, belief = Prior.of(Columns(0, width)), Belief(known_scale=0.3)
    return Problem(prior, features, Logistic(tally), advantage, True, belief)


@pytest.mark.parametrize("advantage", [False, True])
def test_a_rival_in_single_precision_is_solved_as_in_double(advantage):
    problem = dense_problem(1000 + np.random.default_rng(1).normal(size=(1600, 90)), advantage)
    rival = as_rival(problem)
    assert type(rival) is not Problem
    rough, precise = solve(rival), solve(problem)
    errors, expected = (np.linalg.norm(each.root, axis=1) for each in (rough, precise))
    np.testing.assert_allclose(errors, expected, rtol=0.03)
    assert np.abs((rough.weights - precise.weights) / expected).max() < 0.01
    assert rough.evidence == pytest.approx(precise.evidence, rel=0.01)


def test_a_rival_keeps_no_rounding_errors_from_larger_curvatures():
    problem = dense_problem(np.random.default_rng(1).normal(size=(1600, 90)))
    rival, precisions, curvatures = as_rival(problem), np.ones(90), np.full(800, 1e-3)
    rival.covariance_root(np.full(800, 1e6), precisions)
    expected = problem.covariance_root(curvatures, precisions)
    np.testing.assert_allclose(rival.covariance_root(curvatures, precisions), expected, atol=1e-4)


def test_a_rival_turns_to_double_precision_where_single_cannot_factor(monkeypatch):
    monkeypatch.setattr(single, "_JITTER", 0)
    problem = dense_problem(np.tile(np.random.default_rng(1).normal(size=(1600, 45)), 2))
    curvatures, precisions = np.full(800, 0.25), np.full(90, 1e-6)
    expected = problem.covariance_root(curvatures, precisions)
    np.testing.assert_array_equal(
        as_rival(problem).covariance_root(curvatures, precisions), expected
    )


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
