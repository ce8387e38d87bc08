"""How fast the kernel falls off along each attribute, by the marginal likelihood.

The cost is cubic in the number of pairs, so a few batches of them are taken as independent, and
each step looks at one. Slopes only steer the search, so matrices are in single precision.
Formulas follow Rasmussen and Williams, Gaussian Processes for Machine Learning, section 5.5.
"""

from typing import Any, NamedTuple

import numpy as np

from .._base.types import Floats, Ints, Matrix
from .kernels import gaussian_kernel
from .likelihoods import Likelihood
from .newton import Point

_BATCH_SIZE, _N_BATCHES = 500, 4
# Adam's method: the steps, their first length, and the memory of slopes and of their squares.
_N_STEPS, _FIRST_STEP, _MOMENTUM, _MEMORY = 20, 0.7, 0.5, 0.7
# The variance starts here. No logarithm moves further down or up than these.
_FIRST_VARIANCE, _LOWEST, _HIGHEST = 8.0, -8, 6
# Newton's method stops at this decrement, or after so many steps.
_TOLERANCE, _MAX_NEWTON_STEPS = 1.0, 30
# Added to a system's diagonal in proportion, since very many answers would leave it to rounding.
_JITTER = 1e-5


class Scales(NamedTuple):
    by_column: Floats
    variance: float


class _Batch:
    def __init__(self, inputs: Matrix, likelihood: Likelihood) -> None:
        sides = [inputs[side].toarray() for side in (likelihood.first, likelihood.second)]
        self._sides = (sides - np.mean(sides, axis=(0, 1))).astype(np.float32)
        self._likelihood, self._duals = likelihood, np.zeros(len(likelihood))

    def _mode(self, prior: Any) -> tuple[Point, Any]:
        """Also the factor of the last step's system."""
        from scipy.linalg import lapack

        def times(vector: Floats) -> Floats:
            return (prior @ vector.astype(np.float32)).astype(np.float64)

        duals, point = self._duals, Point.at(self._likelihood, times(self._duals))
        for _ in range(_MAX_NEWTON_STEPS):
            roots = np.sqrt(point.curvatures).astype(np.float32)
            system = roots[:, None] * prior
            system *= roots
            system.flat[:: len(system) + 1] += 1 + _JITTER * system.diagonal().max()
            factor = lapack.spotrf(system.T, lower=True, overwrite_a=True)[0]
            descent = -point.slopes - duals
            step = descent - roots * lapack.spotrs(factor, roots * times(descent), lower=True)[0]
            changes = times(step)
            share, point = point.advanced(changes, point.margins @ step, changes @ step)
            duals = duals + share * step
            if descent @ changes < _TOLERANCE:
                break
        self._duals = duals
        return point, (factor, roots)

    def slopes(self, variance: float, rates: Floats) -> tuple[float, Floats]:
        """Those of the log marginal likelihood, in the log variance and in each log rate."""
        from scipy.linalg import lapack

        first, second = self._sides * np.sqrt(rates).astype(np.float32)
        blocks = [(first, first, 1), (second, second, 1), (first, second, -2)]
        kernels = [gaussian_kernel(a, b) for a, b, _ in blocks]
        prior = kernels[0] + kernels[1]
        prior -= kernels[2]
        prior -= kernels[2].T
        prior *= variance
        point, (factor, roots) = self._mode(prior)

        inverse = lapack.spotri(factor, lower=True, overwrite_c=True)[0].T
        kept = 1 - inverse.diagonal()
        precision = inverse + inverse.T
        precision.flat[:: len(precision) + 1] /= 2
        precision *= roots
        precision *= roots[:, None]
        # The mode moves with the kernel, and the curvature with the mode.
        drift = (kept * self._likelihood.flattening(point.margins) / 2).astype(np.float32)
        drift -= precision @ (prior @ drift)
        pulls = np.array([self._duals / 2 + drift, self._duals], np.float32)
        by_pair = pulls.T @ pulls[::-1]
        by_pair -= precision
        by_variance, by_rate = 0.0, np.zeros(len(rates))
        for (a, b, sign), kernel in zip(blocks, kernels, strict=True):
            kernel *= by_pair
            rows, columns = kernel.sum(axis=1), kernel.sum(axis=0)
            by_variance += sign * float(rows.sum())
            by_rate += sign * (2 * ((kernel @ b) * a).sum(axis=0) - rows @ a**2 - columns @ b**2)
        return variance * by_variance / 2, variance * by_rate / 2


def learn_scales(
    inputs: Matrix, owners: Ints, likelihood: Likelihood, rng: np.random.Generator
) -> Scales:
    """Columns of one attribute share a scale."""
    rows = rng.permutation(len(likelihood))[: _BATCH_SIZE * _N_BATCHES]
    parts = np.array_split(rows, -(-len(rows) // _BATCH_SIZE))
    batches = [_Batch(inputs, likelihood[part]) for part in parts]
    differences = inputs[likelihood.first[rows]] - inputs[likelihood.second[rows]]
    typical = np.log(len(rows) / max((differences * differences).sum(), 1e-9))
    start = np.r_[np.log(_FIRST_VARIANCE), np.full(owners.max() + 1, typical)]
    # The variance, the mean of the rates, and each rate's offset from it, all less their starts.
    place, slope, square = np.zeros((3, len(start) + 1))

    def logs() -> Floats:
        return start + np.clip(np.r_[place[0], place[1] + place[2:]], _LOWEST, _HIGHEST)

    for step in range(_N_STEPS):
        variance, *rates = np.exp(logs())
        by_variance, by_rate = batches[step % len(batches)].slopes(
            variance, np.array(rates)[owners]
        )
        by_owner = np.bincount(owners, by_rate)
        found = len(batches) * np.r_[by_variance, by_owner.sum(), by_owner - by_owner.mean()]
        # Log rates are believed to lie within about 1 of their mean, and all within 2 of the start.
        found -= np.r_[place[:2] / 4, place[2:]]
        slope = _MOMENTUM * slope + (1 - _MOMENTUM) * found
        square = _MEMORY * square + (1 - _MEMORY) * found**2
        size = 1 + np.sqrt(square / (1 - _MEMORY ** (step + 1)))
        place += _FIRST_STEP * (1 - step / _N_STEPS) * slope / (1 - _MOMENTUM ** (step + 1)) / size
    return Scales(np.exp(logs()[1:] / 2)[owners], float(np.exp(logs()[0])))
