"""Tasks to propose, as tuples of keys: the best pairs, those grown to several, and random ones."""

import math
from collections.abc import Iterable, Iterator, Set
from itertools import chain, combinations, islice, tee
from typing import Any

import numpy as np

from .._base.types import Ints
from .acquisition import Acquisition
from .candidates import Candidates
from .engine import Shown
from .goals import random_pairs

# The best pair is nearly always new, so only so many are put in order at first.
_FIRST_LOOK = 32
# So many more pairs are grown than tasks are wanted, in case the person has had some.
_SPARE = 32
# With this many times as many tasks as are wanted, enough of as many random ones are distinct.
_PLENTY = 4


def ranked_pairs(
    acquisition: Acquisition, candidates: Candidates, turns: range, rng: np.random.Generator
) -> Iterator[Shown]:
    """Best first, for the questions at those places in the run."""
    if len(keys := candidates.keys) < 2:
        return
    yield from ((keys[a], keys[b]) for a, b in acquisition.urgent(candidates, turns, rng))
    first, second = acquisition.pairs(candidates, rng)
    scores = acquisition.score(candidates, first, second, rng)
    is_early = scores >= np.partition(scores, rank := -min(_FIRST_LOOK, len(scores)))[rank]
    for some in map(np.flatnonzero, (is_early, ~is_early)):
        for at in some[np.lexsort([rng.random(len(some)), -scores[some]])]:
            yield keys[first[at]], keys[second[at]]


def grown(
    acquisition: Acquisition,
    candidates: Candidates,
    pairs: Iterable[Shown],
    size: int,
    count: int,
    busy: Set[Any],
    rng: np.random.Generator,
) -> Iterator[Shown]:
    """Each pair with the things that best join it, one by one. Those that are `busy` in other
    questions, which may become more meanwhile, come only if the rest are too few."""
    if size == 2:
        yield from pairs
        return
    (early, late), contenders = tee(pairs), acquisition.contenders(candidates, rng)
    for pair in islice(chain(filter(busy.isdisjoint, early), late), count + _SPARE):
        task = [candidates.row_of[key] for key in pair]
        others = contenders[~np.isin(contenders, task)]
        free = others[~np.isin(others, [candidates.row_of.get(key, -1) for key in busy])]
        others = free if len(free) >= size - 2 else others
        for _ in range(min(size - 2, len(others))):
            best = acquisition.score_joining(candidates, task, others, rng).argmax()
            task, others = [*task, int(others[best])], np.delete(others, best)
        yield tuple(candidates.keys[row] for row in task)


def random_tasks(n_things: int, size: int, count: int, rng: np.random.Generator) -> Ints:
    """A row for each: at least `count` distinct ones, or all that there are."""
    if size == 2:
        return np.column_stack(random_pairs(n_things, count, rng))
    if math.comb(n_things, size) <= _PLENTY * count:
        every = np.array(list(combinations(range(n_things), size)), np.int64)
        return rng.permutation(every.reshape(-1, size))
    return np.array([rng.choice(n_things, size, replace=False) for _ in range(_PLENTY * count)])


def shuffled(task: Shown, rng: np.random.Generator) -> Shown:
    """So that the place of a thing says nothing of our guess."""
    if len(task) == 2:
        return task if rng.random() < 0.5 else task[::-1]
    return tuple(task[place] for place in rng.permutation(len(task)))
