"""The likeliest weights under a Gaussian prior, and Laplace's approximation around them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Floats, Matrix
from .fused import fused
from .likelihoods import Hinge
from .newton import Point, newton_step
from .problem import MAX_DENSE, Problem
from .tuning import Tuner, surprise

PRECISE, ROUGH = 1e-6, 1e-3
"""Decrements at which to stop: weights within a thousandth of a standard deviation of the mode,
or within a thirtieth, which is enough to compare models or choose a question."""
# A decrement is known only before its step. Near the mode, a native step leaves well under this
# share of it.
_LEFT_BY_FUSED = 1e-2
# A rival's step may be its last if its decrement is below this much for each weight.
_ROUGH_BY_WEIGHT = 3e-3
# The hinge's curvature is 0 nearly everywhere, so its decrement understates the distance left.
_HINGE_TOLERANCE = 1e-8

# Guards against a loop that never ends. Fits take 5 to 20 steps, and the hinge up to about 100.
_MAX_STEPS, _MAX_FIXED_STEPS = 100, 300
# After this many steps the variances stay put, so that the weights have time to converge.
_MAX_TUNING_STEPS = 40
# Newton's method on one number reaches full precision well within this.
_SCALING_STEPS = 20

# A model is given up if its evidence would fall short after this many more steps like the last.
_HOPE = 5


@dataclass(frozen=True, eq=False)
class Solution:
    problem: Problem
    weights: Floats
    variances: Floats
    curvatures: Any
    root: Matrix
    """The covariance's root: see `Step.root`."""
    evidence: float = -np.inf
    """The log marginal likelihood. Only that of a factored problem is fit to choose a model by."""

    def rough_evidence(self) -> float:
        """As `evidence`, but from whatever root there is."""
        problem, precisions = self.problem, self.problem.precisions(self.variances)
        point = Point.at(problem.likelihood, problem.margins(self.weights))
        unlikeliness = surprise(self.variances, problem.typical_variances(), problem.belief)
        return _log_marginal(point, self.weights, self.root, precisions) - unlikeliness

    def full_root(self) -> Matrix:
        if self.problem.factor or self.problem.n_weights > MAX_DENSE:
            return self.root
        return self.problem.covariance_root(
            self.curvatures, self.problem.precisions(self.variances)
        )


class Guess(NamedTuple):
    weights: Floats
    variances: Floats


def rival_tolerance(problem: Problem) -> float:
    """For a factored problem whose mode is needed only roughly."""
    return _ROUGH_BY_WEIGHT * problem.n_weights


def guess_from(problem: Problem, other: Solution, variances: Floats) -> Guess:
    """The weights of one Newton step from another model's margins, for the same pairs."""
    point = Point.at(problem.likelihood, other.problem.margins(other.weights))
    slopes, precisions = (
        point.slopes - point.curvatures * point.margins,
        problem.precisions(variances),
    )
    step = problem.direction(slopes, point.curvatures, np.zeros(len(precisions)), precisions)
    return Guess(step.weights, variances)


def solve(
    problem: Problem,
    *,
    tolerance: float = PRECISE,
    start: Guess | Solution | None = None,
    bar: float = -np.inf,
) -> Solution:
    """The weights and each block's variance, improved in turn. It gives up once the evidence
    cannot reach `bar`."""
    if (faster := fused(problem)) is not None:
        solution = solve(faster, tolerance=tolerance / _LEFT_BY_FUSED, start=start)
        return replace(solution, problem=problem, curvatures=solution.curvatures.by_pair)
    tuner, weights = Tuner(problem), np.zeros(problem.n_weights)
    if start is not None:
        tuner.variances, weights = start.variances, start.weights
    point, evidence = Point.at(problem.likelihood, problem.margins(weights)), -np.inf
    for steps in range(_MAX_STEPS):
        precisions = problem.precisions(tuner.variances)
        weights, point, root, decrement = newton_step(problem, point, weights, precisions)
        if bar > -np.inf and problem.factor:
            before, evidence = (
                evidence,
                _log_marginal(point, weights, root, precisions) - tuner.surprise(),
            )
            if evidence + _HOPE * (abs(evidence - before) + decrement + 1) < bar:
                break
        is_tuning = steps < _MAX_TUNING_STEPS
        has_moved = is_tuning and tuner.improve(point, weights, root)
        if (
            is_tuning
            and (refitted := point.likelihood.refitted(point.margins)) is not point.likelihood
        ):
            point, has_moved = Point.at(refitted, point.margins), True
        if not has_moved and decrement < tolerance:
            break
    if point.likelihood is not problem.likelihood:
        problem = replace(problem, likelihood=point.likelihood)
    solution = Solution(problem, weights, tuner.variances, point.curvatures, root)
    if not problem.factor:
        return solution
    return replace(
        solution, evidence=_log_marginal(point, weights, root, precisions) - tuner.surprise()
    )


def _log_marginal(point: Point, weights: Floats, root: Floats, precisions: Floats) -> float:
    diagonal = root if root.ndim == 1 else root.diagonal()
    shrinkage = np.log(diagonal * np.sqrt(precisions)).sum()
    return float(shrinkage - point.loss() - precisions @ weights**2 / 2)


def resolve(problem: Problem, start: Solution, *, tolerance: float = ROUGH) -> Solution:
    """The weights for other answers, or another loss, under the variances of `start`."""
    weights, precisions = start.weights, problem.precisions(start.variances)
    point = Point.at(problem.likelihood, problem.margins(weights))
    for _ in range(_MAX_FIXED_STEPS):
        weights, point, root, decrement = newton_step(problem, point, weights, precisions)
        if decrement < tolerance:
            break
    evidence = _log_marginal(point, weights, root, precisions)
    return Solution(problem, weights, start.variances, point.curvatures, root, evidence)


def with_hinge(solution: Solution) -> Solution:
    """RankSVM's weights under the same prior, scaled to be calibrated as logits."""
    problem = solution.problem
    hinged = replace(problem, likelihood=Hinge(problem.likelihood.tally))
    weights = resolve(hinged, solution, tolerance=_HINGE_TOLERANCE).weights
    margins = problem.margins(weights)
    penalty = float(problem.precisions(solution.variances) @ weights**2)
    point, scale = Point.at(problem.likelihood, margins), 1.0
    for _ in range(_SCALING_STEPS if penalty else 0):
        slope = point.slopes @ margins + scale * penalty
        change = float(-slope / (point.curvatures @ margins**2 + penalty))
        share, point = point.advanced(
            change * margins, scale * penalty * change, penalty * change**2
        )
        scale += share * change
    return replace(solution, weights=weights * scale)
