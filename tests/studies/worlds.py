"""A truth, answers drawn from it, and the ideal fit, which is told its form and its prior."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

import pairlearn as pl

VAGUE = 5.0
"""The ideal fit's prior standard deviation for a weight that a design sets by hand."""


class Picks(NamedTuple):
    """Picks of one slot from several, as the ideal fit takes all answers."""

    slots: Any
    """A row of features for each. Columns past the world's have weights of variance 1."""
    pick_of: np.ndarray
    is_picked: np.ndarray
    offsets: Any = 0.0


@dataclass
class World:
    """The utilities of `things` are `basis @ weights`."""

    things: Any
    basis: np.ndarray
    spreads: Any
    weights: Any
    items: Any = None

    def __post_init__(self):
        self.basis, self.weights = np.array(self.basis, float), np.array(self.weights, float)
        self.utilities = self.basis @ self.weights

    @classmethod
    def drawn(cls, rng, things, basis, spreads):
        return cls(things, basis, spreads, spreads * rng.normal(size=np.shape(basis)[1]))

    def __getitem__(self, rows):
        return self.things.iloc[rows] if hasattr(self.things, "iloc") else self.things[rows]

    def picks(self, shown, more=None):
        """The first of each row of `shown` was picked. `more` has further features by slot."""
        slots = sparse.csr_array(self.basis * self.spreads)[shown.ravel()]
        if more is not None:
            slots = sparse.hstack([slots, sparse.csr_array(more)], format="csr")
        pick_of, places = np.divmod(np.arange(shown.size), shown.shape[1])
        return Picks(slots, pick_of, places == 0)


@dataclass
class Study:
    world: World
    shown: np.ndarray
    """A row of things for each task."""
    picks: Picks
    fit: Callable
    """From a seed to the default model."""
    judged: Any = None
    """Things whose leads over the average are judged, or by default all that were shown."""
    fresh: Any = None
    """Two lists of things, from which new pairs are made. By default both are those judged."""
    effects: list = field(default_factory=list)
    """Attributes whose effects are judged instead, in units of `price` if there is one."""
    price: str | None = None
    chance: Callable = expit
    """Of a lead, for someone unknown and sides that are unknown."""


def fitting(data, items=None):
    return lambda seed: pl.PreferenceModel(random_state=seed).fit(data, items=items)


def of_wins(world, pairs, wins, *, respondents=None, context=(), more=None, **rest):
    """`more` has further features of the first side of each pair."""
    sides = world[pairs[:, 0]], world[pairs[:, 1]]
    data = pl.Comparisons(*sides, wins, respondents=respondents, **dict(context))
    if more is not None:
        more = sparse.kron(sparse.csr_array(more), [[1], [0]])
    picks = world.picks(pairs, more)._replace(is_picked=np.c_[wins, ~wins].ravel())
    return Study(world, pairs, picks, **{"fit": fitting(data, world.items)} | rest)


def compare(rng, world, pairs, bonus=0.0, **rest):
    leads = world.utilities[pairs] @ [1, -1] + bonus
    return of_wins(world, pairs, leads > rng.logistic(size=len(pairs)), **rest)


def compare_with_ties(rng, world, pairs, threshold):
    """By Rao and Kupper's model, in which a tie is as likely as each side's not losing."""
    felt = world.utilities[pairs] @ [1, -1] + rng.logistic(size=len(pairs))
    shares = np.select([felt > threshold, felt < -threshold], [1, 0], 0.5)
    ahead = np.vstack([pairs[shares >= 0.5], pairs[shares <= 0.5, ::-1]])
    is_tie = np.r_[shares[shares >= 0.5], shares[shares <= 0.5]] == 0.5
    offsets = np.outer(np.where(is_tie, threshold, -threshold), [1, 0]).ravel()
    data = pl.Comparisons(world[pairs[:, 0]], world[pairs[:, 1]], shares)

    def chance(lead):
        return (expit(lead - threshold) + expit(lead + threshold)) / 2

    picks = world.picks(ahead)._replace(offsets=offsets)
    return Study(world, pairs, picks, fitting(data), chance=chance)


def rank(rng, world, shown, depth, **rest):
    """The best `depth` of each task are put in order."""
    order = np.argsort(-world.utilities[shown] - rng.gumbel(size=shown.shape), axis=1)
    ranks = order.argsort(axis=1).ravel() + 1.0
    ranks[ranks > depth] = np.nan
    data = pl.Choices(world[shown.ravel()], np.arange(shown.size) // shown.shape[1], ranks=ranks)
    ordered = np.take_along_axis(shown, order, axis=1)
    rounds = [world.picks(ordered[:, done:]) for done in range(depth)]
    picks = Picks(
        sparse.vstack([each.slots for each in rounds], format="csr"),
        np.concatenate([each.pick_of + done * len(shown) for done, each in enumerate(rounds)]),
        np.concatenate([each.is_picked for each in rounds]),
    )
    return Study(world, shown, picks, fitting(data), **rest)


def ideal_posterior(study):
    """The mean and covariance of the world's weights, by Laplace's method."""
    (slots, pick_of, is_picked, offsets), width = study.picks, len(study.world.weights)
    members = sparse.csr_array((np.ones(len(pick_of)), (pick_of, np.arange(len(pick_of)))))
    mode = np.zeros(slots.shape[1])
    for _ in range(100):
        odds = np.exp(slots @ mode + offsets)
        chances = odds / (members @ odds)[pick_of]
        weighted = sparse.diags_array(chances) @ slots
        means = members @ weighted
        precision = (slots.T @ weighted - means.T @ means).toarray() + np.eye(len(mode))
        step = np.linalg.solve(precision, slots.T @ (is_picked - chances) - mode)
        mode += step
        if np.abs(step).max() < 1e-4:
            spreads = np.broadcast_to(study.world.spreads, width)
            covariance = np.linalg.inv(precision)[:width, :width] * np.outer(spreads, spreads)
            return spreads * mode[:width], covariance
    raise AssertionError("the ideal fit did not converge")
