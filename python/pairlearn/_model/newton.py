"""One step of Newton's method on a problem's loss plus a Gaussian prior."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._base.types import Floats
from .covariance import Covariance
from .problem import Point, Problem
from .solvers import Solver

# A step is halved until it gains this share of what its slope promised (Armijo's rule).
_SUFFICIENT = 0.1
# A slope at the step's end below this share of the promise counts as still downhill.
_LEVEL = 1e-3
# Gains, in nats, and steps below these are lost in rounding.
_LEAST_GAIN, _LEAST_STEP = 1e-9, 1e-12
# Thresholds between these cover one tie in a billion answers, and all but one.
_THRESHOLDS = 1e-11, 55.0
# A move of the threshold by this share changes no probability by as much as 0.1%.
_SMALL_MOVE = 2e-3


class Step(NamedTuple):
    weights: Floats
    point: Point
    covariance: Covariance
    """From before the step."""
    decrement: float
    """Twice the gain that the step promised."""


def newton_step(
    problem: Problem, solver: Solver, point: Point, weights: Floats, precisions: Floats
) -> Step:
    covariance, by_prior = solver.covariance(point.curvature, precisions), precisions * weights
    descent = -(problem.design.gathered(point.gradient) + by_prior)
    step = solver.solved(point.curvature, precisions, covariance, descent)
    changes = problem.design.values(step)
    share, point = line_search(
        problem, point, changes, float(by_prior @ step), float(precisions @ step**2)
    )
    return Step(weights + share * step, point, covariance, float(descent @ step))


def line_search(
    problem: Problem, start: Point, changes: Floats, linear: float, quadratic: float
) -> tuple[float, Point]:
    """A share of `changes` that lowers the loss plus the prior's
    linear * share + quadratic * share^2 / 2, and the point that it leads to."""
    promised, share = -float(start.gradient @ changes + linear), 1.0
    while True:
        point = problem.at(start.values + share * changes)
        # Still going downhill shows a decrease, even one that a large loss would lose in rounding.
        slope = point.gradient @ changes + linear + share * quadratic
        if slope <= _LEVEL * max(promised, _LEAST_GAIN) or share <= _LEAST_STEP:
            return share, point
        gain = start.loss - point.loss - share * (linear + share * quadratic / 2)
        if gain >= _SUFFICIENT * share * promised:
            return share, point
        share /= 2


def threshold_step(problem: Problem, point: Point) -> Problem:
    """With the threshold for ties nearer its best at this point; itself, once it is there."""
    if not problem.likelihood.learns_threshold:
        return problem

    def moved(to: float) -> Problem:
        return replace(problem, likelihood=replace(problem.likelihood, threshold=to))

    def slope(found: Point, at: float) -> float:
        # One imagined win between equals keeps the threshold finite where all are ties.
        return found.by_threshold + 1 / (1 + np.exp(-at))

    now = float(problem.likelihood.threshold)
    near = now * (1 + _SMALL_MOVE)
    rise = slope(moved(near).at(point.values), near) - slope(point, now)
    factor = np.clip(1 - _SMALL_MOVE * slope(point, now) / max(rise, _LEAST_GAIN), 1 / 3, 3)
    goal = float(np.clip(now * factor, *_THRESHOLDS))
    return problem if abs(goal / now - 1) < _SMALL_MOVE else moved(goal)
