"""From texts to vectors, by a small model that runs on this machine."""

from .cache import embed
from .encoder import DEFAULT_MODEL

__all__ = ["DEFAULT_MODEL", "embed"]
