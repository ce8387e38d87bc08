"""Functions made from other functions."""

from typing import Self

import numpy as np

from .. import _core
from .._base.types import RandomState
from .._base.validation import generator, number, whole_number
from ..errors import InputError
from . import _properties
from ._base import SetFunction
from ._valuations import BudgetAdditive


def _check_base(base: object) -> None:
    if not isinstance(base, SetFunction):
        raise InputError(f"base must be one of pairlearn.functions, not {type(base).__name__}")


class Curved(SetFunction):
    """A monotone submodular `base`, blended with its additive bound to have the given curvature."""

    def __init__(self, base: SetFunction, curvature: float) -> None:
        _check_base(base)
        self.base, self.curvature = base, number(curvature, "curvature", "[0, 1]")
        most = _properties.curvature(base)
        if self.curvature > most + 1e-12:
            raise InputError(f"curvature can be at most that of base, {most:.6g}, not {curvature}")
        self._share = min(1.0, self.curvature / most) if most > 0 else 0.0
        super().__init__(len(base.elements), base.elements)

    @classmethod
    def random(
        cls, n_elements: int, *, curvature: float = 0.5, random_state: RandomState = None
    ) -> Self:
        """From a budget-additive base with uniform weights and curvature 1."""
        weights = generator(random_state).random(whole_number(n_elements, "n_elements", least=2))
        return cls(BudgetAdditive(weights, weights.sum() / 2), curvature)

    def _build(self) -> _core.SetFunction:
        singles = np.array([self.base({element}) for element in self.elements])
        additive = _core.SetFunction.additive(singles)
        return self.base._native.blend(self._share, additive, 1 - self._share)


class Normalized(SetFunction):
    """`base` over its value on the whole ground set: in [0, 1] if `base` is monotone."""

    def __init__(self, base: SetFunction) -> None:
        _check_base(base)
        self.base, self._whole = base, base(frozenset(base.elements))
        if self._whole <= 0:
            raise InputError(f"base must be positive on the whole ground set, not {self._whole}")
        super().__init__(len(base.elements), base.elements)

    def _build(self) -> _core.SetFunction:
        return self.base._native.divided_by(self._whole)
