"""The search for separators: the sets' features go to the core, and its separators come back."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _core
from .._base.progress import progress_bar
from .._base.types import Ints, State
from .._data.sets import Sets
from .._design.terms import Terms
from ..features import FeatureMap
from .answers import Placement
from .features import Describe, OwnFeatures, check_size, terms_of
from .separators import OwnSeparators, Separators, TermSeparators


@dataclass(frozen=True)
class Sweep:
    """What a search for separators found."""

    separators: Separators
    n_decisions: int
    n_undecided: int


class Described:
    """The features of a fit's sets. They are checked here, before any question is asked."""

    def __init__(self, features: FeatureMap | Describe | None, sets: Sets) -> None:
        self._sets = sets
        self._features: Terms | OwnFeatures
        if callable(features) and not isinstance(features, type):
            self._features, self._values = OwnFeatures.of(features, sets)
        else:
            self._features = terms_of(features, sets.elements)
            check_size(len(sets), len(self._features.groups))

    def separate(self, placement: Placement, counts: Ints, options: State) -> Sweep:
        """Find the separators of the sets that were placed. `counts` says how often each came."""
        features, rows = self._features, placement.placed_rows
        levels, n_landmarks = placement.levels[rows], len(placement.landmarks)
        with progress_bar("separating", n_landmarks - 1) as report:
            pairs, columns, weights, thresholds, n_decisions, n_undecided = _core.fit_separators(
                self._for_core(rows), counts[rows], levels, n_landmarks, options, report
            )
        separators: Separators
        if isinstance(features, OwnFeatures):
            widened = features.widened(columns, weights)
            separators = OwnSeparators(pairs, widened, thresholds, features)
        else:
            terms = replace(features, groups=[features.groups[at] for at in columns.tolist()])
            separators = TermSeparators(pairs, weights, thresholds, terms)
        return Sweep(separators, n_decisions, n_undecided)

    def _for_core(self, rows: Ints | slice) -> Any:
        if isinstance(self._features, Terms):
            return self._features.core(), self._sets._words[rows]
        values = self._values[rows]
        starts, columns = values.indptr.astype(np.int64), values.indices.astype(np.int64)
        return starts, columns, values.data, values.shape[1]
