"""Opening a saved model of any kind."""

from typing import Any

from ._active import ActiveLearner
from ._base.types import PathLike
from ._certificates import Certificate
from ._landmarks import LandmarkComparator, MembershipComparator
from ._preference import PreferenceModel
from ._store import archive

_KINDS: tuple[Any, ...] = (
    ActiveLearner,
    Certificate,
    LandmarkComparator,
    MembershipComparator,
    PreferenceModel,
)


def load(path: PathLike) -> Any:
    """Open a model or a certificate written by its `save` method. No code in the file is run."""
    return archive.read(path, {kind._KIND: kind._from_state for kind in _KINDS})
