"""Which pair a person gets next."""

import asyncio
import contextlib
import time
from collections.abc import Hashable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from .. import strategies
from .._active import slates
from .._active.asking import RECENT
from .._active.engine import Pair
from .._active.rules.base import N_TYPICAL, as_pairs, random_pairs
from .._active.rules.informative import PROBE_EVERY
from .._data.outcome import SIGN
from .._data.sets import Sets
from .._search.roaming import Roamer
from .._study.events import Answer, Answered
from .._study.region import Region
from .assistant import Assistant
from .ledger import Ledger
from .mirror import Mirror
from .settings import Refusal

# Past this wait for a chosen question, a person gets a random one.
_PATIENCE = 4.0
# Between refits the worker rests for at least these seconds, and this multiple of its last one.
_LEAST_REST, _REST_FACTOR = 0.05, 3
# With more events, the first plan is left to the worker, and random pairs serve until then.
_FEW_EVENTS = 5000
# A random pair is nearly always new, so a few are tried before enough to be sure.
_FEW_PAIRS = 8
# Someone who has had this many of the best pairs gets a random one. After more questions than
# that the search would often be in vain, so it is cut to an eighth.
_MOST_TRIED = 256
# In seconds. A question that has been open longer no longer stands for an answer to come.
_ABANDONED = 600


def dealer_for(ledger: Ledger, strategy: strategies.Strategy, columns: list[Hashable]) -> "Dealer":
    kind: type[Dealer] = WorkerDealer
    if isinstance(strategy, strategies.Random):
        kind = Dealer
    elif isinstance(ledger.status.pool, Region):
        kind = PersonalDealer if isinstance(strategy, strategies.Best) else WorkerDealer
    elif isinstance(strategy, strategies.Informative):
        kind = SlateDealer
    return kind(ledger, strategy, columns)


class Dealer:
    """By itself, it deals random pairs."""

    is_instant = True

    def __init__(
        self, ledger: Ledger, strategy: strategies.Strategy, columns: list[Hashable]
    ) -> None:
        self._ledger, self._setup = ledger, (strategy, ledger.seed, columns)
        self._assistant, self._repeats = (
            Assistant(ledger, self._setup),
            getattr(strategy, "repeats", False),
        )
        self._rng = np.random.default_rng([ledger.seed, len(ledger.study.events)])
        ground = ledger.status.pool
        self._roamer = Roamer(ground.rules) if isinstance(ground, Region) else None

    async def run(self) -> None:
        """Its work beside the requests, until it is cancelled."""
        try:
            await self._work()
            await asyncio.Event().wait()
        finally:
            await self._assistant.stop()

    async def _work(self) -> None:
        pass

    def note(self, answer: Answer, respondent: Hashable) -> None:
        """An answer has come."""

    async def pair(self, respondent: Hashable, number: int) -> Pair | None:
        """For the question of that number. None if the person has had them all."""
        return self._first_new(self._at_random(respondent), respondent)

    async def best(self, respondent: Hashable) -> Any:
        """The person's own best bundle, if that is what they are led to."""
        return None

    def _first_new(self, pairs: Iterator[Pair], respondent: Hashable) -> Pair | None:
        status = self._ledger.status
        person = status.person(respondent)
        had = [{each.question.first, each.question.second} for each in person.waiting.values()]
        for first, second in pairs:
            is_had = (key := frozenset((first, second))) in person.seen or key in had
            if first != second and (self._repeats or not is_had) and status.may_ask(first, second):
                return (first, second) if self._rng.random() < 0.5 else (second, first)
        return None

    def _at_random(self, respondent: Hashable) -> Iterator[Pair]:
        ground, person = self._ledger.status.pool, self._ledger.status.person(respondent)
        if isinstance(ground, Region):
            assert self._roamer is not None
            words = self._roamer.listed
            sets = Sets._of(
                self._roamer.random(N_TYPICAL, self._rng) if words is None else words,
                ground.elements,
            )
            count, thing_of = len(sets), sets.__getitem__
        else:
            count, thing_of = len(ground.rows), lambda seat: ground.labels[ground.rows[seat]]
        for many in (_FEW_PAIRS, len(person.seen) + len(person.waiting) + 1):
            for first, second in as_pairs(*random_pairs(count, many, self._rng)):
                yield thing_of(first), thing_of(second)


class WorkerDealer(Dealer):
    """Each question is chosen in the worker, by the strategy's own engine."""

    is_instant = False
    _JOB = staticmethod(Mirror.shared_pair)

    async def _work(self) -> None:
        with contextlib.suppress(Refusal):
            await self._assistant.do(Mirror.apply, [])  # so that nobody waits for it to start

    async def pair(self, respondent: Hashable, number: int) -> Pair | None:
        try:
            async with asyncio.timeout(_PATIENCE):
                found = (await self._assistant.do(self._JOB, respondent))[0]
        except (TimeoutError, Refusal):
            return await super().pair(respondent, number)
        return found and self._first_new(chain([found], self._at_random(respondent)), respondent)


class PersonalDealer(WorkerDealer):
    _JOB = staticmethod(Mirror.own_pair)

    async def best(self, respondent: Hashable) -> Any:
        return (await self._assistant.do(Mirror.own_best, respondent))[0]


class SlateDealer(Dealer):
    """Questions come from a slate that follows each answer, and is renewed beside the requests."""

    _things: list[Any] | None = None

    def __init__(
        self, ledger: Ledger, strategy: strategies.Strategy, columns: list[Hashable]
    ) -> None:
        super().__init__(ledger, strategy, columns)
        if len(events := ledger.study.events) <= _FEW_EVENTS:
            (mirror := Mirror(*self._setup)).apply(events)
            self._adopt(mirror.plan(), len(events))
        else:
            ledger.changed.set()

    async def _work(self) -> None:
        while await self._ledger.changed.wait():
            self._ledger.changed.clear()
            start = time.monotonic()
            with contextlib.suppress(Refusal):
                self._adopt(*await self._assistant.do(Mirror.plan))
            await asyncio.sleep(
                min(max(_LEAST_REST, _REST_FACTOR * (time.monotonic() - start)), _PATIENCE)
            )

    def _adopt(self, found: tuple[list[Any], slates.Plan] | None, n_known: int) -> None:
        if found is None:
            self._things = None
            return
        (self._things, self._plan), status = found, self._ledger.status
        self._slate, self._expected = self._plan.slate(), set[int]()
        self._seat_of = {thing: seat for seat, thing in enumerate(self._things)}
        for event in self._ledger.study.events[n_known:]:
            if isinstance(event, Answered) and event in status.answered:
                self.note(event.answer, event.respondent)
        for asked in islice(reversed(status.waiting.values()), RECENT):
            if time.time() - (asked.time or 0) < _ABANDONED:
                self._expect(asked.question.number, (asked.question.first, asked.question.second))

    def _seats(self, pair: Pair) -> tuple[int, int] | None:
        if self._things is None or not (pair[0] in self._seat_of and pair[1] in self._seat_of):
            return None
        return self._seat_of[pair[0]], self._seat_of[pair[1]]

    def _expect(self, number: int, pair: Pair) -> None:
        if seats := self._seats(pair):
            self._slate.expect(seats)
            self._expected.add(number)

    def note(self, answer: Answer, respondent: Hashable) -> None:
        seats = self._seats((answer.first, answer.second))
        if seats and not self._ledger.status.person(respondent).is_excluded:
            self._slate.tell(seats, (SIGN[answer.outcome] + 1) / 2, answer.number in self._expected)

    async def pair(self, respondent: Hashable, number: int) -> Pair | None:
        pairs = self._at_random(respondent)
        if (things := self._things) is not None:
            # By number, the probes would always fall to the same people of a steady group.
            turn = number + int(self._rng.integers(PROBE_EVERY))
            is_veteran = len(self._ledger.status.person(respondent).seen) > _MOST_TRIED
            most = _MOST_TRIED // 8 if is_veteran else _MOST_TRIED
            best = slates.ranked(
                self._slate,
                len(things),
                range(turn, turn + 1),
                self._rng,
                with_probes=self._plan.has_own_weights,
            )
            pairs = chain(((things[a], things[b]) for a, b in islice(best, most)), pairs)
        if (found := self._first_new(pairs, respondent)) is not None:
            self._expect(number, found)
        return found
