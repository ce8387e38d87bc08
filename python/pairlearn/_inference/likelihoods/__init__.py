"""A file for each kind of answer."""

from .base import Likelihood
from .hinge import Hinge
from .logistic import Logistic

__all__ = ["Hinge", "Likelihood", "Logistic"]
