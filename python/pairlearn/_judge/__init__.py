"""A language model as the judge, behind OpenAI's chat protocol."""

from .language_model import LanguageModel

__all__ = ["LanguageModel"]
