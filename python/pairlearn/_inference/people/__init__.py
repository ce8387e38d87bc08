"""Answers from many people: how far each can be relied on, and how their tastes differ."""

from .choosing import MODELS, Judgement, judge
from .crowd import Crowd
from .traits import Columns

__all__ = ["MODELS", "Columns", "Crowd", "Judgement", "judge"]
