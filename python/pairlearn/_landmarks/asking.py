"""The calls of a landmark fit to its oracle, under the same rules as a learner's run."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from itertools import count, islice
from typing import Any, NamedTuple

from .._base.progress import progress_bar
from ..oracles._running import Run
from .inquiry import Inquiry, Question


class Call(NamedTuple):
    number: int
    alternatives: tuple[Any, ...]
    about: Any
    """A question, or the rows to value."""


class Calls(Run[Call]):
    """A run that draws its calls as it needs them, and keeps each open until it is settled."""

    def __init__(self, inquiry: Inquiry, oracle: Callable[..., Any], max_skips: float) -> None:
        super().__init__(oracle, self._oldest, self._told, self._lost, lambda: math.inf, max_skips)
        # A log's answers count, since all that it lacks may be what was skipped before.
        self._inquiry, self.n_answers = inquiry, inquiry.placer.n_answers
        self._open: dict[int, Call] = {}
        self._numbers = count()

    def draw(self) -> Call | None:
        """A new call, made by `begin`, if one can be made now."""
        raise NotImplementedError

    def take_in(self, about: Any, said: Any) -> None:
        raise NotImplementedError

    def give_up(self, about: Any) -> None:
        raise NotImplementedError

    def begin(self, alternatives: tuple[Any, ...], about: Any) -> Call:
        call = Call(next(self._numbers), alternatives, about)
        self._open[call.number] = call
        return call

    def _oldest(self, n_calls: int) -> list[Call]:
        while len(self._open) < n_calls and self.draw() is not None:
            pass
        return list(islice(self._open.values(), n_calls))

    def _told(self, call: Call, said: Any) -> None:
        self.take_in(self._open.pop(call.number).about, said)

    def _lost(self, call: Call) -> None:
        self.give_up(self._open.pop(call.number).about)


class PairCalls(Calls):
    """A call for each question."""

    def __init__(self, inquiry: Inquiry, max_skips: float) -> None:
        super().__init__(inquiry, inquiry.layers.innermost, max_skips)
        self._n_done = 0

    def finish(self, workers: int | Executor) -> None:
        with progress_bar("asking", len(self._inquiry.sets)) as report:
            self.go(workers, None, lambda: report(self._n_done))

    def draw(self) -> Call | None:
        question = self._inquiry.next()
        self._n_done = self._inquiry.placer.n_done  # the placer is for one thread at a time
        return None if question is None else self.begin(self._inquiry.sets_of(question), question)

    def take_in(self, about: Question, said: Any) -> None:
        self._inquiry.tell(about, said)

    def give_up(self, about: Question) -> None:
        self._inquiry.skip(about)
