"""Fitting recorded answers. Families race on held-out pairs, and the winner is sampled in full."""

from dataclasses import replace

import numpy as np

from ... import _core
from ..._base.types import Floats
from ..laplace import Solution, resolve
from ..posterior import Posterior
from ..priors import Drawn
from .families import MAX_ELEMENTS, Family, families, widest
from .sample import Sample, Schedule, Task, pair_losses

# Fewer pairs cannot tell families apart. More would make an unasked-for fit take minutes.
_FEWEST_PAIRS, _MOST_PAIRS = 200, 20_000
# A race sees at most this many pairs, and holds one in four out.
_RACED_PAIRS, _HELD_OUT = 2000, 4
# Steps of settling before each of the race's two judgements, and between the draws judged.
_FIRST_LEG, _SECOND_LEG, _BETWEEN_DRAWS, _N_JUDGED = 200, 500, 20, 5
# After the first leg, values that do have a shape had reached this share of the rival's skill.
_PROMISING = 0.85
# In standard errors, the lead that unseats a model. An additive one is plainer, and already beat
# the other rivals.
_LEAD, _LEAD_OVER_ADDITIVE = 0.5, 2.0
# Twice this effort gained under 0.2 points on generated values.
_N_CHAINS, _FULL = 4, Schedule(n_settling=1200, n_tuning=6, n_kept=24, n_leaps=25)


class _Race:
    def __init__(
        self, task: Task, entrants: list[Family], rng: np.random.Generator, n_jobs: int
    ) -> None:
        rows = rng.permutation(len(task.choices))[:_RACED_PAIRS]
        held, self.trained = np.split(rows, [len(rows) // _HELD_OUT])
        self.held, self._task = (
            task.choices[held],
            replace(task, choices=task.choices[self.trained]),
        )
        self._chains = _core.Chains(entrants, task.n_elements, int(rng.integers(2**63)))
        self._entrants, self._rng, self._n_jobs = entrants, rng, n_jobs

    def leg(self, n_steps: int) -> tuple[Family, Floats]:
        """The leading family, and its loss on each held-out pair."""
        task, parts, count = self._task, [], len(self._entrants)
        for steps in [n_steps] + [_BETWEEN_DRAWS] * (_N_JUDGED - 1):
            self._chains, sample = task.advance(
                self._chains, Schedule(steps), self._rng, self._n_jobs
            )
            parts.append(sample.drawn)
        drawn = Drawn.joined(parts)
        losses = [Sample(task, drawn[row::count], 1).losses(self.held) for row in range(count)]
        leader = int(np.argmin(np.sum(losses, axis=1)))
        return self._entrants[leader], losses[leader]


def _sample(task: Task, family: Family, rng: np.random.Generator, n_jobs: int) -> Sample:
    chains = _core.Chains([family] * _N_CHAINS, task.n_elements, int(rng.integers(2**63)))
    return task.advance(chains, _FULL, rng, n_jobs)[1]


def fit_shape(
    task: Task, shape: str, *, additive: bool, rng: np.random.Generator, n_jobs: int
) -> Sample:
    entrants, family = families(shape, additive=additive), widest(shape, additive=additive)
    if len(entrants) > 1 and len(task.choices) >= _FEWEST_PAIRS:
        family = _Race(task, entrants, rng, n_jobs).leg(_FIRST_LEG + _SECOND_LEG)[0]
    return _sample(task, family, rng, n_jobs)


def rival_of(
    solution: Solution, task: Task, rng: np.random.Generator, n_jobs: int
) -> Sample | None:
    """A shaped model, if one predicts held-out pairs better than the solution's model does."""
    if not _FEWEST_PAIRS <= len(task.choices) <= _MOST_PAIRS or task.n_elements > MAX_ELEMENTS:
        return None
    race, problem = _Race(task, families(None, additive=False), rng, n_jobs), solution.problem
    refit = resolve(replace(problem, likelihood=problem.likelihood[race.trained]), solution)
    posterior, (first, second) = Posterior.of(refit, exact=False), race.held.shown
    rows = problem.features[first] - problem.features[second]
    margins = posterior.mean(rows) + posterior.advantage
    to_beat = pair_losses(margins, posterior.variance(rows), race.held)

    guessing = np.log(2) * race.held.n_answers
    skill = guessing - race.leg(_FIRST_LEG)[1].sum()
    if not skill > max(0, _PROMISING * (guessing - to_beat.sum())):
        return None
    family, losses = race.leg(_SECOND_LEG)
    gains, lead = to_beat - losses, _LEAD_OVER_ADDITIVE if problem.prior.is_sparse else _LEAD
    if not gains.sum() > lead * gains.std() * np.sqrt(len(gains)):
        return None
    return _sample(task, family, rng, n_jobs)
