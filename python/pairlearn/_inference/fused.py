"""A shortcut for wide, sparse logistic problems, whose derivatives take one native pass."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from .. import _core
from .._base.types import Floats
from .likelihoods import Logistic
from .problem import Direction, Problem


class _Curvatures(NamedTuple):
    by_pair: Floats
    diagonal: Floats


@dataclass(frozen=True, eq=False)
class _ByWeight(Logistic):
    """Its margins are the weights themselves, so only `loss` and `derivatives` apply to them."""

    plain: Problem

    def loss(self, margins: Floats) -> float:
        return super().loss(self.plain.margins(margins))

    def derivatives(self, margins: Floats) -> tuple[Floats, _Curvatures]:
        (gradient, diagonal), by_pair = self.plain.native.logistic(margins, self.tally.wins)
        return gradient, _Curvatures(by_pair, diagonal)


@dataclass(frozen=True, eq=False)
class _FusedProblem(Problem):
    likelihood: _ByWeight

    @cached_property
    def native(self) -> _core.SparseRows:
        return self.likelihood.plain.native

    def margins(self, weights: Floats) -> Floats:
        return weights

    def _wide_direction(
        self, slopes: Floats, curvatures: _Curvatures, pull: Floats, precisions: Floats
    ) -> Direction:
        by_pair, diagonal = curvatures
        return self._native_direction(slopes + pull, diagonal, by_pair, precisions)


def fused(problem: Problem) -> Problem | None:
    """A faster problem with the same mode, if there is one. Its curvatures have a `by_pair`."""
    is_native = not problem.factor and not problem.prior.blocks[-1].is_smooth
    if not is_native or type(problem.likelihood) is not Logistic:
        return None
    return _FusedProblem.like(problem, _ByWeight(problem.likelihood.tally, problem))
