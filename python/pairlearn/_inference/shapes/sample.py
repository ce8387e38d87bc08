"""Answers as the sampler takes them, and its draws as a posterior."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._base.types import Floats, Words
from ..._base.validation import warn
from ..._data.tally import Tally
from ..matrices import thinned
from ..posterior import Posterior, Sampled
from ..priors import Drawn, Prior

# A chain is sure of an order when the lead is this many of its own standard deviations.
_SURE = 2.0
# A dispute over fewer pairs changes a ranking less than its own uncertainty does.
_MOST_DISPUTED = 0.05
# Short chains have too few draws to judge alone, so they are pooled into this many.
_N_GROUPS = 4
# Enough things for about 5,000 pairs.
_SAMPLED_THINGS = 100


class Schedule(NamedTuple):
    """As in rust/core/src/sampling.rs."""

    n_settling: int = 0
    n_tuning: int = 0
    n_kept: int = 1
    n_leaps: int = 1


@dataclass(frozen=True, eq=False)
class Task:
    sets: Words
    n_elements: int
    tally: Tally
    typical: Words
    """Sets that stand for all, so that the prior's scale is that of a random question."""
    advantage: bool = False

    @cached_property
    def _native(self) -> _core.ShapedAnswers:
        (wins, losses), ties = self.tally.wins, self.tally.ties
        used, rows = np.unique(np.concatenate(self.tally.shown), return_inverse=True)
        rows, halves = rows + len(self.typical), 0 if ties is None else ties / 2
        weights = np.r_[wins + halves, losses + halves]
        sides = np.repeat([1.0, -1.0], len(wins)) * self.advantage
        columns = rows, np.roll(rows, len(wins)), weights, sides
        winners, losers, weights, sides = (column[weights > 0] for column in columns)
        return _core.ShapedAnswers(
            np.vstack([self.typical, self.sets[used]]),
            self.n_elements,
            len(self.typical),
            (winners, losers, weights, sides),
            0 if ties is None else ties.sum(),
        )

    def advance(
        self, chains: _core.Chains, schedule: Schedule, rng: np.random.Generator, n_jobs: int = 1
    ) -> tuple[_core.Chains, Sample]:
        moved, drawn = chains.advanced(self._native, schedule, int(rng.integers(2**63)), n_jobs)
        return moved, Sample(self, Drawn.of(*drawn), len(chains))


@dataclass(frozen=True, eq=False)
class Sample:
    task: Task
    drawn: Drawn
    """Chain by chain."""
    n_chains: int

    @property
    def tie_threshold(self) -> float:
        return 0.0 if self.task.tally.ties is None else self.drawn.tie_threshold

    def posterior(self) -> Posterior:
        """Equal weights on the draws, with a covariance that gives the spread among them."""
        count, drawn = self.drawn.width, self.drawn
        weights, root = np.full(count, 1 / count), (np.eye(count) - 1 / count) / np.sqrt(count)
        if self.task.advantage:
            weights = np.r_[weights, drawn.advantages.mean()]
            root = np.pad(np.vstack([root, drawn.advantages @ root]), [(0, 0), (0, 1)])
        # An element that was never seen is taken to vary as much as a known one does.
        typical = self.task.typical
        variance = drawn.utilities(typical).var(axis=0).mean() / max(1, _mean_size(typical))
        return Sampled(Prior.of(drawn), weights, np.array([variance]), root)

    def margins(self, tally: Tally) -> Floats:
        """For some pairs of the task's sets, with a column for each draw."""
        first, second = (self.drawn.utilities(self.task.sets[side]) for side in tally.shown)
        return first - second + self.task.advantage * self.drawn.advantages

    def disputed(self) -> float:
        """The share of pairs of compared sets that two chains order in opposite ways, both sure.
        It is the median over pairs of chains, so that one stray chain among many does not count."""
        used = np.unique(np.concatenate(self.task.tally.shown))
        if len(used) < 2:
            return 0.0
        utilities = self.drawn.utilities(self.task.sets[thinned(used, _SAMPLED_THINGS)])
        utilities /= np.maximum(utilities.std(axis=0), np.finfo(float).tiny)  # only order matters
        first, second = np.triu_indices(len(utilities), 1)
        leads = (utilities[first] - utilities[second]).reshape(
            len(first), min(self.n_chains, _N_GROUPS), -1
        )
        mean = leads.mean(axis=2)
        sure = (np.sign(mean) * (np.abs(mean) > _SURE * leads.std(axis=2))).T
        return float(np.median([(a * b < 0).mean() for a, b in combinations(sure, 2)]))

    def warn_if_disputed(self) -> None:
        if (share := self.disputed()) > _MOST_DISPUTED:
            warn(
                f"the sampler's chains disagree about the order of {share:.0%} of pairs, so the "
                "result may change with random_state: the shape may not suit these answers"
            )


def _mean_size(words: Words) -> float:
    return float(np.bitwise_count(words).sum() / len(words))
