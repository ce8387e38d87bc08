"""A file for each kind of term. A prior is a sum of them."""

from .base import Prior, Term
from .columns import Columns, Own
from .context import Context
from .drawn import Drawn
from .kernel import Kernel
from .ladder import Ladder
from .products import Products
from .projected import Projected
from .size import Size

__all__ = [
    "Columns",
    "Context",
    "Drawn",
    "Kernel",
    "Ladder",
    "Own",
    "Prior",
    "Products",
    "Projected",
    "Size",
    "Term",
]
