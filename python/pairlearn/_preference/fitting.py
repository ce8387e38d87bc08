"""The path of a fit: answers, then numbers, then a posterior, then results with labels."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from .._base.options import option
from .._base.types import Floats
from .._base.validation import warn
from .._data.answers import Answers
from .._data.choices import Choices
from .._data.comparisons import Comparisons
from .._data.covariates import LEAN
from .._data.observations import Observations
from .._data.sets import Sets
from .._data.things import Table
from .._data.variables import read_people
from .._design.building import build_encoder, read_items
from .._design.encoder import Encoder
from .._design.factory import TermFactory
from .._design.families import ModelFamily
from .._design.maps import Map
from .._model import limits, shapes, sides
from .._model.clusters import with_clusters
from .._model.dating import prior_at, select_drift
from .._model.laplace import PRECISE, Solution, solve, with_hinge
from .._model.likelihood import Likelihood
from .._model.matrices import thinned
from .._model.posterior import Posterior
from .._model.problem import Hyperprior
from .._model.respondents import Attributes, Judgement, Respondents, judge, unsummed
from .._model.select import Selection, select, with_size, with_wide_own
from ..errors import InputError
from .caveats import warn_of_fit
from .fitted import Fitted, ladders_of

# Enough to know the spread of utilities within a tenth.
_TYPICAL_SETS = 128
# Intervals that are so many times too narrow cover 90% in place of 95%.
_TOO_NARROW = 1.2


@dataclass(frozen=True)
class Options:
    features: Map
    likelihood: Likelihood
    hinge: bool
    covariates: tuple[str, ...]
    shape: str | None
    hyperprior: Hyperprior
    respondents: str
    n_jobs: int
    drift: bool | None = None
    """None leaves it to the evidence, where answers have times."""
    is_shaped: bool = False
    """Whether the values are sampled with a shape, though none need be named."""
    are_chosen: bool = False
    """Whether a learner chose the questions. Who met whom then says nothing of its own, and pairs
    cannot be held out, since later questions give away the answers to earlier ones."""
    search_spread: float | None = None
    """In a search for the best of a list: the total variance of all its things' inputs."""
    max_inducing: int = limits.INDUCING_POINTS[1]


def fit(
    data: Comparisons | Choices,
    items: Any,
    options: Options,
    rng: np.random.Generator,
    people: Any = None,
) -> Fitted:
    answers = Answers.of(data, options.covariates)
    variables = data._variables | (
        {} if people is None else read_people(people, answers.respondents)
    )
    _check(answers, options)
    if items is None and isinstance(answers.things, Table) and answers.things.are_texts:
        items, answers = answers.things, replace(answers, things=answers.things.index.compact())
    answers = replace(answers, things=options.features.taken(answers.things))
    items = read_items(items, answers.things, options.features, shape=options.shape)
    encoder = build_encoder(answers.things, items, options.features)
    encoder = encoder.for_answers(answers.things, answers.count, options.max_inducing)
    fitted = Fitting(answers, encoder, options, rng).fitted()
    fitted.reading = data.reading
    fitted.keep_variables(variables)
    warn_of_fit(fitted)
    return fitted


def _check(answers: Answers, options: Options) -> None:
    tasks, is_fixed = answers.observations, options.hyperprior.known_scale is not None
    if options.drift and tasks.times is None:
        raise InputError(
            f"drift needs the times of the answers: give times=, or {option('time')} to a reader"
        )
    if (
        tasks.times is not None
        and options.drift is not False
        and (options.hinge or options.shape or is_fixed)
    ):
        problem = "drift goes with none of prior_scale, shape and the hinge loss"
        if options.drift:
            raise InputError(problem)
        warn(
            f"{problem}, so the result is an average over all time: {option('drift', False)} says "
            "so"
        )
    if tasks.clusters is not None and options.shape:
        warn("a shape's intervals do not allow for clusters")
    if options.respondents in ("reliability", "tastes") and not answers.respondents:
        raise InputError(
            f"the model of respondents is {options.respondents!r}, but the data do not say who "
            "answered"
        )
    if options.hinge or options.shape is not None:
        method = "the hinge loss" if options.hinge else "shape"
        if options.respondents == "tastes":
            raise InputError(f"{method} fits one utility for all, and cannot go with tastes")
        if answers.observations.has_none:
            raise InputError(f'{method} works on pairs of things, and cannot take "none of these"')
    if options.shape is not None:
        options.features.check_for_shapes(answers.things)
        if options.hinge or options.hyperprior.known_scale is not None:
            raise InputError(
                "shape has a prior and a loss of its own: leave out prior_scale and loss"
            )
        pairs = answers.pairs
        if pairs.count > limits.SAMPLED_ANSWERS or pairs.n_distinct_pairs > limits.SAMPLED_PAIRS:
            raise InputError(
                f"shape takes at most {limits.SAMPLED_PAIRS:,} distinct pairs, whose weights sum "
                f"to at most {limits.SAMPLED_ANSWERS:,}"
            )


class Fitting:
    def __init__(
        self, answers: Answers, encoder: Encoder, options: Options, rng: np.random.Generator
    ) -> None:
        self._matrix, tasks = encoder.encode(answers.things, "data"), answers.observations
        may_be_listed = LEAN in tasks.covariates and not options.are_chosen
        if may_be_listed and not sides.look_random(self._matrix, tasks):
            answers = answers.without_lean()
        self._answers, self._encoder, self._options, self._rng = answers, encoder, options, rng
        self.solution: Solution | None = None
        """After `fitted`, unless that sampled a shape: the last fit of one utility for all."""
        self._is_tuned = options.hyperprior.known_scale is None
        is_open = options.features.is_open and self._is_tuned
        self._may_have_shape = is_open and isinstance(answers.things, Sets)

    @cached_property
    def _unweighted(self) -> Answers:
        """Without any sample weights, which have no say in the choice of a model."""
        tasks = self._answers.observations
        if (weights := tasks.sample_weights) is None:
            return self._answers
        return replace(self._answers, observations=tasks.weighted(1 / weights[tasks.people]))

    @cached_property
    def _family(self) -> ModelFamily:
        answers, options = self._unweighted, self._options
        factory = TermFactory(
            self._encoder,
            answers.things,
            self._matrix,
            answers.pairs,
            max_inducing=options.max_inducing,
            are_chosen=options.are_chosen,
            is_tuned=self._is_tuned,
        )
        return options.features.family(factory)

    def selection(self, tolerance: float = PRECISE) -> Selection:
        """The features are chosen with everyone pooled."""
        options, matrix, pairs = self._options, self._matrix, self._unweighted.pairs
        observations = self._unweighted.for_pooling
        likelihood = options.likelihood.with_ties_of(observations)
        family, rng = self._family, self._rng
        if options.search_spread is not None:
            family = family.for_search(options.search_spread)
        first, rivals = family.plainest(rng), partial(family.rivals, rng=rng)
        best = select(
            first, rivals, matrix, observations, likelihood, options.hyperprior, tolerance
        )
        if family is self._family and self._may_have_shape:
            best = with_size(best, family.factory.additive + family.factory.rest, matrix, pairs)
        return with_wide_own(best, matrix) if options.are_chosen else best

    def fitted(self) -> Fitted:
        answers, options = self._answers, self._options
        if options.is_shaped and not answers.respondents:
            return self._with_shape(answers.pairs, None)
        selection, dated = self._with_drift(self.selection())
        solution, judged = dated._judged(selection.solution)
        has_one_utility = judged.respondents.tastes is None
        if options.is_shaped and has_one_utility:
            return self._with_shape(self._discounted(judged), judged.respondents)
        posterior = judged.posterior
        if options.hinge:
            posterior = Posterior.of(
                with_hinge(self._for_pairs(solution, self._discounted(judged)))
            )
        elif (
            has_one_utility
            and dated is self
            and (draws := self._shaped_rival(solution, judged)) is not None
        ):
            return replace(self._of_draws(draws, judged.respondents), evidence=selection.evidence)
        if answers.observations.clusters is not None:
            last = judged.solution
            if last.problem.observations.clusters is None:
                last = unsummed(last, dated._answers.observations)
            posterior = with_clusters(posterior, last, has_people=bool(answers.respondents))
        posterior = replace(posterior, prior=prior_at(posterior.prior, 1.0))
        self._warn_of_limits(selection, judged.solution)
        suffix = " + embedding" * (self._encoder.spectrum is not None)
        suffix += " + ladder" * bool(ladders_of(posterior.prior, self._encoder))
        evidence = {name + suffix: each for name, each in selection.evidence.items()}
        parts = posterior, selection.name + suffix, evidence, judged.respondents
        self.solution = judged.solution
        return Fitted(answers, self._encoder, *parts)

    def _with_drift(self, static: Selection) -> tuple[Selection, "Fitting"]:
        """If it wins, also a copy of itself whose things are things at times."""
        tasks, options = self._unweighted.observations, self._options
        columns = _drifting(self._encoder)
        may_drift = self._is_tuned and not options.hinge and not options.is_shaped
        if options.drift and not columns:
            raise InputError("drift is for ids and for members of teams, and not for attributes")
        if tasks.times is None or options.drift is False or not columns or not may_drift:
            return static, self
        selection, found = select_drift(static, self._matrix, columns, tasks, bool(options.drift))
        if found is None:
            return selection, self
        dated = copy.copy(self)
        vars(dated).pop("_unweighted")
        observations = replace(found.observations, weights=self._answers.observations.weights)
        things, dated._matrix = self._answers.things[found.things], self._matrix[found.things]
        dated._answers = replace(self._answers, things=things, observations=observations)
        return selection, dated

    def with_tastes_by(self, variables: Floats) -> Fitted:
        """Where a person's mean taste is a regression on their row."""
        selection, tasks = self.selection(), self._unweighted.observations
        settings = "tastes", self._rng, self._options.n_jobs, variables
        judged = judge(selection.solution, tasks, self._attributes, *settings)
        parts = judged.posterior, selection.name, selection.evidence, judged.respondents
        return Fitted(self._answers, self._encoder, *parts)

    def _warn_of_limits(self, selection: Selection, solution: Solution) -> None:
        if (caveat := self._family.caveat(selection)) is not None:
            warn(caveat)
        if (factor := solution.understatement()) > _TOO_NARROW:
            warn(
                f"intervals are about {factor:.2g} times too narrow, since with more than "
                f"{limits.FACTORED:,} weights they leave out how those go together"
            )

    def _judged(self, solution: Solution) -> tuple[Solution, Judgement]:
        """Also the pooled fit, with any sample weights."""
        options, tasks = self._options, self._answers.observations
        if not self._answers.respondents:
            return solution, Judgement.pooled(solution)
        is_one_taste = options.respondents == "auto" and (options.hinge or options.shape)
        model = "alike" if is_one_taste else options.respondents
        by = partial(judge, attributes=self._attributes, rng=self._rng, n_jobs=options.n_jobs)
        judged = by(solution, self._unweighted.observations, model=model)
        if (weights := tasks.sample_weights) is None:
            return solution, judged
        if judged.respondents.tastes is not None:
            return solution, replace(judged, respondents=judged.respondents.standing_for(weights))
        # They say whom each stands for, so their unit must not say how much was learned.
        tasks = tasks.weighted(np.full(len(tasks), len(tasks) / tasks.count))
        pooled = replace(self._answers, observations=tasks).for_pooling
        solution = solve(solution.problem.over(pooled), start=solution)
        return solution, by(solution, tasks, model=judged.respondents.name)

    @property
    def _attributes(self) -> Attributes:
        encoder = self._encoder
        n_own, is_sets = self._matrix.shape[1] - len(encoder.numeric), encoder.kind == "sets"
        groups = encoder.attribute_of * (not is_sets)
        are_coordinates = np.arange(n_own) >= n_own - self._encoder.n_coordinates
        return Attributes(
            self._matrix,
            np.r_[groups, groups.max(initial=-1) + 1 + are_coordinates],
            np.r_[encoder.numeric, np.zeros(n_own, dtype=bool)],
            are_levels=not is_sets,
            n_own=n_own,
        )

    def _discounted(self, judged: Judgement) -> Observations:
        if judged.respondents.are_pooled and judged.design_effect == 1:
            return self._answers.pairs
        return judged.discounted(self._answers.observations)

    def _for_pairs(self, solution: Solution, pairs: Observations) -> Solution:
        if pairs is solution.problem.observations:
            return solution
        return solve(solution.problem.over(pairs), start=solution)

    def _shaped_rival(self, solution: Solution, judged: Judgement) -> shapes.ShapeDraws | None:
        if (
            not self._may_have_shape
            or self._options.are_chosen
            or self._encoder.of_elements is not None  # a shape would ignore their attributes
            or self._matrix.nnz <= len(self._answers.things)  # lone elements have no shape
            or self._answers.observations.has_none
            or self._answers.observations.clusters is not None
            or self._matrix.shape[1] > limits.SHAPED_ELEMENTS
        ):
            return None
        problem = self._shape_problem(self._discounted(judged))
        solution = self._for_pairs(solution, problem.pairs)
        return shapes.rival_of(solution, problem, self._rng, self._options.n_jobs)

    def _with_shape(self, pairs: Observations, respondents: Respondents | None) -> Fitted:
        options, problem = self._options, self._shape_problem(pairs)
        additive = options.features.is_additive_for_shapes(None)
        draws = shapes.fit_shape(
            problem, options.shape, additive=additive, rng=self._rng, n_jobs=options.n_jobs
        )
        return self._of_draws(draws, respondents)

    def _shape_problem(self, pairs: Observations) -> shapes.ShapeProblem:
        words = cast(Sets, self._answers.things)._words
        typical, width = thinned(words, _TYPICAL_SETS), self._matrix.shape[1]
        return shapes.ShapeProblem(words, width, pairs, typical, self._options.likelihood)

    def _of_draws(self, draws: shapes.ShapeDraws, respondents: Respondents | None) -> Fitted:
        fitted = of_draws(draws, self._answers, self._encoder, self._options.shape)
        if respondents is None or respondents.are_pooled:
            return fitted
        return replace(fitted, respondents=respondents)


def _drifting(encoder: Encoder) -> range:
    """The columns of ids, of elements, or of items' own weights."""
    return encoder.own_columns if encoder.kind == "table" else range(encoder.width)


def of_draws(
    draws: shapes.ShapeDraws, answers: Answers, encoder: Encoder, shape: str | None
) -> Fitted:
    posterior, n_people = draws.for_results(), answers.observations.n_people
    everyone = Respondents.pooled(n_people, float(posterior.likelihood.threshold))
    return Fitted(answers, encoder, posterior, shape or "shaped", {}, everyone)
