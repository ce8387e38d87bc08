"""A prior, a design and a likelihood, joined: the loss as a function of the weights."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import _core
from .._base.types import Bools, Floats, Ints, Matrix
from .._data.observations import Observations
from .._data.pairs import are_long
from . import limits
from .design import Design
from .likelihood import Likelihood
from .solvers import Solver, solver_for
from .terms import Prior

# Enough margins to know the typical size of a term's features within a few per cent. Where they are
# wide, fewer say as much.
_SAMPLED_MARGINS, _SAMPLED_CELLS = 2000, 400_000
# The weights of an answer and of its reversal, as raters split it, sum to less than this.
_ONE_ANSWER = 1.5


class Hyperprior(NamedTuple):
    """Before any answer: the typical variance of a term's utilities."""

    variance: float = 4.0
    known_scale: float | None = None
    """In its place, the standard deviation of every weight."""
    head_start: float = 0.0
    """In nats, for a fit that takes the answers as sure, over one that takes them as noise."""


def _are_thin(inputs: Matrix, pairs: Observations) -> bool:
    """Whether a quarter of the columns are each in few answers."""
    if not pairs.are_pairs or not 0 < pairs.count <= limits.THIN_ANSWERS * inputs.shape[1]:
        return False
    degrees = np.bincount(pairs.things, np.repeat(pairs.weights, 2), inputs.shape[0])
    counts = degrees @ (inputs != 0)
    return bool(counts.any() and np.quantile(counts[counts > 0], 1 / 4) <= 2 * limits.THIN_ANSWERS)


class Point:
    """The loss and its derivatives at some of the design's values."""

    def __init__(
        self, design: Design, likelihood: Likelihood, values: Floats, cavities: Floats | None
    ) -> None:
        self.values, self._native = values, design.native
        self._given = values, likelihood.native, np.atleast_1d(likelihood.threshold)
        self.cavities, self._weights = cavities, design.observations.weights
        if cavities is None:
            found = self._native.derivatives(*self._given)
            self.gradient, self.by_threshold, self.curvature = found
        else:
            propagated = self._native.propagated(*self._given, cavities)
            self.gradient, self.by_threshold, self.curvature, totals = propagated
            self.loss, *self.by_scale = totals

    @property
    def counted_twice(self) -> float:
        """In nats: the narrowing of the cavities, which the loss and the covariance both hold."""
        if self.cavities is None:
            return 0.0
        precisions = self.curvature.numbers()[0] / np.maximum(self._weights, np.finfo(float).tiny)
        return float(self._weights @ np.log1p(precisions * self.cavities) / 2)

    @cached_property
    def loss(self) -> float:
        """Its logarithms cost as much as all the rest, and most steps can do without."""
        return self._native.loss(*self._given)


@dataclass(frozen=True, eq=False)
class Problem:
    prior: Prior
    design: Design
    likelihood: Likelihood
    hyperprior: Hyperprior
    is_rough: bool = False
    """For a rival: it is solved and tuned coarsely. It stays set if the rival wins."""
    is_thin: bool = False
    """Whether it has so few answers for each input that it is solved by propagation."""
    cavities: Floats | None = None
    """While it is, the variance of each margin without its own answer."""

    @classmethod
    def of(
        cls,
        prior: Prior,
        inputs: Matrix,
        observations: Observations,
        likelihood: Likelihood,
        hyperprior: Hyperprior,
    ) -> Problem:
        """The prior gains the terms for the context of these answers."""
        prior = prior.in_context(observations, hyperprior.known_scale)
        is_thin = hyperprior.known_scale is None and _are_thin(inputs, observations)
        design = Design.of(prior, inputs, observations)
        return cls(prior, design, likelihood, hyperprior, is_thin=is_thin)

    def over(self, observations: Observations, gains: Floats | None = None) -> Problem:
        """For other answers about the same things."""
        is_thin = self.is_thin and observations.are_pairs
        return replace(self, design=self.design.over(observations, gains), is_thin=is_thin)

    @property
    def observations(self) -> Observations:
        return self.design.observations

    @cached_property
    def solver(self) -> Solver:
        return solver_for(self.design, is_rough=self.is_rough)

    def at(self, values: Floats) -> Point:
        return Point(self.design, self.likelihood, values, self.cavities)

    def task_losses(self, utilities: Floats, thresholds: Floats) -> tuple[Floats, Floats]:
        """Unweighted, given each slot's utility: each task's loss, and its slope in each slot.
        There is a threshold for each task, or none."""
        return self._tasks.losses(self.likelihood.native, utilities, thresholds)

    @cached_property
    def _tasks(self) -> _core.Tasks:
        return _core.Tasks(self.observations.starts, self.observations.levels.astype(np.int64))

    @property
    def thresholds(self) -> Floats:
        """Each task's, or none if there are no ties."""
        threshold = self.likelihood.threshold
        return np.full(len(self.observations), threshold) if np.any(threshold) else np.empty(0)

    @cached_property
    def has_long_tasks(self) -> bool:
        """One of them says so much that errors which elsewhere drown in noise are significant."""
        return not self.observations.are_pairs and bool(are_long(self.observations).any())

    @cached_property
    def are_lone(self) -> Bools:
        """By weight: whether all that bears on it is one place in one long task.

        Every order of such things is as likely as any other, whatever their spread, so they say
        nothing of it. Laplace's method errs a little for each, which in a long task adds up to
        strong evidence for a spread or a tail that is not there.
        """
        tasks, design = self.observations, self.design
        if not self.has_long_tasks:
            return np.zeros(self.prior.n_weights, dtype=bool)
        is_used = design.matrix != 0
        in_all, in_long = (
            np.bincount(tasks.things, weights[tasks.task_of], design.n_values) @ is_used
            for weights in (tasks.weights, tasks.weights * are_long(tasks))
        )
        return (in_all < _ONE_ANSWER) & (in_long > 0)

    @cached_property
    def tailed(self) -> list[tuple[int, slice | Ints]]:
        """The terms whose weights have heavy tails, and those of their weights that can show it.
        A known prior has none."""
        if self.hyperprior.known_scale is not None:
            return []
        found: list[tuple[int, slice | Ints]] = []
        for at, (term, span) in enumerate(zip(self.prior.terms, self.prior.spans, strict=True)):
            if term.has_tails and term.width:
                is_whole = term.runs is not None or not self.are_lone[span].any()
                found.append(
                    (at, span if is_whole else span.start + np.flatnonzero(~self.are_lone[span]))
                )
        return found

    def by_term(self, values: Floats) -> Floats:
        return np.array([values[span].sum() for span in self.prior.spans])

    def precisions(self, variances: Floats, stretches: Floats | float = 1.0) -> Floats:
        fixed = [term.variance for term in self.prior.context]
        return 1 / np.r_[np.repeat(variances, self.prior.widths) * stretches, fixed]

    @cached_property
    def typical_variances(self) -> Floats:
        """For each term, the variance of weights that gives utilities the hyperprior's variance."""
        if self.hyperprior.known_scale is not None:
            return np.full(len(self.prior.terms), self.hyperprior.known_scale**2)
        design, squares = self.design, np.zeros(self.prior.n_weights)
        most = min(_SAMPLED_MARGINS, 1 + _SAMPLED_CELLS // max(1, len(design.shared.columns)))
        at = slice(None, None, 1 + len(self.observations.sides[0]) // most)
        first, second = (side[at] for side in self.observations.sides)
        for columns, matrix in (design.local, design.shared):
            if len(columns):
                rows = matrix[first] - matrix[second]
                squares[columns] = (rows * rows).sum(axis=0) / max(1, 2 * len(first))
        sizes = zip(self.prior.terms, self.by_term(squares), strict=True)
        return self.hyperprior.variance / np.array([term.unit(size) for term, size in sizes])
