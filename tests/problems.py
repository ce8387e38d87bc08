"""Small problems over ids, and a check of their derivatives by finite differences."""

import numpy as np
import pytest
from scipy import sparse

from pairlearn._data.observations import Observations
from pairlearn._model.likelihood import LOGIT
from pairlearn._model.problem import Hyperprior, Problem
from pairlearn._model.terms import Columns, Prior


def posed(observations, likelihood=LOGIT):
    count = observations.n_things
    prior, inputs = Prior.of(Columns(0, count)), sparse.eye_array(count, format="csr")
    return Problem.of(prior, inputs, observations, likelihood, Hyperprior())


def task_of(levels):
    count = len(levels)
    slots = np.arange(count), np.array(levels), np.zeros(count, np.int64)
    task = Observations.of_tasks(np.array([count]), *slots, count)
    return task.weighted(1.5).with_opt_outs().in_order()


def check_derivatives(problem, values):
    design, point, steps = problem.design, problem.at(values), 1e-5 * np.eye(len(values))
    ends = [(problem.at(values + step), problem.at(values - step)) for step in steps]
    rises = np.array([high.loss - low.loss for high, low in ends])
    assert point.gradient == pytest.approx(rises / 2e-5, abs=1e-4)
    expected = np.array([high.gradient - low.gradient for high, low in ends]) / 2e-5
    near = pytest.approx(expected, rel=1e-3, abs=1e-4)
    unit = np.eye(len(values))
    assert design.hessian(point.curvature) == near
    assert design.hessian_times(point.curvature, unit) == near
    assert np.array([design.hessian_times(point.curvature, each) for each in unit]) == near
    count = design.n_utilities
    assert design.degrees(point.curvature)[:count] == pytest.approx(
        expected.diagonal()[:count], rel=1e-3, abs=1e-4
    )
