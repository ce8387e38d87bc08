"""Putting a learner's questions to an oracle, one at a time or many at once."""

import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from .._base.validation import whole_number
from .._data.outcome import Oracle
from .._study.events import Question
from ..errors import OracleError, Unanswerable

MAX_WORKERS = 1024
"""Threads. A server's rate limit binds long before."""
# Batches of this size cost a ranking next to nothing.
_IN_FLIGHT = 32
# An oracle that skips so many before its first answer is not going to give one.
_HOPELESS = 20
# In seconds, between looks at the progress or for a wish to stop.
_GLANCE = 0.1


@dataclass
class Run:
    oracle: Oracle
    ask: Callable[[int], list[Question]]
    """So many open questions, the oldest first, or as many as the budget has room for."""
    tell: Callable[[Question, Any], None]
    skip: Callable[[Question], None]
    max_skips: int
    n_answers: int = 0
    n_skips: int = 0
    last_excuse: str = ""
    _stop: threading.Event = field(default_factory=threading.Event)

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
        elif usual == 1:
            self._one_by_one(report)
        else:
            threads = ThreadPoolExecutor(usual)
            try:
                self._at_once(threads, count, report)
            finally:
                threads.shutdown(wait=False)

    def _one_by_one(self, report: Callable[[], object]) -> None:
        """In the caller's thread, where an oracle may read the keyboard."""
        while questions := self.ask(1):
            self._settle(each := questions[0], partial(self.oracle, each.first, each.second))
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
                    numbers = {each.number for each in flying.values()}
                    fresh = [each for each in self.ask(count) if each.number not in numbers]
                    for each in fresh[: count - len(flying)]:
                        flying[executor.submit(self.oracle, each.first, each.second)] = each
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
            self.skip(question)
            self.n_skips, self.last_excuse = self.n_skips + 1, str(excuse)
            if self.n_skips > self.max_skips or (self.n_skips >= _HOPELESS and not self.n_answers):
                raise OracleError(f"the run stops, since {self.about_skips}") from None
        else:
            self.tell(question, said)
            self.n_answers += 1

    @property
    def about_skips(self) -> str:
        why = f" (last: {self.last_excuse})" * bool(self.last_excuse)
        return f"{self.n_skips:,} of {self.n_skips + self.n_answers:,} questions were skipped{why}"
