"""What one person could not answer."""

from collections.abc import Callable, Iterable
from typing import Any

from .events import Answered, Reply
from .pool import Pool
from .region import Region

# One skip may be the other thing's fault, or nobody's.
_TELLING_RUN = 2
# Replies that stand for a round, in a space.
_ROUND_OF_A_SPACE = 32


class Skips:
    """A thing that is always skipped stays the least known, and would be asked about for ever. So
    it rests for a round of the list, and twice as long after each further skip."""

    def __init__(self) -> None:
        self.tasks: set[frozenset[Any]] = set()
        self._runs: dict[Any, tuple[int, int]] = {}
        """A thing's skips since its last answer, and the number of replies at the last of them."""
        self._n_replies = 0

    def note(self, reply: Reply) -> None:
        self._n_replies += 1
        if isinstance(reply, Answered):
            for thing in reply.answer.alternatives if self._runs else ():
                self._runs.pop(thing, None)
            return
        self.tasks.add(shown := frozenset(reply.question.alternatives))
        for thing in shown:
            self._runs[thing] = self._runs.get(thing, (0, 0))[0] + 1, self._n_replies

    def unjudged(self, answers: Iterable[Answered]) -> list[Any]:
        """The things that keep being skipped, and are in no answer."""
        judged = {thing for each in answers for thing in each.answer.alternatives}
        runs = self._runs.items()
        return [thing for thing, (run, _) in runs if run >= _TELLING_RUN and thing not in judged]

    def resting(self, ground: Pool | Region) -> Callable[[Any], bool] | None:
        one_round = len(ground.rows) / 2 if isinstance(ground, Pool) else _ROUND_OF_A_SPACE

        def is_resting(thing: Any) -> bool:
            run, last = self._runs.get(thing, (0, 0))
            return (
                run >= _TELLING_RUN
                and (self._n_replies - last) / 2 ** (run - _TELLING_RUN) < one_round
            )

        return is_resting if self._runs else None
