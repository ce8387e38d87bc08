"""Posteriors over values that have a shape, by sampling. Things are sets, packed as bits."""

from .families import SHAPES
from .halving import fit_shape, rival_of
from .sampling import ShapeDraws, ShapeProblem
from .tracker import Tracker

__all__ = ["SHAPES", "ShapeDraws", "ShapeProblem", "Tracker", "fit_shape", "rival_of"]
