"""The chances of each answer to a pair or a task."""

from collections.abc import Iterator

import numpy as np

from .._base.types import Floats, Ints
from .._data.choices import Choices
from .fitted import PAIR, Batch, Fitted
from .valuer import CHUNK_CELLS, NEWCOMER, NONE, people_of, valuer_for


def _alike(people: Ints, sizes: Ints, width: int) -> Iterator[Ints]:
    """Runs of tasks of one size, whose people are all known or all new."""
    kinds = 2 * sizes + (people == NEWCOMER)
    for kind in np.unique(kinds):
        tasks = np.flatnonzero(kinds == kind)
        tasks = tasks[np.argsort(people[tasks], kind="stable")]
        step = 1 + CHUNK_CELLS // (kind // 2 * width)
        yield from (tasks[start : start + step] for start in range(0, len(tasks), step))


def outcome_chances(
    fitted: Fitted, pairs: Batch, people: Ints, covariates: Floats | None = None
) -> Floats:
    """Columns for a win of the first side, a tie, and a win of the second. `covariates` are by
    pair, side and covariate, or else those of the two places."""
    valuer, rows = valuer_for(fitted, pairs), pairs.rows.reshape(2, -1).T
    posterior, thresholds = fitted.posterior, fitted.respondents.thresholds
    places, totals = np.tile(PAIR, (len(rows), 1)), np.zeros((3, len(rows)))
    settings = fitted.covariates_at(places) if covariates is None else [covariates]
    n_dense = sum(term.width for term in posterior.prior.terms if not term.is_sparse)
    width = max(thresholds.shape[1], valuer.draws_for_pairs, n_dense)
    for at in _alike(people, np.full(len(rows), 2), width):
        shared, variances = valuer.of_pairs(rows[at])
        contexts = [valuer.context_of_pairs(each[at]) for each in settings]
        tasks = rows[at], places[at], contexts, people[at]
        for chances, gain, utilities in valuer.scenarios(shared, *tasks):
            lead, variance = utilities[:, 0] - utilities[:, 1], gain**2 * variances[:, None]
            quantiles = np.arange(max(thresholds.shape[1], lead.shape[1])) % thresholds.shape[1]
            own = thresholds[people[at]][:, quantiles]
            for total, side in zip(totals, (lead, -lead), strict=False):
                total[at] += chances * posterior.likelihood.chances(side - own, variance).mean(
                    axis=1
                )
            totals[2, at] += chances
    wins, losses = valuer.favouring(
        totals[:2] / totals[2], lambda: fitted.margins(pairs, covariates)
    )
    return np.column_stack([wins, np.maximum(1 - wins - losses, 0) * thresholds.any(), losses])


def pick_chances(fitted: Fitted, choices: Choices) -> Floats:
    batch, likelihood = fitted.batch(choices._things, "choices"), fitted.posterior.likelihood
    valuer, rows = (
        valuer_for(fitted, batch),
        np.where(choices._none, NONE, batch.rows[choices._rows]),
    )
    order, sizes = np.argsort(choices._tasks, kind="stable"), np.bincount(choices._tasks)
    starts, totals = np.cumsum(sizes) - sizes, np.zeros(len(choices))
    people = people_of(fitted, choices._respondents, len(choices))[order[starts]]
    for at in _alike(people, sizes, valuer.n_draws):
        slots = order[starts[at, None] + np.arange(sizes[at[0]])]
        shared, places = valuer.shared(rows[slots]), choices._places[slots]
        contexts = list(map(valuer.context, fitted.covariates_at(places)))
        tasks = rows[slots], places, contexts, people[at]
        for chances, _, utilities in valuer.scenarios(shared, *tasks):
            totals[slots] += chances[:, None] * likelihood.pick_chances(utilities).mean(axis=2)
    return totals / np.bincount(choices._tasks, totals)[choices._tasks]
