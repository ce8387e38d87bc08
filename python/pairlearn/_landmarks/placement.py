"""The questions of a landmark fit: choosing landmarks, sorting them and placing sets among them."""

import math
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from .._base.labels import to_json
from .._base.types import Ints, RandomState
from .._base.validation import generator, warn
from .._data.sets import Sets
from ..errors import OracleError
from ..oracles._adapters import FunctionOracle
from ..oracles._layers import Layers
from .answers import Placement
from .asking import PairCalls
from .inquiry import Inquiry
from .valuing import ValueCalls


class Placed(NamedTuple):
    placement: Placement
    n_queries: int
    contradicted: bool
    """Whether answers about the landmarks contradicted each other. Needs `expect_flips`."""


def draw_landmarks(sets: Sets, count: int, layers: Layers, random_state: RandomState) -> Sets:
    """Sample the landmarks, or without a seed take those of the run that the oracle's log holds."""
    drawn = sets[generator(random_state).choice(len(sets), count, replace=False)]
    log = layers.log
    if log is None:
        return drawn
    earlier = log._last_landmarks()
    if random_state is None and len(earlier) == count and set().union(*earlier) <= {*sets.elements}:
        return Sets.from_iterables(earlier, elements=sets.elements)
    log._note_landmarks(list(drawn))
    return drawn


def place(
    sets: Sets,
    n_landmarks: int,
    layers: Layers,
    *,
    workers: int | Executor = 1,
    n_jobs: int = 1,
    expect_flips: bool = False,
    max_skips: float = math.inf,
) -> Placed:
    """Sort the first `n_landmarks` of some distinct sets, and place the rest among them."""
    if layers.log is not None:
        to_json(sets.elements)  # what a log cannot store is refused before a question is put
    inquiry = Inquiry.start(sets, n_landmarks, layers, expect_flips=expect_flips)
    calls = (
        ValueCalls(inquiry, layers.innermost, max_skips, n_jobs)
        if isinstance(layers.innermost, FunctionOracle)
        else PairCalls(inquiry, max_skips)
    )
    calls.finish(workers)
    landmarks, levels, listed, contradicted = inquiry.placer.placement()
    if calls.n_skips and not inquiry.placer.n_answers:
        raise OracleError(f"no question was answered{calls.excuse}")
    if n_lost := np.count_nonzero(levels < 0):
        warn(
            f"{n_lost:,} of {len(sets):,} sets are left out, because a question about each was "
            f"skipped{calls.excuse}"
        )
    placement = Placement(sets, n_landmarks, landmarks, levels, listed)
    return Placed(placement.with_chances(inquiry.chances), inquiry.placer.n_answers, contradicted)


def distinct_sample(sets: Sets, landmarks: Sets, *, drawn: bool) -> tuple[Sets, Ints, int]:
    """The distinct sets with landmarks first, how often each occurs, and how many are landmarks."""
    together = Sets.concatenate([landmarks, sets])
    firsts, groups = together._equal_rows()
    counts = np.bincount(groups[len(landmarks) if drawn else 0 :], minlength=len(firsts))
    return together[firsts], np.maximum(counts, 1), int(groups[: len(landmarks)].max()) + 1
