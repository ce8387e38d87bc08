"""Tasks as pairs, for what can only work on pairs: the prior's structure, the hinge and shapes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._base.types import Ints
from .observations import WIN, Observations

MAX_SHOWN, MAX_ORDERED = 10_000, 20_000_000
"""The things in one task, and the pairs of a better and a worse thing in all tasks together."""


def is_within_limits(tasks: Observations) -> bool:
    n_ordered = (tasks.starts[1:][tasks.task_of] - _level_ends(tasks)).sum()
    return bool(tasks.sizes.max() <= MAX_SHOWN and n_ordered <= MAX_ORDERED)


def as_pairs(tasks: Observations) -> Observations:
    """The pairs that the tasks imply, by nobody in particular, and summed unless covariates tell
    them apart."""
    pairs = tasks if tasks.are_pairs else _broken_into_pairs(tasks)
    if pairs.covariates:
        return replace(pairs, people=np.zeros(len(pairs), np.int64), times=None, clusters=None)
    sides, shares = np.array(pairs.sides), 1 - pairs.are_level / 2
    weights = pairs.weights * (sides[0] != sides[1])
    return Observations.summing(sides, shares, weights, tasks.n_things, ties=True)


def _level_ends(tasks: Observations) -> Ints:
    is_last = np.r_[np.diff(tasks.levels) != 0, True]
    is_last[tasks.starts[1:] - 1] = True
    return (np.flatnonzero(is_last) + 1)[np.cumsum(is_last) - is_last]


def _broken_into_pairs(tasks: Observations) -> Observations:
    """Each thing against each worse one. A task's pairs are weighted down, so that among near
    equals they claim as much certainty as the task gives. "None of these" is left out."""
    ends = _level_ends(tasks)
    counts = tasks.starts[1:][tasks.task_of] - ends
    better = np.repeat(np.arange(len(counts)), counts)
    worse = np.arange(len(better)) + np.repeat(ends - np.cumsum(counts) + counts, counts)
    net = counts - np.bincount(worse, minlength=len(counts))
    n_pairs, squares = (np.bincount(tasks.task_of, each) for each in (counts, net**2))
    slots = np.column_stack([better, worse])
    slots = slots[tasks.things[slots].max(axis=1) < tasks.n_things]
    discounted = tasks.weighted(2 * n_pairs / np.maximum(squares, 1))
    starts, owners = 2 * np.arange(len(slots) + 1), tasks.task_of[slots[:, 0]]
    pairs = discounted.rearranged(starts, slots.ravel(), owners)
    return replace(pairs, levels=np.tile(WIN, len(slots)))
