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
    respondent: Hashable = None
    time: float | None = None
    """In seconds since 1970, if known."""


@dataclass(slots=True, eq=False)
class Answered:
    id: int
    answer: Answer
    time: float | None
    respondent: Hashable = None


@dataclass(slots=True, eq=False)
class Skipped:
    id: int
    question: Question
    respondent: Hashable


@dataclass(slots=True)
class Undone:
    id: int
    answer: int
    """The id of the answer or the skip that is taken back."""


@dataclass(slots=True)
class Excluded:
    id: int
    respondent: Hashable


@dataclass(slots=True)
class Included:
    id: int
    respondent: Hashable


@dataclass(slots=True)
class Served:
    """The study was first put on the web, behind these keys."""

    id: int
    key: str
    owner_key: str


@dataclass(slots=True)
class Joined:
    id: int
    respondent: Hashable
    digest: str
    """Of their token, which is not kept."""


@dataclass(slots=True)
class Closed:
    id: int


@dataclass(slots=True)
class Reopened:
    id: int


Reply: TypeAlias = Answered | Skipped
Event: TypeAlias = (
    (Listed | Added | Retired)
    | (Asked | Reply | Undone)
    | (Excluded | Included)
    | (Served | Joined | Closed | Reopened)
)
