"""The covariates that follow from where things were shown."""

from collections.abc import Iterable

import numpy as np

from .._base.types import Floats, Ints

FIRST_SIDE = "first side"
LEAN = "lean"
"""The same bonus where nobody asked for it. It is fitted, but no prediction knows its side."""

# In standard errors. A lean that shows less flattens utilities by a small part of their error.
_CLEAR = 3.0
# Among more things, a lean to one that is picked at random changes no chance by much.
_MAX_AVERAGED = 8


def kind_of(name: str) -> str:
    """As the table of effects calls it."""
    return "advantage" if name == FIRST_SIDE else "covariate"


def of_places(names: Iterable[str], places: Ints) -> dict[str, Floats]:
    """Any other covariate is 0, which holds it equal."""
    return {name: (places == 0) * float(name in (FIRST_SIDE, LEAN)) for name in names}


def settings_of_places(names: list[str], places: Ints) -> list[Floats]:
    """The equally likely covariates of tasks of one size, by task, slot and covariate. A lean may
    go to any slot."""
    held = np.stack([places * 0.0, *of_places(names, places).values()], axis=-1)[..., 1:]
    is_lean, size = np.array(names) == LEAN, places.shape[1]
    held[..., is_lean] = 0
    if not is_lean.any() or size > _MAX_AVERAGED:
        return [held]
    return [held + np.outer(slot, is_lean) for slot in np.eye(size)]


def shows_lean(excesses: Floats, weights: Floats) -> bool:
    """Given how much more the first place won in each task than its share. Where it always wins or
    never, the sides are winner and loser."""
    parts = excesses * weights
    is_clear = parts.sum() ** 2 > _CLEAR**2 * (parts @ parts)
    return bool(is_clear and parts.min() < 0 < parts.max())
