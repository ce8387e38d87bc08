"""What can happen in a study. Each event has an `id`, which rises."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, TypeAlias

from .._data.outcome import Outcome, outcome_and_chance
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

    @property
    def chance(self) -> float | None:
        """That the first is better, if that was the answer. The outcome is its likelier side."""
        return None


@dataclass(frozen=True)
class HedgedAnswer(Answer):
    """A class of its own, since programs unpack the four fields of an `Answer`."""

    first_wins: float

    @property
    def chance(self) -> float:
        return self.first_wins


def answer_to(question: Question, said: Outcome | float) -> Answer:
    outcome, chance = outcome_and_chance(said)
    parts = question.number, question.first, question.second, outcome
    return Answer(*parts) if chance is None else HedgedAnswer(*parts, chance)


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
class Judged:
    """The answers from here on are those of a model judge."""

    id: int
    judge: dict[str, str]
    """Its model and its prompt."""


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
    | (Excluded | Included | Judged)
    | (Served | Joined | Closed | Reopened)
)
