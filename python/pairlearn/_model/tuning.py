"""Each term's prior variance, by the marginal likelihood (MacKay's fixed point).

As the loss has a fixed scale, that one number is both the regularisation and the noise level.
"""

from functools import cached_property

import numpy as np

from .._base.types import Floats, Matrix
from .covariance import Covariance
from .likelihood import Likelihood
from .matrices import NARROW, dense_if_filled, product, square_sums, times_triangle
from .problem import Point, Problem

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
# Steps that agree grow by this, or in a rough problem by up to the second.
_SPEEDUP, _ROUGH_SPEEDUP = 1.3, 3
# A step that turns is halved, from a pace of at most this.
_TURNING_PACE = 2
# A term whose log variance is this far below the typical one has no effect left to lose.
_LOWEST_LOG = -20
# The implicit slope is a correction, so it is estimated from this many pairs times weights.
_SAMPLED_CELLS = 400_000
# While it is below this share of the rest, a rough covariance gives it well enough.
_NEGLIGIBLE = 0.02


class Tuner:
    """Moves each term's variance towards the peak of the evidence."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.variances = self._typical = problem.typical_variances
        self._pace, self._last_change = np.ones(len(self._typical)), np.zeros(len(self._typical))

    def surprise(self) -> float:
        """Minus the log probability of the variances under the hyperprior, but for a constant."""
        return float((np.log(self.variances / self._typical) ** 2).sum() / (2 * _SPREAD**2))

    def improve(
        self, likelihood: Likelihood, point: Point, weights: Floats, covariance: Covariance
    ) -> bool:
        """False if no move is worth making."""
        if self._problem.hyperprior.known_scale is not None:
            return False
        problem, precisions = self._problem, self._problem.precisions(self.variances)
        learned = problem.by_term(1 - precisions * covariance.diagonal())
        by_prior, by_curvature = (
            precisions * weights,
            self._by_curvature(likelihood, point, covariance),
        )
        implicit = problem.by_term(by_prior * covariance.times(by_curvature))
        if not covariance.is_full and (np.abs(implicit) > _NEGLIGIBLE * (learned + 1)).any():
            moves = problem.solver.solved(point.curvature, precisions, covariance, by_curvature)
            implicit = problem.by_term(by_prior * moves)
        squares = problem.by_term(weights**2) + 2 * self.variances * np.maximum(implicit, 0)
        likeliest = self._likeliest(squares, learned - 2 * np.minimum(implicit, 0))
        change = np.log(likeliest / self.variances)
        # The fixed point creeps where answers are nearly free of noise, and swings for a term
        # that hardly matters. So steps grow while they agree, and shrink when they turn.
        speedup = _ROUGH_SPEEDUP if problem.is_rough else _SPEEDUP
        for term in np.flatnonzero(change * self._last_change):
            if (left := change[term] / self._last_change[term]) > 0:
                # The pace at which the last step would have left nothing.
                self._pace[term] /= min(max(1 - left, 1 / speedup), 1 / _SPEEDUP)
            else:
                self._pace[term] = min(self._pace[term], _TURNING_PACE) / 2
        self._last_change = change
        step = np.clip(self._pace * change, -_MAX_FALL, _MAX_RISE)
        gain = step * change * (learned + 1 / 2)
        small_gain = _SMALL_ROUGH_GAIN if problem.is_rough else _SMALL_GAIN
        if has_moved := bool(((np.abs(step) > _SMALL_STEP) & (gain > small_gain)).any()):
            self.variances = self.variances * np.exp(step)
        return has_moved

    @cached_property
    def _sample(self) -> tuple[slice, Matrix, Matrix]:
        """Some margins, with the rows that take values and weights to them."""
        design = self._problem.design
        cells = len(design.observations) * max(NARROW, len(design.shared.columns))
        contrasts = design.contrasts(at := slice(None, None, 1 + cells // _SAMPLED_CELLS))
        return at, contrasts, dense_if_filled(contrasts @ design.matrix)

    def _by_curvature(self, likelihood: Likelihood, point: Point, covariance: Covariance) -> Floats:
        """The evidence's slope in the weights, through the curvature. MacKay's rule leaves it out,
        though the mode moves. It matters where pairs are nearly free of noise. See Rasmussen and
        Williams, Gaussian Processes for Machine Learning, section 5.5."""
        if not (pairs := self._problem.observations).are_pairs:
            return np.zeros(len(covariance.scales))
        at, contrasts, rows = self._sample
        curvatures, slopes = likelihood.curvatures(pairs, contrasts @ point.values, at)
        if covariance.is_full and isinstance(rows, np.ndarray):
            # The solver's factor is a triangle, and single precision is enough for a correction.
            variances = square_sums(times_triangle(rows.astype(np.float32), covariance.loadings))
        else:
            variances = square_sums(product(rows, covariance.loadings))
        if not covariance.is_full:
            # Weights that are taken as independent have not heard what this very pair said.
            local = (rows * rows) @ covariance.scales**2
            variances += local / (1 + curvatures * local)
        return rows.T @ (variances * slopes * -at.step / 2)

    def _likeliest(self, squares: Floats, learned: Floats) -> Floats:
        """Solve squares / v - learned = 2 log(v / typical) / spread^2 for v."""
        from scipy.special import wrightomega

        strength = 2 / _SPREAD**2
        offset = np.maximum(learned, 0) / strength
        ratio = np.maximum(squares / (self._typical * strength), np.finfo(float).tiny)
        logarithm = wrightomega(np.log(ratio) + offset) - offset
        # A ladder's height is about one number, so its variance is poorly known. If it could
        # shrink, a ladder that looked level by chance would get narrow intervals.
        lowest = [0 if term.has_floor else _LOWEST_LOG for term in self._problem.prior.terms]
        return self._typical * np.exp(np.maximum(logarithm, lowest))
