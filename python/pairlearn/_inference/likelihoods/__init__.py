"""A file for each kind of answer."""

from .base import Likelihood
from .hinge import Hinge
from .logistic import Logistic
from .picks import Picks
from .tied import Tied

__all__ = ["Hinge", "Likelihood", "Logistic", "Picks", "Tied"]
