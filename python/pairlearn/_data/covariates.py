"""The covariates that follow from where things were shown."""

from collections.abc import Iterable

import numpy as np

from .._base.types import Floats, Ints

FIRST_SIDE = "first side"


def kind_of(name: str) -> str:
    """As the table of effects calls it."""
    return "advantage" if name == FIRST_SIDE else "covariate"


def of_places(names: Iterable[str], places: Ints) -> dict[str, Floats]:
    """Any other covariate is 0, which holds it equal."""
    return {name: (places == 0) * float(name == FIRST_SIDE) for name in names}


def matrix_of_places(names: Iterable[str], places: Ints) -> Floats:
    """With the covariates along a last axis."""
    return np.stack([places * 0.0, *of_places(names, places).values()], axis=-1)[..., 1:]
