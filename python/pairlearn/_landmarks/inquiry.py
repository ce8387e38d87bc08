"""The core's questions about sets, as they pass through an oracle's logs and noise."""

from collections import deque
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from .. import _core
from .._data.outcome import SIGN, Outcome, outcome_and_chance
from .._data.sets import Sets
from ..oracles._layers import Layers

_CACHED_LANDMARKS = 4096


class Question(NamedTuple):
    """About two rows of the sets."""

    ticket: int
    first: int
    second: int


class Inquiry:
    """Hands out the questions that no log can answer, and takes in the innermost oracle's answers.

    Attributes:
        chances: The answers that were chances, by their two rows.
        unasked: Questions at which the replay of a log stopped.
    """

    def __init__(self, sets: Sets, n_landmarks: int, placer: _core.Placer, layers: Layers) -> None:
        self.sets, self.n_landmarks, self.placer, self.layers = sets, n_landmarks, placer, layers
        self.chances: dict[tuple[int, int], float] = {}
        self.unasked: deque[Question] = deque()
        self._skipped_landmarks: list[tuple[Any, Any]] = []
        self._set_at: Callable[[int], frozenset[Any]] = lru_cache(
            maxsize=2 * min(n_landmarks, _CACHED_LANDMARKS)
        )(sets.__getitem__)
        if layers.log is not None:
            self.unasked.extend(iter(self._next_unknown, None))

    @classmethod
    def start(
        cls, sets: Sets, n_landmarks: int, layers: Layers, *, expect_flips: bool
    ) -> "Inquiry":
        """With all that a log knows. Some logs are of fits that sorted one landmark at a time, and
        their answers are of use only if this fit finds the same order."""

        def replay(*, one_at_a_time: bool) -> Inquiry:
            placer = _core.Placer(len(sets), n_landmarks, expect_flips, one_at_a_time)
            return cls(sets, n_landmarks, placer, layers)

        in_rounds = replay(one_at_a_time=False)
        if not in_rounds.unasked:
            return in_rounds
        return max(in_rounds, replay(one_at_a_time=True), key=lambda each: each.placer.n_answers)

    def next(self) -> Question | None:
        """None if those that are out must be answered first, or none is left."""
        return self._next_unknown() or (self.unasked.popleft() if self.unasked else None)

    def sets_of(self, question: Question) -> tuple[frozenset[Any], frozenset[Any]]:
        return self._set_at(question.first), self._set_at(question.second)

    def tell(self, question: Question, said: object) -> None:
        self._take_in(question, self.layers.pass_on(*self.sets_of(question), said))
        self._log_skips()

    def skip(self, question: Question) -> None:
        if self.placer.is_sorting:
            self._skipped_landmarks.append(self.sets_of(question))
        self.placer.tell(question.ticket, None)
        self._log_skips()

    def _next_unknown(self) -> Question | None:
        log = self.layers.log
        while asked := self.placer.ask():
            question = Question(*asked)
            if log is None:
                return question
            pair = self.sets_of(question)
            if self.placer.is_sorting and pair in log._skipped:
                self.placer.tell(question.ticket, None)
            elif (known := self.layers.recall(*pair)) is not None:
                self._take_in(question, known)
            else:
                return question
        return None

    def _take_in(self, question: Question, answer: Outcome | float) -> None:
        outcome, chance = outcome_and_chance(answer)
        if chance is not None:
            self.chances[question.first, question.second] = chance
        self.placer.tell(question.ticket, SIGN[outcome])

    def _log_skips(self) -> None:
        """Only once the other sets are placed on the strength of them."""
        if self._skipped_landmarks and not self.placer.is_sorting:
            has_others = len(self.sets) > self.n_landmarks
            if self.layers.log is not None and self.placer.n_answers and has_others:
                self.layers.log._note_skips(self._skipped_landmarks)
            self._skipped_landmarks = []
