"""One step of Newton's method on a likelihood plus a Gaussian prior."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from .._base.types import Floats, Matrix
from .likelihoods import Likelihood
from .problem import Problem

# A step is halved until it gains this share of what its slope promised (Armijo's rule).
_SUFFICIENT = 0.1
# A slope at the step's end below this share of the promise counts as still downhill.
_LEVEL = 1e-3
# Gains, in nats, and steps below these are lost in rounding.
_LEAST_GAIN, _LEAST_STEP = 1e-9, 1e-12


@dataclass(frozen=True, eq=False)
class Point:
    """A likelihood and its derivatives at some margins."""

    likelihood: Likelihood
    margins: Floats
    slopes: Floats
    curvatures: Any

    @classmethod
    def at(cls, likelihood: Likelihood, margins: Floats) -> Point:
        return cls(likelihood, margins, *likelihood.derivatives(margins))

    def loss(self) -> float:
        return self.likelihood.loss(self.margins)

    def advanced(self, changes: Floats, linear: float, quadratic: float) -> tuple[float, Point]:
        """A share of `changes` that lowers the loss plus the prior's
        linear * share + quadratic * share^2 / 2, and the point that it leads to."""
        promised, share, before = -float(self.slopes @ changes + linear), 1.0, None
        point = Point.at(self.likelihood, self.margins + changes)
        # Still going downhill shows a decrease, with no logarithms to pay for.
        level = _LEVEL * max(promised, _LEAST_GAIN)
        while share > _LEAST_STEP and point.slopes @ changes + linear + share * quadratic > level:
            before = self.loss() if before is None else before
            after = point.loss() + share * (linear + share * quadratic / 2)
            if after <= before - _SUFFICIENT * share * promised:
                break
            share /= 2
            point = Point.at(self.likelihood, self.margins + share * changes)
        return share, point


class Step(NamedTuple):
    weights: Floats
    point: Point
    root: Matrix
    """The covariance's root before the step: dense if it was factored, else its diagonal, or a
    sparse matrix that also has the block of the smooth weights."""
    decrement: float
    """Twice the gain that the step promised."""


def newton_step(problem: Problem, point: Point, weights: Floats, precisions: Floats) -> Step:
    pull = precisions * weights
    step, changes, root, decrement = problem.direction(
        point.slopes, point.curvatures, pull, precisions
    )
    share, point = point.advanced(changes, float(pull @ step), float(precisions @ step**2))
    return Step(weights + share * step, point, root, decrement)
