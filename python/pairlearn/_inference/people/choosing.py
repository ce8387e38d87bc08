"""From a pooled fit to a model of the respondents."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ..._base.types import Ints
from ..._data.tasks import Tasks
from ..laplace import Solution, solve
from ..likelihoods import Picks
from ..posterior import Posterior
from ..task_problem import TaskProblem
from .crowd import Crowd
from .influence import Influence
from .reliability import Rounds
from .reversal import reversed_people
from .tasting import Tasting
from .traits import Columns

MODELS = ("auto", "pooled", "reliability", "tastes")

# In nats. Learning the shares of the kinds gains one or two by chance.
_RELIABILITY_CHARGE = 4.0
# Keeping to a place is looked for among so many. If most answers take one place, the file puts the
# winner there, and if an input goes with a place, so does a taste for it.
_MAX_PLACES, _MOSTLY = 6, 0.85


@dataclass(frozen=True, eq=False)
class Judgement:
    posterior: Posterior
    crowd: Crowd | None
    design_effect: float
    """How many times too sure a fit would be that took the answers as independent."""


def judge(
    pooled: Solution,
    tasks: Tasks,
    columns: Columns,
    model: str,
    rng: np.random.Generator,
    n_jobs: int,
) -> Judgement:
    """`model` is one of `MODELS`, or "alike" for any but tastes."""
    if not isinstance(pooled.problem, TaskProblem):
        pairs = pooled.problem.likelihood
        thresholds = np.full(len(tasks) * (pairs.tie_threshold > 0), pairs.tie_threshold)
        problem = TaskProblem.like(pooled.problem, Picks(pairs.tally, tasks, thresholds))
        curvatures = problem.likelihood.derivatives(problem.margins(pooled.weights))[1]
        pooled = replace(pooled, problem=problem, curvatures=curvatures)
    influence = Influence(pooled)
    plain = _clustered(pooled, influence, None)
    if model == "pooled":
        return plain
    rounds = Rounds(pooled, influence, _sides(tasks, columns))
    nobody = np.zeros(tasks.n_people, dtype=bool)
    if model == "tastes":
        return Judgement(*Tasting(pooled, columns, rounds.first, nobody, rng, n_jobs).fitted(), 1.0)
    if (
        model != "reliability"
        and not influence.may_differ
        and rounds.first.gain < _RELIABILITY_CHARGE
    ):
        return plain
    found = rounds.settled()
    if model == "reliability" or found.gain > _RELIABILITY_CHARGE:
        plain = _clustered(found.solution, found.influence, found.crowd)
    if model != "auto":
        return plain
    turned = reversed_people(found, columns, rng)
    if turned is not None and turned.any():
        # Reversed answers flatten the pooled fit, and with it the prior that it learned.
        picks = cast(Picks, pooled.problem.likelihood)
        picks = replace(picks, tasks=tasks.turned(turned[tasks.people]))
        pooled = solve(replace(pooled.problem, likelihood=picks), start=found.solution)
    tasting = Tasting(pooled, columns, found, nobody if turned is None else turned, rng, n_jobs)
    if tasting.is_affordable() and (
        turned is None or tasting.wins(over_pooling=plain.crowd is None)
    ):
        return Judgement(*tasting.fitted(), 1.0)
    return plain


def _clustered(solution: Solution, influence: Influence, crowd: Crowd | None) -> Judgement:
    posterior = replace(Posterior.of(solution), _root=influence.clustered_root())
    return Judgement(posterior, crowd, influence.design_effect)


def _sides(tasks: Tasks, columns: Columns) -> Ints:
    """The places to which a careless person may keep."""
    sides, flags = [], columns.matrix[:, ~columns.numeric]
    leaders = tasks.places[tasks.starts[:-1][~tasks.are_level]]
    for place in range(min(_MAX_PLACES, tasks.places.max() + 1)):
        is_here = tasks.places == place
        here, elsewhere = (
            np.bincount(tasks.things[slots], minlength=tasks.n_things + 1) / max(1, slots.sum())
            for slots in (is_here, ~is_here)
        )
        leads = np.r_[(here - elsewhere)[:-1] @ flags, here[-1]]
        if (leaders == place).sum() > _MOSTLY * len(leaders):
            return np.empty(0, np.int64)
        sides += [place] * bool(leads.max() < _MOSTLY)
    return np.array(sides, np.int64)
