"""What can happen in a study. Each event has an `id`, which rises."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, TypeAlias

from .._data.outcome import Outcome
from .._data.things import Things
from .._search.spaces import Space


@dataclass(frozen=True)
class Question:
    """Which is better, `first` or `second`? Questions are numbered from 1."""

    number: int
    first: Any
    second: Any


@dataclass(frozen=True)
class Answer:
    """A question and its outcome."""

    number: int
    first: Any
    second: Any
    outcome: Outcome


@dataclass(slots=True)
class Listed:
    """The study was opened with these things, in place of those listed before."""

    id: int
    things: Things | Space


@dataclass(slots=True)
class Added:
    id: int
    things: Things


@dataclass(slots=True)
class Retired:
    id: int
    things: list[Hashable]


@dataclass(slots=True)
class Asked:
    id: int
    question: Question


@dataclass(slots=True)
class Answered:
    id: int
    answer: Answer
    time: float | None
    """In seconds since 1970, if known."""
    respondent: Hashable = None


@dataclass(slots=True)
class Undone:
    id: int
    answer: int
    """The id of the event that is taken back."""


Event: TypeAlias = Listed | Added | Retired | Asked | Answered | Undone
