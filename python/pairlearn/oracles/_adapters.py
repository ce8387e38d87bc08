"""The oracle classes behind `pairlearn.oracles`. Classes, not closures, so that they pickle."""

import hashlib
import time
from collections.abc import Callable, Hashable
from numbers import Real
from typing import Any, Self

import numpy as np

from .._base.labels import as_text, from_json, to_json
from .._base.types import PathLike, State
from .._data.outcome import FROM_SIGN, Oracle, Outcome, as_outcome, swapped
from .._store.journal import Journal
from ..errors import InputError, OracleError

# Answers closer together than this come from a program, which syncing each would slow a lot.
_SYNC_SECONDS = 0.05


class FunctionOracle:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __call__(self, first: Any, second: Any) -> Outcome:
        a, b = self._value(first), self._value(second)
        return FROM_SIGN[int(a > b) - int(a < b)]

    def _value(self, thing: Any) -> Any:
        value = self.function(thing)
        if isinstance(value, np.ndarray | np.generic) and value.size == 1:
            value = value.item()
        is_number = isinstance(value, Real) or hasattr(value, "as_integer_ratio")
        if not is_number or value != value:
            raise OracleError(f"the function gave {value!r} for {thing!r}, which is not a number")
        return value


class LeqOracle:
    def __init__(self, leq: Callable[[Any, Any], Any]) -> None:
        self.leq = leq

    def __call__(self, first: Any, second: Any) -> Outcome:
        if not self._holds(first, second):
            return Outcome.FIRST
        return Outcome.TIE if self._holds(second, first) else Outcome.SECOND

    def _holds(self, first: Any, second: Any) -> bool:
        answer = self.leq(first, second)
        if not isinstance(answer, int | np.bool_ | np.integer) or answer not in (0, 1):
            raise OracleError(f"leq must return True or False, not {answer!r}")
        return bool(answer)


class NoisyOracle:
    def __init__(
        self, oracle: Oracle, flip: float, persistent: bool, rng: np.random.Generator
    ) -> None:
        self.oracle, self._flip, self._persistent = oracle, flip, persistent
        self._key = rng.bytes(16)
        self._rng = np.random.default_rng(list(self._key))

    def __call__(self, first: Any, second: Any) -> Outcome:
        outcome = as_outcome(self.oracle(first, second))
        draw = self._draw_for(first, second) if self._persistent else self._rng.random()
        return swapped(outcome) if draw < self._flip else outcome

    def _draw_for(self, first: Any, second: Any) -> float:
        """A hash of the pair, so that a flip depends on neither the order nor the process."""
        pair = "\n".join(sorted([_identity(first), _identity(second)]))
        digest = hashlib.blake2b(pair.encode(), key=self._key, digest_size=6).digest()
        return int.from_bytes(digest) / 2**48


def _identity(thing: Any) -> str:
    try:
        return as_text(thing)
    except InputError:
        return repr(sorted(map(repr, thing)) if isinstance(thing, frozenset) else thing)


class LoggedOracle:
    """An oracle whose answers are kept in a file. Made by `oracles.logged`."""

    def __init__(self, oracle: Oracle, path: PathLike) -> None:
        self.oracle = oracle
        self._journal = Journal(path, "pairlearn-oracle-log", 1)
        self._synced_at = 0.0
        self._open()

    def _open(self) -> None:
        self._answers: dict[tuple[Hashable, Hashable], Outcome] = {}
        self._things: dict[Hashable, Hashable] = {}
        self._landmarks: list[Any] = []
        self._journal.open(self._replay)

    def _replay(self, record: State) -> None:
        if "landmarks" in record:
            self._landmarks = [from_json(landmark) for landmark in record["landmarks"]]
        elif "format" not in record:
            # A set appears in many answers; one copy of it is enough.
            first, second = (from_json(record[side]) for side in ("first", "second"))
            pair = self._things.setdefault(first, first), self._things.setdefault(second, second)
            self._answers[pair] = Outcome(record["outcome"])

    def __call__(self, first: Any, second: Any) -> Outcome:
        # Whatever could stop an answer from being stored happens before the question is put.
        if not self._journal.is_current():
            self._open()
        a, b = (frozenset(thing) if isinstance(thing, set) else thing for thing in (first, second))
        record = {"first": to_json(a), "second": to_json(b)}
        if (a, b) in self._answers:
            return self._answers[a, b]
        if (b, a) in self._answers:
            return swapped(self._answers[b, a])
        outcome = as_outcome(self.oracle(first, second))
        sync = time.monotonic() - self._synced_at > _SYNC_SECONDS
        self._journal.append(record | {"outcome": outcome.value}, sync=sync)
        if sync:
            self._synced_at = time.monotonic()
        self._answers[a, b] = outcome
        return outcome

    def _last_landmarks(self) -> list[Any]:
        if not self._journal.is_current():
            self._open()
        return self._landmarks

    def _note_landmarks(self, landmarks: list[Any]) -> None:
        if landmarks != self._last_landmarks():
            self._journal.append({"landmarks": [to_json(landmark) for landmark in landmarks]})
            self._landmarks = landmarks

    def close(self) -> None:
        """Release the file for other processes. A later question takes it back."""
        self._journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def log_of(oracle: object) -> LoggedOracle | None:
    while isinstance(oracle, NoisyOracle):
        oracle = oracle.oracle
    return oracle if isinstance(oracle, LoggedOracle) else None
