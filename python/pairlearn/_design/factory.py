"""The terms of a prior that suit some things and the answers about them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._base.types import Floats, Matrix
from .._data.observations import Observations
from .._data.things import Things
from .._model import limits
from .._model.design import is_too_wide
from .._model.matrices import is_thin
from .._model.terms import Columns, Kernel, Own, Prior, Products
from .inputs import Inputs

# Inducing points are picked from twice as many things, and from at least this many.
_FEWEST_TO_PICK_FROM = 500


@dataclass(frozen=True, eq=False)
class TermFactory:
    described: Things
    """All things whose attributes are known."""
    inputs: Inputs
    matrix: Matrix
    """A row for each thing compared. Columns past those of `inputs` flag items."""
    pairs: Observations
    own_share: float = 1.0
    max_inducing: int = limits.INDUCING_POINTS[1]

    @cached_property
    def attributes(self) -> Matrix:
        return self.matrix[:, : self.inputs.width]

    @property
    def additive(self) -> Prior:
        return Prior.of(Columns(0, self.inputs.width))

    @property
    def own(self) -> Prior:
        term = Own(self.inputs.width, self.matrix.shape[1], self.own_share)
        return Prior.of(term) if term.width else Prior()

    @property
    def room(self) -> int:
        """How many dense features fit beside the attributes."""
        taken = 0 if is_too_wide(self.attributes) else self.inputs.width
        return limits.DENSE_CELLS // max(len(self.pairs), self.matrix.shape[0]) - taken

    def products(self, basis: str, groups: list[tuple[int, ...]], *, centred: bool) -> Prior:
        """A term for the products of each degree, so that each is shrunk as it deserves."""
        centre = self.attributes.mean(axis=0) if centred else np.zeros(self.inputs.width)
        prior = Prior()
        for size in sorted(set(map(len, groups))):
            term = Products(basis, [group for group in groups if len(group) == size], centre)
            prior += self.additive if basis == "and" and size == 1 else Prior.of(term)
        return prior if groups else self.additive

    @property
    def n_inducing(self) -> int:
        affordable = int(np.sqrt(limits.HESSIAN_COST / max(1, len(self.pairs))))
        return max(limits.INDUCING_POINTS[0], min(self.max_inducing, affordable, self.room))

    @cached_property
    def are_alike(self) -> bool:
        """Whether things have enough in common for inducing points to say something of the rest.
        Ids do not, nor do small teams among thousands of players."""
        if self.inputs.encoding.kind == "ids" or not self.attributes.nnz:
            return False
        shares = np.bincount(self.attributes.indices) / self.attributes.nnz
        most = max(limits.FACTORED_SPARSE, limits.RARE_COLUMNS_A_POINT * self.n_inducing)
        return not is_thin(self.attributes) or bool(1 / (shares @ shares) <= most)

    def kernel(self, scales: Floats, rng: np.random.Generator) -> Prior:
        # An element that was in every bundle, or in none, must not move a new one away from them.
        varies = self.attributes.max(axis=0).toarray() > self.attributes.min(axis=0).toarray()
        rows = rng.permutation(self.matrix.shape[0])[
            : max(2 * self.n_inducing, _FEWEST_TO_PICK_FROM)
        ]
        return Prior.of(
            Kernel.at_some_of(self.attributes[rows], scales * varies.ravel(), self.n_inducing)
        )
