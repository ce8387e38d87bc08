"""Newton's system, solved in one of two ways: by a factor, or by conjugate gradients."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from .. import _core
from .._base.types import Floats
from .covariance import Covariance
from .design import JITTER, Design
from .matrices import inverse_factor
from .single import SinglePrecisionHessian

# A system is solved until its squared residual has shrunk by this. Newton's method mends the rest.
_SHRINKAGE = 3e-3
# These bound the work on a badly conditioned design.
_MAX_ITERATIONS, _MAX_ELIMINATING = 500, 5
# Eliminating ends when what it may still take from the Schur complement is below this share.
_ELIMINATED = 0.02
# Less than this moves no variance by a per cent.
_LEAST_CORRELATION = 0.005


class Solver(Protocol):
    slack: float
    """A step may be the last if its decrement is within this many times the tolerance."""

    def covariance(self, curvature: _core.Curvature, precisions: Floats) -> Covariance:
        """The inverse of the Hessian in the weights, or an approximation to it."""

    def solved(
        self, curvature: _core.Curvature, precisions: Floats, covariance: Covariance, sides: Floats
    ) -> Floats:
        """That inverse, with no approximation, times a vector or a matrix."""


def solver_for(design: Design, *, is_rough: bool = False) -> Solver:
    return Cholesky(design, is_rough=is_rough) if design.is_factored else ConjugateGradients(design)


class Cholesky:
    slack = 1.0

    def __init__(self, design: Design, *, is_rough: bool = False) -> None:
        self._design = design
        self._single = SinglePrecisionHessian.of(design) if is_rough else None

    def covariance(self, curvature: _core.Curvature, precisions: Floats) -> Covariance:
        factor = None if self._single is None else self._single.inverse(curvature, precisions)
        if factor is None:
            hessian = self._design.hessian(curvature)
            hessian.flat[:: len(hessian) + 1] += precisions
            factor = inverse_factor(hessian)
        return Covariance.of_factor(factor, 2 * np.log(factor.diagonal()).sum())

    def solved(
        self, curvature: _core.Curvature, precisions: Floats, covariance: Covariance, sides: Floats
    ) -> Floats:
        return covariance.times(sides)


class ConjugateGradients:
    """The local weights are eliminated, which leaves a small system in the shared ones (its Schur
    complement). Given those, the local weights are taken as independent. That covariance both
    preconditions the Hessian and stands in for its inverse."""

    # Its covariance is rough anyway, and near the mode a step leaves far less than this share.
    slack = 100.0

    def __init__(self, design: Design) -> None:
        self._design, self._squares = design, design.local.matrix * design.local.matrix
        self._counts = np.maximum((self._squares > 0).sum(axis=1), 1)

    def _local_diagonal(self, curvature: _core.Curvature, before: Floats | None) -> Floats:
        """The loss's, exact if things that are shown together share no local feature. With the
        Hessian's diagonal from `before`, it allows for the other weights being uncertain too."""
        variances = None
        if before is not None:
            variances = (by_thing := self._squares @ (1 / before)), by_thing / self._counts
        return self._squares.T @ self._design.degrees(curvature, variances)

    def covariance(self, curvature: _core.Curvature, precisions: Floats) -> Covariance:
        design = self._design
        (local, features), (shared, matrix) = design.local, design.shared
        diagonal = self._local_diagonal(curvature, None) + precisions[local]
        marginal = diagonal
        # A weight's correlation with another is about its share of one margin's curvature.
        n_margins = len(design.observations.sides[0])
        if ((1 - precisions[local] / diagonal) ** 2).sum() > _LEAST_CORRELATION * n_margins:
            marginal = self._local_diagonal(curvature, diagonal) + precisions[local]
        scales, loadings = np.zeros(len(precisions)), np.zeros((len(precisions), len(shared)))
        scales[local] = marginal**-0.5
        # This mean of the two is right to second order in the local weights' correlations.
        log_determinant = -np.log(diagonal * marginal).sum() / 2
        if len(shared):
            by_value = design.hessian_times(curvature, matrix)
            across, block = features.T @ by_value, matrix.T @ by_value
            block += np.diag(precisions[shared] + JITTER * np.abs(block.diagonal()))
            units = block.diagonal() ** -0.5
            shifts, residuals = conjugate_gradients(
                lambda some: (
                    features.T @ design.hessian_times(curvature, features @ some)
                    + precisions[local, None] * some
                ),
                lambda some: some / diagonal[:, None],
                scaled := across * units,
                _MAX_ELIMINATING,
                lambda found: _ELIMINATED * (len(shared) - np.vdot(scaled, found)),
            )
            shifts, residuals = shifts / units, residuals / units
            # With the residuals it is positive definite however rough the shifts are.
            loadings[shared] = factor = inverse_factor(
                block - across.T @ shifts - shifts.T @ residuals
            )
            loadings[local] = -shifts @ factor
            log_determinant += 2 * np.log(factor.diagonal()).sum()
        return Covariance(scales, loadings, log_determinant)

    def solved(
        self, curvature: _core.Curvature, precisions: Floats, covariance: Covariance, sides: Floats
    ) -> Floats:
        design = self._design

        def times_hessian(weights: Floats) -> Floats:
            by_value = design.hessian_times(curvature, design.values(weights))
            return design.gathered(by_value) + (weights.T * precisions).T

        enough = _SHRINKAGE * np.vdot(sides, covariance.times(sides))
        return conjugate_gradients(
            times_hessian, covariance.times, sides, _MAX_ITERATIONS, lambda _: enough
        )[0]


def conjugate_gradients(
    times: Callable[[Floats], Floats],
    guess: Callable[[Floats], Floats],
    sides: Floats,
    most: int,
    enough: Callable[[Floats], float],
) -> tuple[Floats, Floats]:
    """The solution and its residual, once the residual's squared size is `enough` for it. A
    matrix's columns share their step lengths, which keeps the solution linear in them."""
    solution, residual = np.zeros_like(sides), sides.copy()
    direction = guess(residual)
    size = np.vdot(residual, direction)
    for _ in range(most):
        if size <= enough(solution):
            break
        image = times(direction)
        length = size / np.vdot(direction, image)
        solution += length * direction
        residual -= length * image
        scaled, before = guess(residual), size
        size = np.vdot(residual, scaled)
        direction = scaled + size / before * direction
    return solution, residual
