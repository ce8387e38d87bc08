"""The posterior's mean and covariance, where they are not the mode and the curvature there."""

from dataclasses import replace

import numpy as np

from .._base.types import Floats
from . import limits
from .laplace import Solution
from .skew import Skew
from .solvers import Cholesky
from .tails import tilted
from .tuning import scale_deviation

# With more answers for each weight, the mean is within a per cent or two of the mode.
_ANSWERS_A_WEIGHT = 100
# Averaging a logistic over a variance v flattens it by sqrt(1 + this * v), and not in proportion.
_DAMPING = np.pi / 8
_CHUNK_CELLS = 4_000_000
# No interval would grow by more than a per cent.
_SMALL_WIDENING = 0.02


def mean_weights(solution: Solution) -> Floats:
    """The mode, moved by the posterior's skew. Under a known prior it stays the penalised fit."""
    problem, covariance = solution.problem, solution.covariance
    pairs, width = problem.observations, covariance.loadings.shape[1]
    if (
        problem.hyperprior.known_scale is not None
        or not pairs.are_pairs
        or problem.is_thin
        or pairs.count > _ANSWERS_A_WEIGHT * len(solution.weights)
    ):
        return solution.weights
    n_parts = 1 + len(pairs) * width // _CHUNK_CELLS
    slopes = [
        Skew(problem.design, slice(part, None, n_parts)).slope(
            problem.likelihood, solution.point.values, covariance, _DAMPING
        )
        for part in range(n_parts)
    ]
    return solution.weights + covariance.times(np.sum(slopes, axis=0))


def widened(solution: Solution) -> Solution:
    """For intervals. Thin answers also leave the scale of all utilities in doubt."""
    wider = with_tails(solution)
    if solution.point.cavities is None:
        return wider
    doubt = solution.weights * scale_deviation(solution.point)
    doubt[solution.problem.prior.width :] = 0
    loadings = np.column_stack([wider.covariance.loadings, doubt])
    return replace(wider, covariance=replace(wider.covariance, loadings=loadings))


def with_tails(solution: Solution) -> Solution:
    """`factored`, and with the doubt over which weights lie in the tails."""
    problem, diagonal = solution.problem, solution.covariance.diagonal()
    stretches = solution.stretches.copy()
    for term, span in problem.tailed:
        runs = problem.prior.terms[term].runs
        parts = solution.weights[span], diagonal[span], stretches[span]
        stretches[span] = tilted(*parts, solution.variances[term], runs).widths
    wider = replace(solution, stretches=stretches)
    if ((solution.precisions - wider.precisions) * diagonal).max(initial=0) < _SMALL_WIDENING:
        return solution.factored
    solver = Cholesky(problem.design) if len(diagonal) <= limits.FACTORED else problem.solver
    return replace(wider, covariance=solver.covariance(solution.point.curvature, wider.precisions))
