"""The learners of Balcan, Vitercik and White (2016)."""

from .comparator import LandmarkComparator
from .membership import MembershipComparator

__all__ = ["LandmarkComparator", "MembershipComparator"]
