"""Answering a fit's questions from a function, which values each set once."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from .._base.progress import progress_bar
from .._base.types import Floats
from .._base.workers import n_at_once
from .._data.outcome import Unreachable
from .._data.sets import Sets
from ..errors import Unanswerable
from ..functions import SetFunction
from ..oracles._adapters import FunctionOracle, outcome_of
from .asking import Call, Calls
from .inquiry import Inquiry, Question

# A log gains nothing, and the progress bar stands still, until a batch is valued.
_LARGEST_BATCH = 1024
# With one worker and no log, the sets go in so many parts: a call for each costs as much as a
# quick function does.
_PARTS = 200
_LARGEST_EXACT_FLOAT = 2**53


class ValueCalls(Calls):
    """A call for each batch of sets. Under a log or noise, a question is answered as soon as both
    of its values are known. Otherwise the core answers them all at the end."""

    def __init__(
        self, inquiry: Inquiry, oracle: FunctionOracle, max_skips: float, n_jobs: int
    ) -> None:
        super().__init__(inquiry, partial(_values_or_excuses, oracle), max_skips)
        self._function, self._n_jobs = oracle, n_jobs
        self._values: dict[int, Any] = {}
        """By row. None for a set that was skipped."""
        self._waiting_for: defaultdict[int, list[Question]] = defaultdict(list)
        self._batches: Iterator[list[int]] = iter(())

    def finish(self, workers: int | Executor) -> None:
        inquiry, function = self._inquiry, self._function.function
        if isinstance(function, SetFunction):
            values = function._values(inquiry.sets, self._n_jobs)
            if inquiry.layers:
                self.take_in(list(range(len(values))), values.tolist())
            else:
                inquiry.placer.answer_by_values(values)
            return
        rows = self._needed_rows()
        # A log can keep nothing of the other sets' values until the landmarks have theirs.
        n_first = 0 if inquiry.layers.log is None else inquiry.n_landmarks
        with progress_bar("valuing", len(rows)) as report:
            for part in filter(None, (rows[:n_first], rows[n_first:])):
                self._batches = self._batches_of(part, workers)
                self.go(workers, None, lambda: report(len(self._values)))
        if not inquiry.layers:
            inquiry.placer.answer_by_values(_as_floats([self._values[row] for row in rows]))

    def _needed_rows(self) -> list[int]:
        """All but those that a log has placed."""
        inquiry = self._inquiry
        if inquiry.layers.log is None or inquiry.placer.is_sorting:
            return list(range(len(inquiry.sets)))
        unplaced = [question.first for question in inquiry.unasked]
        return [*range(inquiry.n_landmarks), *unplaced] if unplaced else []

    def _batches_of(self, rows: list[int], workers: int | Executor) -> Iterator[list[int]]:
        size = self._batch_size(len(rows), workers)
        return (rows[start : start + size] for start in range(0, len(rows), size))

    def _batch_size(self, n_rows: int, workers: int | Executor) -> int:
        if self._function.is_batched:
            return min(_LARGEST_BATCH, math.ceil(n_rows / n_at_once(workers))) or 1
        return 1 + n_rows // _PARTS if workers == 1 and self._inquiry.layers.log is None else 1

    def draw(self) -> Call | None:
        rows = next(self._batches, None)
        return None if rows is None else self.begin((self._inquiry.sets[rows],), rows)

    def settle(self, call: Call, result: Callable[[], Any]) -> None:
        """A batch with a skip in it counts as a call for each of its sets."""
        try:
            found = result()
        except Unreachable as failure:
            found = failure
        if isinstance(found, list) and any(isinstance(each, Unanswerable) for each in found):
            del self._open[call.number]
            for row, each in zip(call.about, found, strict=True):
                said = each if isinstance(each, Unanswerable) else [each]
                super().settle(self.begin((), [row]), partial(_returned_or_raised, said))
        else:
            super().settle(call, partial(_returned_or_raised, found))

    def take_in(self, about: list[int], said: list[Any]) -> None:
        self._values.update(zip(about, said, strict=True))
        if not self._inquiry.layers:
            return
        for row in about:
            for question in self._waiting_for.pop(row, ()):
                self._try_to_answer(question)
        for question in iter(self._inquiry.next, None):
            self._try_to_answer(question)

    def give_up(self, about: list[int]) -> None:
        self.take_in(about, [None] * len(about))

    def _try_to_answer(self, question: Question) -> None:
        rows = question.first, question.second
        if missing := [row for row in rows if row not in self._values]:
            self._waiting_for[missing[0]].append(question)
        elif any(self._values[row] is None for row in rows):
            self._inquiry.skip(question)
        else:
            self._inquiry.tell(question, outcome_of(*map(self._values.get, rows)))


def _values_or_excuses(oracle: FunctionOracle, sets: Sets) -> list[Any]:
    """A worker's job. A batch that is skipped is halved, to find the sets that are the cause."""
    if not oracle.is_batched:
        return [_value_or_excuse(oracle.value_of, each) for each in sets]
    found = _value_or_excuse(oracle.values_of, sets)
    if isinstance(found, list):
        return found
    if len(sets) == 1:
        return [found]
    half = len(sets) // 2
    return _values_or_excuses(oracle, sets[:half]) + _values_or_excuses(oracle, sets[half:])


def _value_or_excuse(function: Callable[[Any], Any], argument: Any) -> Any:
    try:
        return function(argument)
    except Unreachable:
        raise
    except Unanswerable as excuse:
        return excuse


def _returned_or_raised(found: Any) -> Any:
    if isinstance(found, Unanswerable):
        raise found
    return found


def _as_floats(values: list[Any]) -> Floats:
    """Floats in exactly the order of the values, with NaN for None."""
    if all(
        type(value) is float or (type(value) is int and abs(value) <= _LARGEST_EXACT_FLOAT)
        for value in values
    ):
        return np.array(values, np.float64)
    rows = [row for row, value in enumerate(values) if value is not None]
    ranks = np.full(len(values), np.nan)
    ranks[rows] = np.unique(np.array(values, object)[rows], return_inverse=True)[1]
    return ranks
