"""A file for each kind of block of which priors are made."""

from .base import Block, Prior
from .columns import Columns, Own
from .drawn import Drawn
from .kernel import Kernel
from .ladder import Ladder
from .products import Products
from .projected import Projected
from .size import Size

__all__ = [
    "Block",
    "Columns",
    "Drawn",
    "Kernel",
    "Ladder",
    "Own",
    "Prior",
    "Products",
    "Projected",
    "Size",
]
