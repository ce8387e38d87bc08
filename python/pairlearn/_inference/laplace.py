"""Weights under a Gaussian prior, by Newton's method and Laplace's approximation.

Each block's prior variance is set by the marginal likelihood (MacKay's fixed point). As the loss
has a fixed scale, that one number is both the regularisation and the noise level.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .. import _core
from .._base.types import Floats, Ints
from .blocks import Matrix, dense

MAX_DENSE = 2500
"""The most weights for which the covariance is held in full. Beyond, it is a diagonal."""
_ADVANTAGE_VARIANCE = 4.0
_DRIFT_CELLS = 5_000_000


@dataclass(frozen=True, eq=False)
class Tally:
    """The answers, summed for each distinct pair of things."""

    first: Ints
    second: Ints
    wins: Floats
    totals: Floats

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, rows: Ints) -> Tally:
        return Tally(self.first[rows], self.second[rows], self.wins[rows], self.totals[rows])

    def likelihood(self, margins: Floats, *, hinge: bool = False) -> _core.Likelihood:
        return _core.Likelihood(hinge, self.wins, self.totals, margins)


@dataclass(frozen=True, eq=False)
class Problem:
    features: Matrix
    """A row for each thing."""
    widths: list[int]
    """The features in each block."""
    tally: Tally
    advantage: bool
    """Whether a last weight is added to every margin."""
    factor: bool
    """Whether to factor the Hessian at each step, and not use conjugate gradients."""
    belief: tuple[float, float]
    """Before any answer: the typical variance of a block's utilities, and the spread of its log."""

    @cached_property
    def rows(self) -> Matrix:
        """A row for each pair, whose product with the weights is its margin."""
        from scipy import sparse

        rows = self.features[self.tally.first] - self.features[self.tally.second]
        ones = np.ones((len(self.tally), int(self.advantage)))
        if isinstance(rows, np.ndarray):
            return np.hstack([rows, ones])
        rows = sparse.hstack([rows, sparse.csr_array(ones)], format="csr")
        return rows.toarray() if rows.nnz > 0.1 * rows.shape[0] * rows.shape[1] else rows

    @cached_property
    def native(self) -> _core.SparseRows:
        from scipy import sparse

        matrix, tally = sparse.csr_array(self.features), self.tally
        starts, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
        return _core.SparseRows(
            starts, columns, matrix.data, tally.first, tally.second, self.advantage
        )

    def margins(self, weights: Floats) -> Floats:
        utilities = self.features @ weights[: self.features.shape[1]]
        return (
            utilities[self.tally.first]
            - utilities[self.tally.second]
            + weights[self.features.shape[1] :].sum()
        )

    def by_block(self, values: Floats) -> Floats:
        return np.array([part.sum() for part in np.split(values, np.cumsum(self.widths))[:-1]])

    def precisions(self, variances: Floats) -> Floats:
        return 1 / np.repeat([*variances, _ADVANTAGE_VARIANCE], [*self.widths, int(self.advantage)])

    def typical_variances(self) -> Floats:
        pairs = slice(None, None, 1 + len(self.tally) // 2000)
        rows = self.features[self.tally.first[pairs]] - self.features[self.tally.second[pairs]]
        sizes = self.by_block((rows * rows).sum(axis=0)) / max(1, 2 * rows.shape[0])
        return self.belief[0] / np.where(sizes > 1e-12, sizes, 1)

    def covariance_root(self, curvatures: Floats, precisions: Floats) -> Floats:
        """An upper triangle R with R R' the inverse of the Hessian."""
        from scipy.linalg import lapack

        scaled = self.rows * np.sqrt(curvatures)[:, None]
        hessian = dense(scaled.T @ scaled)
        # The second term outweighs rounding, where very many answers swamp the prior.
        hessian.flat[:: len(hessian) + 1] += precisions + 1e-12 * hessian.diagonal()
        return lapack.dtrtri(np.linalg.cholesky(hessian).T)[0] if len(hessian) else hessian


@dataclass(frozen=True, eq=False)
class Solution:
    problem: Problem
    weights: Floats
    variances: Floats
    curvatures: Floats
    root: Floats
    """The covariance's root: a matrix if the problem was factored, else its diagonal."""
    evidence: float
    """The log marginal likelihood, if the problem was factored."""

    def full_root(self) -> Floats:
        if self.root.ndim == 2 or len(self.root) > MAX_DENSE:
            return self.root
        return self.problem.covariance_root(
            self.curvatures, self.problem.precisions(self.variances)
        )


def solve(problem: Problem, *, tolerance: float = 1e-6) -> Solution:
    """The weights and each block's variance, improved in turn."""
    typical = problem.typical_variances()
    variances, weights = typical, np.zeros(sum(problem.widths) + problem.advantage)
    likelihood = problem.tally.likelihood(np.zeros(len(problem.tally)))
    pace, last_change = np.ones(len(typical)), np.zeros(len(typical))
    for steps in range(100):
        precisions = problem.precisions(variances)
        weights, root, decrement = _newton_step(problem, likelihood, weights, precisions)
        uncertainty = root**2 if root.ndim == 1 else (root**2).sum(axis=1)
        learned = problem.by_block(1 - precisions * uncertainty)
        drift = _drift(problem, likelihood, root, precisions * weights)
        squares = problem.by_block(weights**2) + 2 * variances * np.maximum(drift, 0)
        change = np.log(
            _likeliest_variances(
                squares, learned - 2 * np.minimum(drift, 0), typical, problem.belief[1]
            )
            / variances
        )
        # The fixed point creeps where answers are nearly free of noise, and swings for a block
        # that hardly matters. So steps grow while they agree, and shrink when they turn.
        pace = np.select(
            [change * last_change > 0, change * last_change < 0],
            [1.3 * pace, np.minimum(pace, 2) / 2],
            pace,
        )
        step, last_change = np.clip(pace * change, -2, 1), change
        if steps < 40 and ((np.abs(step) > 0.05) & (step * change * (learned + 0.5) > 0.02)).any():
            variances = variances * np.exp(step)
        elif decrement < tolerance:
            break
    evidence = -np.inf
    if problem.factor:
        misfit = likelihood.value() + precisions @ weights**2 / 2
        surprise = (np.log(variances / typical) ** 2).sum() / (2 * problem.belief[1] ** 2)
        evidence = np.log(root.diagonal() * np.sqrt(precisions)).sum() - misfit - surprise
    return Solution(problem, weights, variances, likelihood.curvatures(), root, float(evidence))


def resolve(
    problem: Problem, start: Solution, *, hinge: bool = False, tolerance: float = 1e-3
) -> Solution:
    """The weights for other answers, or another loss, under the variances of `start`."""
    weights, precisions = start.weights, problem.precisions(start.variances)
    likelihood = problem.tally.likelihood(problem.margins(weights), hinge=hinge)
    for _ in range(300):
        weights, root, decrement = _newton_step(problem, likelihood, weights, precisions)
        if decrement < tolerance:
            break
    return Solution(problem, weights, start.variances, likelihood.curvatures(), root, -np.inf)


def with_hinge(solution: Solution) -> Solution:
    """RankSVM's weights under the same prior, scaled to be calibrated as logits."""
    problem = solution.problem
    weights = resolve(problem, solution, hinge=True, tolerance=1e-8).weights
    margins, penalty = problem.margins(weights), problem.precisions(solution.variances) @ weights**2
    likelihood, scale = problem.tally.likelihood(margins), 1.0
    for _ in range(20 if penalty else 0):
        slope = likelihood.slopes() @ margins + scale * penalty
        change = float(-slope / (likelihood.curvatures() @ margins**2 + penalty))
        scale += change * likelihood.advance(
            change * margins, float(scale * penalty * change), float(penalty * change**2)
        )
    return replace(solution, weights=weights * scale)


def _newton_step(
    problem: Problem, likelihood: _core.Likelihood, weights: Floats, precisions: Floats
) -> tuple[Floats, Floats, float]:
    """The new weights, the covariance's root and the squared Newton decrement."""
    if not problem.factor:
        weights, diagonal, decrement = problem.native.newton_step(likelihood, weights, precisions)
        return weights, diagonal**-0.5, decrement
    root = problem.covariance_root(likelihood.curvatures(), precisions)
    descent = -(problem.rows.T @ likelihood.slopes() + precisions * weights)
    step = root @ (root.T @ descent)
    share = likelihood.advance(
        problem.rows @ step, precisions @ (weights * step), precisions @ step**2
    )
    return weights + share * step, root, descent @ step


def _drift(problem: Problem, likelihood: _core.Likelihood, root: Floats, pull: Floats) -> Floats:
    """The part of the evidence's slope in each log variance that MacKay's rule leaves out: the
    mode moves, and the curvature with it. It matters where answers are nearly free of noise."""
    if not problem.factor:
        return np.zeros(len(problem.widths))
    sample = slice(None, None, 1 + len(problem.tally) * len(root) // _DRIFT_CELLS)
    rows, bends = problem.rows[sample], likelihood.curvatures() * np.tanh(likelihood.margins() / 2)
    # Single precision is ample for a correction, and halves the cost.
    loadings = rows.astype(np.float32) @ root.astype(np.float32)
    shares = np.einsum("ij,ij->i", loadings, loadings) * bends[sample] * sample.step / 2
    return problem.by_block(pull * (root @ (loadings.T @ shares.astype(np.float32))))


def _likeliest_variances(
    squares: Floats, learned: Floats, typical: Floats, spread: float
) -> Floats:
    """Solve squares / v - learned = 2 log(v / typical) / spread^2 for v."""
    from scipy.special import wrightomega

    stiffness, learned = 2 / spread**2, np.maximum(learned, 0)
    logarithm = np.log(np.maximum(squares, 1e-300) / (typical * stiffness)) + learned / stiffness
    return typical * np.exp(np.maximum(wrightomega(logarithm) - learned / stiffness, -20))
