"""Choosing the questions."""

from .._study.events import Answer, Question
from .learner import ActiveLearner, SpotCheck

__all__ = ["ActiveLearner", "Answer", "Question", "SpotCheck"]
