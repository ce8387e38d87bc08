"""Questions from a slate: a belief about a few hundred things that follows answers at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import _core
from .._base.types import Floats, Ints, Matrix
from .._inference.matrices import dense
from .._inference.posterior import Posterior
from .engine import Pair
from .rules.base import as_pairs
from .rules.informative import n_probes, probes

MAX_SEATS = 200
"""An answer and a question each cost the square of this, which is some tens of microseconds."""
# Seats are drawn from among so many things, by their uncertainty.
_CONSIDERED = 5000
# The best pair is nearly always new. Where it is not, lists grow by this factor.
_FIRST_LOOK, _GROWTH = 4, 8


class Plan(NamedTuple):
    rows: Ints
    means: Floats
    covariance: Floats
    has_own_weights: bool

    @classmethod
    def of(cls, posterior: Posterior, features: Matrix, rng: np.random.Generator) -> "Plan":
        count = features.shape[0]
        rows = np.arange(count)
        if count > MAX_SEATS:
            rows = rng.permutation(count)[:_CONSIDERED]
            some = features[rows]
            doubts = posterior.variance(some, some.mean(axis=0)) + posterior.unexpressed(some)
            rows = rows[np.argsort(-doubts * rng.exponential(size=len(rows)))[:MAX_SEATS]]
        features, root = features[rows], posterior.root
        loadings = features * root if root.ndim == 1 else features @ root
        covariance = dense(loadings @ loadings.T) + np.diag(posterior.unexpressed(features))
        return cls(rows, posterior.mean(features), covariance, posterior.width >= count)

    def slate(self) -> _core.Slate:
        return _core.Slate(self.means, self.covariance)


def ranked(
    slate: _core.Slate, size: int, turns: range, rng: np.random.Generator, *, with_probes: bool
) -> Iterator[Pair]:
    """Every pair of its `size` seats, the most informative first."""
    if with_probes and (count := n_probes(turns, size)):
        yield from as_pairs(*probes(np.argsort(-slate.means()), count, rng))
    done, wanted, seed = 0, _FIRST_LOOK * len(turns), int(rng.integers(2**63))
    while len(pairs := slate.best_pairs(wanted, seed)) > done:
        yield from pairs[done:]
        done, wanted = len(pairs), _GROWTH * wanted
