"""Ways to make an oracle: any callable `(first, second) -> Outcome`."""

from collections.abc import Callable
from typing import Any

from .._base.types import PathLike, RandomState
from .._base.validation import flag, generator, number
from .._data.outcome import Oracle, check_oracle
from ..errors import OracleError
from ._adapters import FunctionOracle, LeqOracle, LoggedOracle, NoisyOracle

__all__ = ["Oracle", "from_function", "from_leq", "logged", "noisy"]


def from_function(f: Callable[[Any], Any]) -> Oracle:
    """Prefer the thing with the higher `f(thing)`.

    A landmark fit with one of `pairlearn.functions` runs wholly in Rust.

    Examples:
        >>> from_function(len)({1, 2}, {3})
        <Outcome.FIRST: 'first'>
    """
    if not callable(f):
        raise OracleError(f"f must be a callable thing -> number, not {type(f).__name__}")
    return FunctionOracle(f)


def from_leq(leq: Callable[[Any, Any], Any]) -> Oracle:
    """Adapt the papers' one-bit oracle, which is true when `first <= second`.

    When it is true, a second call with the order reversed tells a tie from a loss.
    """
    check_oracle(leq)
    return LeqOracle(leq)


def noisy(
    oracle: Oracle, *, flip: float = 0.1, persistent: bool = True, random_state: RandomState = None
) -> Oracle:
    """Reverse a share `flip` of the answers. Ties stay ties.

    A persistent flip belongs to the unordered pair, so asking again does not help.
    """
    check_oracle(oracle)
    share = number(flip, "flip", "[0, 1]")
    return NoisyOracle(oracle, share, flag(persistent, "persistent"), generator(random_state))


def logged(oracle: Oracle, path: PathLike) -> LoggedOracle:
    """Keep every answer in a file, and answer from it when a pair comes again in either order.

    The file also records a fit's landmarks, so a rerun resumes even without a seed. It stays
    locked against other processes until the result is closed or dropped.
    """
    check_oracle(oracle)
    return LoggedOracle(oracle, path)
