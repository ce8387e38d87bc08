"""Expectation propagation, for weights that few answers bear on.

Their posterior is far from normal, and Laplace's method then takes a wide field for a level one.
Here each answer's loss is averaged over what the others leave unknown of its margin: its cavity.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .covariance import Covariance
from .matrices import square_sums
from .problem import Point, Problem

# An answer is not taken to be more than this share of what is known of its margin.
_MOST_OWN = 0.95
# In logarithms of one plus a cavity's variance. Below this, on average, they have settled.
_SMALL_MOVE = 0.04
# Whole moves can go round in circles.
_DAMPING = 0.75


class Propagator:
    def __init__(self, problem: Problem) -> None:
        self._design, self._contrasts = problem.design, problem.design.contrasts()
        self._local = (local := self._contrasts @ problem.design.local.matrix) * local
        # A row may stand for several answers, and a cavity leaves out one.
        self._counts = np.maximum(problem.observations.weights, 1)

    def improved(self, problem: Problem, point: Point, covariance: Covariance) -> Problem:
        """With cavities nearer those of the covariance at that point; itself, once they are."""
        precisions = point.curvature.numbers()[0]
        variances = square_sums(self._contrasts @ self._design.values(covariance.loadings))
        if not covariance.is_full:
            # The two sides' own weights are held as independent, but this answer ties them. Were
            # they equally unknown, this is the variance of their difference.
            apart = self._local @ covariance.scales[self._design.local.columns] ** 2
            heard = precisions * apart
            before = 2 * apart / (1 - heard + np.sqrt(1 + heard**2))
            variances += before / (1 + precisions * before)
        cavities = variances / (1 - np.minimum(precisions / self._counts * variances, _MOST_OWN))
        if problem.cavities is None:
            return replace(problem, cavities=cavities)
        last = np.log1p(problem.cavities)
        moves = np.log1p(cavities) - last
        if np.abs(moves).mean() < _SMALL_MOVE:
            return problem
        return replace(problem, cavities=np.expm1(last + _DAMPING * moves))


def rescaled(problem: Problem, factor: float) -> Problem:
    """For utilities that are so many times as large."""
    assert problem.cavities is not None
    likelihood = problem.likelihood
    if likelihood.learns_threshold:
        likelihood = replace(likelihood, threshold=factor * likelihood.threshold)
    return replace(problem, likelihood=likelihood, cavities=factor**2 * problem.cavities)
