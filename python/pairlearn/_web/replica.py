"""A copy of the study with only what the model needs, and the questions that follow from it."""

from collections import OrderedDict, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any, cast

from .._active.asking import new_pairs
from .._active.candidates import Candidates
from .._active.engine import Pair, Seen
from .._active.engines import make_engine
from .._active.follower import Follower
from .._active.noisy import NoisyEngine
from .._data.outcome import SIGN
from .._data.things import Table
from .._search.best import Search
from .._search.explanation import find_best
from .._study.events import Added, Answered, Event, Listed
from .._study.region import Region
from .._study.status import Status
from ..strategies import Strategy

# People whose own searches are kept warm. Another's is replayed from their answers.
_MAX_SEARCHES = 200
# Others' questions wait while a person's best bundle is sought.
_SEARCH_SECONDS = 2.0


class Replica:
    def __init__(self, strategy: Strategy, seed: int, columns: list[Hashable]) -> None:
        self.strategy, self.seed, self.status = strategy, seed, Status()
        self.seconds: defaultdict[Hashable, list[float]] = defaultdict(list)
        """How long each person took over each answer."""
        self._columns, self._follower = tuple(columns), Follower(strategy, seed)
        self._searches: OrderedDict[Hashable, NoisyEngine] = OrderedDict()

    def apply(self, events: Iterable[Event]) -> None:
        for event in events:
            if isinstance(event, Listed | Added) and isinstance(table := event.things, Table):
                event = replace(
                    event,
                    things=table.over(self._columns, "items") if self._columns else table.index,
                )
            elif isinstance(event, Answered):
                asked = self.status.waiting.get(event.answer.number)
                if asked is not None and asked.time and event.time:
                    self.seconds[event.respondent].append(event.time - asked.time)
            self.status.apply(event)

    def candidates(self) -> Candidates | None:
        """None if the questions need no model."""
        engine = cast(NoisyEngine, self._follower.engine(self.status))
        is_needed = engine.acquisition.needs_model and engine.source.n_things > 1
        return engine.candidates() if is_needed else None

    def shared_pair(self, respondent: Hashable) -> Pair | None:
        """Here and below, as keys."""
        pairs = new_pairs(self._follower.engine(self.status), self.status, respondent, 1)
        key_of = self.status.pool.key_of
        return next(((key_of(first), key_of(second)) for first, second in pairs), None)

    def own_pair(self, respondent: Hashable) -> Pair | None:
        seen = Seen(self.status.person(respondent).seen)
        return next(iter(self._search(respondent).propose(1, [], seen)), None)

    def own_best(self, respondent: Hashable) -> Any:
        region, posterior = (
            cast(Region, self.status.pool),
            self._search(respondent).fitted.posterior,
        )
        return find_best(Search(posterior, region.rules, _SEARCH_SECONDS), region.space)[0].bundle

    def _search(self, respondent: Hashable) -> NoisyEngine:
        """An engine that knows this person's answers alone."""
        engine = self._searches.pop(respondent, None)
        if engine is None:
            seed = self.seed + list(self.status.people).index(respondent)
            engine = cast(NoisyEngine, make_engine(self.status.pool, self.strategy, seed))
        self._searches[respondent] = engine
        if len(self._searches) > _MAX_SEARCHES:
            self._searches.popitem(last=False)
        engine.reset()
        for reply in self.status.person(respondent).replies:
            if isinstance(reply, Answered):
                engine.tell(reply.answer.first, reply.answer.second, SIGN[reply.answer.outcome])
        return engine
