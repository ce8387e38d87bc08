"""Held-out accuracy and calibration."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._base.progress import progress_bar
from .._base.types import Floats
from .._data.answers import Answers
from .._data.choices import Choices
from .._data.comparisons import Comparisons
from .._data.observations import Observations
from .._data.things import joined
from ..errors import PairlearnWarning
from .chances import outcome_chances, pick_chances
from .fitted import Fitted
from .valuer import NEWCOMER

Refit = Callable[[Comparisons | Choices], Fitted]

_FOLDS, _ENOUGH_TO_FOLD, _N_BANDS = 5, 30, 10
# Models of respondents are slow to refit. So many tasks give the accuracy within two points.
_ENOUGH_TASKS = 800
# A stretch of time that is predicted from its past holds at least one in so many of the answers.
_MOST_WINDOWS = 50
# Shares are often saved with three decimals, so a count of wins is whole only to about this.
_NEARLY_WHOLE = 1e-3
# Beyond it floats do not count in ones.
_MAX_COUNT = 2**53


class HeldOut(NamedTuple):
    accuracy: float
    n_answers: float
    guessing: float
    """The accuracy of picking at random."""
    calibration: Floats
    """A column for each band of chances that has answers: the mean chance stated of the things in
    it, the share of them that were picked, and their number."""
    is_forecast: bool = False
    """Whether later answers were predicted from earlier ones."""


class _Fold(NamedTuple):
    sums: list[float]
    """The answers right, all of them, and those that a guess would get."""
    slots: Floats
    """Rows for each thing's chance of being picked, whether it was, and its task's weight."""


def is_bare(answers: Answers) -> bool:
    """Whether they are plain pairs with no covariates of the user's, and no neutral ground."""
    tasks = answers.observations
    has_neutral = bool(tasks.covariates) and tasks.places.min(initial=0) < 0
    return answers.are_plain and not answers.own_covariates and not has_neutral


def cross_validate(data: Comparisons | Answers, refit: Refit) -> HeldOut | None:
    """The weighted share of decisive answers predicted. None if there are too few."""
    if isinstance(data, Answers) and is_bare(data):
        if not len(data.pairs):
            return None
        data = data.as_comparisons()
    folds = _of_tasks(data, refit) if isinstance(data, Answers) else _of_pairs(data, refit)
    totals, bands = np.zeros(3), np.zeros((3, _N_BANDS))
    with (
        warnings.catch_warnings(action="ignore", category=PairlearnWarning),
        progress_bar("cross-validating", _FOLDS) as report,
    ):
        for done, (sums, (chances, picks, weights)) in enumerate(folds, 1):
            totals += sums
            band = np.minimum(chances * _N_BANDS, _N_BANDS - 1).astype(np.int64)
            bands += [np.bincount(band, weights * each, _N_BANDS) for each in (chances, picks, 1)]
            report(done)
    right, count, guessed = totals.tolist()
    bands = bands[:, bands[2] > 0]
    bands[:2] /= bands[2]
    is_forecast = isinstance(data, Answers) and bool(_windows(data.observations))
    return HeldOut(right / count, count, guessed / count, bands, is_forecast) if count else None


def _of_pairs(data: Comparisons, refit: Refit) -> Iterator[_Fold]:
    """A pair that the model cannot order counts as half right."""
    data = _by_outcome(data)
    held_out, n_answers = _folds(data.weights)
    worth = held_out * ((data.first_wins != 0.5) | (not data._halves_are_ties))[:, None]
    if n_answers[worth.any(axis=1)].sum() < _ENOUGH_TO_FOLD:
        return
    first, second, ties = data._sides[: len(data)], data._sides[len(data) :], data._halves_are_ties
    for held, counted in zip(held_out.T, worth.T, strict=True):
        if (rows := np.flatnonzero(counted)).size:
            rest = Comparisons(
                first, second, data.first_wins, weights=data.weights - held, ties=ties
            )
            fitted = refit(rest)
            pairs = fitted.batch(joined(first[rows], second[rows]), "data")
            signs = np.sign(fitted.margins(pairs)) * ~fitted.never_met(pairs)
            right = counted[rows] @ (0.5 + signs * (data.first_wins[rows] - 0.5))
            wins, _, losses = outcome_chances(fitted, pairs, np.full(len(rows), NEWCOMER)).T
            firsts = np.array([wins / (wins + losses), data.first_wins[rows]])
            slots = np.vstack([np.hstack([firsts, 1 - firsts]), np.tile(counted[rows], 2)])
            yield _Fold([right, counted.sum(), counted.sum() / 2], slots)


def _of_tasks(answers: Answers, refit: Refit) -> Iterator[_Fold]:
    """For whole tasks. An answer is right if the likeliest thing was picked as best."""
    tasks = answers.observations
    held_out, n_answers = _folds(tasks.weights)
    is_decisive, n_scored = tasks.levels[tasks.starts[:-1]] < 0, 0.0
    if n_answers[is_decisive].sum() < _ENOUGH_TO_FOLD:
        return
    folds = _windows(tasks) or [(held, tasks.weights - held) for held in held_out.T]
    for held, kept in folds:
        if n_scored >= _ENOUGH_TASKS or not (rows := np.flatnonzero(held * is_decisive)).size:
            continue
        rest = replace(answers, observations=replace(tasks, weights=kept))
        fitted, test = (
            refit(rest.as_choices()),
            replace(answers, observations=tasks[rows]).as_choices(),
        )
        assert test._levels is not None
        chances, starts = pick_chances(fitted, test).round(9), tasks[rows].starts[:-1]
        is_likeliest = chances == np.maximum.reduceat(chances, starts)[test._tasks]
        is_best = test._levels == np.minimum.reduceat(test._levels, starts)[test._tasks]
        hits, n_likeliest, n_best = (
            np.bincount(test._tasks, each)
            for each in (is_likeliest & is_best, is_likeliest, is_best)
        )
        weights, n_scored = held[rows], n_scored + len(rows)
        right, guessed = weights @ (hits / n_likeliest), weights @ (n_best / tasks.sizes[rows])
        slots = np.array([chances, is_best / n_best[test._tasks], weights[test._tasks]])
        yield _Fold([float(right), weights.sum(), float(guessed)], slots)


def _windows(tasks: Observations) -> list[tuple[Floats, Floats]]:
    """Where answers have times: the weights of each of the last few stretches, and of its past."""
    if tasks.times is None:
        return []
    size = min(max(_ENOUGH_TASKS / 2, len(tasks) / _MOST_WINDOWS), len(tasks) / (2 * _FOLDS))
    times, places = np.sort(tasks.times), len(tasks) - np.ceil(size * np.arange(1, _FOLDS + 1))
    cuts = np.unique(times[places.astype(np.int64)])
    ends = [np.inf, *cuts[cuts > times[0]][::-1]]
    return [
        (
            tasks.weights * ((start <= tasks.times) & (tasks.times < end)),
            tasks.weights * (tasks.times < start),
        )
        for end, start in pairwise(ends)
    ]


def _are_counts(weights: Floats) -> bool:
    return bool(((weights == weights.round()) & (weights < _MAX_COUNT)).all())


def _by_outcome(data: Comparisons) -> Comparisons:
    """A share of a count of answers becomes a row of wins and a row of losses."""
    wins = data.first_wins * data.weights
    is_whole = np.abs(wins - wins.round()) <= _NEARLY_WHOLE * data.weights
    if data._halves_are_ties or not _are_counts(data.weights) or not is_whole.all():
        return data
    rows = np.tile(np.arange(len(data)), 2)
    return Comparisons(
        data._sides[rows],
        data._sides[rows + len(data)],
        np.repeat([1.0, 0.0], len(data)),
        weights=np.r_[wins.round(), data.weights - wins.round()],
    )


def _folds(weights: Floats) -> tuple[Floats, Floats]:
    """Each row's weight in each fold, and how many answers it is. Counts are dealt out one by
    one; other weights belong to a single answer."""
    rng = np.random.default_rng(0)
    if _are_counts(weights) and (weights > 1).any():
        dealt = rng.multinomial(weights.astype(np.int64), [1 / _FOLDS] * _FOLDS)
        return dealt.astype(np.float64), weights
    folds = rng.permutation(len(weights)) % _FOLDS
    return np.eye(_FOLDS)[folds] * weights[:, None], np.ones(len(weights))
