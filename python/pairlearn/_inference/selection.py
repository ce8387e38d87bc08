"""Choosing among priors by their evidence."""

from collections.abc import Iterable
from dataclasses import dataclass

from .._base.types import Matrix
from .laplace import PRECISE, ROUGH, Solution, solve
from .likelihoods import Likelihood
from .priors import Prior
from .problem import Belief, Problem

MAX_RIVAL_WIDTH = 1500
"""The most sparse features that are factored in order to be compared with a rival."""
# With no rival, conjugate gradients are the faster beyond this.
MAX_LONE_WIDTH = 300


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    prior: Prior
    charge: float = 0.0
    """In nats, for what was tuned. It makes the plainer model win a near tie."""
    has_rivals: bool = False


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
        problem = Problem.of(
            each.prior,
            inputs,
            likelihood,
            advantage=advantage,
            belief=belief,
            max_sparse_factor=MAX_RIVAL_WIDTH if each.has_rivals else MAX_LONE_WIDTH,
        )
        solution = solve(problem, tolerance=tolerance if best is None else ROUGH)
        score = solution.evidence - each.charge
        if best is None or score > evidence[best.name]:
            best = Selection(each.name, solution, evidence)
        evidence[each.name] = max(score, evidence.get(each.name, score))
    assert best is not None
    return best
