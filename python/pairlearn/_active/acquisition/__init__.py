"""A file for each acquisition function: a score for candidate questions, given a posterior."""

from .base import Acquisition
from .best_option import ExpectedBestOption
from .boundary import Boundary
from .information import Information
from .uniform import Uniform
from .upper_bound import UpperConfidenceBound
from .variance_reduction import VarianceReduction

__all__ = [
    "Acquisition",
    "Boundary",
    "ExpectedBestOption",
    "Information",
    "Uniform",
    "UpperConfidenceBound",
    "VarianceReduction",
]
