"""The questions of a landmark fit: choosing landmarks, sorting them and placing sets among them."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .. import _core
from .._base.progress import progress_bar
from .._base.types import Ints, RandomState
from .._base.validation import generator
from .._data.outcome import SIGN, Oracle, as_outcome
from .._data.sets import Sets
from ..functions import SetFunction
from ..oracles._adapters import FunctionOracle
from ..oracles._logged import log_of


@dataclass(frozen=True)
class Placement:
    sets: Sets
    """Distinct sets, the landmarks first."""
    landmarks: Ints
    """A row for each distinct landmark value, lowest first."""
    levels: Ints
    """2k + 1 for a set that ties landmark k, and 2k for one just below it."""
    n_queries: int
    contradicted: bool
    """Whether answers about the landmarks contradicted each other. Needs `expect_flips`."""


def draw_landmarks(sets: Sets, count: int, oracle: Oracle, random_state: RandomState) -> Sets:
    """Sample the landmarks, or without a seed take those of the run that the oracle's log holds."""
    drawn = sets[generator(random_state).choice(len(sets), count, replace=False)]
    log = log_of(oracle)
    if log is None:
        return drawn
    earlier = log._last_landmarks()
    if random_state is None and len(earlier) == count and set().union(*earlier) <= {*sets.elements}:
        return Sets.from_iterables(earlier, elements=sets.elements)
    log._note_landmarks(list(drawn))
    return drawn


def place(
    sets: Sets, n_landmarks: int, oracle: Oracle, *, n_jobs: int = 1, expect_flips: bool = False
) -> Placement:
    """Sort the first `n_landmarks` of some distinct sets, and place the rest among them."""
    if isinstance(oracle, FunctionOracle) and isinstance(oracle.function, SetFunction):
        values = oracle.function._values(sets, n_jobs)
        return Placement(sets, *_core.place_by_values(values, n_landmarks, expect_flips))
    shown = lru_cache(maxsize=2 * min(n_landmarks, 4096))(sets.__getitem__)
    with progress_bar("asking", len(sets)) as report:

        def ask(first: int, second: int) -> int:
            report(first)
            return SIGN[as_outcome(oracle(shown(first), shown(second)))]

        return Placement(sets, *_core.place_by_oracle(ask, len(sets), n_landmarks, expect_flips))


def distinct_sample(sets: Sets, landmarks: Sets, *, drawn: bool) -> tuple[Sets, Ints, int]:
    """The distinct sets with landmarks first, how often each occurs, and how many are landmarks."""
    together = Sets.concatenate([landmarks, sets])
    firsts, groups = together._distinct()
    counts = np.bincount(groups[len(landmarks) if drawn else 0 :], minlength=len(firsts))
    return together[firsts], np.maximum(counts, 1), int(groups[: len(landmarks)].max()) + 1
