"""The loop that picks the questions of a noisy strategy, for a learner, the server and a design."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from .._study.pool import Pool
from .._study.region import Region
from .acquisition import Acquisition
from .candidates import Candidates
from .dealing import dealer_for
from .engine import Seen, Shown
from .proposals import grown, ranked_pairs, shuffled
from .sources import Source


class Asking(NamedTuple):
    show: int
    repeats: bool
    dealt: Pool | Region | None
    """The things, if tasks are dealt in a balanced design."""


class Proposer:
    """It fits nothing, so it is quick enough to run beside the server's requests."""

    def __init__(self, source: Source, acquisition: Acquisition, asking: Asking) -> None:
        self._source, self._acquisition, self._asking = source, acquisition, asking
        self._dealer = None if asking.dealt is None else dealer_for(asking.dealt)

    @property
    def size(self) -> int:
        """How many things a task shows."""
        return int(min(self._asking.show, self._source.n_things))

    def note(self, task: Shown, respondent: Hashable) -> None:
        """A task was answered."""
        if self._dealer is not None:
            self._dealer.note(task, respondent)

    def allows(self, task: Shown, seen: Seen) -> bool:
        """Whether the person who has seen those questions may get this one."""
        if self._asking.repeats:
            seen = seen._replace(tasks=seen.skipped)
        return len(set(task)) == self.size and not seen.has(task)

    def propose(
        self,
        turns: range,
        candidates: Candidates | None,
        seen: Seen,
        rng: np.random.Generator,
        *,
        waiting: Sequence[Shown] = (),
        avoided: Sequence[Shown] = (),
    ) -> list[Shown]:
        """A task for each of those places in the run, or fewer if the person has had the rest.

        They are dealt, or the best among the `candidates`, or else random. None is one that is
        `waiting` for an answer. Where it can, it keeps clear of the things in `avoided` tasks.
        """
        count, size = len(turns), self.size
        if size < 2:
            return []
        taken, busy = set(map(frozenset, waiting)), set(chain.from_iterable(avoided))

        def is_new(task: Shown) -> bool:
            return frozenset(task) not in taken and self.allows(task, seen)

        def fresh(tasks: Iterator[Shown]) -> Iterator[Shown]:
            # Random ones, enough of them that some are new, end every list.
            n_had = len(seen.skipped if self._asking.repeats else seen.tasks)
            at_random = self._source.random_tasks(size, count + len(taken) + n_had, rng)
            for task in filter(is_new, chain(tasks, at_random)):
                taken.add(frozenset(task))
                busy.update(task)
                yield task

        tasks: Iterator[Shown] = iter(())
        if self._dealer is not None and self._asking.dealt is not None:
            key_of = self._asking.dealt.key_of
            unanswered = [*seen.open, *(tuple(map(key_of, each)) for each in seen.skipped)]
            tasks = self._dealer.tasks(size, seen.respondent, unanswered, is_new, rng)
        elif candidates is not None:
            pairs = ranked_pairs(self._acquisition, candidates, turns, rng)
            tasks = grown(self._acquisition, candidates, pairs, size, count, busy, rng)
        if size == 2:
            chosen = self._acquisition.batch(fresh(tasks), count, list(avoided))
        else:
            chosen = list(islice(fresh(tasks), count))
        return [shuffled(task, rng) for task in chosen]
