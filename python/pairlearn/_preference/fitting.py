"""The path of a fit: answers, then numbers, then a posterior, then results with labels."""

from typing import Any

import numpy as np

from .._base.types import Ints, Matrix
from .._base.validation import warn
from .._data.choices import Choices
from .._data.comparisons import Comparisons
from .._data.things import Things, distinct
from .._design.describer import Describer, attributes_of, read_items
from .._design.design import Design
from .._design.inputs import Inputs
from .._design.maps import Map
from .._inference import agreement
from .._inference.laplace import with_hinge
from .._inference.likelihoods import Logistic, Tied
from .._inference.posterior import Posterior
from .._inference.problem import Belief
from .._inference.selection import select, with_ladder
from ..errors import InputError
from .fitted import Fitted

# Items get weights of their own if they are few, or compared often enough to earn them.
_FEW_ITEMS, _OFTEN = 500, 20


def fit(
    data: Comparisons,
    items: Any,
    features: Map,
    *,
    hinge: bool,
    advantage: bool,
    prior_scale: float | None,
    rng: np.random.Generator,
) -> Fitted:
    things, choices = _count(data, keep_sides=advantage)

    describer = _describe(things, items, features, choices)
    matrix = describer.encode(things, "data").matrix
    described = things if describer.items is None else describer.items
    menu = features.menu(Design(described, describer.inputs, matrix))

    likelihood = Logistic(choices) if choices.ties is None else Tied(choices)
    candidates, belief = menu.candidates(likelihood, rng), Belief(known_scale=prior_scale)
    selection = select(candidates, matrix, likelihood, belief=belief, advantage=advantage)
    if prior_scale is None and (flags := _flags(describer, matrix, features)) is not None:
        selection = with_ladder(selection, matrix, flags)
    posterior = Posterior.of(with_hinge(selection.solution) if hinge else selection.solution)

    evidence = {name: value for name, value in selection.evidence.items() if np.isfinite(value)}
    threshold = selection.solution.problem.likelihood.tie_threshold
    fitted = Fitted(things, choices, describer, posterior, selection.name, evidence, threshold)
    _warn_if_overruling(fitted)
    return fitted


def _flags(describer: Describer, matrix: Matrix, features: Map) -> Ints | None:
    """For each thing an input that is its alone, such as an id, a name or a lone element."""
    n_things, width = matrix.shape
    if describer.owners is not None or describer.inputs.encoding.kind == "ids":
        return np.arange(width - n_things, width)
    if describer.items is not None or not features.gives_own_weights or n_things > width:
        return None
    columns = np.flatnonzero((matrix.sum(axis=0) == 1) & ~describer.inputs.encoding.numeric)
    rows, places = matrix[:, columns].nonzero()
    flags = np.full(n_things, -1)
    flags[rows] = columns[places]
    return flags if flags.min() >= 0 else None


def _warn_if_overruling(fitted: Fitted) -> None:
    choices = fitted.choices
    # Plain ids can take any order, so nothing forces their model to.
    if fitted.inputs.encoding.kind == "ids" or not agreement.is_telling(choices):
        return
    if agreement.is_many(count := fitted.n_overruled, choices):
        warn(
            f"the ranking goes against {count:,} of {len(choices):,} pairs whose answers nothing "
            "contradicts: the features may not express this taste"
        )


def _count(data: Comparisons, *, keep_sides: bool) -> tuple[Things, Choices]:
    """The distinct things, and the answers about them."""
    if not data.weights.any():
        raise InputError("there are no comparisons: every weight is 0")
    data = data if data.weights.all() else data[data.weights > 0]
    things, rows = distinct(data._sides)
    first, second = np.split(rows, 2)
    if (same := np.flatnonzero(first == second)).size and not keep_sides:
        more = f", as do {len(same) - 1:,} more" if len(same) > 1 else ""
        warn(f"row {same[0]} has the same thing on both sides{more}, which says nothing")
    ties = bool((data.first_wins == 0.5).any()) and data._halves_are_ties
    return things, Choices.of_pairs(
        first, second, data.first_wins, data.weights, len(things), keep_sides=keep_sides, ties=ties
    )


def _describe(things: Things, items: Any, features: Map, choices: Choices) -> Describer:
    table = None if items is None else read_items(items, things)
    if features.takes_similarities and table is None:
        raise InputError("features.Precomputed needs the similarity matrix as items")
    features.check(things if table is None else table)
    described = attributes_of(things, table, "data")
    inputs = Inputs.of(described, standardize=not features.takes_similarities)
    has_own = (
        table is not None
        and features.gives_own_weights
        and (len(things) <= _FEW_ITEMS or choices.n_answers >= _OFTEN * len(things))
    )
    return Describer(inputs, table, things if has_own else None)
