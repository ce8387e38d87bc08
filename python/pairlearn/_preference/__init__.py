"""Learning from noisy answers."""

from .._search.best import BestBundle
from .diagnostics import Diagnostics
from .model import PreferenceModel

__all__ = ["BestBundle", "Diagnostics", "PreferenceModel"]
