"""The path of a fit: answers, then numbers, then a posterior, then results with labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._base.types import Ints, Matrix
from .._base.validation import warn
from .._data.choices import Choices
from .._data.comparisons import Comparisons
from .._data.sets import Sets
from .._data.things import Things, distinct
from .._design.describer import Describer, attributes_of, read_items
from .._design.design import Design
from .._design.encoding import Encoding
from .._design.inputs import Inputs
from .._design.maps import Map
from .._inference import agreement, shapes
from .._inference.laplace import with_hinge
from .._inference.likelihoods import Logistic, Tied
from .._inference.posterior import Posterior
from .._inference.problem import Belief
from .._inference.selection import select, with_ladder, with_size
from ..errors import InputError
from .fitted import Fitted

# Items get weights of their own if they are few, or compared often enough to earn them.
_FEW_ITEMS, _OFTEN = 500, 20
# The sampler takes minutes for this many pairs, and works in single precision.
_MAX_SAMPLED_PAIRS, _MAX_SAMPLED_ANSWERS = 200_000, 10_000_000
# Enough to know the spread of utilities within a tenth.
_TYPICAL_SETS = 128


@dataclass(frozen=True)
class Options:
    features: Map
    hinge: bool
    advantage: bool
    shape: str | None
    prior_scale: float | None
    n_jobs: int


def fit(data: Comparisons, items: Any, options: Options, rng: np.random.Generator) -> Fitted:
    things, choices = _count(data, keep_sides=options.advantage)
    describer = _describe(things, items, options.features, choices)
    if options.shape is None:
        fitted = _by_choice(things, choices, describer, options, rng)
    else:
        additive = options.features.is_additive_for_shapes(things)
        if options.hinge or options.prior_scale is not None:
            raise InputError(
                "shape has a prior and a loss of its own: leave out prior_scale and loss"
            )
        if choices.n_answers > _MAX_SAMPLED_ANSWERS or len(choices) > _MAX_SAMPLED_PAIRS:
            raise InputError(
                f"shape takes at most {_MAX_SAMPLED_PAIRS:,} distinct pairs, whose weights sum to "
                f"at most {_MAX_SAMPLED_ANSWERS:,}"
            )
        task = _task(things, choices, options)
        sample = shapes.fit_shape(
            task, options.shape, additive=additive, rng=rng, n_jobs=options.n_jobs
        )
        sample.warn_if_disputed()
        fitted = of_sample(sample, things, describer.inputs.encoding, options.shape)
    _warn_if_overruling(fitted)
    return fitted


def _by_choice(
    things: Things,
    choices: Choices,
    describer: Describer,
    options: Options,
    rng: np.random.Generator,
) -> Fitted:
    features, matrix = options.features, describer.encode(things, "data").matrix
    design = Design(
        things if describer.items is None else describer.items, describer.inputs, matrix
    )
    likelihood = Logistic(choices) if choices.ties is None else Tied(choices)
    candidates = features.menu(design).candidates(likelihood, rng)
    belief, is_learned = Belief(known_scale=options.prior_scale), options.prior_scale is None
    selection = select(candidates, matrix, likelihood, belief=belief, advantage=options.advantage)
    may_have_shape = isinstance(things, Sets) and features.is_open and is_learned
    if may_have_shape:
        selection = with_size(selection, design.additive, matrix)
    if is_learned and (flags := _flags(describer, matrix, features)) is not None:
        selection = with_ladder(selection, matrix, flags)

    solution = selection.solution
    evidence = {name: value for name, value in selection.evidence.items() if np.isfinite(value)}
    # Lone elements have no shape to find.
    if may_have_shape and not options.hinge and matrix.nnz > len(things):
        sample = shapes.rival_of(solution, _task(things, choices, options), rng, options.n_jobs)
        if sample is not None:
            sample.warn_if_disputed()
            return replace(
                of_sample(sample, things, describer.inputs.encoding, None), evidence=evidence
            )
    posterior = Posterior.of(with_hinge(solution) if options.hinge else solution)
    threshold = solution.problem.likelihood.tie_threshold
    return Fitted(things, choices, describer, posterior, selection.name, evidence, threshold)


def _task(things: Things, choices: Choices, options: Options) -> shapes.Task:
    assert isinstance(things, Sets)
    typical = things._words[:: 1 + len(things) // _TYPICAL_SETS]
    return shapes.Task(things._words, len(things.elements), choices, typical, options.advantage)


def of_sample(
    sample: shapes.Sample, things: Things, encoding: Encoding, shape: str | None
) -> Fitted:
    width = len(encoding.names)
    inputs = Inputs(encoding, np.zeros(width), np.ones(width), np.zeros(width, dtype=bool))
    choices, describer = sample.task.choices, Describer(inputs, None, None)
    posterior, name = sample.posterior(), shape or "shaped"
    return Fitted(things, choices, describer, posterior, name, {}, sample.tie_threshold)


def _flags(describer: Describer, matrix: Matrix, features: Map) -> Ints | None:
    """For each thing an input that is its alone, such as an id, a name or a lone element."""
    n_things, width = matrix.shape
    if describer.owners is not None or describer.inputs.encoding.kind == "ids":
        return np.arange(width - n_things, width)
    if describer.items is not None or not features.is_open or n_things > width:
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
