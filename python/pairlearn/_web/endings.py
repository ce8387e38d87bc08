"""What a person is told once they have no more questions."""

import asyncio
from collections.abc import Hashable
from typing import Any

from .._study.status import Person
from .catalogue import Catalogue
from .scheduler import Scheduler
from .settings import Refusal, Settings

# In seconds: how long a completion code waits for a best bundle that queues behind others'.
_PATIENCE = 0.5


class Endings:
    def __init__(self, scheduler: Scheduler, catalogue: Catalogue, settings: Settings) -> None:
        self._scheduler, self._catalogue, self._settings = scheduler, catalogue, settings
        self._searches: dict[Hashable, tuple[object, asyncio.Task[Any]]] = {}
        """By person, after the reply that it follows from."""
        # Searches join the worker's queue one by one, so a question waits for at most one.
        self._searching, self._n_searches = asyncio.Lock(), 0

    async def of(self, name: Hashable, person: Person, *, ran_out: bool) -> dict[str, Any]:
        """They `ran_out` if nothing is left to ask them. They have then finished, unless they
        skipped as much as they answered."""
        settings, n_skips = self._settings, len(person.replies) - person.n_answers
        has_reward, ending = settings.completion_code or settings.completion_url, dict[str, Any]()
        is_earnest = person.n_answers > n_skips or not n_skips
        if person.n_answers >= settings.n_questions or (ran_out and is_earnest):
            ending["completion_code"] = settings.completion_code
            ending |= {"completion_url": settings.completion_url} if settings.completion_url else {}
        elif has_reward and (ran_out or not settings.has_room(person.n_answers, n_skips)):
            ending["skipped_too_many"] = True
        if person.n_answers and self._scheduler.finds_best:
            ending |= await self._best(name, person, may_wait=not has_reward)
        return ending

    async def _best(self, name: Hashable, person: Person, *, may_wait: bool) -> dict[str, Any]:
        may_wait |= not self._n_searches
        if self._searches.get(name, [None])[0] is not person.replies[-1]:
            self._searches[name] = person.replies[-1], asyncio.create_task(self._search(name))
            self._n_searches += 1
        search = self._searches[name][1]
        await asyncio.wait([search], timeout=None if may_wait else _PATIENCE)
        if not search.done():
            return {"best_pending": True}
        if (best := search.result()) is None:
            del self._searches[name]
            return {}
        return {"best": self._catalogue.sides([best])[0]}

    async def _search(self, name: Hashable) -> Any:
        async with self._searching:
            try:
                return await self._scheduler.best(name)
            except Refusal:  # their code matters more
                return None
            finally:
                self._n_searches -= 1
