"""The oracle classes behind `pairlearn.oracles`. Classes, not closures, so that they pickle."""

import hashlib
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from .._base.labels import as_text
from .._data.outcome import FROM_SIGN, Oracle, Outcome, as_outcome_or_chance, swapped
from .._data.picks import Pick
from ..errors import InputError, OracleError


class FunctionOracle:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __call__(self, first: Any, second: Any, *others: Any) -> Any:
        if others:
            values = list(map(self._value, (first, second, *others)))
            return Pick(order=sorted(range(len(values)), key=values.__getitem__, reverse=True))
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
        self._pairlearn_judge = judge_of(oracle)
        self._key = rng.bytes(16)
        self._rng = np.random.default_rng(list(self._key))

    def __call__(self, first: Any, second: Any) -> Outcome | float:
        outcome = as_outcome_or_chance(self.oracle(first, second))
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


def judge_of(oracle: object) -> dict[str, str] | None:
    """The model and the prompt behind an oracle, however it is wrapped."""
    judge = getattr(oracle, "_pairlearn_judge", None)
    return judge if isinstance(judge, dict) else None  # a mock or a proxy has every attribute


def check_same_judge(now: dict[str, str] | None, before: dict[str, str] | None) -> None:
    if now is None or before is None:
        return
    for part in before:
        if now[part] != before[part]:
            raise InputError(
                f"the answers so far were given under the {part} {before[part]!r}, not "
                f"{now[part]!r}. Go on with that one, or start a new log"
            )
