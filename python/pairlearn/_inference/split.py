"""Newton's system for many sparse weights followed by a few smooth ones.

The smooth weights take the directions in which conjugate gradients would crawl. So the Hessian's
diagonal for the first, and its full block for the second, both precondition it and stand in for it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from .._base.types import Floats, Matrix
from .matrices import inverse_root

if TYPE_CHECKING:
    from .problem import Problem

# Newton's method mends what a rough step leaves.
_RELATIVE_RESIDUAL, _MAX_ITERATIONS = 1e-3, 500


def split_step(
    problem: Problem, slopes: Floats, curvatures: Floats, pull: Floats, precisions: Floats
) -> tuple[Floats, float, Matrix]:
    """The step, its decrement, and a sparse root of the covariance."""
    from scipy import sparse

    (head, tail), likelihood = problem.split_features, problem.likelihood
    n_head, width, n_things = head.shape[1], problem.prior.width, head.shape[0]

    def gathered(by_pair: Floats) -> Floats:
        by_thing = problem.by_thing(by_pair)
        return np.r_[head.T @ by_thing, by_thing @ tail, [by_pair.sum()] * problem.advantage]

    def times_hessian(weights: Floats) -> Floats:
        utilities = head @ weights[:n_head] + tail @ weights[n_head:width]
        margins = utilities[likelihood.first] - utilities[likelihood.second] + weights[width:].sum()
        return gathered(curvatures * margins) + precisions * weights

    pairs = likelihood.first, likelihood.second
    bends: Matrix = sparse.csr_array((curvatures, pairs), shape=(n_things, n_things))
    degrees, across = bends.sum(axis=0) + bends.sum(axis=1), tail.T @ (bends @ tail)
    block = (tail.T * degrees) @ tail - across - across.T + np.diag(precisions[n_head:width])
    diagonal = (head * head).T @ degrees + precisions[:n_head]
    parts: list[Matrix] = [sparse.diags_array(diagonal**-0.5), inverse_root(block)]
    parts += [np.array([(curvatures.sum() + precisions[-1:]) ** -0.5])] * problem.advantage
    root = sparse.csr_array(sparse.block_diag(parts))
    descent = -(gathered(slopes) + pull)
    step = preconditioned(times_hessian, root, descent)
    return step, float(descent @ step), root


def preconditioned(
    times_hessian: Callable[[Floats], Floats], root: Matrix, descent: Floats
) -> Floats:
    """Newton's step by conjugate gradients, given a rough root of the covariance."""
    from scipy.sparse.linalg import LinearOperator, cg

    # In the coordinates of the root, the residual's length is what matters to the evidence.
    size = len(descent)
    system = LinearOperator(
        (size, size), lambda vector: root.T @ times_hessian(root @ vector), dtype=np.float64
    )
    return root @ cg(system, root.T @ descent, rtol=_RELATIVE_RESIDUAL, maxiter=_MAX_ITERATIONS)[0]
