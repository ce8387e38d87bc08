"""Noticing an attribute that gives the outcome away."""

import numpy as np

from .._base.options import option
from .._base.types import Bools, Floats
from .._base.validation import warn
from .._data.things import Ids, Table

# An idle attribute predicts this many outcomes once in 128 files.
_FEWEST_OUTCOMES = 8


def warn_of_leaks(name: str, first: Table, second: Table, shares: Floats) -> None:
    decisive = shares != 0.5
    if decisive.sum() < _FEWEST_OUTCOMES:
        return
    # A few rows clear nearly every attribute, so the rest are seldom looked at.
    stages = [np.flatnonzero(decisive)[:most] for most in (200, None)]
    for label, a in first.columns.items():
        b = second.columns[label]
        if all(_predicts(a[rows], b[rows], shares[rows] > 0.5) for rows in stages):
            warn(
                f"{name}: {label!r} alone predicts every outcome, so it may be the outcome. If it "
                f"is, list the true ones in {option('attributes')}"
            )


def _predicts(a: Ids | Floats, b: Ids | Floats, first_won: Bools) -> bool:
    if isinstance(a, Ids) and isinstance(b, Ids):
        first, second = np.split(Ids.joined(a, b).codes, 2)
        winning, losing = (
            set(np.where(won, first, second).tolist()) for won in (first_won, ~first_won)
        )
        # Levels that occur once, such as names, never both win and lose.
        return (
            winning.isdisjoint(losing)
            and len(winning | losing) <= len(first) - _FEWEST_OUTCOMES + 2
        )
    leads = np.where(first_won, 1, -1) * np.sign(np.subtract(a, b))  # type: ignore[arg-type]
    return bool((leads == leads[0]).all() and leads[0])
