"""The likeliest weights under a Gaussian prior, and Laplace's approximation around them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._base.types import Floats
from . import limits
from .covariance import Covariance
from .likelihood import HINGE
from .newton import line_search, newton_step, threshold_step
from .problem import Point, Problem
from .propagation import Propagator, rescaled
from .solvers import Cholesky
from .tuning import Tuner

PRECISE, ROUGH = 1e-6, 1e-3
"""Decrements at which to stop: weights within a thousandth of a standard deviation of the mode,
or within a thirtieth, which is enough to compare models or choose a question."""
# A rival's step may be its last if its decrement is below this much for each weight factored.
_ROUGH_BY_WEIGHT = 3e-3
# The hinge's curvature is 0 nearly everywhere, so its decrement understates the distance left.
_HINGE_TOLERANCE = 1e-8

# Guards against a loop that never ends. Fits take 5 to 20 steps, and the hinge up to about 100.
_MAX_STEPS, _MAX_FIXED_STEPS = 100, 300
# After this many steps the variances stay put, so that the weights have time to converge.
_MAX_TUNING_STEPS, _STEPS_BEFORE_TUNING = 40, 2
# For choosing questions. What a thin problem's variances do later changes no question's worth.
_HURRIED_STEPS = 6
# Newton's method on one number reaches full precision well within this.
_SCALING_STEPS = 20

# A model is given up if its evidence would fall short after this many more steps like the last.
_HOPE = 5
# Each is a random sum over all things, so a few measure the mean variance well.
_N_PROBES = 4


@dataclass(frozen=True, eq=False)
class Solution:
    problem: Problem
    weights: Floats
    variances: Floats
    stretches: Floats
    """Under heavy tails: each weight's prior variance, as a multiple of its term's."""
    point: Point
    covariance: Covariance
    """The solver's own."""
    evidence: float
    """The log marginal likelihood."""

    @property
    def precisions(self) -> Floats:
        return self.problem.precisions(self.variances, self.stretches)

    @property
    def log_bayes_factor(self) -> float:
        """Of this model, over answers that have nothing to do with the things."""
        no_utilities = self.point.values.copy()
        no_utilities[: self.problem.design.n_utilities] = 0
        return self.evidence + self.problem.at(no_utilities).loss

    @property
    def factored(self) -> Solution:
        """With its covariance in full and its evidence to match, unless the weights are many."""
        is_final = self.covariance.is_full or len(self.weights) > limits.FACTORED
        return self if is_final else self._factored

    @cached_property
    def _factored(self) -> Solution:
        full = Cholesky(self.problem.design).covariance(self.point.curvature, self.precisions)
        gain = (full.log_determinant - self.covariance.log_determinant) / 2
        return replace(self, covariance=full, evidence=self.evidence + gain)

    def understatement(self) -> float:
        """How many times too small the standard deviations of `factored` typically are."""
        if len(self.weights) <= limits.FACTORED:
            return 1.0
        design, n_things = self.problem.design, self.problem.observations.n_things
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (n_things, _N_PROBES))
        probes = np.zeros((design.n_values, _N_PROBES))
        probes[:n_things] = signs - signs.mean(axis=0)
        sides = design.gathered(probes)
        exact = self.problem.solver.solved(
            self.point.curvature, self.precisions, self.covariance, sides
        )
        stated = np.vdot(sides, self.covariance.times(sides))
        return float(np.sqrt(np.vdot(sides, exact) / stated)) if stated else 1.0


class Guess(NamedTuple):
    weights: Floats
    variances: Floats
    stretches: Floats


def rival_tolerance(problem: Problem) -> float:
    """For a problem whose mode is needed only roughly."""
    return _ROUGH_BY_WEIGHT * max(1, len(problem.design.shared.columns)) / problem.solver.slack


def guess_from(problem: Problem, other: Solution, variances: Floats) -> Guess:
    """The weights of one Newton step from another model's values, for the same answers."""
    design, curvature = problem.design, other.point.curvature
    descent = design.gathered(
        design.hessian_times(curvature, other.point.values) - other.point.gradient
    )
    precisions = problem.precisions(variances)
    covariance = problem.solver.covariance(curvature, precisions)
    weights = problem.solver.solved(curvature, precisions, covariance, descent)
    return Guess(weights, variances, np.ones(problem.prior.width))


def solve(
    problem: Problem,
    *,
    tolerance: float = PRECISE,
    start: Guess | Solution | None = None,
    bar: float = -np.inf,
) -> Solution:
    """The weights, each term's variance and the threshold for ties, improved in turn. It gives up
    once the evidence cannot reach `bar`."""
    tuner, solver, weights = Tuner(problem), problem.solver, np.zeros(problem.prior.n_weights)
    if start is not None:
        tuner.variances, tuner.stretches, weights = start.variances, start.stretches, start.weights
    propagator = Propagator(problem) if problem.is_thin else None
    is_hurried = problem.is_thin and tolerance >= ROUGH and not problem.is_rough
    n_tuning_steps = _HURRIED_STEPS if is_hurried else _MAX_TUNING_STEPS
    point, evidence = problem.at(problem.design.values(weights)), -np.inf
    for steps in range(_MAX_STEPS):
        precisions, before, surprise, last = tuner.precisions, evidence, tuner.surprise(), point
        step = newton_step(problem, solver, point, weights, precisions)
        weights, point, covariance, decrement = step
        if bar > -np.inf:
            evidence = _log_marginal(point, weights, covariance, precisions) - surprise
            if evidence + _HOPE * (abs(evidence - before) + decrement + 1) < bar:
                break
        has_moved = False
        if steps < n_tuning_steps:
            # Variances wait for the cavities, or they would fall as under Laplace's method.
            is_early = propagator is not None and steps < _STEPS_BEFORE_TUNING
            has_moved = is_early or tuner.improve(problem.likelihood, point, weights, covariance)
            if propagator is not None:
                if (moved := propagator.improved(problem, last, covariance)) is not problem:
                    problem, point, has_moved = moved, moved.at(point.values), True
                if not is_early and (factor := tuner.rescale(point)) != 1:
                    problem, weights, has_moved = rescaled(problem, factor), factor * weights, True
                    point = problem.at(factor * point.values)
            if (moved := threshold_step(problem, point)) is not problem:
                problem, point, has_moved = moved, moved.at(point.values), True
        if not has_moved and decrement < tolerance * solver.slack:
            break
    evidence = _log_marginal(point, weights, covariance, precisions) - tuner.surprise()
    problem = problem if propagator is None else replace(problem, cavities=None)
    return Solution(problem, weights, tuner.variances, tuner.stretches, point, covariance, evidence)


def _log_marginal(
    point: Point, weights: Floats, covariance: Covariance, precisions: Floats
) -> float:
    shrinkage = (covariance.log_determinant + np.log(precisions).sum()) / 2
    return float(shrinkage + point.counted_twice - point.loss - precisions @ weights**2 / 2)


def resolve(problem: Problem, start: Solution, *, tolerance: float = ROUGH) -> Solution:
    """The weights for other answers, or another loss, under the variances of `start`."""
    weights, precisions = start.weights, problem.precisions(start.variances, start.stretches)
    point = problem.at(problem.design.values(weights))
    for _ in range(_MAX_FIXED_STEPS):
        step = newton_step(problem, problem.solver, point, weights, precisions)
        weights, point, covariance, decrement = step
        if decrement < tolerance:
            break
    evidence = _log_marginal(point, weights, covariance, precisions)
    return Solution(problem, weights, start.variances, start.stretches, point, covariance, evidence)


def with_hinge(solution: Solution) -> Solution:
    """RankSVM's weights under the same prior, scaled to be calibrated as logits."""
    problem = solution.problem
    hinged = replace(problem.over(problem.observations.with_ties_shared()), likelihood=HINGE)
    weights = resolve(replace(hinged, is_rough=False), solution, tolerance=_HINGE_TOLERANCE).weights
    values, penalty = problem.design.values(weights), float(solution.precisions @ weights**2)
    point, scale = problem.at(values), 1.0
    for _ in range(_SCALING_STEPS if penalty else 0):
        slope = point.gradient @ values + scale * penalty
        curvature = problem.design.hessian_times(point.curvature, values) @ values + penalty
        change = float(-slope / curvature)
        by_prior = scale * penalty * change, penalty * change**2
        share, point = line_search(problem, point, change * values, *by_prior)
        scale += share * change
    return replace(solution, weights=weights * scale)
