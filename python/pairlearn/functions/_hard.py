"""The functions behind Theorems 5, 6 and 7, which no learner can order on unseen members."""

from math import isqrt
from typing import Any, Self

import numpy as np

from .. import _core
from .._base.types import Bools, RandomState
from .._base.validation import generator, number, whole_number
from .._data.sets import Sets, as_sets
from ..errors import InputError
from ._base import SetFunction

_MAX_CELLS = 200_000_000


def polynomial_family(q: int, degree: int) -> Sets:
    """The graphs of all polynomials of at most this degree modulo the prime `q`.

    That is q^(degree+1) sets of q elements out of q^2, and two share at most `degree` elements.
    """
    count = _family_size(q, degree)
    x = np.arange(q)
    y = np.zeros((count, q), np.int64)
    for power in range(degree + 1):
        y = (y * x + (np.arange(count) // q**power % q)[:, None]) % q
    return Sets.from_matrix((y[:, :, None] == x).reshape(count, q * q))


def _family_size(q: int, degree: int) -> int:
    q = whole_number(q, "q", least=2, most=1000)
    if any(q % divisor == 0 for divisor in range(2, isqrt(q) + 1)):
        raise InputError(f"q must be prime, not {q}")
    count: int = q ** (whole_number(degree, "degree", least=1, most=q - 1) + 1)
    if count * q * q > _MAX_CELLS:
        raise InputError(
            f"q={q} with degree={degree} is too large: q^(degree+3) may be {_MAX_CELLS:,}"
        )
    return count


class _Planted(SetFunction):
    def __init__(self, q: int, degree: int, chosen: Any, name: str) -> None:
        self.q, self.degree, self.members = q, degree, polynomial_family(q, degree)
        if np.shape(chosen) != (len(self.members),):
            raise InputError(f"{name} must have one flag for each of {len(self.members):,} members")
        self._chosen = self.members[as_sets(np.reshape(chosen, (-1, 1)), name).sizes == 1]
        super().__init__(q * q, None)


def _coin_flips(q: int, degree: int, random_state: RandomState) -> Bools:
    return generator(random_state).random(_family_size(q, degree)) < 0.5


class HardXOS(_Planted):
    """Theorem 6. The `members` flagged `high` are worth q, and the others at most `degree`."""

    def __init__(self, q: int, degree: int, high: Any) -> None:
        super().__init__(q, degree, high, "high")

    @classmethod
    def random(cls, *, q: int = 13, degree: int = 2, random_state: RandomState = None) -> Self:
        """Members are high by a coin flip."""
        return cls(q, degree, _coin_flips(q, degree, random_state))

    def _build(self) -> _core.SetFunction:
        return _core.SetFunction.largest_overlap(self._chosen._words, len(self.elements))


class HardMatroid(_Planted):
    """Theorem 5: a matroid rank. The `members` flagged `low` have rank `low_rank`, the others q.

    `low_rank` is (q + degree) / 2, rounded up, by default. It can go lower for large q, such as
    8 at q=31 and degree 1, but sets far from the family may then be too costly to evaluate.
    With `curvature` below 1 the rank is blended with the size, as in Theorem 7.
    """

    def __init__(
        self, q: int, degree: int, low: Any, *, low_rank: int | None = None, curvature: float = 1.0
    ) -> None:
        super().__init__(q, degree, low, "low")
        self.curvature = number(curvature, "curvature", "[0, 1]")
        rank = (q + degree + 1) // 2 if low_rank is None else low_rank
        self.low_rank = whole_number(rank, "low_rank", least=1, most=q)
        self._depth = self._search_depth()

    def _search_depth(self) -> int:
        """One less than the least tau that makes the rank function a matroid's."""

        def least_capacity(count: int) -> int:
            return count * self.low_rank - self.degree * count * (count - 1) // 2

        # The capacity is concave in the count and 0 at 0, so the two ends settle all between.
        for tau in range(2, self.q + 1):
            if min(least_capacity(tau), least_capacity(2 * tau - 2)) >= self.q:
                return tau - 1
        raise InputError(
            f"low_rank={self.low_rank} is too low for q={self.q}, degree={self.degree}"
        )

    @classmethod
    def random(
        cls,
        *,
        q: int = 13,
        degree: int = 2,
        low_rank: int | None = None,
        curvature: float = 1.0,
        random_state: RandomState = None,
    ) -> Self:
        """Members are low by a coin flip."""
        low = _coin_flips(q, degree, random_state)
        return cls(q, degree, low, low_rank=low_rank, curvature=curvature)

    def _build(self) -> _core.SetFunction:
        rank = _core.SetFunction.planted_rank(
            self._chosen._words, self.q, self.low_rank, self.degree, self._depth
        )
        size = _core.SetFunction.additive(np.ones(len(self.elements)))
        return rank.blend(self.curvature, size, 1 - self.curvature)
