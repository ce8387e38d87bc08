"""Choosing the questions."""

from .learner import ActiveLearner, SpotCheck
from .records import Answer, Question

__all__ = ["ActiveLearner", "Answer", "Question", "SpotCheck"]
