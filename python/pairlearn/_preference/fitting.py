"""The path of a fit: answers, then numbers, then a posterior, then results with labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._base.types import Ints, Matrix
from .._base.validation import warn
from .._data.answers import Answers
from .._data.choices import Choices
from .._data.comparisons import Comparisons
from .._data.sets import Sets
from .._data.tally import Tally
from .._data.things import Things
from .._design.describer import Describer, attributes_of, read_items
from .._design.design import Design
from .._design.encoding import Encoding
from .._design.inputs import Inputs
from .._design.maps import Map
from .._inference import agreement, people, shapes
from .._inference.laplace import Solution, solve, with_hinge
from .._inference.likelihoods import Likelihood, Logistic, Picks, Tied
from .._inference.matrices import thinned
from .._inference.posterior import Posterior
from .._inference.problem import Belief, Problem
from .._inference.selection import Selection, select, with_ladder, with_size
from ..errors import InputError
from .fitted import Fitted

# Items get weights of their own if they are few, or compared often enough to earn them.
_FEW_ITEMS, _OFTEN = 500, 20
# The sampler takes minutes for this many pairs, and works in single precision.
_MAX_SAMPLED_PAIRS, _MAX_SAMPLED_ANSWERS = 200_000, 10_000_000
# One side wins this many fair comparisons in a row about once in 500 studies.
_TELLING_RUN = 10
# Enough to know the spread of utilities within a tenth.
_TYPICAL_SETS = 128


@dataclass(frozen=True)
class Options:
    features: Map
    hinge: bool
    advantage: bool
    shape: str | None
    prior_scale: float | None
    respondents: str
    n_jobs: int


def fit(
    data: Comparisons | Choices, items: Any, options: Options, rng: np.random.Generator
) -> Fitted:
    answers = Answers.of(data, keep_sides=options.advantage)
    _check(answers, options)
    describer = _describe(answers.things, items, options.features, answers.tally)
    fitted = _Fitting(answers, describer, options, rng).fitted()
    fitted.reading = data.reading
    _warn_if_overruling(fitted)
    if options.advantage:
        _warn_if_one_sided(answers)
    return fitted


def _check(answers: Answers, options: Options) -> None:
    tally, tasks = answers.tally, answers.tasks
    if options.respondents in ("reliability", "tastes") and not answers.respondents:
        raise InputError(
            f"the model of respondents is {options.respondents!r}, but the data do not say who "
            "answered"
        )
    if options.hinge or options.shape is not None:
        option = "the hinge loss" if options.hinge else "shape"
        if options.respondents == "tastes":
            raise InputError(f"{option} fits one utility for all, and cannot go with tastes")
        if tasks is not None and tasks.has_none:
            raise InputError(f'{option} works on pairs of things, and cannot take "none of these"')
    if options.shape is not None:
        options.features.check_for_shapes(answers.things)
        if options.hinge or options.prior_scale is not None:
            raise InputError(
                "shape has a prior and a loss of its own: leave out prior_scale and loss"
            )
        if tally.n_answers > _MAX_SAMPLED_ANSWERS or len(tally) > _MAX_SAMPLED_PAIRS:
            raise InputError(
                f"shape takes at most {_MAX_SAMPLED_PAIRS:,} distinct pairs, whose weights sum to "
                f"at most {_MAX_SAMPLED_ANSWERS:,}"
            )


def _of_pairs(tally: Tally) -> Likelihood:
    return Logistic(tally) if tally.ties is None else Tied(tally)


class _Fitting:
    def __init__(
        self, answers: Answers, describer: Describer, options: Options, rng: np.random.Generator
    ) -> None:
        self._answers, self._describer, self._options, self._rng = answers, describer, options, rng
        self._matrix = describer.encode(answers.things, "data").matrix
        is_open = options.features.is_open and options.prior_scale is None
        self._may_have_shape = is_open and isinstance(answers.things, Sets)

    def fitted(self) -> Fitted:
        answers, options = self._answers, self._options
        if options.shape is not None and not answers.respondents:
            return self._with_shape(answers.tally, None)
        selection = self._selection()
        solution, judged = selection.solution, self._judged(selection.solution)
        crowd, posterior = judged.crowd, judged.posterior
        evidence = {name: value for name, value in selection.evidence.items() if np.isfinite(value)}
        if options.shape is not None:
            return self._with_shape(self._discounted(judged), crowd)
        if options.hinge:
            posterior = Posterior.of(
                with_hinge(self._for_pairs(solution, self._discounted(judged)))
            )
        elif (sample := self._shaped_rival(solution, judged)) is not None:
            return replace(self._of_sample(sample, crowd), evidence=evidence)
        threshold = solution.problem.likelihood.tie_threshold
        return Fitted(
            answers, self._describer, posterior, selection.name, evidence, threshold, crowd
        )

    def _selection(self) -> Selection:
        """The features are chosen with everyone pooled."""
        answers, describer, options, matrix = (
            self._answers,
            self._describer,
            self._options,
            self._matrix,
        )
        described = answers.things if describer.items is None else describer.items
        design, pairs = Design(described, describer.inputs, matrix), _of_pairs(answers.tally)
        likelihood = pairs
        if answers.tasks is not None and not answers.are_pairs:
            likelihood = Picks(answers.tally, answers.tasks)
        candidates = options.features.menu(design).candidates(pairs, self._rng)
        belief = Belief(known_scale=options.prior_scale)
        selection = select(
            candidates, matrix, likelihood, belief=belief, advantage=options.advantage
        )
        if self._may_have_shape:
            selection = with_size(selection, design.additive, matrix)
        flags = _flags(describer, matrix, options.features)
        if options.prior_scale is None and flags is not None:
            selection = with_ladder(selection, matrix, flags)
        return selection

    def _judged(self, solution: Solution) -> people.Judgement:
        tasks, options, encoding = (
            self._answers.tasks,
            self._options,
            self._describer.inputs.encoding,
        )
        if tasks is None or not self._answers.respondents:
            return people.Judgement(Posterior.of(solution), None, 1.0)
        n_own, is_sets = self._matrix.shape[1] - len(encoding.owners), encoding.kind == "sets"
        groups = encoding.owners * (not is_sets)
        columns = people.Columns(
            self._matrix,
            np.r_[groups, np.full(n_own, groups.max(initial=-1) + 1)],
            np.r_[encoding.numeric, np.zeros(n_own, dtype=bool)],
            are_levels=not is_sets,
        )
        is_one_taste = options.respondents == "auto" and (options.hinge or options.shape)
        model = "alike" if is_one_taste else options.respondents
        return people.judge(solution, tasks, columns, model, self._rng, options.n_jobs)

    def _discounted(self, judged: people.Judgement) -> Tally:
        """For a model that knows only pairs: each person's answers, as far as they count."""
        tasks, crowd = self._answers.tasks, judged.crowd
        if tasks is None or (crowd is None and judged.design_effect == 1):
            return self._answers.tally
        if crowd is not None:
            forward, reverse = crowd.attentive[tasks.people], crowd.reversing[tasks.people]
            tasks = tasks.weighted(np.maximum(forward, reverse)).turned(reverse > forward)
        tasks = tasks.weighted(np.full(len(tasks), 1 / judged.design_effect))
        return tasks.tally(keep_sides=self._options.advantage)

    def _for_pairs(self, solution: Solution, tally: Tally) -> Solution:
        if tally is self._answers.tally and self._answers.are_pairs:
            return solution
        return solve(Problem.like(solution.problem, _of_pairs(tally)), start=solution)

    def _shaped_rival(self, solution: Solution, judged: people.Judgement) -> shapes.Sample | None:
        # Lone elements have no shape to find.
        if (
            not self._may_have_shape
            or self._matrix.nnz <= len(self._answers.things)
            or judged.posterior.none_features is not None
            or (judged.crowd is not None and judged.crowd.tastes is not None)
        ):
            return None
        task = self._task(self._discounted(judged))
        if not shapes.can_race(task.tally, task.n_elements):
            return None
        solution = self._for_pairs(solution, task.tally)
        return shapes.rival_of(solution, task, self._rng, self._options.n_jobs)

    def _with_shape(self, tally: Tally, crowd: people.Crowd | None) -> Fitted:
        options = self._options
        assert options.shape is not None
        additive = options.features.is_additive_for_shapes(self._answers.things)
        sample = shapes.fit_shape(
            self._task(tally),
            options.shape,
            additive=additive,
            rng=self._rng,
            n_jobs=options.n_jobs,
        )
        return self._of_sample(sample, crowd)

    def _task(self, tally: Tally) -> shapes.Task:
        things = self._answers.things
        assert isinstance(things, Sets)
        typical = thinned(things._words, _TYPICAL_SETS)
        return shapes.Task(
            things._words, len(things.elements), tally, typical, self._options.advantage
        )

    def _of_sample(self, sample: shapes.Sample, crowd: people.Crowd | None) -> Fitted:
        sample.warn_if_disputed()
        encoding, shape = self._describer.inputs.encoding, self._options.shape
        return replace(of_sample(sample, self._answers, encoding, shape), crowd=crowd)


def of_sample(
    sample: shapes.Sample, answers: Answers, encoding: Encoding, shape: str | None
) -> Fitted:
    width = len(encoding.names)
    inputs = Inputs(encoding, np.zeros(width), np.ones(width), np.zeros(width, dtype=bool))
    describer, name = Describer(inputs, None, None), shape or "shaped"
    return Fitted(answers, describer, sample.posterior(), name, {}, sample.tie_threshold)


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
    tally = fitted.tally
    # Plain ids can take any order, so nothing forces their model to.
    if fitted.inputs.encoding.kind == "ids" or not agreement.is_telling(tally):
        return
    if fitted.crowd is None and agreement.is_many(count := fitted.n_overruled, tally):
        warn(
            f"the ranking goes against {count:,} of {len(tally):,} pairs whose answers nothing "
            "contradicts: the features may not express this taste"
        )


def _warn_if_one_sided(answers: Answers) -> None:
    totals = np.sum(answers.tally.wins, axis=1)
    if answers.are_pairs and totals.min() == 0 and totals.max() >= _TELLING_RUN:
        warn(
            "the same side wins every comparison, so first_advantage explains them all. If the "
            "sides are winner and loser, and not the order shown, leave it out"
        )


def _describe(things: Things, items: Any, features: Map, tally: Tally) -> Describer:
    table = None if items is None else read_items(items, things)
    if features.takes_similarities and table is None:
        raise InputError("features.Precomputed needs the similarity matrix as items")
    features.check(things if table is None else table)
    described = attributes_of(things, table, "data")
    inputs = Inputs.of(described, standardize=not features.takes_similarities)
    has_own = (
        table is not None
        and features.is_open
        and (len(things) <= _FEW_ITEMS or tally.n_answers >= _OFTEN * len(things))
    )
    return Describer(inputs, table, things if has_own else None)
