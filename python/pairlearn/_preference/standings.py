"""Tables of things and of respondents."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.labels import Profile
from .._base.types import Floats, Ints
from .._data.things import Ids, Table
from .._model.posterior import interval_columns
from .diagnostics import names_of
from .fitted import Batch, Fitted

if TYPE_CHECKING:
    import pandas as pd

SCALES = ("logit", "elo")
# A lead of 400 points means odds of 10 to 1, and the average thing has 1,000.
_ELO_POINTS, _ELO_AVERAGE = 400 / math.log(10), 1000.0
# Things times draws that are ranked. However many the things, the second number of draws are.
_RANKED_CELLS, _FEWEST_DRAWS = 10_000_000, 40


def ranking_table(fitted: Fitted, batch: Batch, order: Ints, level: float) -> pd.DataFrame:
    import pandas as pd

    means, deviations = fitted.means(batch)[order], fitted.deviations(batch)[order]
    head = {
        "rank": np.arange(len(order)) + 1,
        "thing": pd.Series(list(batch.things[order]), dtype=object),
        "utility": means,
    }
    return pd.DataFrame(head | interval_columns(means, deviations, level))


def leaderboard_table(
    fitted: Fitted, batch: Batch, order: Ints, scale: str, level: float
) -> pd.DataFrame:
    table = ranking_table(fitted, batch, order, level)
    if scale == "elo":
        average, ends = fitted.posterior.mean(fitted.average_features), ["utility", "low", "high"]
        table[ends] = _ELO_AVERAGE + _ELO_POINTS * (table[ends] - average)
        table["std"] *= _ELO_POINTS
    if isinstance(things := batch.things, Table) and (things.columns or not things.vectors):
        rows = names_of(things[order]) if things.columns else [()] * len(order)
        profiles = (Profile(zip(things.columns, row, strict=True)) for row in rows)
        table["thing"] = np.fromiter(profiles, dtype=object)
    votes = _votes(fitted)
    if isinstance(batch.things, Ids):
        by_label = dict(zip(fitted.things, votes.tolist(), strict=True))
        votes = np.array([by_label.get(thing, 0) for thing in batch.things])
    low, high = _rank_intervals(fitted, batch, level)[:, order]
    return table.assign(
        votes=_counted(votes[order]),
        rank_low=np.minimum(low, table["rank"]),
        rank_high=np.maximum(high, table["rank"]),
    )


def _counted(counts: Floats) -> Floats | Ints:
    is_whole = (np.abs(counts - counts.round()) < 1e-6).all() and counts.max(initial=0) < 2**53
    return counts.round().astype(np.int64) if is_whole else counts


def _votes(fitted: Fitted) -> Any:
    count, tasks = len(fitted.things), fitted.answers.observations
    return np.bincount(tasks.things, tasks.weights[tasks.task_of], count + 1)[:count]


def _rank_intervals(fitted: Fitted, batch: Batch, level: float) -> Ints:
    posterior, count, rng = fitted.posterior, len(batch.rows), np.random.default_rng(0)
    weights = posterior.weight_draws[: posterior.width]
    weights = weights[:, : max(_FEWEST_DRAWS, _RANKED_CELLS // count)]
    parts = []
    for rows in posterior.chunks(batch.inputs.shape[0]):
        features = posterior.features(batch.inputs[rows])
        rest = np.sqrt(posterior.unexpressed(features) + batch.unknown[rows])[:, None]
        parts.append(features @ weights + rest * rng.standard_normal((len(rest), weights.shape[1])))
    ranks = np.argsort(np.argsort(-np.vstack(parts)[batch.rows].T, kind="stable")) + 1
    ends = np.quantile(ranks, [(1 - level) / 2, (1 + level) / 2], axis=0, method="nearest")
    return ends.astype(np.int64)


def respondents_table(fitted: Fitted) -> pd.DataFrame:
    import pandas as pd

    names, tasks, kinds = (
        fitted.answers.respondents,
        fitted.answers.observations,
        fitted.respondents,
    )
    named = slice(len(names))
    columns = {
        "answers": _counted(tasks.by_person(np.ones(len(tasks)))[named]),
        "reliability": kinds.reliabilities[named],
        "flagged": kinds.flagged[named],
        "reason": kinds.reasons[named],
    }
    return pd.DataFrame(columns, pd.Index(list(names), name="respondent", tupleize_cols=False))
