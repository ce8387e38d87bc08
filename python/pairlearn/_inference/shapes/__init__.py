"""Posteriors over values that have a shape, by sampling. Things are sets, packed as bits."""

from .families import MAX_ELEMENTS, SHAPES
from .race import can_race, fit_shape, rival_of
from .sample import Sample, Task
from .tracker import Tracker

__all__ = [
    "MAX_ELEMENTS",
    "SHAPES",
    "Sample",
    "Task",
    "Tracker",
    "can_race",
    "fit_shape",
    "rival_of",
]
