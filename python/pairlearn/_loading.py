"""Opening a saved model of any kind."""

from typing import Any

from . import _storage
from ._active import ActiveLearner
from ._landmarks import LandmarkComparator
from ._membership import MembershipComparator
from ._preference import PreferenceModel
from ._types import PathLike

_KINDS: tuple[Any, ...] = (ActiveLearner, LandmarkComparator, MembershipComparator, PreferenceModel)


def load(path: PathLike) -> Any:
    """Open a model written by its `save` method. No code in the file is run."""
    return _storage.read(path, {kind._KIND: kind._from_state for kind in _KINDS})
