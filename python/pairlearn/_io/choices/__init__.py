"""Reading tasks that show several things. A wide file is made long, and then read as one."""

from .options import ChoiceOptions
from .reader import choices_in, is_header, open_choices, read_choices, suits

__all__ = ["ChoiceOptions", "choices_in", "is_header", "open_choices", "read_choices", "suits"]
