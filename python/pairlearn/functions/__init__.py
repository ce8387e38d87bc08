"""Set functions with known values, evaluated in Rust, to stand in for an oracle."""

from ._base import SetFunction
from ._valuations import Additive, Coverage

__all__ = ["Additive", "Coverage", "SetFunction"]
