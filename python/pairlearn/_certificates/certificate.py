"""A model together with the margin below which it abstains."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from .._base.types import PathLike, Signs, State
from .._base.validation import number, whole_number
from .._store import archive
from .scorers import Scorer, scorer_from_state


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """A model that decides only the pairs on which its error is bounded. Made by `certify`.

    It keeps the model as it was then, whatever that learns later.

    Attributes:
        risk: At most this share of the random pairs that it decides are wrong.
        confidence: The chance, over the draw of the checks, that this promise is true.
        threshold: The least margin that it decides, in the model's own units of utility. It is
            infinite if nothing could be certified.
        decided: The share of random pairs that it decides, estimated from those that were drawn.
        n_checks: The answers that were used.
        n_things: If the promise covers only pairs of the things that were checked, their number.
            It is None if the promise covers new things that are drawn as those were.
    """

    _KIND: ClassVar[str] = "Certificate"

    _scorer: Scorer
    risk: float
    confidence: float
    threshold: float
    decided: float
    n_checks: int
    n_things: int | None

    def compare(self, first: Any, second: Any) -> Signs:
        """+1 where the first thing is better, -1 where the second is, and 0 where it abstains."""
        leads = self._scorer.leads(first, second)
        return (np.sign(leads) * (np.abs(leads) >= self.threshold)).astype(np.int8)

    def save(self, path: PathLike) -> None:
        """Write it, with its model and none of the checks, to a file for `pairlearn.load`."""
        state = {name: value for name, value in vars(self).items() if name != "_scorer"}
        state["threshold"] = None if self.threshold == math.inf else self.threshold
        state["scorer"] = self._scorer.state()
        archive.write(path, self._KIND, state, private=self._scorer.is_private)

    @classmethod
    def _from_state(cls, state: State) -> Self:
        threshold, n_things = state["threshold"], state["n_things"]
        return cls(
            scorer_from_state(state["scorer"]),
            risk=number(state["risk"], "risk", "(0, 1)"),
            confidence=number(state["confidence"], "confidence", "(0, 1)"),
            threshold=math.inf if threshold is None else number(threshold, "threshold", "(0, inf)"),
            decided=number(state["decided"], "decided", "[0, 1]"),
            n_checks=whole_number(state["n_checks"], "n_checks"),
            n_things=None if n_things is None else whole_number(n_things, "n_things"),
        )

    def __repr__(self) -> str:
        if self.threshold == math.inf:
            return f"<Certificate: decides nothing at a risk of {100 * self.risk:g}%>"
        among = "" if self.n_things is None else f" of {self.n_things:,} things"
        return (
            f"<Certificate: decides {self.decided:.0%} of pairs{among}, at most "
            f"{100 * self.risk:g}% of those wrongly, with {100 * self.confidence:g}% confidence>"
        )
