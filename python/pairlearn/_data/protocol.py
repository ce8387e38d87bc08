"""What every batch of things can do, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from typing import Any, ClassVar, Self

from .._base.types import Ints, Labels, State


class ThingsProtocol(ABC):
    """`Ids`, `Table` and `Sets` follow it. Its names begin with an underscore because `Sets` is
    public, and they are for all of the library to use."""

    _KIND: ClassVar[str]
    """One of "ids", "table" and "sets", as in stored files."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __iter__(self) -> Iterator[Hashable]:
        """Each thing as an oracle sees it: an id, the label of a row, or a frozenset."""

    @abstractmethod
    def __getitem__(self, rows: Any) -> Any:
        """A batch of those rows."""

    @abstractmethod
    def _joined(self, other: Any) -> Self:
        """This batch, and then another of the same kind and columns."""

    @abstractmethod
    def _distinct(self) -> tuple[Self, Ints]:
        """The distinct things, and each row's position among them."""

    @abstractmethod
    def _levels(self) -> dict[Hashable, Labels | None]:
        """Each attribute's levels, or None if it is numeric. Ids and elements are the levels of one
        attribute, which is named None."""

    @property
    @abstractmethod
    def _attributes(self) -> Any:
        """A `Table` with a row for each thing. Ids and sets have no columns and no embedding."""

    @abstractmethod
    def _public(self) -> Any:
        """As a user gets them back: an array, a DataFrame or `Sets`."""

    @abstractmethod
    def _state(self) -> State: ...

    def _by_label(self) -> Any:
        """The same things without their attributes."""
        return self

    def _expanded(self) -> Self:
        """With a column for each number of an embedding."""
        return self

    def _renamed(self, change: Callable[[Any], Hashable]) -> Self:
        """With each id or element changed."""
        return self
