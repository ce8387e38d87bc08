"""Each term's prior variance, by the marginal likelihood (MacKay's fixed point).

As the loss has a fixed scale, that one number is both the regularisation and the noise level.
"""

from functools import cached_property

import numpy as np

from .._base.types import Bools, Floats
from .covariance import Covariance
from .likelihood import Likelihood
from .matrices import NARROW
from .problem import Point, Problem
from .skew import Skew
from .tails import tilted

# The standard deviation of each log variance, before any answer.
_SPREAD = 2.0
# A log variance moves only while its step is larger than this and would gain that many nats.
# The evidence is far flatter than either.
_SMALL_STEP, _SMALL_GAIN = 0.05, 0.02
# The same for a rough problem, whose steps are costly. The moves left gain under a nat in all.
_SMALL_ROUGH_GAIN = 0.1
# The most that a log variance may fall or rise in a step. A rise can send separable weights far
# away, so it is held tighter.
_MAX_FALL, _MAX_RISE = 2, 1
# Whole steps in the common scale swing, since the cavities follow a step behind.
_SCALING_DAMPING = 0.75
# A doubt about the scale is held as a normal one, which must not reach to a change of sign.
_MOST_DOUBT = 0.3
# Steps that agree grow by this, or in a rough problem by up to the second.
_SPEEDUP, _ROUGH_SPEEDUP = 1.3, 3
# A step that turns is halved, from a pace of at most this.
_TURNING_PACE = 2
# Tails are tuned until no weight would move by this many standard deviations.
_SMALL_MOVE = 0.1
# The implicit slope is a correction, so it is estimated from this many pairs times weights.
_SAMPLED_CELLS = 400_000
# While it is below this share of the rest, a rough covariance gives it well enough.
_NEGLIGIBLE = 0.02


def scale_deviation(point: Point) -> float:
    """That of the logarithm of a factor on all utilities, for a point with cavities."""
    return float((point.by_scale[1] + _MOST_DOUBT**-2) ** -0.5)


class Tuner:
    """Moves each term's variance towards the peak of the evidence."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.variances = self._typical = problem.typical_variances
        self.stretches = np.ones(problem.prior.width)
        """For each weight, its prior variance as a multiple of its term's."""
        self._gain_of_tails, self._rises = 0.0, False
        cells = len(problem.observations) * max(NARROW, len(problem.design.shared.columns))
        self._step = 1 + cells // _SAMPLED_CELLS
        self._pace, self._last_change = np.ones(len(self._typical)), np.zeros(len(self._typical))

    def surprise(self) -> float:
        """What the evidence under the present normal priors overstates: it knows neither of the
        hyperprior nor of the tails."""
        distance = (np.log(self.variances / self._typical) ** 2).sum() / (2 * _SPREAD**2)
        return float(distance - self._gain_of_tails)

    @property
    def precisions(self) -> Floats:
        return self._problem.precisions(self.variances, self.stretches)

    def improve(
        self, likelihood: Likelihood, point: Point, weights: Floats, covariance: Covariance
    ) -> bool:
        """False if no move is worth making."""
        if self._problem.hyperprior.known_scale is not None:
            return False
        problem, precisions = self._problem, self.precisions
        diagonal, stretches = covariance.diagonal(), self.stretches.copy()
        learned, squares = problem.by_term(1 - precisions * diagonal), problem.by_term(weights**2)
        self._gain_of_tails, has_moved = 0.0, False
        for term, span in problem.tailed:
            parts = weights[span], diagonal[span], stretches[span], self.variances[term]
            found = tilted(*parts, problem.prior.terms[term].runs)
            stretches[span], squares[term], learned[term] = found[:3]
            self._gain_of_tails += found.gain
            has_moved |= found.move > _SMALL_MOVE
        by_prior, by_curvature = precisions * weights, np.zeros(len(weights))
        # MacKay's rule leaves out that the mode moves. A thin problem's weights are no mode.
        if problem.observations.are_pairs and not problem.is_thin:
            by_curvature = self._step * self._skew.slope(likelihood, point.values, covariance)
        implicit = problem.by_term(by_prior * covariance.times(by_curvature))
        if not covariance.is_full and (np.abs(implicit) > _NEGLIGIBLE * (learned + 1)).any():
            moves = problem.solver.solved(point.curvature, precisions, covariance, by_curvature)
            implicit = problem.by_term(by_prior * moves)
        squares += 2 * self.variances * np.maximum(implicit, 0)
        likeliest = self._likeliest(squares, learned - 2 * np.minimum(implicit, 0))
        change = np.log(likeliest / self.variances)
        self._rises = bool(change @ (learned + 1 / 2) > 0)
        # The two rules err in opposite ways under a rough covariance. So the common scale moves
        # only while both call for it.
        if point.cavities is not None and self._rises != (self._scaling(point)[0] > 0):
            change -= np.average(change, weights=np.maximum(learned, _NEGLIGIBLE))
        # The fixed point creeps where answers are nearly free of noise, and swings for a term
        # that hardly matters. So steps grow while they agree, and shrink when they turn.
        speedup = _ROUGH_SPEEDUP if problem.is_rough else _SPEEDUP
        for term in np.flatnonzero(change * self._last_change).tolist():
            if (left := change[term] / self._last_change[term]) > 0:
                # The pace at which the last step would have left nothing.
                self._pace[term] /= min(max(1 - left, 1 / speedup), 1 / _SPEEDUP)
            else:
                self._pace[term] = min(self._pace[term], _TURNING_PACE) / 2
        self._last_change = change
        step = np.clip(self._pace * change, -_MAX_FALL, _MAX_RISE)
        gain = step * change * (learned + 1 / 2)
        small_gain = _SMALL_ROUGH_GAIN if problem.is_rough or problem.is_thin else _SMALL_GAIN
        has_moved |= bool(((np.abs(step) > _SMALL_STEP) & (gain > small_gain)).any())
        if problem.has_long_tasks:
            # Whole moves of the tails swing among so many weights, and half moves settle.
            stretches = np.sqrt(stretches * self.stretches)
        if has_moved:
            self.variances, self.stretches = self.variances * np.exp(step), stretches
        return has_moved

    @property
    def _are_free(self) -> Bools:
        terms = self._problem.prior.terms
        floors = self._typical * [term.floor for term in terms]
        return (self.variances > floors) & [term.width > 0 for term in terms]

    def _scaling(self, point: Point) -> tuple[float, float]:
        """A Newton step in the logarithm of all variances, by how well each answer is foreseen
        without itself; and its gain."""
        (slope, curvature), free = point.by_scale, self._are_free
        slope = slope / 2 + np.log(self.variances / self._typical)[free].sum() / _SPREAD**2
        curvature = curvature / 4 + max(1, free.sum()) / _SPREAD**2
        step = np.clip(-_SCALING_DAMPING * slope / curvature, -_MAX_RISE, _MAX_RISE) * free.any()
        return step, -step * slope

    def rescale(self, point: Point) -> float:
        """The factor by which all utilities are to grow with the variances. Where few answers meet
        each weight, MacKay's rule needs a hundred steps for this one (compare Liu, Rubin and Wu,
        Parameter expansion to accelerate EM)."""
        step, gain = self._scaling(point)
        if abs(step) < _SMALL_STEP or gain < _SMALL_ROUGH_GAIN or (step > 0) != self._rises:
            return 1.0
        self.variances = self.variances * np.exp(step * self._are_free)
        return float(np.exp(step / 2))

    @cached_property
    def _skew(self) -> Skew:
        return Skew(self._problem.design, slice(None, None, self._step))

    def _likeliest(self, squares: Floats, learned: Floats) -> Floats:
        """Solve squares / v - learned = 2 log(v / typical) / spread^2 for v."""
        from scipy.special import wrightomega

        strength = 2 / _SPREAD**2
        offset = np.maximum(learned, 0) / strength
        ratio = np.maximum(squares / (self._typical * strength), np.finfo(float).tiny)
        logarithm = wrightomega(np.log(ratio) + offset) - offset
        floors = [term.floor for term in self._problem.prior.terms]
        return self._typical * np.maximum(np.exp(logarithm), floors)
