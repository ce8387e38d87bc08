"""Calls that run at once, of which none that was paid for is lost."""

import queue
import secrets
import threading
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from functools import partial
from typing import Any, Protocol, TypeVar

from .validation import whole_number

MAX_WORKERS = 1024
"""Threads. A server's rate limit binds long before."""
# Batches of this size cost a ranking next to nothing.
_IN_FLIGHT = 32
# In seconds, between looks at the progress or for a wish to stop.
_GLANCE = 0.1

T = TypeVar("T")


class Work(Protocol[T]):
    """Jobs, of which later ones may depend on what earlier ones gave."""

    def more(self, count: int, flying: Collection[T]) -> Sequence[T]:
        """Enough new jobs to have `count` in flight, if there are so many."""

    def call_for(self, job: T) -> tuple[Callable[..., Any], Sequence[Any]]:
        """A function and its arguments."""

    def settle(self, job: T, result: Callable[[], Any]) -> None:
        """Take in what the call gave. `result` returns that, or raises what it raised."""


def n_at_once(workers: int | Executor) -> int:
    """How many calls the workers can make together."""
    if isinstance(workers, Executor):
        return getattr(workers, "_max_workers", None) or _IN_FLIGHT
    return whole_number(workers, "workers", least=1, most=MAX_WORKERS)


def one_by_one(work: Work[T], report: Callable[[], object]) -> None:
    """In the caller's thread, where a call may read the keyboard and Ctrl-C cuts it short."""
    while jobs := work.more(1, []):
        function, arguments = work.call_for(jobs[0])
        work.settle(jobs[0], partial(function, *arguments))
        report()


def at_once(
    work: Work[T], workers: int | Executor, count: int, report: Callable[[], object]
) -> None:
    """Keep `count` calls in flight. An error or Ctrl-C waits for those, and a second Ctrl-C does
    not. It reaches only this thread, which touches no result."""
    flight = _Flight(work, workers if isinstance(workers, Executor) else _Threads(workers), count)
    job: Future[None] = Future()  # made first, since Ctrl-C may come while its thread starts
    try:
        try:
            threading.Thread(target=_run, args=(job, flight.keep_going), daemon=True).start()
            while not wait([job], _GLANCE).done:
                report()
        finally:
            flight.is_stopping = True
            if not job.cancel():
                _wait_for(job, flight)
    finally:
        if flight.executor is not workers:
            flight.executor.shutdown()
    job.result()


def _wait_for(job: Future[None], flight: "_Flight") -> None:
    try:
        while not wait([job], _GLANCE).done:  # on Windows, Ctrl-C does not end a longer wait
            pass
    finally:
        flight.is_abandoned = True
        wait([job])


class _Flight:
    def __init__(self, work: Work[Any], executor: Executor, count: int) -> None:
        self.work, self.executor, self.count = work, executor, count
        self.is_stopping = self.is_abandoned = False
        self._flying: dict[Future[Any], Any] = {}

    def keep_going(self) -> None:
        errors: list[BaseException] = []
        while not self.is_abandoned:
            try:
                if errors or self.is_stopping:
                    self._cancel_queued()
                else:
                    for job in self.work.more(self.count, self._flying.values()):
                        self._submit(job)
                if not self._flying:
                    break
                self._settle_next(is_stopping=self.is_stopping or bool(errors))
            except BaseException as error:  # it is raised once the others have landed
                errors.append(error)
        for future in self._flying:
            future.cancel()
        if errors:
            raise errors[0]

    def _submit(self, job: Any) -> None:
        function, arguments = self.work.call_for(job)
        self._flying[self.executor.submit(_call, secrets.token_hex(8), function, *arguments)] = job

    def _cancel_queued(self) -> None:
        """Dask never marks a future as running, and would cancel a call that is being paid for."""
        if any(future.running() for future in self._flying):
            self._flying = {each: job for each, job in self._flying.items() if not each.cancel()}

    def _settle_next(self, *, is_stopping: bool) -> None:
        """Wait until a call ends, or the wish to stop changes."""
        while not (done := wait(self._flying, _GLANCE, FIRST_COMPLETED).done):
            if self.is_abandoned or (self.is_stopping and not is_stopping):
                return
        for future in [each for each in self._flying if each in done]:
            self.work.settle(self._flying.pop(future), future.result)


def _call(nonce: str, function: Callable[..., T], *arguments: Any) -> T:
    """The nonce makes each call new to Dask, which would hand back an equal call's result."""
    return function(*arguments)


def _run(future: Future[T], call: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)


class _Threads(Executor):
    """Python waits at its exit for a ThreadPoolExecutor's calls, and not for these."""

    def __init__(self, count: int) -> None:
        self._most, self._n_threads = count, 0
        self._calls: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = (
            queue.SimpleQueue()
        )

    def submit(self, function: Callable[..., T], /, *arguments: Any, **options: Any) -> Future[T]:
        future: Future[T] = Future()
        self._calls.put((future, partial(function, *arguments, **options)))
        if self._n_threads < self._most:
            self._n_threads += 1
            threading.Thread(target=self._serve, daemon=True).start()
        return future

    def _serve(self) -> None:
        for future, call in iter(self._calls.get, None):
            _run(future, call)

    def shutdown(self, wait: bool = False, *, cancel_futures: bool = False) -> None:
        for _ in range(self._n_threads):
            self._calls.put(None)
