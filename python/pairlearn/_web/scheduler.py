"""When the engine works, and which of its questions a person gets next."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import numpy as np

from .. import strategies
from .._active.asking import RECENT
from .._active.candidates import Candidates
from .._active.dealing import Dealer, dealer_for
from .._active.engine import Observation, Shown
from .._active.engines import acquisition_for, is_dealt
from .._active.proposals import grown, ranked_pairs, shuffled
from .._active.sources import source_for
from .._data.picks import TaskFormat
from .._data.things import Things
from .._design.maps import interpret
from .._search.spaces import Space
from .._study.events import Answer, Answered
from .._study.region import Region
from .log_writer import LogWriter
from .replica import Replica
from .settings import Refusal
from .worker_client import WorkerClient

# Past this wait for a chosen question, a person gets a random one.
_PATIENCE = 4.0
# Between refits the worker rests for at least these seconds, and this multiple of its last one.
_LEAST_REST, _REST_FACTOR = 0.05, 3
# With more answers, the first fit is left to the worker, and random pairs serve until then.
_FEW_ANSWERS = 100
# Someone who has had this many of the best pairs gets a random one.
_MOST_TRIED = 128
# Answers lag by as many questions as are open. Scores may lag by one in so many of that too.
_OPEN_FOR_EACH_STALE = 4
# In seconds. A question that has been open longer no longer stands for an answer to come.
_ABANDONED = 600


def scheduler_for(
    writer: LogWriter, strategy: strategies.Strategy, things: Things | Space, form: TaskFormat
) -> "Scheduler":
    kind: type[Scheduler] = SharedScheduler
    if not isinstance(strategy, strategies._Bayesian):
        kind = WorkerScheduler
    elif is_dealt(strategy):
        kind = BalancedScheduler
    elif isinstance(writer.status.pool, Region) and isinstance(strategy, strategies.Best):
        kind = PersonalScheduler
    return kind(writer, strategy, things, form)


class Scheduler:
    """By itself it gives random tasks, which serve whenever the engine has nothing new in time."""

    is_instant, finds_best = True, False

    def __init__(
        self,
        writer: LogWriter,
        strategy: strategies.Strategy,
        things: Things | Space,
        form: TaskFormat,
    ) -> None:
        self._writer, self._setup, self._format = (
            writer,
            (strategy, writer.seed, things, form),
            form,
        )
        self._worker = WorkerClient(writer, self._setup)
        self._rng = np.random.default_rng([writer.seed, len(writer.study.events)])
        self._repeats = strategy._may_repeat
        self._source = lru_cache(1)(lambda ground: source_for(ground, interpret(None), writer.seed))
        self._prepare(strategy)

    def _prepare(self, strategy: strategies.Strategy) -> None:
        pass

    async def run(self) -> None:
        """Its work beside the requests, until it is cancelled."""
        try:
            await self._work()
            await asyncio.Event().wait()
        finally:
            await self._worker.stop()

    async def _work(self) -> None:
        pass

    def note(self, answer: Answer, respondent: Hashable) -> None:
        """An answer has come."""

    async def task(self, respondent: Hashable) -> Shown | None:
        """As things. None if the person has had them all."""
        return self._shown(self._first_new([], respondent))

    async def best(self, respondent: Hashable) -> Any:
        """The person's own best bundle, if it `finds_best`."""

    @property
    def _size(self) -> int:
        return int(min(self._format.show, self._source(self._writer.status.pool).n_things))

    def _newness(self, respondent: Hashable) -> Callable[[Shown], bool]:
        """A test of whether the person may get a task of those keys."""
        ground, person, size = (
            self._writer.status.pool,
            self._writer.status.person(respondent),
            self._size,
        )
        had = [set(each.question.alternatives) for each in person.waiting.values()]

        def is_new(task: Shown) -> bool:
            things = frozenset(map(ground.thing_of, task))
            is_had = not self._repeats and (things in person.seen or things in had)
            return not is_had and len(things) == size and all(map(ground.offers, things))

        return is_new

    def _first_new(self, tasks: Iterable[Shown], respondent: Hashable) -> Shown | None:
        """Of these tasks of keys, or else of random ones."""
        if self._size < 2:
            return None
        status = self._writer.status
        n_had = len(status.person(respondent).seen) + len(status.person(respondent).waiting)
        at_random = self._source(status.pool).random_tasks(self._size, n_had, self._rng)
        return next(filter(self._newness(respondent), chain(tasks, at_random)), None)

    def _shown(self, task: Shown | None) -> Shown | None:
        return task and shuffled(tuple(map(self._writer.status.pool.thing_of, task)), self._rng)


class BalancedScheduler(Scheduler):
    """Dealing needs no fit, so it is done beside the requests."""

    def _prepare(self, strategy: strategies.Strategy) -> None:
        self._ground: object = None

    def _current_dealer(self) -> Dealer:
        if (status := self._writer.status).pool is not self._ground:
            self._ground, self._dealer = status.pool, dealer_for(status.pool)
            for event in status.answered:
                self.note(event.answer, event.respondent)
        return self._dealer

    def _keys(self, things: Iterable[Any]) -> Shown:
        return tuple(map(self._writer.status.pool.key_of, things))

    def note(self, answer: Answer, respondent: Hashable) -> None:
        self._current_dealer().note(self._keys(answer.alternatives), respondent)

    async def task(self, respondent: Hashable) -> Shown | None:
        skipped = map(self._keys, self._writer.status.person(respondent).skips.tasks)
        dealer, is_new = self._current_dealer(), self._newness(respondent)
        dealt = dealer.tasks(self._size, respondent, skipped, is_new, self._rng)
        return self._shown(self._first_new(dealt, respondent))


class WorkerScheduler(Scheduler):
    """Each question is chosen in the worker, as the exact strategies need."""

    _JOB = staticmethod(Replica.shared_task)
    is_instant = False
    _keeps_sides_of_repeats = True
    """The engine gives a repeat its sides the other way round."""

    async def _work(self) -> None:
        with contextlib.suppress(Refusal):
            await self._worker.do(Replica.apply, [])  # so that nobody waits for it to start

    async def task(self, respondent: Hashable) -> Shown | None:
        try:
            async with asyncio.timeout(_PATIENCE):
                found = (await self._worker.do(self._JOB, respondent))[0]
        except (TimeoutError, Refusal):
            return await super().task(respondent)
        task, status = found and self._first_new([found], respondent), self._writer.status
        if task is not None and task == found and self._keeps_sides_of_repeats:
            things = tuple(map(status.pool.thing_of, task))
            if status.times_answered[frozenset(things)]:
                return things
        return self._shown(task)


class PersonalScheduler(WorkerScheduler):
    """Each person is led to their own best bundle, by an engine of their own."""

    _JOB = staticmethod(Replica.own_task)
    finds_best, _keeps_sides_of_repeats = True, False

    async def best(self, respondent: Hashable) -> Any:
        return (await self._worker.do(Replica.own_best, respondent))[0]


class SharedScheduler(Scheduler):
    """The worker's engine gives candidates, which follow each answer here until it gives more."""

    _candidates: Candidates | None = None

    def _prepare(self, strategy: strategies.Strategy) -> None:
        writer = self._writer
        self._acquisition = acquisition_for(writer.status.pool, strategy)
        self._ranked: list[Shown] = []
        self._n_left = self._turn = 0
        if len(writer.status.answered) <= _FEW_ANSWERS:
            (replica := Replica(*self._setup)).apply(writer.study.events)
            self._adopt(replica.candidates(), len(writer.study.events))
        else:
            writer.changed.set()

    async def _work(self) -> None:
        while self._acquisition.needs_model and await self._writer.changed.wait():
            self._writer.changed.clear()
            start = time.monotonic()
            with contextlib.suppress(Refusal):
                self._adopt(*await self._worker.do(Replica.candidates))
            rest = _REST_FACTOR * (time.monotonic() - start)
            await asyncio.sleep(min(max(_LEAST_REST, rest), _PATIENCE))

    def _adopt(self, candidates: Candidates | None, n_known: int) -> None:
        self._candidates, self._ranked = candidates, []
        for event in self._writer.study.events[n_known:]:
            if isinstance(event, Answered) and event in self._writer.status.answered:
                self.note(event.answer, event.respondent)

    def note(self, answer: Answer, respondent: Hashable) -> None:
        status = self._writer.status
        if self._candidates is not None and not status.person(respondent).is_excluded:
            self._candidates.observe(Observation.of(answer, status.pool.key_of))

    async def task(self, respondent: Hashable) -> Shown | None:
        if self._candidates is None:
            return await super().task(respondent)
        if not (self._ranked and self._n_left > 0):
            self._rank(self._candidates, respondent)
        among = self._acquisition, self._expecting, self._ranked
        tasks = grown(*among, self._size, 1, self._busy, self._rng)
        if (found := self._first_new(tasks, respondent)) is not None:
            # Until the next scoring, questions share no thing.
            self._busy.update(found)
            self._ranked = list(filter(self._busy.isdisjoint, self._ranked))
            self._n_left -= 1
        return self._shown(found)

    def _rank(self, candidates: Candidates, respondent: Hashable) -> None:
        waiting = list(self._open_questions(respondent))
        self._n_left = 1 + len(waiting) // _OPEN_FOR_EACH_STALE
        start = max(self._turn, len(self._writer.status.answered))
        self._turn, turns = start + self._n_left, range(start, start + self._n_left)
        self._expecting, self._busy = candidates.expecting(waiting), set[Any]()
        pairs = ranked_pairs(self._acquisition, self._expecting, turns, self._rng)
        taken = set(map(frozenset, waiting))
        self._ranked = list(
            islice((each for each in pairs if frozenset(each) not in taken), _MOST_TRIED)
        )

    def _open_questions(self, respondent: Hashable) -> Iterator[Shown]:
        """Those of the others, the newest first."""
        status, earliest = self._writer.status, time.time() - _ABANDONED
        for asked in islice(reversed(status.waiting.values()), RECENT):
            if asked.respondent != respondent and (asked.time or 0) > earliest:
                yield tuple(map(status.pool.key_of, asked.question.alternatives))
