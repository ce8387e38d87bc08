"""Choosing the questions."""

from .._study.events import Answer, Question
from .checking import SpotCheck
from .learner import ActiveLearner

__all__ = ["ActiveLearner", "Answer", "Question", "SpotCheck"]
