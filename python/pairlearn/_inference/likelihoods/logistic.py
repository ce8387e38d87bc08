"""Bradley and Terry's model: a thing wins with the logistic of its margin."""

from typing import Any

import numpy as np

from ... import _core
from ..._base.types import Floats
from .base import Likelihood


class Logistic(Likelihood):
    def loss(self, margins: Floats) -> float:
        return _core.pair_loss("logistic", margins, self.tally.wins)

    def derivatives(self, margins: Floats) -> tuple[Floats, Any]:
        return _core.pair_derivatives("logistic", margins, self.tally.wins)

    def flattening(self, margins: Floats) -> Floats:
        return np.tanh(margins / 2)
