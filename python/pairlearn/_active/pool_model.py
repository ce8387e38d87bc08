"""The model of a pool under the noisy strategies, as a function of the answers alone."""

from dataclasses import replace

import numpy as np

from .._base.types import Floats, Matrix, Told
from .._data.tally import Tally
from .._data.things import Table, Things
from .._design.design import Design
from .._design.inputs import Inputs
from .._design.maps import Map
from .._inference import agreement
from .._inference.laplace import ROUGH, Solution, resolve, solve
from .._inference.likelihoods import Likelihood, Logistic
from .._inference.posterior import Posterior
from .._inference.priors import Own, Prior
from .._inference.problem import MAX_DENSE_CELLS, Problem
from .._inference.selection import MAX_LONE_WIDTH, select
from .rules import Rule

# A kernel with more anchors, or a dense model with more own weights, would make a person wait.
_MAX_ANCHORS, _MAX_OWNERS = 150, 200
# Fewer answers cannot tell one model from another.
_FIRST_CHECKPOINT = 12
# Attributes are expected to explain most of the worth, or they would not have been given.
_OWN_SHARE = 0.1
# Variances of own worth that are tried in turn, until consistent answers are all followed.
_YIELDING_VARIANCES = 4.0 ** np.arange(9)
# The variances of utility that `across_scales` takes as equally likely beforehand: from answers
# that are never wrong to ones that no study could tell from coin flips.
_SCALES = np.exp(np.arange(7, -8, -1))
# A scale whose evidence is this many nats below the best has no weight left, nor have lower ones.
_NEGLIGIBLE = 15


def last_checkpoint(n_answers: int) -> int:
    """The model is chosen afresh each time the answers have grown by a third."""
    checkpoint, following = 0, _FIRST_CHECKPOINT
    while following <= n_answers:
        checkpoint, following = following, following * 4 // 3
    return checkpoint


class PoolModel:
    def __init__(self, things: Things, features: Map, rule: Rule, seed: int) -> None:
        self._rule, self._seed, self._size = rule, seed, len(things)
        self.inputs = Inputs.of(things, standardize=not features.takes_similarities)
        self._matrix = self.inputs.encode(things, "things").matrix
        self._design = Design(things, self.inputs, self._matrix, _MAX_ANCHORS)
        self._menu = features.menu(self._design)
        self._allows_own = features.is_open
        self._n_distinct = len(things._distinct()[0]) if isinstance(things, Table) else len(things)
        self._chosen: tuple[Told, Solution] | None = None

    def likelihood(self, answers: Told) -> Likelihood:
        a, b, signs = np.array(answers, np.int64).reshape(-1, 3).T
        return Logistic(Tally.of_pairs(a, b, (signs + 1) / 2, np.ones(len(a)), self._size))

    def solve(self, answers: Told) -> Solution:
        likelihood, belief = self.likelihood(answers), self._rule.belief
        if self._rule.explores and (unsure := self._menu.for_search(likelihood)):
            if self.has_twins:
                return solve(self._problem_with_own(unsure.prior, likelihood), tolerance=ROUGH)
            found = select([unsure], self._matrix, likelihood, belief=belief, tolerance=ROUGH)
            return found.solution
        # Fits start from the checkpoint and not from the last question's, so that a resumed run
        # gets the same bits.
        early = answers[: last_checkpoint(len(answers))]
        if self._chosen is None or self._chosen[0] != early:
            self._chosen = early, self._choose(early)
        start = self._chosen[1]
        return resolve(replace(start.problem, likelihood=likelihood), start)

    @property
    def has_twins(self) -> bool:
        """Whether enough things have equal attributes that own weights must tell them apart."""
        least_twins = 1 if self._size <= _MAX_OWNERS else self._size / 2
        return self._allows_own and self._size - self._n_distinct >= least_twins

    def _choose(self, answers: Told) -> Solution:
        likelihood, rng = (
            self.likelihood(answers),
            np.random.default_rng([self._seed, len(answers)]),
        )
        if self.has_twins and self._size > _MAX_OWNERS:
            return solve(self._problem_with_own(self._design.additive, likelihood))
        candidates = self._menu.candidates(likelihood, rng)
        plain = select(candidates, self._matrix, likelihood, belief=self._rule.belief).solution
        if not self.has_twins and not self._may_add_own(plain):
            return plain
        rival = solve(self._problem_with_own(plain.problem.prior, likelihood), tolerance=ROUGH)
        return rival if self.has_twins or rival.evidence > plain.evidence else plain

    def _may_add_own(self, plain: Solution) -> bool:
        """Own worth shows only in things that are compared more than once."""
        problem = plain.problem
        return (
            self._allows_own
            and self.inputs.encoding.kind != "ids"
            and problem.factor
            and self._size * (problem.prior.width + _MAX_OWNERS) <= MAX_DENSE_CELLS
            and len(problem.likelihood) >= max(1, agreement.n_compared(problem.likelihood.tally))
        )

    def _problem_with_own(self, prior: Prior, likelihood: Likelihood) -> Problem:
        """In a large pool the things compared most have own weights, unless all have twins."""
        from scipy import sparse

        counts = np.bincount(np.concatenate(likelihood.tally.shown), minlength=self._size)
        is_for_all = prior.is_sparse and (self.has_twins or self.inputs.encoding.kind == "ids")
        owners = np.sort(np.argsort(-counts, kind="stable")[: None if is_for_all else _MAX_OWNERS])
        flags = sparse.eye_array(self._size, format="csc")[:, owners]
        own = Own(self.inputs.width, self.inputs.width + len(owners), _OWN_SHARE)
        return Problem.of(
            prior + Prior.of(own),
            sparse.hstack([self._matrix, flags], format="csr"),
            likelihood,
            advantage=False,
            belief=self._rule.belief,
            max_sparse_factor=MAX_LONE_WIDTH + _MAX_OWNERS,
        )

    def following(self, solution: Solution) -> Solution:
        """The solution with as little more own worth as makes it follow every answer, if they
        never contradict each other and are enough to have shown noise."""
        problem = solution.problem
        tally = problem.likelihood.tally
        if (
            not self._allows_own
            or len(tally) < agreement.n_compared(tally)
            or self._size * (problem.prior.width + _MAX_OWNERS) > MAX_DENSE_CELLS
            or not _n_overruled(solution)
            or not agreement.uncontradicted(tally, self._size)[np.not_equal(*tally.wins)].all()
        ):
            return solution
        blocks = [block for block in problem.prior.blocks if not isinstance(block, Own)]
        yielding = self._problem_with_own(Prior.of(*blocks), problem.likelihood)
        attempt = replace(solution, weights=np.zeros(yielding.n_weights))
        for variance in _YIELDING_VARIANCES:
            variances = np.r_[solution.variances[: len(blocks)], variance]
            attempt = resolve(yielding, replace(attempt, variances=variances))
            if not _n_overruled(attempt):
                return attempt
        return solution

    def across_scales(self, solution: Solution) -> list[tuple[float, Solution]]:
        """Fits under narrower and wider priors, each with its probability. The rule's own belief
        leans towards little noise, which suits questions but not a claim of certainty."""
        from scipy.special import softmax

        problem, fit, fits, scores = solution.problem, solution, [], []
        size = problem.belief.variance * (solution.variances / problem.typical_variances()).sum()
        for scale in _SCALES:
            fit = resolve(problem, replace(fit, variances=solution.variances * scale / size))
            fits.append(fit)
            scores.append(fit.evidence)
            if scores[-1] < max(scores) - _NEGLIGIBLE:
                break
        # Coin flips, which settle nothing, start as likely as all the scales together.
        flips = np.log(len(_SCALES)) - problem.likelihood.loss(np.zeros(len(problem.likelihood)))
        return list(zip(softmax([*scores, flips])[:-1].tolist(), fits, strict=True))

    def utilities_of(self, inputs: Matrix, solution: Solution) -> Floats:
        """For things outside the pool, whose own worth is unknown."""
        from scipy import sparse

        posterior = Posterior.of(solution, exact=False)
        n_owners = sum(block.width for block in posterior.prior.blocks if isinstance(block, Own))
        no_flags = sparse.csr_array((inputs.shape[0], n_owners))
        return posterior.utilities(sparse.hstack([inputs, no_flags], format="csr"))


def _n_overruled(solution: Solution) -> int:
    utilities = solution.problem.features @ solution.weights
    return int(agreement.overruled(solution.problem.likelihood.tally, utilities).sum())
