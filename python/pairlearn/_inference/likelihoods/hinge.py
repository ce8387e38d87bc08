"""RankSVM's loss, with its corner rounded so that Newton's method applies."""

import numpy as np

from ... import _core
from ..._base.types import Floats
from .base import Likelihood


class Hinge(Likelihood):
    def loss(self, margins: Floats) -> float:
        return _core.pair_loss("hinge", margins, self.tally.wins)

    def derivatives(self, margins: Floats) -> tuple[Floats, Floats]:
        return _core.pair_derivatives("hinge", margins, self.tally.wins)

    def flattening(self, margins: Floats) -> Floats:
        return np.zeros(len(margins))
