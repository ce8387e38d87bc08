"""The gauntlet: ordinary studies with a known truth, on which intervals must hold."""

from .designs import DESIGNS
from .scoring import Score, score

__all__ = ["DESIGNS", "Score", "score"]
