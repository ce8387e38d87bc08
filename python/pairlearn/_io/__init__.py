"""Reading comparisons and items from the files that people have."""

from .comparisons import read_comparisons
from .items import read_items

__all__ = ["read_comparisons", "read_items"]
