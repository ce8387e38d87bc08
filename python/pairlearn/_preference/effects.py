"""A fitted model as a table of average effects.

An effect is a difference between the features of changed things, so one rule serves every model,
and its interval follows from the covariance of the weights.
"""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.types import Floats
from .._inference.posterior import interval_columns
from .._inference.priors import Size
from .fitted import Fitted

if TYPE_CHECKING:
    import pandas as pd

# Interactions are listed among the columns with the largest effects.
_MAX_KERNEL_COLUMNS, _MAX_PRODUCT_COLUMNS = 20, 100
_BACKGROUND_SIZE = 128


def effects_table(fitted: Fitted, level: float) -> pd.DataFrame:
    import pandas as pd

    encoding, posterior = fitted.inputs.encoding, fitted.posterior
    terms: list[tuple[int, ...]] = [(column,) for column in range(fitted.inputs.width)]
    if posterior.prior.is_sparse:
        means, variances = _additive_effects(fitted)
    else:
        contrasts = _Contrasts(fitted)
        means, variances = contrasts.effects(terms)
        pairs = contrasts.pairs(np.argsort(-np.abs(means), kind="stable"))
        means, variances = np.hstack([[means, variances], contrasts.effects(pairs)])
        terms += pairs
    units = np.array([fitted.inputs.spread[list(term)].prod() for term in terms])
    means, deviations = means / units, np.sqrt(variances) / units
    plain = {"sets": "element", "ids": "item", "table": "level"}[encoding.kind]
    parts = [[encoding.names[column] for column in term] for term in terms]
    kinds = [
        "interaction" if len(term) > 1 else "attribute" if encoding.numeric[term[0]] else plain
        for term in terms
    ]
    if len(posterior.weights) > posterior.width:
        parts, kinds = [*parts, ["first side"]], [*kinds, "advantage"]
        means, deviations = (
            np.r_[means, posterior.advantage],
            np.r_[deviations, posterior.advantage_spread],
        )
    columns = {
        "term": [" & ".join(names) for names in parts],
        "kind": kinds,
        "first": [names[0] for names in parts],
        "second": pd.Series(
            [names[1] if len(names) > 1 else None for names in parts], dtype=object
        ),
        "effect": means,
    }
    return pd.DataFrame(columns | interval_columns(means, deviations, level))


def _additive_effects(fitted: Fitted) -> tuple[Floats, Floats]:
    from scipy import sparse

    encoding, posterior, width = fitted.inputs.encoding, fitted.posterior, fitted.inputs.width
    alone, parts = sparse.eye_array(width, fitted.training_inputs.shape[1], format="csr"), []
    for block in posterior.prior.blocks:
        if isinstance(block, Size):  # what the last member of a compared set adds, on average
            sizes = np.maximum(fitted.training_inputs.sum(axis=1), 1)
            step = (block.at(sizes) - block.at(sizes - 1)).mean(axis=0)
            parts.append(sparse.csr_array(np.tile(step, (width, 1))))
        else:
            parts.append(block(alone))
    units = sparse.hstack(parts, format="csr")
    means, variances = posterior.mean(units), posterior.variance(units)
    for owner in np.unique(encoding.owners[~encoding.numeric]) if encoding.kind != "sets" else []:
        levels = np.flatnonzero(encoding.owners == owner)
        average = fitted.average_features[levels] @ units[levels]
        means[levels] -= posterior.mean(average)
        variances[levels] = posterior.variance(units[levels], average)
    return means, variances


class _Contrasts:
    """Differences of features, averaged over a background of the things compared."""

    def __init__(self, fitted: Fitted) -> None:
        self._encoding, self._posterior = fitted.inputs.encoding, fitted.posterior
        inputs, degree = fitted.training_inputs, fitted.posterior.prior.degree
        self._interacts = degree > 1
        if degree > 2:
            rows = np.random.default_rng(0).permutation(inputs.shape[0])[:_BACKGROUND_SIZE]
            self._background = inputs[rows].toarray()
        else:  # effects are then linear in the other columns, so the mean row gives their mean
            self._background = np.asarray(inputs.mean(axis=0))[None]

    def pairs(self, columns_by_size: Any) -> list[tuple[int, ...]]:
        most = _MAX_KERNEL_COLUMNS if len(self._background) > 1 else _MAX_PRODUCT_COLUMNS
        owners, columns = self._encoding.owners, sorted(columns_by_size[: most * self._interacts])
        return [(a, b) for a, b in combinations(columns, 2) if owners[a] != owners[b]]

    def effects(self, terms: list[tuple[int, ...]]) -> Floats:
        """The means and the variances."""
        from scipy import sparse

        if not terms:
            return np.empty((2, 0))
        results, size = [], max(1, 512 // len(self._background))
        for start in range(0, len(terms), size):
            corners = [self._corners(term) for term in terms[start : start + size]]
            signs = np.repeat([sign for sign, _ in corners[0]], len(self._background))
            inputs = sparse.csr_array(np.vstack([rows for each in corners for _, rows in each]))
            features = self._posterior.features(inputs).reshape(len(corners), len(signs), -1)
            contrasts = signs @ features / len(self._background)
            results.append([self._posterior.mean(contrasts), self._posterior.variance(contrasts)])
        return np.hstack(results)

    def _corners(self, term: tuple[int, ...]) -> list[tuple[int, Floats]]:
        corners = [(1, self._background)]
        for column in term:
            corners = [
                (sign * side, self._moved(rows, column, side))
                for sign, rows in corners
                for side in (1, -1)
            ]
        return corners

    def _moved(self, rows: Floats, column: int, side: int) -> Floats:
        moved = rows.copy()
        if self._encoding.numeric[column]:
            moved[:, column] += side / 2
        elif self._encoding.kind == "sets":
            moved[:, column] = side > 0
        elif side > 0:
            moved[:, np.flatnonzero(self._encoding.owners == self._encoding.owners[column])] = 0
            moved[:, column] = 1
        return moved
