"""How fast the kernel falls off along each attribute, by the marginal likelihood.

The cost is cubic in the number of pairs, so a few batches of them are taken as independent.
Formulas follow Rasmussen and Williams, Gaussian Processes for Machine Learning, section 5.5.
"""

import numpy as np

from .._base.types import Floats, Ints, Matrix
from .kernels import gaussian_kernel
from .likelihoods import Likelihood
from .newton import Point

_BATCH_SIZE, _N_BATCHES, _MAX_STEPS = 500, 4, 12


class _Batch:
    def __init__(self, inputs: Matrix, likelihood: Likelihood) -> None:
        from scipy import sparse

        things, sides = np.unique([likelihood.first, likelihood.second], return_inverse=True)
        self._inputs, self._likelihood, count = (
            inputs[things].toarray(),
            likelihood,
            len(likelihood),
        )
        entries = np.repeat([1.0, -1.0], count), (np.tile(np.arange(count), 2), sides.ravel())
        self._pairing = sparse.csr_array(entries, shape=(count, len(things)))
        self._duals = np.zeros(count)

    def evidence(self, variance: float, rates: Floats) -> tuple[float, float, Floats]:
        """The log marginal likelihood and its slopes in log variance and in each log rate."""
        from scipy.linalg import cho_solve, lapack

        scaled = self._inputs * np.sqrt(rates)
        kernel = gaussian_kernel(scaled, scaled)
        prior = variance * (self._pairing @ (self._pairing @ kernel).T)
        duals, point = self._duals, Point.at(self._likelihood, prior @ self._duals)
        for _ in range(30):
            roots = np.sqrt(point.curvatures)
            system = roots[:, None] * prior * roots
            system.flat[:: len(system) + 1] += 1 + 1e-12 * system.diagonal()
            factor = lapack.dpotrf(system.T, lower=True, overwrite_a=True)[0]
            descent = -point.slopes - duals
            step = descent - roots * cho_solve(
                (factor, True), roots * (prior @ descent), check_finite=False
            )
            changes = prior @ step
            share, point = point.advanced(changes, point.margins @ step, changes @ step)
            duals = duals + share * step
            if descent @ changes < 1e-2:
                break
        self._duals, margins = duals, point.margins
        value = -point.loss() - duals @ margins / 2 - np.log(factor.diagonal()).sum()

        inverse = lapack.dpotri(factor, lower=True)[0]
        inverse += np.tril(inverse, -1).T
        precision = roots[:, None] * inverse * roots
        # The mode moves with the kernel, and the curvature with the mode.
        drift = (1 - inverse.diagonal()) * self._likelihood.flattening(margins) / 2
        drift -= precision @ (prior @ drift)
        by_pair = np.outer(duals / 2 + drift, duals)
        # The slopes only steer the search, so the large matrices can be in single precision.
        by_pair = ((by_pair + by_pair.T - precision) / 2).astype(np.float32)
        pairing, points = self._pairing.T.astype(np.float32), scaled.astype(np.float32)
        by_thing = pairing @ (pairing @ by_pair).T
        np.multiply(by_thing, kernel, out=by_thing, casting="same_kind")
        sums = by_thing.sum(axis=1, dtype=np.float64)
        by_rate = 2 * (((by_thing @ points) * scaled).sum(axis=0) - sums @ scaled**2)
        return value, variance * sums.sum(), variance * by_rate


def learn_scales(
    inputs: Matrix, owners: Ints, likelihood: Likelihood, rng: np.random.Generator
) -> Floats:
    """The kernel's scale for each column. Columns of one attribute share it."""
    from scipy.optimize import minimize

    rows = rng.permutation(len(likelihood))[: _BATCH_SIZE * _N_BATCHES]
    batches = [
        _Batch(inputs, likelihood[part])
        for part in np.array_split(rows, -(-len(rows) // _BATCH_SIZE))
    ]
    differences = inputs[likelihood.first[rows]] - inputs[likelihood.second[rows]]
    typical = np.log(len(rows) / max((differences * differences).sum(), 1e-9))
    start = np.r_[np.log(8), np.full(owners.max() + 1, typical)]

    def misfit(logs: Floats) -> tuple[float, Floats]:
        parts = [batch.evidence(np.exp(logs[0]), np.exp(logs[1:])[owners]) for batch in batches]
        value, by_variance, by_rate = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
        # Log rates are believed to lie within about 1 of their mean, and all within 2 of the start.
        offsets = logs - start
        mean = offsets[1:].mean()
        pull = np.r_[offsets[0] / 4, offsets[1:] - mean + mean / (4 * len(offsets[1:]))]
        slopes = np.r_[by_variance, np.bincount(owners, by_rate)]
        # Scaled so that the first step, which is taken blind, is of a sensible size.
        size = np.sqrt(len(rows))
        return (pull @ offsets / 2 - value) / size, (pull - slopes) / size

    bounds = [(each - 8, each + 6) for each in start]
    result = minimize(
        misfit,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"maxfun": _MAX_STEPS, "ftol": 2e-3},
    )
    return np.exp(result.x[1:] / 2)[owners]
