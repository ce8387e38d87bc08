"""Who beat whom, and where a result goes against it."""

from typing import Any

import numpy as np

from .._base.types import Bools, Floats, Ints
from .._data.tally import Tally

# Noise shows as circles of answers only once things are compared this often. Among fewer answers,
# those that a model goes against may well be the wrong ones.
_TELLING_ANSWERS_A_THING = 2
# "Many" is this share of all pairs answered, and at least two.
_MANY = 0.1


def beat_graph(tally: Tally, n_things: int) -> Any:
    """How often each row beat each column. A tie is half of each."""
    from scipy import sparse

    tails, heads = np.concatenate(tally.shown), np.concatenate(tally.shown[::-1])
    graph = sparse.csr_array((np.concatenate(tally.wins), (tails, heads)), shape=(n_things,) * 2)
    graph.eliminate_zeros()
    return graph


def circles(tally: Tally, n_things: int) -> Ints:
    """A number for each thing that is the same for things that beat each other, if indirectly."""
    from scipy.sparse.csgraph import connected_components

    parts = connected_components(beat_graph(tally, n_things), connection="strong")[1]
    return parts.astype(np.int64)


def uncontradicted(tally: Tally, n_things: int) -> Bools:
    """The pairs whose answers no other answer contradicts, even through a chain."""
    circle = circles(tally, n_things)
    return circle[tally.shown[0]] != circle[tally.shown[1]]


def overruled(tally: Tally, utilities: Floats) -> Bools:
    """The uncontradicted pairs whose winner is not ranked higher."""
    (first, second), (wins, losses) = tally.shown, tally.wins
    is_against = (utilities[first] - utilities[second]).round(9) * (wins - losses) <= 0
    return is_against & uncontradicted(tally, len(utilities))


def n_compared(tally: Tally) -> int:
    return int(np.count_nonzero(np.bincount(np.concatenate(tally.shown))))


def is_telling(tally: Tally) -> bool:
    return len(tally) >= _TELLING_ANSWERS_A_THING * n_compared(tally)


def is_many(n_overruled: int, tally: Tally) -> bool:
    return n_overruled >= max(2, _MANY * len(tally)) and is_telling(tally)
