"""Set functions with known values, evaluated in Rust, to stand in for an oracle.

Each takes explicit parameters, and has a seeded `random` constructor.
"""

from ._base import SetFunction
from ._graphs import Cut, DirectedCut, GraphicMatroid, TwoSetCut
from ._hard import HardMatroid, HardXOS, polynomial_family
from ._properties import Check, check_monotone, check_subadditive, check_submodular, curvature
from ._terms import FourierSparse, LimitedInteractions, PartitionMatroid
from ._transforms import Curved, Normalized
from ._valuations import (
    XOS,
    Additive,
    BudgetAdditive,
    ConcaveAdditive,
    Containers,
    Coverage,
    FacilityLocation,
    Table,
)

__all__ = [
    "XOS",
    "Additive",
    "BudgetAdditive",
    "Check",
    "ConcaveAdditive",
    "Containers",
    "Coverage",
    "Curved",
    "Cut",
    "DirectedCut",
    "FacilityLocation",
    "FourierSparse",
    "GraphicMatroid",
    "HardMatroid",
    "HardXOS",
    "LimitedInteractions",
    "Normalized",
    "PartitionMatroid",
    "SetFunction",
    "Table",
    "TwoSetCut",
    "check_monotone",
    "check_subadditive",
    "check_submodular",
    "curvature",
    "polynomial_family",
]
