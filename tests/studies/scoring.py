"""The default model's intervals and chances, beside those of the ideal fit."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from .worlds import ideal_posterior

Z = 1.96
NODES, MASSES = np.polynomial.hermite_e.hermegauss(21)
MASSES /= MASSES.sum()


class Score(NamedTuple):
    cover: float
    ideal_cover: float
    width: float
    """As a multiple of the ideal fit's."""
    loss: float
    """Log loss on new pairs, in nats above that of the true chances."""
    ideal_loss: float
    warned: float

    def shortfalls(self, design):
        most_loss = design.most_loss or 1.6 * self.ideal_loss + 0.003
        faults = {
            "intervals miss the truth": self.cover < 0.88,
            "intervals are wide": self.width > design.most_width,
            "chances are off": self.loss > most_loss,
            "it warns of nothing wrong": not design.warns and self.warned > 0.1,
            "it does not warn": design.warns and self.warned < 0.5,
        }
        return [name for name, is_so in faults.items() if is_so]


def _stated(study, seed, judged, pairs):
    model, world = study.fit(seed), study.world
    chances = model.win_probability(world[pairs[0]], world[pairs[1]])
    if study.effects:
        table = model.willingness_to_pay(study.price) if study.price else model.effects()
        return *table.set_index("term").loc[study.effects, ["low", "high"]].to_numpy().T, chances
    means, deviations = model.utility(world[judged], return_std=True)
    means -= model.utility(world[np.unique(study.shown)]).mean()
    return means - Z * deviations, means + Z * deviations, chances


def _ideal(study, rng, contrasts, pairs):
    (mean, covariance), basis = ideal_posterior(study), study.world.basis

    def moments(rows):
        return rows @ mean, np.sqrt(((rows @ covariance) * rows).sum(axis=1).clip(min=0))

    leads, spreads = moments(basis[pairs[0]] - basis[pairs[1]])
    chances = study.chance(leads[:, None] + np.outer(spreads, NODES)) @ MASSES
    if study.price:
        draws = _figures(study, contrasts, rng.multivariate_normal(mean, covariance, 4000).T)
        return *np.quantile(draws, [0.025, 0.975], axis=1), chances
    means, deviations = moments(contrasts)
    return means - Z * deviations, means + Z * deviations, chances


def _figures(study, contrasts, weights):
    unit = -weights[study.world.things.columns.get_loc(study.price)] if study.price else 1
    return contrasts @ weights / unit


def _run(design, seed):
    rng = np.random.default_rng(seed)
    study = design.make(rng)
    world, shown = study.world, np.unique(study.shown)
    judged = shown if study.judged is None else study.judged
    contrasts = world.basis[judged] - world.basis[shown].mean(axis=0)
    if study.effects:
        contrasts = np.eye(len(world.weights))[world.things.columns.get_indexer(study.effects)]
    pairs = [rng.choice(side, 500) for side in study.fresh or (judged, judged)]
    with warnings.catch_warnings(record=True, action="always") as caught:
        stated = _stated(study, seed, judged, pairs)
    truth = _figures(study, contrasts, world.weights)
    true = study.chance(world.utilities[pairs[0]] - world.utilities[pairs[1]])

    def measures(low, high, chances):
        chances = chances.clip(1e-9, 1 - 1e-9)
        loss = rel_entr(true, chances) + rel_entr(1 - true, 1 - chances)
        return np.mean((low <= truth) & (truth <= high)), np.median(high - low), loss.mean()

    return *measures(*stated), *measures(*_ideal(study, rng, contrasts, pairs)), bool(caught)


def score(design, first_seed=0):
    runs = np.array([_run(design, first_seed + seed) for seed in range(design.n_seeds)])
    cover, _, loss, ideal_cover, _, ideal_loss, warned = runs.mean(axis=0)
    width = np.median(runs[:, 1]) / np.median(runs[:, 4])
    return Score(cover, ideal_cover, width, loss, ideal_loss, warned)
