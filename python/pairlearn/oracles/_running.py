"""Putting questions to an oracle, one at a time or many at once."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from .._base.validation import whole_number
from .._base.workers import at_once, n_at_once, one_by_one
from .._data.outcome import RateLimited, Unreachable
from ..errors import OracleError, Unanswerable
from ._adapters import judge_of
from ._turns import in_turn

# An oracle that skips so many before its first answer is not going to give one.
_HOPELESS = 20
# A question whose call fails so often, each time with others answered after it, is the cause.
_STRIKES = 2
# So many failed calls in a row stop a run, if they also span so many rounds. Calls that fail
# together are one round, which takes about 8 s. A rate limit is usually by the minute.
_FAILED_CALLS, _FAILED_ROUNDS, _LIMITED_ROUNDS = 10, 3, 12


class Askable(Protocol):
    @property
    def number(self) -> int: ...

    @property
    def alternatives(self) -> Sequence[Any]:
        """The oracle's arguments."""


Q = TypeVar("Q", bound=Askable)


@dataclass
class _Outage(Generic[Q]):
    """The calls that have failed since the last answer. Their questions stay open."""

    held: dict[int, Q] = field(default_factory=dict)
    """By number."""
    suspects: set[int] = field(default_factory=set)
    """Those that may have caused their own failure, as no question causes a rate limit."""
    n_calls: int = 0
    n_rounds: int = 0
    round_of: dict[int, int] = field(default_factory=dict)
    """For each question that was put since. Those in flight before are of the first."""

    def note(self, question: Q, failure: Unreachable) -> None:
        """Raises if the oracle has been down for too long."""
        self.held[question.number] = question
        is_limited = isinstance(failure, RateLimited)
        if not is_limited:
            self.suspects.add(question.number)
        self.n_calls += 1
        self.n_rounds = max(self.n_rounds, self.round_of.get(question.number, 1))
        patience = _LIMITED_ROUNDS if is_limited else _FAILED_ROUNDS
        if self.n_calls >= _FAILED_CALLS and self.n_rounds >= patience:
            raise OracleError(
                f"{self.n_calls:,} calls in a row to the judge failed ({failure})"
            ) from None


@dataclass
class Run(Generic[Q]):
    """Keeps an oracle's workers busy, and decides when a skip or a failed call ends the work."""

    oracle: Callable[..., Any]
    ask: Callable[[int], list[Q]]
    """So many open questions, the oldest first."""
    tell: Callable[[Q, Any], None]
    skip: Callable[[Q], None]
    room: Callable[[], float]
    """The answers that the budget still allows."""
    max_skips: float
    turn_of: Callable[[Q], int] = lambda question: 0
    """How often a question was answered before."""
    n_answers: int = 0
    n_skips: int = 0
    last_excuse: str = ""
    _outage: _Outage[Q] = field(default_factory=_Outage)
    _strikes: Counter[int] = field(default_factory=Counter)

    def go(
        self, workers: int | Executor, in_flight: int | None, report: Callable[[], object]
    ) -> None:
        usual = n_at_once(workers)
        count = usual if in_flight is None else whole_number(in_flight, "in_flight", least=1)
        if workers == 1 and judge_of(self.oracle) is None:
            one_by_one(self, report)
        else:
            at_once(self, workers, count, report)

    def more(self, count: int, flying: Collection[Q]) -> list[Q]:
        """Enough to have so many in flight. A held one comes only if there is no other."""
        if (n_more := int(min(count, self.room())) - len(flying)) <= 0:
            return []
        held = self._outage.held
        numbers = {each.number for each in flying} | held.keys()
        fresh = [each for each in self.ask(n_more + len(numbers)) if each.number not in numbers]
        if not fresh and not flying and held:
            return [held.pop(next(iter(held)))]
        return fresh[:n_more]

    def call_for(self, question: Q) -> tuple[Callable[..., Any], Sequence[Any]]:
        if self._outage.n_rounds:
            self._outage.round_of[question.number] = self._outage.n_rounds + 1
        if turn := self.turn_of(question):
            return partial(in_turn, turn, self.oracle), question.alternatives
        return self.oracle, question.alternatives

    def settle(self, question: Q, result: Callable[[], Any]) -> None:
        try:
            said = result()
        except Unreachable as failure:
            self.last_excuse = f"the call failed ({failure})"
            self._outage.note(question, failure)
        except Unanswerable as excuse:
            self.last_excuse = str(excuse)
            self._skip(question)
        else:
            self.tell(question, said)
            self.n_answers += 1
            if self._outage.n_calls:
                self._end_outage()

    def _end_outage(self) -> None:
        outage, self._outage = self._outage, _Outage()
        for number in sorted(outage.suspects & outage.held.keys()):
            self._strikes[number] += 1
            if self._strikes[number] >= _STRIKES:
                self._skip(outage.held[number])

    def _skip(self, question: Q) -> None:
        self.skip(question)
        self.n_skips += 1
        if self.n_skips > self.max_skips or (self.n_skips >= _HOPELESS and not self.n_answers):
            raise OracleError(f"the run stops, since {self.about_skips}") from None

    @property
    def excuse(self) -> str:
        return f" (last: {self.last_excuse})" if self.last_excuse else ""

    @property
    def about_skips(self) -> str:
        n_asked = self.n_skips + self.n_answers
        return f"{self.n_skips:,} of {n_asked:,} questions were skipped{self.excuse}"
