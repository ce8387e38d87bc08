"""Run a grid of settings and seeds, and reproduce the papers' experiments."""

from ._catalogue import NAMES, figure, reproduce
from ._sweep import load, run

__all__ = ["NAMES", "figure", "load", "reproduce", "run"]
