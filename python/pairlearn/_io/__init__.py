"""Reading comparisons, choices and items from the files that people have."""

from .choices import read_choices
from .comparisons import read_comparisons
from .items import read_items

__all__ = ["read_choices", "read_comparisons", "read_items"]
