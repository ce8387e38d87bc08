"""Each block's prior variance, by the marginal likelihood (MacKay's fixed point).

As the loss has a fixed scale, that one number is both the regularisation and the noise level.
"""

import numpy as np

from .._base.types import Floats
from .matrices import square_sums
from .newton import Point
from .problem import Belief, Problem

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


def surprise(variances: Floats, typical: Floats, belief: Belief) -> float:
    """Minus the log probability of the variances under the belief, but for a constant."""
    return float((np.log(variances / typical) ** 2).sum() / (2 * belief.spread**2))


class Tuner:
    """Moves each block's variance towards the peak of the evidence."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._spread = problem, problem.belief.spread
        self.variances = self._typical = problem.typical_variances()
        self._pace, self._last_change = np.ones(len(self._typical)), np.zeros(len(self._typical))

    def surprise(self) -> float:
        return surprise(self.variances, self._typical, self._problem.belief)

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
        if not problem.is_factored_pairs:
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
