"""Running the chains for a population's tastes, and summing up their draws."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import _core
from ..._base.progress import progress_bar
from ..._base.types import Floats, Ints, Matrix
from ..._data.observations import Observations
from ..matrices import dense
from ..mixing import Mixing, mixing
from .population import N_IMAGINED, Population
from .tastes import Tastes

_N_CHAINS = 8
# Warming up goes in windows, after each of which the step is fitted. Carelessness is allowed for
# only once tastes have formed.
_WINDOWS, _CARELESS_FROM = (10, 20, 40, 50, 50, 50), 4
# Friction is high at first, to shed the energy of a poor start.
_FIRST_FRICTION, _FRICTIONS = 0.5, (0.03, 0.25)
# A round looks at the chains so many times, this many steps apart. Rounds are added, up to a limit,
# while the chains' means differ by more than this share of the variance of a utility.
_N_LOOKS, _STEPS_A_LOOK, _MAX_ROUNDS, _AGREED = 80, 5, 6, 0.2
# A study is held to a quarter of that while its rounds have cost no more than one on so many slots.
_CHEAP_SLOTS = 8000
# Each chain keeps at most so many whole draws, or as few as the second number to fit the third.
_MOST_KEPT, _FEWEST_KEPT, _KEPT_NUMBERS = 40, 4, 50_000_000
# Agreement is checked on this many things.
_CHECKED_THINGS = 200


@dataclass(frozen=True, eq=False)
class Careless:
    """What is known beforehand of answers that ignore the things."""

    losses: Floats
    """Each person's."""
    surprises: Floats
    """One over each answer's chance, given the person's other answers."""


@dataclass(frozen=True, eq=False)
class TasteDraws:
    tastes: Tastes
    coordinates: Floats
    """Many more draws than `tastes` has, a column each."""
    threshold_scale: float
    left_out_losses: Floats
    """Each answer's loss when its respondent is known from their other answers."""
    between_chains: float
    """The share of a typical utility's variance that lies between chains."""
    mixing: Mixing


def _native(matrix: Matrix) -> tuple[Ints, Ints, Floats, int]:
    starts, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    return starts, columns, matrix.data.astype(np.float64), matrix.shape[1]


class Sampler:
    def __init__(
        self,
        population: Population,
        tasks: Observations,
        thresholds: Floats,
        careless: Careless,
        variables: Floats,
        rng: np.random.Generator,
        n_jobs: int,
    ) -> None:
        from scipy import sparse

        self._population, self._tasks, self._careless = population, tasks, careless
        self._met, (axes, shared, offsets) = population.met(tasks), population.shared()
        (settings, means), rank = population.settings, population.rank
        self._variables = np.vstack([variables, np.zeros((N_IMAGINED, variables.shape[1]))])
        n_by_trait = len(population.groups) * (rank + variables.shape[1])
        self._ends = np.cumsum([axes.shape[1], settings.shape[1], n_by_trait])
        self._starts = (
            self._ends[-1] + self._met.indptr + (rank + 1) * np.arange(len(self._met.indptr))
        )
        start = rng.standard_normal((self._starts[-1], _N_CHAINS))
        start[: self._ends[0]] = population.basis.start[:, None]
        start[self._ends[0] : self._ends[1]] *= 0.3
        start[self._ends[1] + len(population.groups) * rank :] *= 0.3
        people = np.searchsorted(tasks.people, np.arange(len(self._starts))).astype(np.int64)
        covariates = _native(sparse.csr_array(tasks.covariate_matrix))
        link, levels = population.problem.likelihood.native, tasks.levels.astype(np.int64)
        matrices = axes, shared, population.traits, self._met, settings
        self.chains = _core.TasteChains(
            (tasks.starts, levels, people, tasks.things, covariates, link),
            (tasks.weights, thresholds, np.r_[careless.losses, np.zeros(N_IMAGINED)]),
            tuple(map(_native, (*matrices, sparse.csr_array(self._variables)))),
            (offsets, rank, means),
            start.ravel(),
            int(rng.integers(2**63)),
            n_jobs,
        )
        checked = dense(shared[: tasks.n_things : 1 + tasks.n_things // _CHECKED_THINGS] @ axes)
        self._checked = checked - checked.mean(axis=0)

    def run(self) -> TasteDraws:
        with progress_bar("sampling tastes", sum(_WINDOWS) + _N_LOOKS * _STEPS_A_LOOK) as report:
            friction = self._warm_up(report)
            return self._draw(friction, lambda done: report(sum(_WINDOWS) + done))

    def _warm_up(self, report: Callable[[int], object]) -> float:
        """Returns the friction that suits the slowest motion: that of everyone's taste against
        the population's mean, which is the slower the better each person is known."""
        chains, friction, done = self.chains, _FIRST_FRICTION, 0
        for window, n_steps in enumerate(_WINDOWS):
            if window == _CARELESS_FROM:
                chains.allow_careless()
                mass = np.quantile(chains.mass()[self._ends[2] :], 0.8)
                friction = float(np.clip(1 / (2 * np.sqrt(mass)), *_FRICTIONS))
            for _ in range(n_steps // _STEPS_A_LOOK):
                chains.advance(_STEPS_A_LOOK, friction, True)
                report(done := done + _STEPS_A_LOOK)
            chains.fit_step()
        return friction

    def _draw(self, friction: float, report: Callable[[int], object]) -> TasteDraws:
        size, tasks = int(self._starts[-1]), self._tasks
        n_kept = int(np.clip(_KEPT_NUMBERS // (size * _N_CHAINS), _FEWEST_KEPT, _MOST_KEPT))
        kept, looks = np.empty((size, n_kept, _N_CHAINS), np.float32), []
        attentive, surprises = np.zeros(len(self._starts) - 1), np.zeros(len(tasks))
        for round_ in range(_MAX_ROUNDS):
            for look in range(_N_LOOKS):
                chances, weights = self.chains.advance(_STEPS_A_LOOK, friction, False)
                attentive += chances
                surprises += weights
                looks.append(self.chains.position(self._ends[0]))
                # A later round replaces its share of the whole draws.
                place = look * n_kept // _N_LOOKS
                if (look + 1) * n_kept // _N_LOOKS > place and place % (round_ + 1) == 0:
                    kept[:, place] = self.chains.position(size)
                report((look + 1) * _STEPS_A_LOOK)
            is_cheap = (round_ + 2) * len(tasks.things) <= _CHEAP_SLOTS
            if (between_chains := self._between_chains(np.array(looks))) < _AGREED / (
                1 + 3 * is_cheap
            ):
                break
        attentive /= len(looks)
        surprises = (
            surprises / len(looks) + (1 - attentive[tasks.people]) * self._careless.surprises
        )
        tastes, threshold_scale = self._tastes(kept.reshape(size, -1), attentive)
        coordinates = np.hstack(looks).astype(np.float64)
        agreement = between_chains, mixing((self._checked @ np.array(looks)).transpose(1, 2, 0))
        return TasteDraws(tastes, coordinates, threshold_scale, np.log(surprises), *agreement)

    def _between_chains(self, looks: Floats) -> float:
        utilities = self._checked @ looks
        between = utilities.mean(axis=0).var(axis=1, ddof=1)
        return float(np.mean(between / np.maximum(utilities.var(axis=(0, 2)), 1e-12)))

    def _tastes(self, draws: Any, attentive: Floats) -> tuple[Tastes, float]:
        population, met, starts = self._population, self._met, self._starts[:-1]
        width, rank, (matrix, means) = len(population.groups), population.rank, population.settings
        coordinates, numbers, loadings, _ = np.split(draws, self._ends)
        logs, skews = np.split(
            (matrix @ numbers + means[:, None]).astype(np.float32), [len(means) - width]
        )
        spreads, rows, factors, others = np.split(np.exp(logs), np.cumsum([width, width, rank]))
        gain_spread, _, threshold_scale, _ = others
        people = np.repeat(np.arange(len(starts)), np.diff(met.indptr))
        basis = population.basis
        loadings, shifts = np.split(loadings, [width * rank])
        loadings = loadings.reshape(width, rank, draws.shape[1]).swapaxes(0, 1)
        n_known = self._variables.shape[1]
        # Room for the variables is taken with the scores, which are too many to copy again.
        scores = draws[starts + np.r_[:rank, np.zeros(n_known, np.int64)][:, None]]
        scores[rank:] = self._variables.T[..., None]
        tastes = Tastes(
            population.mapping,
            (basis.fixed[:, None] + basis.axes @ coordinates).astype(np.float32),
            np.vstack([loadings * rows * factors[:, None], shifts.reshape(n_known, *rows.shape)]),
            spreads,
            skews,
            scores,
            np.exp(gain_spread * (draws[starts + rank] - gain_spread / 2)),
            people * width + met.indices,
            draws[(starts + rank + 1 - met.indptr[:-1])[people] + np.arange(met.nnz)],
            attentive,
        )
        return tastes, float(threshold_scale.mean())
