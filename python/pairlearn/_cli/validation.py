"""Cross-validation for `fit`."""

import warnings
from collections.abc import Callable

import numpy as np

from .._base.progress import progress_bar
from .._base.types import Floats
from .._data.comparisons import Comparisons
from .._preference import PreferenceModel
from ..errors import PairlearnWarning

_FOLDS, _ENOUGH_TO_FOLD = 5, 30
# Shares are often saved with three decimals, so a count of wins is whole only to about this.
_NEARLY_WHOLE = 1e-3
# Beyond it floats do not count in ones.
_MAX_COUNT = 2**53


def cross_validate(
    data: Comparisons, fit: Callable[[Comparisons], PreferenceModel]
) -> float | None:
    """The weighted share of decisive answers predicted, with half where the model cannot say."""
    data = _by_outcome(data)
    held_out, n_answers = _folds(data)
    worth = held_out * ((data.first_wins != 0.5) | (not data._halves_are_ties))[:, None]
    if n_answers[worth.any(axis=1)].sum() < _ENOUGH_TO_FOLD:
        return None
    first, second, right = data._sides[: len(data)], data._sides[len(data) :], 0.0
    with (
        warnings.catch_warnings(action="ignore", category=PairlearnWarning),
        progress_bar("cross-validating", _FOLDS) as report,
    ):
        for fold in range(_FOLDS):
            rows, rest = np.flatnonzero(worth[:, fold]), data.weights - held_out[:, fold]
            if rows.size:
                model = fit(
                    Comparisons(
                        first, second, data.first_wins, weights=rest, ties=data._halves_are_ties
                    )
                )
                pairs = model._pairs(first[rows], second[rows])
                signs = np.sign(model._margins(pairs)) * ~model._fitted.never_met(pairs)
                right += worth[rows, fold] @ (0.5 + signs * (data.first_wins[rows] - 0.5))
            report(fold + 1)
    return float(right / worth.sum())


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


def _folds(data: Comparisons) -> tuple[Floats, Floats]:
    """Each row's weight in each fold, and how many answers it is. Counts are dealt out one by
    one; other weights belong to a single answer."""
    rng = np.random.default_rng(0)
    if _are_counts(data.weights) and (data.weights > 1).any():
        dealt = rng.multinomial(data.weights.astype(np.int64), [1 / _FOLDS] * _FOLDS)
        return dealt.astype(np.float64), data.weights
    folds = rng.permutation(len(data)) % _FOLDS
    return np.eye(_FOLDS)[folds] * data.weights[:, None], np.ones(len(data))
