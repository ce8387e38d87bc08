"""Reading tasks that show several things.

Each layout has a module, whose `find` says whether a sheet is in it and gives a reshaper. That
makes one tidy table, with a row for each alternative, and `tidy.py` builds `Choices` from that.
"""

from .layouts import find_layout, is_header, suits
from .options import ChoiceOptions
from .reader import choices_in, open_choices, read_choices

__all__ = [
    "ChoiceOptions",
    "choices_in",
    "find_layout",
    "is_header",
    "open_choices",
    "read_choices",
    "suits",
]
