"""The likeliest weights under a Gaussian prior, and Laplace's approximation around them.

Each block's prior variance is set by the marginal likelihood (MacKay's fixed point). As the loss
has a fixed scale, that one number is both the regularisation and the noise level.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Floats, Matrix
from .fused import fused
from .likelihoods import Hinge
from .matrices import square_sums
from .newton import Point, newton_step
from .problem import MAX_DENSE, Belief, Problem

PRECISE, ROUGH = 1e-6, 1e-3
"""Decrements at which to stop: weights within a thousandth of a standard deviation of the mode,
or within a thirtieth, which is enough to compare models or choose a question."""
# A decrement is known only before its step. Near the mode, a native step leaves well under this
# share of it, and so does a factored one whose decrement is the second number for each weight.
_LEFT_BY_FUSED, _ROUGH_BY_WEIGHT = 1e-2, 3e-3
# The hinge's curvature is 0 nearly everywhere, so its decrement understates the distance left.
_HINGE_TOLERANCE = 1e-8

# Guards against a loop that never ends. Fits take 5 to 20 steps, and the hinge up to about 100.
_MAX_STEPS, _MAX_FIXED_STEPS = 100, 300
# After this many steps the variances stay put, so that the weights have time to converge.
_MAX_TUNING_STEPS = 40
# Newton's method on one number reaches full precision well within this.
_SCALING_STEPS = 20

# A log variance moves only while its step is larger than this and would gain that many nats.
# The evidence is far flatter than either.
_SMALL_STEP, _SMALL_GAIN = 0.05, 0.02
# The same for a rough problem, whose steps are costly. The moves left gain under a nat in all.
_SMALL_ROUGH_GAIN = 0.1
# The most that a log variance may fall or rise in a step. A rise can send separable weights far
# away, so it is held tighter.
_MAX_FALL, _MAX_RISE = 2, 1
# Steps that agree grow by this, or in a rough problem by up to the second.
_SPEEDUP, _ROUGH_SPEEDUP = 1.3, 3
# A step that turns is halved, from a pace of at most this.
_TURNING_PACE = 2
# A block whose log variance is this far below the typical one has no effect left to lose.
_LOWEST_LOG = -20
# The drift is a correction, so it is estimated from a sample of pairs times weights this large.
_DRIFT_CELLS = 400_000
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
        surprise = _surprise(self.variances, problem.typical_variances(), problem.belief)
        return _log_marginal(point, self.weights, self.root, precisions) - surprise

    def full_root(self) -> Matrix:
        if self.problem.factor or self.problem.n_weights > MAX_DENSE:
            return self.root
        return self.problem.covariance_root(
            self.curvatures, self.problem.precisions(self.variances)
        )


class Guess(NamedTuple):
    weights: Floats
    variances: Floats


def last_step_tolerance(problem: Problem) -> float:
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
    tuner, weights = _Tuner(problem), np.zeros(problem.n_weights)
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


def _surprise(variances: Floats, typical: Floats, belief: Belief) -> float:
    """Minus the log probability of the variances under the belief, but for a constant."""
    return float((np.log(variances / typical) ** 2).sum() / (2 * belief.spread**2))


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


class _Tuner:
    """Moves each block's variance towards the peak of the evidence."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._spread = problem, problem.belief.spread
        self.variances = self._typical = problem.typical_variances()
        self._pace, self._last_change = np.ones(len(self._typical)), np.zeros(len(self._typical))

    def surprise(self) -> float:
        return _surprise(self.variances, self._typical, self._problem.belief)

    def improve(self, point: Point, weights: Floats, root: Floats) -> bool:
        """False if no move is worth making."""
        if self._problem.belief.known_scale is not None:
            return False
        problem, precisions = self._problem, self._problem.precisions(self.variances)
        uncertainty = root**2 if root.ndim == 1 else square_sums(root)
        learned = problem.by_block(1 - precisions * uncertainty)
        drift = self._drift(point, root, precisions * weights)
        squares = problem.by_block(weights**2) + 2 * self.variances * np.maximum(drift, 0)
        likeliest = self._likeliest(squares, learned - 2 * np.minimum(drift, 0))
        change = np.log(likeliest / self.variances)
        # The fixed point creeps where answers are nearly free of noise, and swings for a block
        # that hardly matters. So steps grow while they agree, and shrink when they turn.
        speedup = _ROUGH_SPEEDUP if problem.is_rough else _SPEEDUP
        for block in np.flatnonzero(change * self._last_change):
            if (left := change[block] / self._last_change[block]) > 0:
                # The pace at which the last step would have left nothing.
                self._pace[block] /= min(max(1 - left, 1 / speedup), 1 / _SPEEDUP)
            else:
                self._pace[block] = min(self._pace[block], _TURNING_PACE) / 2
        self._last_change = change
        step = np.clip(self._pace * change, -_MAX_FALL, _MAX_RISE)
        gain = step * change * (learned + 1 / 2)
        small_gain = _SMALL_ROUGH_GAIN if problem.is_rough else _SMALL_GAIN
        if has_moved := bool(((np.abs(step) > _SMALL_STEP) & (gain > small_gain)).any()):
            self.variances = self.variances * np.exp(step)
        return has_moved

    def _drift(self, point: Point, root: Floats, pull: Floats) -> Floats:
        """The part of the evidence's slope in each log variance that MacKay's rule leaves out: the
        mode moves, and the curvature with it. It matters where answers are nearly free of noise."""
        problem = self._problem
        if not problem.has_drift:
            return np.zeros(len(self.variances))
        sample = slice(None, None, 1 + len(point.margins) * len(root) // _DRIFT_CELLS)
        bends = point.curvatures * point.likelihood.flattening(point.margins)
        # Each sampled pair's share is its variance times how fast its curvature falls.
        shares = np.zeros(len(bends))
        shares[sample] = problem.margin_variances(root, sample) * bends[sample] * sample.step / 2
        return problem.by_block(pull * (root @ (problem.gathered(shares) @ root)))

    def _likeliest(self, squares: Floats, learned: Floats) -> Floats:
        """Solve squares / v - learned = 2 log(v / typical) / spread^2 for v."""
        from scipy.special import wrightomega

        stiffness = 2 / self._spread**2
        offset = np.maximum(learned, 0) / stiffness
        ratio = np.maximum(squares / (self._typical * stiffness), np.finfo(float).tiny)
        logarithm = wrightomega(np.log(ratio) + offset) - offset
        # A ladder's height is about one number, so its variance is poorly known. If it could
        # shrink, a ladder that looked level by chance would get narrow intervals.
        lowest = [0 if block.is_smooth else _LOWEST_LOG for block in self._problem.prior.blocks]
        return self._typical * np.exp(np.maximum(logarithm, lowest))
