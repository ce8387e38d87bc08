"""The posterior's mean and covariance, where they are not the mode and the curvature there."""

from dataclasses import replace

import numpy as np

from .._base.types import Floats
from . import limits
from .covariance import Covariance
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
# The hyperprior leaves the scale unknown by a factor of e. That doubt is held as a normal one, and
# this is the most whose 95% interval does not reach to a change of sign.
_UNKNOWN_SCALE = 0.5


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


def widened(solution: Solution) -> Covariance:
    """For intervals. Thin answers also leave the scale of all utilities in doubt."""
    covariance = with_tails(solution).covariance
    if solution.point.cavities is None:
        return with_lone_weights(covariance, solution)
    return _with_scale_doubt(covariance, solution, scale_deviation(solution.point))


def with_lone_weights(covariance: Covariance, solution: Solution) -> Covariance:
    """One race gives the runners' order, and not how far apart they are. Only the weights that
    are met again tell that, each by the square of the share of it that was learned."""
    problem = solution.problem
    spans = [span for span in problem.prior.spans if problem.are_lone[span].any()]
    if not spans or problem.hyperprior.known_scale is not None:
        return covariance
    learned = (1 - solution.precisions * solution.covariance.diagonal()) * ~problem.are_lone
    information = 2 * sum(float(learned[span] @ learned[span]) for span in spans)
    return _with_scale_doubt(covariance, solution, (information + _UNKNOWN_SCALE**-2) ** -0.5)


def _with_scale_doubt(covariance: Covariance, solution: Solution, deviation: float) -> Covariance:
    doubt = solution.weights * deviation
    doubt[solution.problem.prior.width :] = 0
    return replace(covariance, loadings=np.column_stack([covariance.loadings, doubt]))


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
