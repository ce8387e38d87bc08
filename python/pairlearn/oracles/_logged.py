"""An oracle whose answers are kept in a file."""

import threading
import time
from collections.abc import Hashable
from typing import Any, Self

from .._base.labels import from_json, to_json
from .._base.types import PathLike, State
from .._data.outcome import (
    Oracle,
    Outcome,
    as_outcome_or_chance,
    outcome_and_chance,
    said_in,
    swapped,
)
from .._store.journal import Journal
from ._adapters import NoisyOracle, check_same_judge, judge_of

ORACLE_LOG = "pairlearn-oracle-log", 2
# Answers closer together than this come from a program, which syncing each would slow a lot.
_SYNC_SECONDS = 0.05


class LoggedOracle:
    """An oracle whose answers are kept in a file. Made by `oracles.logged`."""

    def __init__(self, oracle: Oracle, path: PathLike) -> None:
        self.oracle, self._pairlearn_judge = oracle, judge_of(oracle)
        self._journal, self._synced_at = Journal(path, *ORACLE_LOG), 0.0
        self.__setstate__({})
        self._open()

    def _open(self) -> None:
        self._answers: dict[tuple[Hashable, Hashable], Outcome | float] = {}
        self._things: dict[Hashable, Hashable] = {}
        self._landmarks: list[Any] = []
        self._logged_judge: dict[str, str] | None = None
        self._journal.open(
            self._replay, lambda: check_same_judge(self._pairlearn_judge, self._logged_judge)
        )

    def _replay(self, record: State) -> None:
        if "landmarks" in record:
            self._landmarks = [from_json(landmark) for landmark in record["landmarks"]]
        elif "judge" in record:
            self._logged_judge = dict(record["judge"])
        elif "format" not in record:
            # A set appears in many answers; one copy of it is enough.
            first, second = (from_json(record[side]) for side in ("first", "second"))
            pair = self._things.setdefault(first, first), self._things.setdefault(second, second)
            self._answers[pair] = said_in(record)

    def __call__(self, first: Any, second: Any) -> Outcome | float:
        # Whatever could stop an answer from being stored happens before the question is put.
        a, b = (frozenset(thing) if isinstance(thing, set) else thing for thing in (first, second))
        record = {"first": to_json(a), "second": to_json(b)}
        with self._lock:
            while (pair := frozenset((a, b))) in self._in_flight:
                self._answered.wait()
            self._catch_up()
            if (a, b) in self._answers:
                return self._answers[a, b]
            if (b, a) in self._answers:
                return swapped(self._answers[b, a])
            self._in_flight.add(pair)
        try:
            answer = as_outcome_or_chance(self.oracle(first, second))
            with self._lock:
                self._store(record, answer)
                self._answers[a, b] = answer
            return answer
        finally:
            with self._lock:
                self._in_flight.remove(pair)
                self._answered.notify_all()

    def _store(self, record: State, answer: Outcome | float) -> None:
        outcome, chance = outcome_and_chance(answer)
        records = [
            record | {"outcome": outcome.value} | ({} if chance is None else {"chance": chance})
        ]
        if self._pairlearn_judge and not self._logged_judge:
            records.insert(0, {"judge": self._pairlearn_judge})
        sync = time.monotonic() - self._synced_at > _SYNC_SECONDS
        self._journal.append(*records, sync=sync)
        self._logged_judge = self._logged_judge or self._pairlearn_judge
        if sync:
            self._synced_at = time.monotonic()

    def _catch_up(self) -> None:
        if not self._journal.is_current():
            self._open()

    def _last_landmarks(self) -> list[Any]:
        with self._lock:
            self._catch_up()
            return self._landmarks

    def _note_landmarks(self, landmarks: list[Any]) -> None:
        with self._lock:
            if landmarks != self._last_landmarks():
                self._journal.append({"landmarks": [to_json(landmark) for landmark in landmarks]})
                self._landmarks = landmarks

    def close(self) -> None:
        """Release the file for other processes. A later question takes it back."""
        with self._lock:
            self._journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> State:
        return vars(self) | dict.fromkeys(["_lock", "_answered", "_in_flight"])

    def __setstate__(self, state: State) -> None:
        vars(self).update(state)
        self._lock, self._in_flight = threading.RLock(), set[frozenset[Hashable]]()
        self._answered = threading.Condition(self._lock)


def log_of(oracle: object) -> LoggedOracle | None:
    while isinstance(oracle, NoisyOracle):
        oracle = oracle.oracle
    return oracle if isinstance(oracle, LoggedOracle) else None
