"""Rao and Kupper's model: a thing wins with the logistic of its margin less a threshold, and
what neither side wins is a tie."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ... import _core
from ..._base.types import Floats
from .base import Likelihood

# Thresholds between these cover one tie in a billion answers, and all but one.
_LOWEST_LOG, _HIGHEST_LOG = -25, 4
# A move of the threshold's log that changes no probability by as much as 0.1%.
_SMALL_MOVE = 2e-3


@dataclass(frozen=True, eq=False)
class Tied(Likelihood):
    """A tie's chance is (exp(2 threshold) - 1) times the product of the two chances of winning,
    so a tie counts as a win and a loss."""

    threshold: float = 0.5

    @cached_property
    def _counts(self) -> tuple[Floats, Floats, Floats, float]:
        (wins, losses), ties = self.tally.wins, self.tally.ties
        ties = np.zeros(len(self)) if ties is None else ties
        return wins + ties / 2, losses + ties / 2, np.zeros(len(self)), float(ties.sum())

    def _sides(self, margins: Floats) -> list[tuple[Floats, tuple[Floats, Floats]]]:
        not_lost, not_won, none, _ = self._counts
        return [
            (margins - self.threshold, (not_lost, none)),
            (margins + self.threshold, (none, not_won)),
        ]

    def loss(self, margins: Floats) -> float:
        decisive = sum(_core.pair_loss("logistic", *side) for side in self._sides(margins))
        return decisive - self._counts[3] * float(np.log(np.expm1(2 * self.threshold)))

    def derivatives(self, margins: Floats) -> tuple[Floats, Floats]:
        first, second = (_core.pair_derivatives("logistic", *side) for side in self._sides(margins))
        return first[0] + second[0], first[1] + second[1]

    def flattening(self, margins: Floats) -> Floats:
        sides = self._sides(margins)
        bends = [_core.pair_derivatives("logistic", *side)[1] for side in sides]
        falls = sum(bend * np.tanh(side[0] / 2) for bend, side in zip(bends, sides, strict=True))
        return falls / np.maximum(bends[0] + bends[1], np.finfo(float).tiny)

    def refitted(self, margins: Floats) -> Self:
        """One Newton step on the threshold's log. One imagined decisive answer between equals
        keeps it finite where all are ties."""
        first, second = (_core.pair_derivatives("logistic", *side) for side in self._sides(margins))
        threshold, n_ties = self.threshold, self._counts[3]
        pull = (second[0] - first[0]).sum() + 1 / (1 + np.exp(-threshold))
        push = 2 * n_ties / -np.expm1(-2 * threshold)
        stiffness = (first[1] + second[1]).sum() / pull + 2 / np.expm1(2 * threshold)
        move = np.clip(
            np.log(max(push, np.finfo(float).tiny) / pull) / (threshold * stiffness), -1, 1
        )
        goal = np.clip(np.log(threshold) + move, _LOWEST_LOG, _HIGHEST_LOG)
        if abs(goal - np.log(threshold)) < _SMALL_MOVE:
            return self
        return replace(self, threshold=float(np.exp(goal)))

    @property
    def tie_threshold(self) -> float:
        return self.threshold
