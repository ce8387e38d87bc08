"""What a question rule is given, and what it gives. Things are known here by their row."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import ClassVar

import numpy as np

from ..._base.types import Floats, Ints, Matrix, Told, Words
from ..._data.sets import unpack
from ..._inference.posterior import Posterior
from ..._inference.problem import Belief
from ..._inference.shapes import Sample
from ..._search.roaming import Roamer
from ..engine import Pair

N_CANDIDATES = 3000
"""The most pairs that are scored for one question. More gave no better questions."""
N_TYPICAL = 24
"""Random bundles that stand for all of them. They fix the prior's scale within a sixth."""
# Enough pairs to know their average certainty within a per cent or two.
_SAMPLED_PAIRS = 1000
# Keeps ratios finite for things that the model cannot tell apart.
_LEAST_VARIANCE = 1e-12


@dataclass(frozen=True, eq=False)
class Outlook:
    """What is believed about the pool now."""

    posterior: Posterior
    features: Matrix
    answers: Told
    """Each as first, second and sign."""

    def __len__(self) -> int:
        return int(self.features.shape[0])

    @cached_property
    def utilities(self) -> Floats:
        return self.posterior.mean(self.features)

    def order(self, rng: np.random.Generator) -> Ints:
        """Best first, with ties drawn."""
        return np.lexsort([rng.random(len(self)), -self.utilities])

    def leads(self, first: Ints, second: Ints) -> tuple[Floats, Floats]:
        """The mean and the variance of each pair's margin."""
        posterior, a, b = self.posterior, self.features[first], self.features[second]
        missed = posterior.unexpressed(a) + posterior.unexpressed(b)
        return posterior.mean(a - b), posterior.variance(a - b) + missed + _LEAST_VARIANCE


@dataclass(frozen=True, eq=False)
class Prospect:
    """What is believed about a space now. Bundles are packed, a row each."""

    sample: Sample
    roamer: Roamer

    def utilities(self, bundles: Words) -> Floats:
        """A column for each draw."""
        return self.sample.drawn.utilities(bundles)

    def leader_of(self, bundles: Words) -> Words:
        return bundles[[self.utilities(bundles).mean(axis=1).argmax()]]

    @cached_property
    def contenders(self) -> Words:
        """The best allowed bundle met so far, and each draw's own best."""
        task, rules = self.sample.task, self.roamer.rules
        shown = task.sets[rules.kept_by(unpack(task.sets, task.n_elements))]
        leader = self.leader_of(np.vstack([task.typical, shown]))
        return np.unique(np.vstack([leader, self.roamer.peaks(self.sample.drawn, leader)]), axis=0)


class Rule(ABC):
    belief: ClassVar[Belief] = Belief(50.0, 1.0)
    """Chosen questions are close calls, whose answers look like noise even when they are not. So
    the prior leans towards little noise, which costs less than the opposite mistake."""
    explores: ClassVar[bool] = False
    """Whether it needs a model that stays unsure of things unlike those compared."""
    needs_model: ClassVar[bool] = True

    @abstractmethod
    def candidates(
        self, outlook: Outlook, turns: range, rng: np.random.Generator
    ) -> tuple[Ints, Ints]:
        """Pairs worth asking, best first, as the questions whose places in the run are `turns`."""

    @abstractmethod
    def invent(self, prospect: Prospect, rng: np.random.Generator) -> tuple[Words, Ints, Ints]:
        """Bundles of a space, and the pairs of them that are worth asking, best first."""

    def settled_in_space(self, prospect: Prospect, rng: np.random.Generator) -> float:
        utilities = prospect.utilities(prospect.sample.task.typical)
        first, second = np.triu_indices(len(utilities), 1)
        return float(np.abs(np.sign(utilities[first] - utilities[second]).mean(axis=1)).mean())

    def batch(self, pairs: Iterable[Pair], count: int, waiting: list[Pair]) -> list[Pair]:
        """Which of the new candidates to ask together."""
        return list(islice(pairs, count))

    def settled(self, outlook: Outlook, rng: np.random.Generator) -> float:
        from scipy.special import erf

        lead, variance = outlook.leads(*random_pairs(len(outlook), _SAMPLED_PAIRS, rng))
        return float(erf(np.abs(lead) / np.sqrt(2 * variance)).mean())


def random_pairs(n_things: int, count: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Distinct pairs, or all of them."""
    n_pairs = n_things * (n_things - 1) // 2
    drawn = rng.choice(n_pairs, min(count, n_pairs), replace=False)
    later = ((1 + np.sqrt(1 + 8 * drawn)) / 2).astype(np.int64)
    return drawn - later * (later - 1) // 2, later


def as_pairs(first: Ints, second: Ints) -> Iterator[Pair]:
    return zip(first.tolist(), second.tolist(), strict=True)


def by_worth(first: Ints, second: Ints, worth: Floats) -> tuple[Ints, Ints]:
    ranked = np.argsort(-worth, kind="stable")
    return first[ranked], second[ranked]
