"""A file for each kind of block of which priors are made."""

from .base import Block, Prior
from .columns import Columns, Own
from .kernel import Kernel
from .ladder import Ladder
from .products import Products
from .projected import Projected

__all__ = ["Block", "Columns", "Kernel", "Ladder", "Own", "Prior", "Products", "Projected"]
