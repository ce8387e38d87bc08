"""A file for each way of choosing questions from a posterior."""

from .base import Outlook, Prospect, Rule
from .best import BestRule
from .informative import InformativeRule
from .random import RandomRule

__all__ = ["BestRule", "InformativeRule", "Outlook", "Prospect", "RandomRule", "Rule"]
