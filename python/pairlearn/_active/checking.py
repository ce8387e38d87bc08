"""A spot check: which questions test a ranking best, and what their answers showed."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._data.outcome import FROM_SIGN
from .._study.events import Answer, Answered, Question
from .._study.status import question_of
from .._study.study import Study
from .engine import OPEN, Pair
from .listing import Listing


@dataclass(frozen=True)
class SpotCheck:
    """The result of asking about pairs whose order was settled. True when every answer agreed."""

    n_checked: int
    mismatches: tuple[Answer, ...]

    def __bool__(self) -> bool:
        return not self.mismatches


class Checks:
    """Up to `k` pairs, each put when its turn comes.

    A slip shows in the walls, so they come first. A wrong model shows only in inferred pairs, so
    where there is a model those keep a third of the questions.
    """

    def __init__(
        self, listing: Listing, study: Study, k: int, seed: int, put: Callable[[Pair], Question]
    ) -> None:
        engine, thing_of, status = listing.engine, listing.pool.thing_of, study.status
        waiting = [each.question for each in status.waiting.values()]
        barred = status.person(None).skips.tasks | {frozenset(q.alternatives) for q in waiting}
        rng = np.random.default_rng([seed, len(status.answered)])
        had = [*map(question_of, status.replies.values()), *waiting]
        first, second = listing.unasked_pairs(max(20 * k, 2000), had, rng)
        is_inferred = engine.compare(first, second) != OPEN
        inferred = list(zip(first[is_inferred], second[is_inferred], strict=True))

        def things_of(pair: Pair) -> frozenset[object]:
            return frozenset(map(thing_of, pair))

        walls = [pair for pair in engine.walls() if things_of(pair) not in barred]
        walls.sort(key=lambda pair: status.times_answered[things_of(pair)])
        n_kept = min(k // 3, len(inferred)) if walls and engine.has_model else 0
        rows = np.array([*walls[: k - n_kept], *inferred][:k], np.int64).reshape(-1, 2)
        signs = engine.compare(rows[:, 0], rows[:, 1])
        self._unput = deque(zip((tuple(map(thing_of, pair)) for pair in rows), signs, strict=True))
        self._study, self._put = study, put
        self._expected: dict[Question, int] = {}
        self._open: list[Question] = []

    def open_questions(self, count: int) -> list[Question]:
        self._open = [each for each in self._open if each.number in self._study.status.waiting]
        while self._unput and len(self._open) < count:
            pair, sign = self._unput.popleft()
            self._open.append(self._put(pair))
            self._expected[self._open[-1]] = sign
        return self._open

    def result(self) -> SpotCheck:
        n_checked, mismatches = 0, []
        for question, sign in self._expected.items():
            if isinstance(reply := self._study.status.replies.get(question.number), Answered):
                n_checked += 1
                if reply.answer.outcome != FROM_SIGN.get(sign):
                    mismatches.append(reply.answer)
        return SpotCheck(n_checked, tuple(mismatches))
