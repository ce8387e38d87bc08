"""What each shape allows of the two norms in rust/core/src/shapes."""

from typing import NamedTuple


class Family(NamedTuple):
    within: tuple[float, float]
    """The range of p. Above 1 elements stand in for each other, and below it they gain."""
    across: tuple[float, float]
    """The range of q. At 1 needs add up, and far above it only the best served one counts."""
    signed: bool = False
    """Whether plain weights of either sign, and a term for size, are added."""


# A norm of degree 16 is within 5% of the larger of two equals. Higher ones mix too slowly.
_SHARP = 16.0
# A degree of 0.4 lets two equal elements be worth 5.7 times one.
_SYNERGY = 0.4

_SUBMODULAR = Family((1, _SHARP), (1, 1))
_BEST_USE = Family((1, 2), (2, _SHARP))

SHAPES = ("monotone", "submodular", "xos")

# A chain rarely crosses from one kind of value to another, so a shape has several families.
_FAMILIES = {
    "submodular": [_SUBMODULAR],
    "xos": [_SUBMODULAR, _BEST_USE],
    "monotone": [_SUBMODULAR, _BEST_USE, Family((_SYNERGY, 1), (1, 2))],
    None: [Family((1, _SHARP), (1, 1), True), Family((0.5, 2), (2, _SHARP), True)],
}
# With the few answers of a live study it does cross, and one wide family weighs the kinds itself.
_WIDEST = {
    "submodular": _SUBMODULAR,
    "xos": Family((1, _SHARP), (1, _SHARP)),
    "monotone": Family((_SYNERGY, _SHARP), (1, _SHARP)),
    None: Family((_SYNERGY, _SHARP), (1, _SHARP), True),
}


def families(shape: str | None, *, additive: bool) -> list[Family]:
    return [widest(shape, additive=True)] if additive else _FAMILIES[shape]


def widest(shape: str | None, *, additive: bool) -> Family:
    """Weights that are not negative have every shape."""
    return Family((1, 1), (1, 1), shape is None) if additive else _WIDEST[shape]
