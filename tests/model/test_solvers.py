"""The solvers' short cuts, each beside the plain way."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.special import expit

from pairlearn._data.observations import Observations
from pairlearn._model import length_scales, limits, single
from pairlearn._model.kernels import gaussian_kernel
from pairlearn._model.laplace import solve
from pairlearn._model.likelihood import LOGIT
from pairlearn._model.matrices import inverse_factor
from pairlearn._model.problem import Hyperprior, Problem
from pairlearn._model.terms import Columns, Own, Prior


@pytest.mark.parametrize("size", [1, 96, 97, 401])
def test_the_inverse_factor_is_an_upper_triangle_of_the_inverse(size):
    rows = np.random.default_rng(size).normal(size=(2 * size, size))
    root = inverse_factor(rows.T @ rows)
    assert not np.tril(root, -1).any()
    np.testing.assert_allclose(root @ root.T, np.linalg.inv(rows.T @ rows), atol=1e-10)


@pytest.mark.parametrize(("kind", "error"), [(np.float32, 3e-5), (np.float64, 1e-13)])
def test_the_gaussian_kernel_follows_its_formula(kind, error):
    points = (np.random.default_rng(0).normal(size=(50, 3)) * [0.1, 1, 3]).astype(kind)
    expected = np.exp(-((points[:, None] - points[:37]) ** 2).sum(axis=2, dtype=float))
    np.testing.assert_allclose(gaussian_kernel(points, points[:37]), expected, rtol=0, atol=error)


def test_the_gaussian_kernel_of_sparse_rows_is_that_of_dense_ones():
    points = sparse.random_array((30, 400), density=0.01, format="csr", random_state=0)
    expected = gaussian_kernel(points.toarray(), points[:7].toarray())
    np.testing.assert_allclose(gaussian_kernel(points, points[:7]), expected, atol=1e-13)


def items_problem(size):
    """400 items with three attributes, in tasks of that size, with a covariate."""
    rng, count = np.random.default_rng(0), 4000
    attributes = rng.normal(size=(400, 3))
    worth = attributes @ [1, -0.5, 0] + rng.normal(size=400)
    shown = rng.random((count, 400)).argsort(axis=1)[:, :size]
    felt, zeros = worth[shown] + rng.gumbel(size=shown.shape), np.zeros(shown.size, np.int64)
    levels = 0 - (felt == felt.max(axis=1, keepdims=True)).ravel()
    tasks = Observations.of_tasks(
        np.full(count, size), shown.ravel(), levels, zeros, 400
    ).in_order()
    tasks = replace(tasks, covariates={"length": rng.random(shown.size)})
    inputs = sparse.hstack([sparse.csr_array(attributes), sparse.eye_array(400)], format="csr")
    return Problem.of(Prior.of(Columns(0, 3), Own(3, 403)), inputs, tasks, LOGIT, Hyperprior())


@pytest.mark.parametrize("size", [2, 4])
def test_conjugate_gradients_find_what_a_factor_does(size, monkeypatch):
    wide = solve(items_problem(size))
    monkeypatch.setattr(limits, "FACTORED_SPARSE", 400)
    exact = solve(items_problem(size))
    assert exact.covariance.is_full and not wide.covariance.is_full
    errors = np.sqrt(exact.covariance.diagonal())
    assert np.abs((wide.weights - exact.weights) / errors).max() < 0.15
    assert wide.variances == pytest.approx(exact.variances, rel=0.08)
    assert np.sqrt(wide.covariance.diagonal()) == pytest.approx(errors, rel=0.08)
    assert wide.evidence == pytest.approx(exact.evidence, abs=6)
    assert wide.factored.evidence == pytest.approx(exact.evidence, abs=0.5)


def dense_problem(features):
    rng, (count, width) = np.random.default_rng(2), features.shape
    first, second = np.arange(count).reshape(2, -1)
    leads = (features[first] - features[second]) @ rng.normal(0, 0.3, width)
    won = (rng.logistic(size=len(leads)) < leads) * 1.0
    pairs = Observations.summing((first, second), won, np.ones(len(won)), count, ties=False)
    prior, inputs = Prior.of(Columns(0, width)), sparse.csr_array(features)
    return Problem.of(prior, inputs, pairs, LOGIT, Hyperprior(known_scale=0.3))


def factors(problem, weight, precisions):
    """From a rival's solver, and from one in double precision."""
    weighted = problem.over(problem.observations.weighted(np.array(weight)))
    curvature = weighted.at(np.zeros(problem.design.n_values)).curvature
    solvers = problem.solver, replace(problem, is_rough=False).solver
    return [solver.covariance(curvature, precisions).loadings for solver in solvers]


def test_a_rival_in_single_precision_is_solved_as_in_double():
    problem = dense_problem(1000 + np.random.default_rng(1).normal(size=(1600, 90)))
    rough, precise = solve(replace(problem, is_rough=True)), solve(problem)
    errors, expected = (np.sqrt(each.covariance.diagonal()) for each in (rough, precise))
    assert 1e-9 < np.abs(errors / expected - 1).max() < 0.03
    assert np.abs((rough.weights - precise.weights) / expected).max() < 0.01
    assert rough.evidence == pytest.approx(precise.evidence, rel=0.01)


def test_a_rival_keeps_no_rounding_errors_from_larger_curvatures():
    problem = dense_problem(np.random.default_rng(1).normal(size=(1600, 90)))
    rival = replace(problem, is_rough=True)
    factors(rival, 4e6, np.ones(90))
    np.testing.assert_allclose(*factors(rival, 4e-3, np.ones(90)), atol=1e-4)


def test_a_rival_turns_to_double_precision_where_single_cannot_factor(monkeypatch):
    monkeypatch.setattr(single, "_JITTER", 0)
    problem = dense_problem(np.tile(np.random.default_rng(1).normal(size=(1600, 45)), 2))
    np.testing.assert_array_equal(*factors(replace(problem, is_rough=True), 1, np.full(90, 1e-6)))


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
    monkeypatch.setattr(length_scales, "_TOLERANCE", 1e-9)
    rng = np.random.default_rng(0)
    sides, logs = rng.normal(size=(2, 40, 3)), np.log([3, 0.5, 0.1, 0.2])
    won = (np.sin(sides[0, :, 0]) > np.sin(sides[1, :, 0])) * 1.0
    pairs = Observations.of_pairs(np.arange(80).reshape(2, -1), won, 80, ties=False)
    pairs = pairs.with_shares_split()
    batch = length_scales._Batch(sparse.csr_array(np.vstack(sides)), pairs, LOGIT)
    by_variance, by_rate = batch.slopes(np.exp(logs[0]), np.exp(logs[1:]), np.eye(40))
    expected = optimize.approx_fprime(logs, lambda at: log_marginal(sides, won, at), 1e-5)
    np.testing.assert_allclose(np.r_[by_variance, by_rate], expected, atol=2e-3)
