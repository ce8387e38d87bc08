"""What a strategy does for an `ActiveLearner`. A thing is known here by its key."""

from collections.abc import Callable, Collection, Hashable
from typing import Any, NamedTuple, Protocol

from .._base.types import Floats, Ints, Signs

Pair = tuple[Any, Any]

OPEN = 2
"""In place of a sign, for a pair that the answers leave open."""


class Seen(NamedTuple):
    """The pairs that a person has had."""

    pairs: Collection[frozenset[Any]] = ()
    thing_of: Callable[[Any], Any] = lambda key: key
    skipped: Collection[frozenset[Any]] = ()
    """Those of them that are never asked again."""
    is_resting: Callable[[Any], bool] | None = None
    """Whether a thing is left out for now."""

    def has(self, first: Any, second: Any) -> bool:
        things = frozenset((self.thing_of(first), self.thing_of(second)))
        return things in self.pairs or bool(self.is_resting and any(map(self.is_resting, things)))


class Engine(Protocol):
    """Its state depends only on the seed and the answers, so replaying them restores it."""

    has_end: bool
    trusts_answers: bool
    lists_every_pair: bool
    """Whether a batch can hold any number of questions."""

    def reset(self) -> None: ...

    def tell(
        self,
        first: Any,
        second: Any,
        sign: int,
        respondent: Hashable = None,
        chance: float | None = None,
    ) -> bool:
        """False if the answer contradicts the model."""

    def propose(self, count: int, waiting: list[Pair], seen: Seen) -> list[Pair]:
        """At most `count` questions besides those still `waiting` for an answer."""

    def overruled(self) -> Ints:
        """The places of answers that the result goes against, if that calls for a warning."""

    def utility(self, given: Any) -> Floats: ...

    def settled(self) -> float: ...


class PoolEngine(Engine, Protocol):
    """Over a list, where a thing's key is its row."""

    def compare(self, first: Ints, second: Ints) -> Signs: ...

    def standing(self) -> Floats:
        """Scores that order the pool."""

    def pool_utility(self) -> Floats: ...
