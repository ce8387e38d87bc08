"""What a feature map means for sets: a list of terms, each a group of elements."""

from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import Any

from .. import _core
from .._base.labels import listed
from .._base.types import Labels
from ..errors import InputError
from ..features import MAX_FEATURES, Fourier, Interactions, Linear, Polynomial


@dataclass(frozen=True)
class Terms:
    elements: Labels
    basis: str
    groups: list[tuple[int, ...]]

    def core(self) -> _core.FeatureMap:
        return _core.FeatureMap(len(self.elements), self.basis, self.groups)


def count_groups(n_elements: int, degree: int, most: float = float("inf")) -> int:
    """How many non-empty groups have at most `degree` elements. Stops counting past `most`."""
    total = 0
    for size in range(1, min(degree, n_elements) + 1):
        total += comb(n_elements, size)
        if total > most:
            break
    return total


def all_groups(n_elements: int, degree: int) -> list[tuple[int, ...]]:
    sizes = range(1, min(degree, n_elements) + 1)
    return [group for size in sizes for group in combinations(range(n_elements), size)]


def check_feature_count(count: int, features: object, of: str) -> None:
    if count > MAX_FEATURES:
        raise InputError(
            f"features: {features} on {of} makes at least {count:,} features, and the limit is "
            f"{MAX_FEATURES:,}. Use a lower degree, or list the groups that matter in "
            "features.Fourier(support=...)"
        )


def terms_of(features: Any, elements: Labels) -> Terms:
    n_elements = len(elements)
    match features:
        case None | Linear():
            basis, degree = "and", 1
        case Interactions():
            basis, degree = features.basis, features.degree
        case Polynomial():
            basis, degree = "and", features.degree
        case Fourier(support=None):
            basis, degree = "parity", features.degree or n_elements
        case Fourier(support=tuple(support)):
            check_feature_count(len(support), "Fourier", "this support")
            return Terms(elements, "parity", _columns(support, elements))
        case _:
            raise InputError(
                "features must be features.Linear(), Interactions(...) or Fourier(...) here, "
                f"not {features!r}"
            )
    count = count_groups(n_elements, degree, MAX_FEATURES)
    check_feature_count(count, features or Linear(), f"{n_elements:,} elements")
    return Terms(elements, basis, all_groups(n_elements, degree))


def _columns(support: tuple[Any, ...], elements: Labels) -> list[tuple[int, ...]]:
    column_of = {label: column for column, label in enumerate(elements)}
    try:
        return [tuple(sorted(column_of[label] for label in group)) for group in support]
    except KeyError as error:
        raise InputError(
            f"support has the unknown element {error.args[0]!r}; "
            f"the known elements are {listed(elements)}"
        ) from None
