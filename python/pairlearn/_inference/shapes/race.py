"""Fitting recorded answers. Families race on held-out pairs, and the winner is sampled in full."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._base.types import Floats
from ..._data.tally import Tally
from ..laplace import ROUGH, Solution, resolve, rival_tolerance
from ..posterior import Posterior
from ..priors import Drawn
from .families import MAX_ELEMENTS, Family, families, widest
from .sample import Sample, Schedule, Task


class _Leg(NamedTuple):
    n_settling: int
    n_draws: int
    between_draws: int


# Fewer pairs cannot tell families apart. More would make an unasked-for fit take minutes.
_FEWEST_PAIRS, _MOST_PAIRS = 200, 20_000
# A race sees at most this many pairs, and holds one in four out.
_RACED_PAIRS, _HELD_OUT = 2000, 4
# Short heats come first, so that values with no shape cost little.
_HEATS, _FINAL = (_Leg(70, 2, 20), _Leg(70, 4, 40)), _Leg(160, 12, 40)
# To go on after each heat, a shape needs more than this share of the chosen model's skill.
_PROMISING = 0.7, 0.9
# A few hundred pairs can hide a real lead. So the surer sign of a shape is that draws explain the
# training answers better by this many nats each, while held-out pairs do not speak against it.
_CLOSER_FIT = 0.025
# In standard errors: the held-out lag that speaks against it, and the lead that is enough by itself
# to unseat a model that is not additive.
_MARGIN = 0.5
# A model with a loss below this gets 97 pairs in 100 right, and leaves little to find.
_NEARLY_PERFECT = 0.06
# Enough to average a chance over a normal margin.
_N_NORMAL_DRAWS = 64
# Settling finds the needs, which takes longest. Four chains are enough to notice a dispute.
_N_CHAINS, _FULL = 4, Schedule(n_settling=1200, n_tuning=6, n_kept=24, n_leaps=25)


class _Score(NamedTuple):
    held_out: Floats
    """The log loss of each pair."""
    training: Callable[[], float]
    """A draw's typical log loss on an answer that it was fitted to. Only a final needs it."""


def _losses(chances: Floats, tally: Tally) -> Floats:
    """The chances are the first side's, with a row for each pair."""
    logs = np.log(np.maximum([chances.T, 1 - chances.T], np.finfo(float).eps))
    return -(logs[0] * tally.wins[0] + logs[1] * tally.wins[1])


class _Race:
    def __init__(
        self, task: Task, entrants: list[Family], rng: np.random.Generator, n_jobs: int
    ) -> None:
        rows = rng.permutation(len(task.tally))[:_RACED_PAIRS]
        held, self._trained = np.split(rows, [len(rows) // _HELD_OUT])
        self._held, self._task = task.tally[held], replace(task, tally=task.tally[self._trained])
        self._chains = _core.Chains(entrants, task.n_elements, int(rng.integers(2**63)))
        self._entrants, self._rng, self._n_jobs = entrants, rng, n_jobs

    def _score(self, margins_of: Callable[[Tally], Floats]) -> _Score:
        from scipy.special import expit

        def training() -> float:
            trained = self._task.tally
            by_draw = _losses(expit(margins_of(trained)), trained).sum(axis=1)
            return float(np.median(by_draw) / trained.n_answers)

        return _Score(_losses(expit(margins_of(self._held)).mean(axis=1), self._held), training)

    def score_of(self, solution: Solution) -> _Score:
        problem = solution.problem
        trained = replace(problem, likelihood=problem.likelihood[self._trained])
        tolerance = rival_tolerance(problem) if problem.is_rough else ROUGH
        refit = resolve(trained, solution, tolerance=tolerance)
        posterior = Posterior.of(refit, exact=False)

        def margins_of(tally: Tally) -> Floats:
            # Normal draws would wrong an additive model that gets every training answer right.
            is_exact = tally is not self._held and problem.prior.is_sparse
            rows = problem.features[tally.shown[0]] - problem.features[tally.shown[1]]
            spreads = np.sqrt(posterior.variance(rows))[:, None] * (not is_exact)
            noise = self._rng.standard_normal((len(tally), _N_NORMAL_DRAWS))
            return posterior.mean(rows)[:, None] + posterior.advantage + spreads * noise

        return self._score(margins_of)

    def skill(self, score: _Score) -> float:
        """How far the loss on a held-out answer is below a coin's."""
        return float(np.log(2) - score.held_out.sum() / self._held.n_answers)

    def leg(self, leg: _Leg) -> tuple[Family, _Score]:
        """The leading family, and its score."""
        task, parts, count = self._task, [], len(self._entrants)
        for steps in [leg.n_settling] + [leg.between_draws] * (leg.n_draws - 1):
            self._chains, sample = task.advance(
                self._chains, Schedule(steps), self._rng, self._n_jobs
            )
            parts.append(sample.drawn)
        drawn = Drawn.joined(parts)
        scores = [self._score(Sample(task, drawn[row::count], 1).margins) for row in range(count)]
        leader = int(np.argmin([score.held_out.sum() for score in scores]))
        return self._entrants[leader], scores[leader]


def _sample(task: Task, family: Family, rng: np.random.Generator, n_jobs: int) -> Sample:
    chains = _core.Chains([family] * _N_CHAINS, task.n_elements, int(rng.integers(2**63)))
    return task.advance(chains, _FULL, rng, n_jobs)[1]


def fit_shape(
    task: Task, shape: str, *, additive: bool, rng: np.random.Generator, n_jobs: int
) -> Sample:
    entrants, family = families(shape, additive=additive), widest(shape, additive=additive)
    if len(entrants) > 1 and len(task.tally) >= _FEWEST_PAIRS:
        race = _Race(task, entrants, rng, n_jobs)
        for heat in _HEATS:
            race.leg(heat)
        family = race.leg(_FINAL)[0]
    return _sample(task, family, rng, n_jobs)


def can_race(tally: Tally, n_elements: int) -> bool:
    return _FEWEST_PAIRS <= len(tally) <= _MOST_PAIRS and n_elements <= MAX_ELEMENTS


def rival_of(
    solution: Solution, task: Task, rng: np.random.Generator, n_jobs: int
) -> Sample | None:
    """A shaped model, if one predicts held-out pairs better than the solution's model does."""
    race = _Race(task, families(None, additive=False), rng, n_jobs)
    skills: Iterator[float] = (race.skill(race.leg(heat)[1]) for heat in _HEATS)
    if solution.problem.is_rough:
        # Such a refit is costly, and often needless. The evidence sums the loss of each answer
        # given only those before it, so it understates the skill that the refit would show.
        least_skill = np.log(2) + solution.evidence / task.tally.n_answers
        if not (first := next(skills)) > max(0, _PROMISING[0] * least_skill):
            return None
        skills = chain([first], skills)
    to_beat = race.score_of(solution)
    if np.log(2) - race.skill(to_beat) < _NEARLY_PERFECT:
        return None
    for skill, share in zip(skills, _PROMISING, strict=True):
        if not skill > max(0, share * race.skill(to_beat)):
            return None
    family, score = race.leg(_FINAL)
    gains, is_additive = to_beat.held_out - score.held_out, solution.problem.prior.is_sparse
    margin = _MARGIN * gains.std() * np.sqrt(len(gains))
    if score.training() < to_beat.training() - _CLOSER_FIT:
        margin = -margin
    elif is_additive:
        return None
    return _sample(task, family, rng, n_jobs) if gains.sum() > margin else None
