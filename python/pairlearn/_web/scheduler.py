"""When the engine works, and which of its questions a person gets next."""

import asyncio
import contextlib
import time
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import numpy as np

from .. import strategies
from .._active.asking import RECENT
from .._active.candidates import Candidates, Observation
from .._active.engine import Pair
from .._active.engines import acquisition_for
from .._active.noisy import ranked_pairs
from .._active.sources import source_for
from .._data.outcome import SIGN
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
    writer: LogWriter, strategy: strategies.Strategy, things: Things | Space
) -> "Scheduler":
    kind: type[Scheduler] = SharedScheduler
    if not isinstance(strategy, strategies._Bayesian):
        kind = WorkerScheduler
    elif isinstance(writer.status.pool, Region) and isinstance(strategy, strategies.Best):
        kind = PersonalScheduler
    return kind(writer, strategy, things)


class Scheduler:
    """By itself it gives random pairs, which serve whenever the engine has nothing new in time."""

    is_instant = True

    def __init__(
        self, writer: LogWriter, strategy: strategies.Strategy, things: Things | Space
    ) -> None:
        self._writer, self._setup = writer, (strategy, writer.seed, things)
        self._worker = WorkerClient(writer, self._setup)
        self._rng = np.random.default_rng([writer.seed, len(writer.study.events)])
        self._repeats = getattr(strategy, "repeats", False)
        self._source = lru_cache(1)(lambda ground: source_for(ground, interpret(None), writer.seed))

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

    async def pair(self, respondent: Hashable) -> Pair | None:
        """None if the person has had them all."""
        return self._shown(self._first_new([], respondent))

    async def best(self, respondent: Hashable) -> Any:
        """The person's own best bundle, if that is what they are led to."""
        return None

    def _first_new(self, pairs: Iterable[Pair], respondent: Hashable) -> Pair | None:
        """Of these pairs of keys, or else of random ones."""
        status = self._writer.status
        person, thing_of = status.person(respondent), status.pool.thing_of
        had = [{each.question.first, each.question.second} for each in person.waiting.values()]
        at_random = self._source(status.pool).random_pairs(len(person.seen) + len(had), self._rng)
        for pair in chain(pairs, at_random):
            things = frozenset((first := thing_of(pair[0]), second := thing_of(pair[1])))
            is_new = self._repeats or not (things in person.seen or things in had)
            if is_new and len(things) == 2 and status.may_ask(first, second):
                return pair
        return None

    def _shown(self, pair: Pair | None) -> Pair | None:
        if pair is None:
            return None
        first, second = map(self._writer.status.pool.thing_of, pair)
        return (first, second) if self._rng.random() < 0.5 else (second, first)


class WorkerScheduler(Scheduler):
    """Each question is chosen in the worker, as the exact strategies need."""

    _JOB = staticmethod(Replica.shared_pair)
    is_instant = False

    async def _work(self) -> None:
        with contextlib.suppress(Refusal):
            await self._worker.do(Replica.apply, [])  # so that nobody waits for it to start

    async def pair(self, respondent: Hashable) -> Pair | None:
        try:
            async with asyncio.timeout(_PATIENCE):
                found = (await self._worker.do(self._JOB, respondent))[0]
        except (TimeoutError, Refusal):
            return await super().pair(respondent)
        return found and self._shown(self._first_new([found], respondent))


class PersonalScheduler(WorkerScheduler):
    """Each person is led to their own best bundle, by an engine of their own."""

    _JOB = staticmethod(Replica.own_pair)

    async def best(self, respondent: Hashable) -> Any:
        return (await self._worker.do(Replica.own_best, respondent))[0]


class SharedScheduler(Scheduler):
    """The worker's engine gives candidates, which follow each answer here until it gives more."""

    _candidates: Candidates | None = None

    def __init__(
        self, writer: LogWriter, strategy: strategies.Strategy, things: Things | Space
    ) -> None:
        super().__init__(writer, strategy, things)
        self._acquisition = acquisition_for(writer.status.pool, strategy)
        self._ranked: list[Pair] = []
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
            pair = status.pool.key_of(answer.first), status.pool.key_of(answer.second)
            self._candidates.observe(
                Observation.of_pair(*pair, SIGN[answer.outcome], None, answer.chance)
            )

    async def pair(self, respondent: Hashable) -> Pair | None:
        if self._candidates is not None and not (self._ranked and self._n_left > 0):
            self._rank(self._candidates, respondent)
        if (found := self._first_new(self._ranked, respondent)) is not None:
            # Until the next scoring, questions share no thing.
            self._ranked = [pair for pair in self._ranked if set(found).isdisjoint(pair)]
            self._n_left -= 1
        return self._shown(found)

    def _rank(self, candidates: Candidates, respondent: Hashable) -> None:
        waiting = list(self._open_questions(respondent))
        self._n_left = 1 + len(waiting) // _OPEN_FOR_EACH_STALE
        start = max(self._turn, len(self._writer.status.answered))
        self._turn, turns = start + self._n_left, range(start, start + self._n_left)
        pairs = ranked_pairs(self._acquisition, candidates, waiting, turns, self._rng)
        taken = set(map(frozenset, waiting))
        self._ranked = list(
            islice((each for each in pairs if frozenset(each) not in taken), _MOST_TRIED)
        )

    def _open_questions(self, respondent: Hashable) -> Iterator[Pair]:
        """Those of the others, the newest first."""
        status, earliest = self._writer.status, time.time() - _ABANDONED
        for asked in islice(reversed(status.waiting.values()), RECENT):
            if asked.respondent != respondent and (asked.time or 0) > earliest:
                question = asked.question
                yield status.pool.key_of(question.first), status.pool.key_of(question.second)
