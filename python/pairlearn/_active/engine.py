"""What a strategy does for an `ActiveLearner`. A thing is known here by its key."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any, NamedTuple, Protocol

from .._base.types import Floats, Ints, Signs
from .._data.outcome import SIGN
from .._data.picks import Pick, levels_of
from .._study.events import Answer

Pair = tuple[Any, Any]
Shown = tuple[Any, ...]
"""The things of one question."""

OPEN = 2
"""In place of a sign, for a pair that the answers leave open."""


class Observation(NamedTuple):
    """One answer."""

    shown: Shown
    levels: tuple[int, ...]
    """As in `Observations`."""
    respondent: Any = None
    chance: float | None = None
    """That the first of a pair is better, where the levels give only the likelier side."""
    took_none: bool | None = None
    """None unless "none of these" was on offer."""

    @classmethod
    def of(cls, answer: Answer, key_of: Callable[[Any], Any], by: Hashable = None) -> Observation:
        shown = tuple(map(key_of, answer.alternatives))
        if isinstance(answer.outcome, Pick):
            took_none = answer.outcome.none if answer.format.none else None
            return cls(shown, levels_of(answer.outcome, len(shown)), by, None, took_none)
        sign = SIGN[answer.outcome]
        return cls(shown, (-(sign > 0), -(sign < 0)), by, answer.chance)

    def parts(self) -> list[tuple[Observation, float]]:
        """As answers with weights."""
        if self.chance is None:
            return [(self, 1.0)]
        shares = {(-1, 0): self.chance, (0, -1): 1 - self.chance}
        return [(Observation(self.shown, levels), each) for levels, each in shares.items() if each]


class Seen(NamedTuple):
    """The questions that a person has had."""

    tasks: Collection[frozenset[Any]] = ()
    thing_of: Callable[[Any], Any] = lambda key: key
    skipped: Collection[frozenset[Any]] = ()
    """Those of them that are never asked again."""
    is_resting: Callable[[Any], bool] | None = None
    """Whether a thing is left out for now."""
    respondent: Hashable = None
    open: Sequence[Shown] = ()
    """Those that wait for their answer."""
    counts: bool = True
    """Whether their answers count. Otherwise asking them again would settle nothing."""
    is_offered: Callable[[Any], bool] | None = None
    """Whether a thing is still in play, for questions that may stem from an older pool."""

    def has(self, shown: Shown) -> bool:
        """Whether the question is not for them."""
        things = frozenset(map(self.thing_of, shown))
        if self.is_offered is not None and not all(map(self.is_offered, things)):
            return True
        return things in self.tasks or bool(self.is_resting and any(map(self.is_resting, things)))


class Engine(Protocol):
    """Its state depends only on the seed and the answers, so replaying them restores it."""

    has_end: bool
    trusts_answers: bool
    lists_every_pair: bool
    """Whether a batch can hold any number of questions."""

    def reset(self) -> None: ...

    def tell(self, answer: Observation) -> bool:
        """False if the answer contradicts the model."""

    def propose(self, count: int, waiting: list[Shown], seen: Seen) -> list[Shown]:
        """At most `count` questions besides those still `waiting` for an answer."""

    def overruled(self) -> Ints:
        """The places of answers that the result goes against, if that calls for a warning."""

    def strain(self) -> str | None:
        """A warning, if the answers contradict each other more than the strategy allows for."""

    def utility(self, given: Any) -> Floats: ...

    def settled(self) -> float: ...


class PoolEngine(Engine, Protocol):
    """Over a list, where a thing's key is its row."""

    @property
    def has_model(self) -> bool:
        """Whether it infers more than transitivity does."""

    def walls(self) -> list[Pair]:
        """The answered pairs that a proof rests on, the most doubtful first. Each has its sides
        the other way round from last time."""

    def compare(self, first: Ints, second: Ints) -> Signs: ...

    def standing(self) -> Floats:
        """Scores that order the pool."""

    def pool_utility(self) -> Floats: ...
