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
from .matrices import square_sums
from .newton import Point

_BATCH_SIZE, _N_BATCHES = 500, 4
# Adam's method: the steps, their first length, and the memory of slopes and of their squares.
_N_STEPS, _FIRST_STEP, _MOMENTUM, _MEMORY = 20, 0.9, 0.5, 0.7
# The variance starts here. No logarithm moves further down or up than these.
_FIRST_VARIANCE, _LOWEST, _HIGHEST = 8.0, -8, 6
# Newton's method stops once a step moves the margins this little (squared, times the curvature, for
# each pair), or after so many steps.
_TOLERANCE, _MAX_NEWTON_STEPS = 0.005, 30
# Random signs stand in for an inverse. One such probe is as noisy as the answers are.
_N_PROBES = 24
# Added to a system's diagonal in proportion, since very many answers would leave it to rounding.
_JITTER = 1e-5


class Scales(NamedTuple):
    by_column: Floats
    variance: float


def _factored(prior: Any, roots: Any) -> Any:
    """The lower factor of the identity plus the prior, scaled on both sides by `roots`."""
    from scipy.linalg import lapack

    system = roots[:, None] * prior
    system *= roots
    system.flat[:: len(system) + 1] += 1 + _JITTER * system.diagonal().max()
    factor, failed = lapack.spotrf(system.T, lower=True, clean=False, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("the system is not positive definite")
    return factor


def _solved(factor: Any, vector: Any) -> Any:
    """For one vector, this is much faster than `spotrs`."""
    from scipy.linalg import blas

    return blas.strsv(factor, blas.strsv(factor, vector, lower=True), lower=True, trans=1)


class _Batch:
    def __init__(self, inputs: Matrix, likelihood: Likelihood) -> None:
        sides = [inputs[side].toarray() for side in (likelihood.first, likelihood.second)]
        self._sides = (sides - np.mean(sides, axis=(0, 1))).astype(np.float32)
        self._point = Point.at(likelihood, np.zeros(len(likelihood)))

    def _mode(self, prior: Any) -> tuple[Floats, Any, Any]:
        """The duals, and the last step's system: its factor and the roots of its curvatures.
        The search starts from the last kernel's margins, which change far less than its duals."""

        def times(vector: Floats) -> Floats:
            return (prior @ vector.astype(np.float32)).astype(np.float64)

        duals = None
        for _ in range(_MAX_NEWTON_STEPS):
            point = self._point
            roots = np.sqrt(point.curvatures).astype(np.float32)
            factor = _factored(prior, roots)
            excess = roots * (times(point.slopes) + point.margins)
            target = roots * _solved(factor, excess) - point.slopes
            changes = times(target) - point.margins
            if duals is None:
                duals, self._point = target, Point.at(point.likelihood, point.margins + changes)
            else:
                step = target - duals
                share, self._point = point.advanced(changes, point.margins @ step, changes @ step)
                duals = duals + share * step
            if point.curvatures @ changes**2 < _TOLERANCE * len(changes):
                break
        assert duals is not None
        return duals, factor, roots

    def slopes(self, variance: float, rates: Floats, probes: Any) -> tuple[float, Floats]:
        """Those of the log marginal likelihood, in the log variance and in each log rate.
        `probes` has a row for each pair, and times its transpose is the identity on average."""
        from scipy.linalg import lapack

        first, second = self._sides * np.sqrt(rates).astype(np.float32)
        blocks = [(first, first, 1), (second, second, 1), (first, second, -2)]
        kernels = [gaussian_kernel(a, b) for a, b, _ in blocks]
        prior = kernels[0] + kernels[1]
        prior -= kernels[2]
        prior -= kernels[2].T
        prior *= variance
        duals, factor, roots = self._mode(prior)

        solved = lapack.strtrs(factor, probes, lower=True, trans=1)[0]
        kept, point = 1 - square_sums(solved), self._point
        # The mode moves with the kernel, and the curvature with the mode.
        drift = (kept * point.likelihood.flattening(point.margins) / 2).astype(np.float32)
        drift -= roots * _solved(factor, roots * (prior @ drift))
        pulls, solved = np.array([duals / 2 + drift, duals], np.float32), solved.T * roots
        by_pair = np.vstack([pulls, solved]).T @ np.vstack([pulls[::-1], -solved])
        by_variance, by_rate, ones = 0.0, np.zeros(len(rates)), np.ones(len(prior), np.float32)
        for (a, b, sign), kernel in zip(blocks, kernels, strict=True):
            kernel *= by_pair
            rows = kernel @ ones
            columns = rows if a is b else ones @ kernel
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
        turn = step % len(batches)
        probes = rng.choice([-1, 1], (len(parts[turn]), _N_PROBES)) / np.sqrt(_N_PROBES)
        try:
            by_variance, by_rate = batches[turn].slopes(variance, np.array(rates)[owners], probes)
        except np.linalg.LinAlgError:
            break  # single precision has run out, so the scales stay as they are
        by_owner = np.bincount(owners, by_rate)
        found = len(batches) * np.r_[by_variance, by_owner.sum(), by_owner - by_owner.mean()]
        # Log rates are believed to lie within about 1 of their mean, and all within 2 of the start.
        found -= np.r_[place[:2] / 4, place[2:]]
        slope = _MOMENTUM * slope + (1 - _MOMENTUM) * found
        square = _MEMORY * square + (1 - _MEMORY) * found**2
        size = 1 + np.sqrt(square / (1 - _MEMORY ** (step + 1)))
        place += _FIRST_STEP * (1 - step / _N_STEPS) * slope / (1 - _MOMENTUM ** (step + 1)) / size
    return Scales(np.exp(logs()[1:] / 2)[owners], float(np.exp(logs()[0])))
