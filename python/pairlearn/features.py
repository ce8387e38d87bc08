"""Feature maps: what a learner's scores may depend on."""

from collections.abc import Hashable, Iterable
from dataclasses import KW_ONLY, dataclass

from ._sets import Sets
from ._validation import flag, one_of, whole_number
from .errors import InputError

__all__ = ["MAX_FEATURES", "FeatureMap", "Fourier", "Interactions", "Linear"]

MAX_FEATURES = 20_000
"""The most features that a map may expand to."""


@dataclass(frozen=True)
class FeatureMap:
    """The base of all feature maps, for type hints. It is not meant to be subclassed."""


@dataclass(frozen=True, kw_only=True)
class Linear(FeatureMap):
    """One weight for each element or attribute."""

    standardize: bool = False

    def __post_init__(self) -> None:
        flag(self.standardize, "standardize")


@dataclass(frozen=True)
class Interactions(FeatureMap):
    """One weight for each group of up to `degree` elements.

    A group counts when a set holds all of it (`basis="and"`) or any of it (`basis="or"`). Both
    bases express the same functions; they differ in which of those are sparse.
    """

    degree: int
    _: KW_ONLY
    basis: str = "and"

    def __post_init__(self) -> None:
        whole_number(self.degree, "degree", least=1)
        one_of(self.basis, "basis", ("and", "or"))


@dataclass(frozen=True, kw_only=True)
class Fourier(FeatureMap):
    """Parities of every group of up to `degree` elements, or of the groups in `support`.

    With neither, all 2^n - 1 parities.
    """

    degree: int | None = None
    support: Iterable[Iterable[Hashable]] | None = None

    def __post_init__(self) -> None:
        if self.degree is not None:
            whole_number(self.degree, "degree", least=1)
        if self.support is None:
            return
        if self.degree is not None:
            raise InputError("give Fourier a degree or a support, not both")
        # The empty group is the constant, which every learner has already.
        groups = tuple(dict.fromkeys(group for group in Sets.from_iterables(self.support) if group))
        if not groups:
            raise InputError("support must have at least one group that is not empty")
        object.__setattr__(self, "support", groups)
