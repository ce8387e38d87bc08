"""The answers to a comparison."""

from collections.abc import Callable
from enum import IntEnum, StrEnum
from typing import Any, TypeAlias

from ..errors import OracleError


class Outcome(StrEnum):
    """Which of two things is better."""

    FIRST = "first"
    SECOND = "second"
    TIE = "tie"


class Verdict(IntEnum):
    """Which of two sets some separator puts above the other (step 7 of Algorithm 1)."""

    FIRST = 1
    SECOND = -1
    NEITHER = 0
    BOTH = 2


Oracle: TypeAlias = Callable[[Any, Any], Outcome]

SIGN = {Outcome.FIRST: 1, Outcome.SECOND: -1, Outcome.TIE: 0}
FROM_SIGN = {sign: outcome for outcome, sign in SIGN.items()}


def as_outcome(answer: object) -> Outcome:
    if isinstance(answer, Outcome):
        return answer
    if isinstance(answer, str) and answer in SIGN:
        return Outcome(answer)
    raise OracleError(
        f"an answer must be Outcome.FIRST, Outcome.SECOND or Outcome.TIE, not {answer!r} "
        f"({type(answer).__name__}). Wrap a function that scores one thing in "
        "oracles.from_function, and one that tests first <= second in oracles.from_leq"
    )


def swapped(outcome: Outcome) -> Outcome:
    return FROM_SIGN[-SIGN[outcome]]


def check_oracle(oracle: object) -> None:
    if not callable(oracle):
        raise OracleError(
            f"oracle must be a callable (first, second) -> Outcome, not {type(oracle).__name__}"
        )
