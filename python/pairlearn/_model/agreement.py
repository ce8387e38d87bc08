"""Who beat whom, and where a result goes against it."""

from typing import Any

import numpy as np

from .._base.types import Bools, Floats, Ints
from .._data.observations import Observations

# Noise shows as circles of answers only once things are compared this often. Among fewer answers,
# those that a model goes against may well be the wrong ones.
_TELLING_ANSWERS_A_THING = 2
# A slip or two leaves no more than this share of the answers in circles.
_FEW_CONTRADICTED = 0.1
# "Many" is this share of all pairs answered, and at least two.
_MANY = 0.1


def beat_graph(pairs: Observations) -> Any:
    """How often each row beat each column. A tie is half of each."""
    from scipy import sparse

    wins = pairs.with_ties_shared()
    graph = sparse.csr_array((wins.weights, wins.sides), shape=(pairs.n_things,) * 2)
    graph.eliminate_zeros()
    return graph


def circles(pairs: Observations) -> Ints:
    """A number for each thing that is the same for things that beat each other, if indirectly."""
    from scipy.sparse.csgraph import connected_components

    return connected_components(beat_graph(pairs), connection="strong")[1].astype(np.int64)


def overruled(pairs: Observations, utilities: Floats) -> Bools:
    """The wins that no answer contradicts, even through a chain, whose winner is not ahead."""
    (winners, losers), circle = pairs.sides, circles(pairs)
    is_against = (utilities[winners] - utilities[losers]).round(9) <= 0
    return is_against & (circle[winners] != circle[losers])


def n_overruled(pairs: Observations, utilities: Floats) -> int:
    return len(np.unique(pairs.pair_numbers[overruled(pairs, utilities)]))


def is_telling(pairs: Observations) -> bool:
    """Whether noise would have shown by now, and has hardly done so."""
    n_compared, count = np.count_nonzero(np.bincount(pairs.things)), pairs.n_distinct_pairs
    if not count or count < _TELLING_ANSWERS_A_THING * n_compared:
        return False
    first, second = circles(pairs)[np.array(pairs.sides)]
    return bool(np.mean(first == second) <= _FEW_CONTRADICTED)


def is_many(n_overruled: int, pairs: Observations) -> bool:
    return n_overruled >= max(2, _MANY * pairs.n_distinct_pairs)
