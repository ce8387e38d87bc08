"""What the solvers need to know about a kind of answer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

from ..._base.types import Floats, Ints
from ..._data.tally import Tally


@dataclass(frozen=True, eq=False)
class Likelihood(ABC):
    """The loss of some answers (minus their log probability), given margins.

    A margin is one thing's utility less another's, and there is one for each pair of things that
    were shown together. The loss's gradient and Hessian in the utilities are sums over those pairs.
    `Picks` has margins and curvatures of its own, which `TaskProblem` knows.
    """

    tally: Tally

    @property
    def first(self) -> Ints:
        return self.tally.shown[0]

    @property
    def second(self) -> Ints:
        return self.tally.shown[1]

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, pairs: Any) -> Self:
        return replace(self, tally=self.tally[pairs])

    @property
    def tie_threshold(self) -> float:
        """How far a margin must pass 0 for a win to be likelier than not."""
        return 0.0

    def refitted(self, margins: Floats) -> Self:
        """With its own parameters nearer their best for these margins; itself, once they are."""
        return self

    @abstractmethod
    def loss(self, margins: Floats) -> float: ...

    @abstractmethod
    def derivatives(self, margins: Floats) -> tuple[Floats, Any]:
        """The slope and the curvature of the loss in each margin."""

    @abstractmethod
    def flattening(self, margins: Floats) -> Floats:
        """How fast the logarithm of each curvature falls as its margin grows."""
