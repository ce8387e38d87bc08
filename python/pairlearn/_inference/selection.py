"""Choosing among priors by their evidence."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .._base.types import Ints, Matrix
from .laplace import PRECISE, Guess, Solution, guess_from, rival_tolerance, solve
from .likelihoods import Likelihood
from .priors import Ladder, Own, Prior, Size
from .problem import Belief, Problem
from .single import as_rival
from .task_problem import pose

MAX_RIVAL_WIDTH = 1500
"""The most sparse features that are factored in order to be compared with a rival."""
# With no rival, conjugate gradients are the faster beyond this.
MAX_LONE_WIDTH = 300
# In nats. Sparse random pairings can look like a ladder by chance.
_LADDER_CHARGE = 1.0
# In nats for each block, so that a size that does nothing is left out.
_SIZE_CHARGE = 2.0
# A curve in the size bends at no more places than this.
_MAX_BENDS = 8
# Beside a kernel, additive weights typically end with this share of their usual variance.
_LEFT_OVER = 0.15
# Opponents whose utilities have a variance below this were probably matched. A ladder then has a
# head start, since without one a wide field would be reported as level, with narrow intervals.
_MATCHED_VARIANCE, _LADDER_HEAD_START = 0.5, 4.0


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    prior: Prior
    charge: float = 0.0
    """In nats, for what was tuned. It makes the plainer model win a near tie."""
    has_rivals: bool = False
    variances: tuple[float | None, ...] = ()
    """For its first blocks, any that are known roughly. The others are then left little to do."""


@dataclass(frozen=True, eq=False)
class Selection:
    name: str
    solution: Solution
    evidence: dict[str, float]
    """For each model tried, its log marginal likelihood less its charge."""


def select(
    candidates: Iterable[Candidate],
    inputs: Matrix,
    likelihood: Likelihood,
    *,
    belief: Belief,
    advantage: bool = False,
    tolerance: float = PRECISE,
) -> Selection:
    """The first candidate is solved to `tolerance`, and its rivals roughly."""
    best, evidence = None, dict[str, float]()
    for each in candidates:
        problem = pose(
            each.prior,
            inputs,
            likelihood,
            advantage=advantage,
            belief=belief,
            max_sparse_factor=MAX_RIVAL_WIDTH if each.has_rivals else MAX_LONE_WIDTH,
        )
        if best is None:
            solution = solve(problem, tolerance=tolerance)
        else:
            problem, bar = as_rival(problem), evidence[best.name] + each.charge
            start = _guess(problem, each, best)
            solution = solve(problem, tolerance=rival_tolerance(problem), start=start, bar=bar)
        score = solution.evidence - each.charge
        if best is None or score > evidence[best.name]:
            best = Selection(each.name, solution, evidence)
        evidence[each.name] = max(score, evidence.get(each.name, score))
    assert best is not None
    return best


def _guess(problem: Problem, candidate: Candidate, best: Selection) -> Guess | None:
    """A rival starts from the margins of the best model so far."""
    if not problem.is_factored_pairs:
        return None
    if best.name == candidate.name:
        return guess_from(problem, best.solution, best.solution.variances)
    variances = problem.typical_variances()
    if problem.belief.known_scale is None:
        for block, variance in enumerate(candidate.variances):
            variances[block] = variance or _LEFT_OVER * variances[block]
    return guess_from(problem, best.solution, variances)


def _solved_like(plain: Problem, prior: Prior, inputs: Matrix, bar: float = -np.inf) -> Solution:
    """Under another prior, but by the same method, so that the evidence of the two compares."""
    problem = pose(
        prior,
        inputs,
        plain.likelihood,
        advantage=plain.advantage,
        belief=plain.belief,
        max_sparse_factor=prior.width * plain.factor,
    )
    return solve(problem, bar=bar)


def with_size(selection: Selection, additive: Prior, inputs: Matrix) -> Selection:
    """For sets: the additive model with a line in their size, or a curve, if the evidence wants."""
    plain, sizes = selection.solution.problem, inputs.sum(axis=1)
    if (sizes[plain.likelihood.first] == sizes[plain.likelihood.second]).all():
        return selection
    places = np.linspace(0, 1, _MAX_BENDS + 2)[1:-1]
    bends = np.unique(np.quantile(sizes, places, method="lower")).astype(np.int64)
    bends = bends[(bends > sizes.min()) & (bends < sizes.max())]
    # A line is a shared part of every weight, so that model is still additive.
    rivals = {"additive": additive + Prior.of(Size())}
    if len(bends):
        rivals["additive + size"] = rivals["additive"] + Prior.of(Size(tuple(bends.tolist())))
    evidence, best = dict(selection.evidence), selection
    to_beat = evidence[selection.name] if plain.factor else selection.solution.rough_evidence()
    for name, prior in rivals.items():
        solution = _solved_like(plain, prior, inputs, to_beat)
        score = solution.rough_evidence() - _SIZE_CHARGE * (len(prior.blocks) - 1)
        if plain.factor:
            evidence[name] = max(score, evidence.get(name, score))
        if score > to_beat:
            best, to_beat = Selection(name, solution, evidence), score
    return Selection(best.name, best.solution, evidence)


def with_ladder(selection: Selection, inputs: Matrix, flags: Ints) -> Selection:
    """Add a ladder to the chosen prior, if the evidence wants one. `flags` has, for each thing,
    an input that flags it alone."""
    plain = selection.solution.problem
    likelihood = plain.likelihood
    flagging = -1 if isinstance(plain.prior.blocks[-1], Own) else 0
    are_matched = bool(selection.solution.variances[flagging] < _MATCHED_VARIANCE)
    ladder = Ladder.of(likelihood.tally, flags, inputs.shape[1], suspected=are_matched)
    if ladder is None:
        return selection
    solution = _solved_like(plain, plain.prior + Prior.of(ladder), inputs)
    name = f"{selection.name} + ladder"
    score = solution.rough_evidence() + (_LADDER_HEAD_START if are_matched else -_LADDER_CHARGE)
    gain = score - selection.solution.rough_evidence()
    evidence = selection.evidence | {name: selection.evidence.get(selection.name, -np.inf) + gain}
    return Selection(name, solution, evidence) if gain > 0 else selection
