"""Functions that value a bundle by its members."""

from typing import Any

from .. import _core
from .._sets import as_sets
from .._validation import finite_array, is_frame
from ..errors import InputError
from ._base import Elements, SetFunction, labelled_weights


class Additive(SetFunction):
    """The sum of the members' weights, given as a sequence or by label.

    >>> Additive({"tent": 5, "stove": 2, "lamp": 1})({"tent", "lamp"})
    6.0
    """

    def __init__(self, weights: Any, *, elements: Elements = None) -> None:
        self.weights, elements = labelled_weights(weights, elements, negative=True)
        super().__init__(len(self.weights), elements)

    def _build(self) -> _core.SetFunction:
        return _core.SetFunction.additive(self.weights)


class Coverage(SetFunction):
    """The weight of all that the members cover. `covers` is 0/1, elements x universe."""

    def __init__(self, covers: Any, weights: Any, *, elements: Elements = None) -> None:
        self._covers = as_sets(covers, "covers")
        self.weights = finite_array(weights, "weights", negative=False)
        if len(self._covers.elements) != len(self.weights):
            raise InputError(
                f"covers has {len(self._covers.elements)} columns, "
                f"but weights has length {len(self.weights)}"
            )
        labels = covers.index if elements is None and is_frame(covers) else elements
        super().__init__(len(self._covers), labels)
        self.covers = self._covers.to_matrix()
        self.covers.flags.writeable = False

    def _build(self) -> _core.SetFunction:
        return _core.SetFunction.coverage(self._covers._words, self.weights)
