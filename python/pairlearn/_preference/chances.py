"""The chances of each answer to a pair or a task."""

from collections.abc import Iterator

import numpy as np

from .._base.types import Floats, Ints
from .._data.choices import Choices
from .._inference.posterior import win_probability
from .fitted import Batch, Fitted
from .valuer import NONE, STRANGER, Valuer, people_of

# Slots times draws that are worked on at once.
_CHUNK_CELLS = 1_000_000


def _alike(people: Ints, sizes: Ints, n_draws: int) -> Iterator[Ints]:
    """Runs of tasks of one size, whose people are all known or all new."""
    kinds = 2 * sizes + (people == STRANGER)
    for kind in np.unique(kinds):
        tasks = np.flatnonzero(kinds == kind)
        tasks = tasks[np.argsort(people[tasks], kind="stable")]
        step = 1 + _CHUNK_CELLS // (kind // 2 * n_draws)
        yield from (tasks[start : start + step] for start in range(0, len(tasks), step))


def outcome_chances(fitted: Fitted, pairs: Batch, people: Ints) -> Floats:
    """Columns for a win of the first side, a tie, and a win of the second."""
    posterior, (a, b), margins = fitted.posterior, np.split(pairs.rows, 2), fitted.margins(pairs)
    (wins, losses), threshold = np.empty((2, len(a))), fitted.tie_threshold
    variances = (pairs.unknown[a] + pairs.unknown[b]) * (a != b)
    for rows in posterior.chunks(len(a)):
        used, sides = np.unique([a[rows], b[rows]], return_inverse=True)
        features, (left, right) = posterior.features(pairs.inputs[used]), sides.reshape(2, -1)
        missed, leads = posterior.unexpressed(features), features[left] - features[right]
        variances[rows] += (missed[left] + missed[right]) * (left != right)
        if fitted.crowd is None:
            found = posterior.chances(leads, margins[rows], variances[rows], threshold)
            wins[rows], losses[rows] = found
        elif fitted.tastes is None:
            variances[rows] += posterior.variance(leads)
    if fitted.crowd is not None:
        wins, losses = _by_person(fitted, pairs, people, margins, variances)
    return np.column_stack([wins, np.maximum(1 - wins - losses, 0) * (threshold > 0), losses])


def _by_person(
    fitted: Fitted, pairs: Batch, people: Ints, margins: Floats, variances: Floats
) -> Floats:
    assert fitted.crowd is not None
    valuer, rows, totals = (
        Valuer(fitted, pairs),
        pairs.rows.reshape(2, -1).T,
        np.zeros((3, len(people))),
    )
    n_quantiles = fitted.crowd.thresholds.shape[1]
    width = n_quantiles if fitted.tastes is None else valuer.n_draws
    for at in _alike(people, np.full(len(people), 2), width):
        if fitted.tastes is None:
            leads = margins[at] - fitted.posterior.advantage
            shared = np.column_stack([leads, np.zeros(len(at))])[..., None]
        else:
            shared = valuer.shared(rows[at], noisy=False)
        places = np.tile([0, 1], (len(at), 1))
        for chances, gain, utilities in valuer.scenarios(shared, rows[at], places, people[at]):
            lead, variance = utilities[:, 0] - utilities[:, 1], gain**2 * variances[at, None]
            quantiles = np.arange(max(n_quantiles, lead.shape[1])) % n_quantiles
            thresholds = fitted.crowd.thresholds[people[at]][:, quantiles]
            for total, side in zip(totals, (lead, -lead), strict=False):
                total[at] += chances * win_probability(side - thresholds, variance).mean(axis=1)
            totals[2, at] += chances
    return totals[:2] / totals[2]


def pick_chances(fitted: Fitted, choices: Choices) -> Floats:
    from scipy.special import softmax

    batch = fitted.batch(choices._things, "choices")
    valuer, rows = Valuer(fitted, batch), np.where(choices._none, NONE, batch.rows[choices._rows])
    order, sizes = np.argsort(choices._tasks, kind="stable"), np.bincount(choices._tasks)
    starts, totals = np.cumsum(sizes) - sizes, np.zeros(len(choices))
    people = people_of(fitted, choices._respondents, len(choices))[order[starts]]
    for at in _alike(people, sizes, valuer.n_draws):
        slots = order[starts[at, None] + np.arange(sizes[at[0]])]
        shared, places = valuer.shared(rows[slots]), choices._places[slots]
        for chances, _, utilities in valuer.scenarios(shared, rows[slots], places, people[at]):
            totals[slots] += chances[:, None] * softmax(utilities, axis=1).mean(axis=2)
    return totals / np.bincount(choices._tasks, totals)[choices._tasks]


def own_utilities(fitted: Fitted, batch: Batch, person: int) -> tuple[Floats, Floats]:
    """A known person's means, and the deviations of their leads over the average thing."""
    assert fitted.crowd is not None
    if (tastes := fitted.tastes) is None:
        gain = fitted.crowd.reliabilities[person]
        square = fitted.crowd.chances[person] @ fitted.crowd.gains**2
        means = fitted.means(batch)
        leads = means - fitted.posterior.mean(fitted.average_features)
        variances = square * fitted.deviations(batch) ** 2 + max(square - gain**2, 0) * leads**2
        return gain * means, np.sqrt(variances)
    valuer, me = Valuer(fitted, batch), np.array([person])
    shared = fitted.average_features @ valuer.weights[: fitted.posterior.width]
    traits = fitted.training_inputs.mean(axis=0) @ tastes.mapping[:-1]
    average, found = tastes.of_one(shared, traits, person), []
    count = batch.inputs.shape[0]
    for rows in np.array_split(
        np.arange(count)[None], 1 + count * valuer.n_draws // _CHUNK_CELLS, 1
    ):
        draws = valuer.personal(valuer.shared(rows), rows, me)[0]
        found.append([draws.mean(axis=1), (draws - average).std(axis=1)])
    means, deviations = np.hstack(found)[:, batch.rows]
    return means, deviations
