"""Putting a learner's questions to an oracle, one at a time or many at once."""

import inspect
import threading
from collections import Counter
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from .._base.labels import listed
from .._base.validation import warn, whole_number
from .._data.outcome import Unreachable
from .._data.picks import Pick, TaskFormat
from .._study.events import Question, format_of
from .._study.status import Status
from ..errors import OracleError, Unanswerable
from ..oracles._adapters import judge_of

MAX_WORKERS = 1024
"""Threads. A server's rate limit binds long before."""
# Batches of this size cost a ranking next to nothing.
_IN_FLIGHT = 32
# An oracle that skips so many before its first answer is not going to give one.
_HOPELESS = 20
# A question whose calls fail so often, while others are answered, is itself the cause.
_TRIES = 2
# In seconds, between looks at the progress or for a wish to stop.
_GLANCE = 0.1


def check_takes(oracle: Callable[..., Any], form: TaskFormat) -> None:
    try:
        if form.show > 2:
            inspect.signature(oracle).bind(*range(form.show))
    except TypeError:
        raise OracleError(
            f"a task shows {form.show} things, so the oracle must take that many arguments and "
            "return a Pick, as those from oracles.from_function do"
        ) from None


@dataclass
class Run:
    oracle: Callable[..., Any]
    ask: Callable[[int], list[Question]]
    """So many open questions, the oldest first."""
    tell: Callable[[Question, Any], None]
    skip: Callable[[Question], None]
    room: Callable[[], float]
    """The answers that the budget still allows."""
    max_skips: int
    n_answers: int = 0
    n_skips: int = 0
    last_excuse: str = ""
    _stop: threading.Event = field(default_factory=threading.Event)
    _failures: Counter[int] = field(default_factory=Counter)
    _held: dict[int, Question] = field(default_factory=dict)
    """By number: those whose call failed since the last answer. An outage leaves them open."""

    def go(
        self, workers: int | Executor, in_flight: int | None, report: Callable[[], object]
    ) -> None:
        if isinstance(workers, Executor):
            usual = getattr(workers, "_max_workers", None) or _IN_FLIGHT
        else:
            usual = whole_number(workers, "workers", least=1, most=MAX_WORKERS)
        count = usual if in_flight is None else whole_number(in_flight, "in_flight", least=1)
        if isinstance(workers, Executor):
            self._at_once(workers, count, report)
        elif usual == 1 and judge_of(self.oracle) is None:
            self._one_by_one(report)
        else:
            threads = ThreadPoolExecutor(usual)
            try:
                self._at_once(threads, count, report)
            finally:
                threads.shutdown(wait=False)

    def _next(self, count: int, flying: Collection[Question]) -> list[Question]:
        """Enough to have so many in flight. A held one comes only if there is no other."""
        if (n_more := int(min(count, self.room())) - len(flying)) <= 0:
            return []
        numbers = {each.number for each in flying} | self._held.keys()
        fresh = [each for each in self.ask(n_more + len(numbers)) if each.number not in numbers]
        if not fresh and not flying and self._held:
            return [self._held.pop(next(iter(self._held)))]
        return fresh[:n_more]

    def _one_by_one(self, report: Callable[[], object]) -> None:
        """In the caller's thread, where an oracle may read the keyboard."""
        while questions := self._next(1, []):
            self._settle(each := questions[0], partial(self.oracle, *each.alternatives))
            report()

    def _at_once(self, executor: Executor, count: int, report: Callable[[], object]) -> None:
        """Ctrl-C reaches only this thread, which touches no answer. It waits for those in flight,
        unless it comes twice."""
        clerk = ThreadPoolExecutor(1)
        try:
            job = clerk.submit(self._keep_in_flight, executor, count)
            while not wait([job], _GLANCE).done:
                report()
        finally:
            self._stop.set()
            clerk.shutdown()
        job.result()

    def _keep_in_flight(self, executor: Executor, count: int) -> None:
        flying, errors = dict[Future[Any], Question](), list[BaseException]()
        has_room = True
        while flying or not (errors or self._stop.is_set() or not has_room):
            try:
                if errors or self._stop.is_set():
                    flying = {job: each for job, each in flying.items() if not job.cancel()}
                elif has_room:
                    for each in self._next(count, flying.values()):
                        flying[executor.submit(self.oracle, *each.alternatives)] = each
                done = wait(flying, _GLANCE, FIRST_COMPLETED).done
                has_room = bool(done)
                for job in [job for job in flying if job in done]:
                    self._settle(flying.pop(job), job.result)
            except BaseException as error:  # it is raised once the others have landed
                errors.append(error)
        if errors:
            raise errors[0]

    def _settle(self, question: Question, answer: Callable[[], Any]) -> None:
        try:
            said = answer()
        except Unanswerable as excuse:
            if isinstance(excuse, Unreachable):
                self._held[question.number] = question
                self._failures[question.number] += 1
            else:
                self.skip(question)
            self.n_skips, self.last_excuse = self.n_skips + 1, str(excuse)
            if self.n_skips > self.max_skips or (self.n_skips >= _HOPELESS and not self.n_answers):
                raise OracleError(f"the run stops, since {self.about_skips}") from None
        else:
            is_pick = isinstance(said, Pick)
            self.tell(question, format_of(question).part_of(said) if is_pick else said)
            self.n_answers += 1
            held, self._held = self._held, {}
            for number, each in held.items():
                if self._failures[number] >= _TRIES:
                    self.skip(each)

    def warn_of_skips(self, status: Status, *, is_unproved: bool) -> None:
        skips = status.person(None).skips
        if is_unproved and skips.tasks:
            warn(
                f"skipped questions leave some of the order unproved{self.excuse}: retire the "
                "things that cannot be judged, or use strategies.Informative()"
            )
        elif self.n_skips and (unjudged := skips.unjudged(status.answered)):
            warn(
                f"{self.about_skips}. No question about {listed(unjudged)} was answered, so its "
                "place is a guess"
            )

    @property
    def excuse(self) -> str:
        return f" (last: {self.last_excuse})" * bool(self.last_excuse)

    @property
    def about_skips(self) -> str:
        n_asked = self.n_skips + self.n_answers
        return f"{self.n_skips:,} of {n_asked:,} questions were skipped{self.excuse}"
