"""Telling people who answer in reverse from people whose taste is far from the majority's.

Reversed answers mirror the others: the gains fall into two heaps, and once turned round, the
answers look like anyone's. A taste trails off from the rest, or differs in a way of its own.
"""

from itertools import product

import numpy as np

from ..._base.types import Bools, Floats
from ..matrices import square_sums
from .raters import RaterFit
from .traits import Attributes

_GAINS = np.linspace(-3, 3, 21)
# The heaps that are tried: their means and spreads, and the shares of the mirrored and the random.
_MEANS, _SPREADS = np.linspace(0, 1.5, 11), (0.15, 0.25, 0.35, 0.5, 0.7, 1.0, 1.4)
_MIRRORED, _RANDOM = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4), (0, 0.05, 0.15, 0.3)
# Two heaps must gain this many nats over the number of weights, within these bounds. Among few
# weights, a taste of its own has little room to differ from a mirror image.
_PENALTY_BY_WEIGHT, _PENALTIES = 20.0, (0.5, 5.0)
# The turned group differs if its scores agree more than so many random groups' do, by so many
# standard deviations. It was picked for its answers, which alone is worth up to 4.
_N_GROUPS, _TOGETHER = 200, 4.5
# With fewer attributes, an opposite taste is likelier than answering in reverse. With more than
# this share against it, there is no majority to go by.
_FEWEST_ATTRIBUTES, _MOST_REVERSED = 3, 0.45
# Enough people to choose the heaps by.
_SAMPLED_PEOPLE = 5000


def _heaps() -> Floats:
    """Normal ones, and ones that lean away from 0, as gains do where few people are very keen."""
    means, spreads = (each.reshape(-1, 1) for each in np.meshgrid(_MEANS, _SPREADS))
    normal = np.exp(-(((_GAINS - means) / spreads) ** 2) / 2)
    logs = np.log(np.maximum(_GAINS, 1e-9) / np.maximum(means, _MEANS[1]))
    heaps = np.vstack([normal, np.exp(-((logs / spreads) ** 2) / 2 - logs) * (_GAINS > 0)])
    return heaps / heaps.sum(axis=1, keepdims=True)


def _best_fit(likelihoods: Floats, mirrored: tuple[float, ...]) -> tuple[float, Floats]:
    """The log likelihood, and the shares by gain of those who answer forward and in reverse."""
    shapes = np.array(
        [[(1 - share) * heap, share * heap[::-1]] for heap, share in product(_heaps(), mirrored)]
    )
    at_random = np.outer([1, 0], np.arange(len(_GAINS)) == len(_GAINS) // 2)
    shapes = np.vstack([(1 - share) * shapes + share * at_random for share in _RANDOM])
    scores = np.log(shapes.sum(axis=1) @ likelihoods + 1e-300).sum(axis=1)
    return float(scores.max()), shapes[scores.argmax()]


def reversed_people(
    judged: RaterFit, attributes: Attributes, rng: np.random.Generator
) -> Bools | None:
    """None where those who go against the majority must be taken to have a taste."""
    nobody = np.zeros(len(judged.respondents.chances) - 1, dtype=bool)
    if not (judged.respondents.reversing[:-1] > 1 / 2).any():
        return nobody
    n_attributes = attributes.groups.max(initial=0) + 1
    are_ids = attributes.matrix.shape[0] <= attributes.matrix.shape[1]
    if attributes.are_levels and not are_ids and n_attributes < _FEWEST_ATTRIBUTES:
        return None
    losses = np.array([judged.losses_at(gain) for gain in _GAINS])
    likelihoods = np.exp(losses.min(axis=0) - losses)
    some = likelihoods[:, :: 1 + len(nobody) // _SAMPLED_PEOPLE]
    (one, _), (two, shapes) = _best_fit(some, (0,)), _best_fit(some, _MIRRORED)
    forward, reverse = shapes @ likelihoods
    found = reverse > forward
    if found.mean() > _MOST_REVERSED or _togetherness(judged, found, rng) > _TOGETHER:
        return None
    penalty = np.clip(_PENALTY_BY_WEIGHT / len(judged.solution.weights), *_PENALTIES)
    return found if two - one > penalty else nobody


def _togetherness(judged: RaterFit, group: Bools, rng: np.random.Generator) -> float:
    """How strongly the group's scores point one way, in standard deviations above random groups."""
    scores = judged.influence.scores
    groups = np.array([group, *(rng.permutation(group) for _ in range(_N_GROUPS))])
    # Each person counts the same, and the group is measured from the average.
    shares = (groups - group.mean()) / np.sqrt(square_sums(scores) + 1e-12)
    strengths = square_sums(np.asarray(shares @ scores))
    return float((strengths[0] - strengths[1:].mean()) / (strengths[1:].std() + 1e-12))
