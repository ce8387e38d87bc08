"""Things as a matrix of inputs, and the blocks of priors that suit it."""

from dataclasses import dataclass

import numpy as np

from .._base.types import Floats, Matrix
from .._data.things import Things
from .._inference.likelihoods import Likelihood
from .._inference.priors import Columns, Kernel, Own, Prior, Products
from .._inference.problem import MAX_DENSE_CELLS
from .inputs import Inputs

MIN_ANCHORS = 64
"""With fewer, a kernel is no better than the additive model."""
# Multiplications for one Hessian, which set how many anchors a kernel gets.
_HESSIAN_COST = 8e8
# Anchors are picked from twice as many things, and from at least this many.
_MIN_ANCHOR_CANDIDATES = 500


@dataclass(frozen=True, eq=False)
class Design:
    described: Things
    """All things whose attributes are known."""
    inputs: Inputs
    matrix: Matrix
    """A row for each thing. Columns past those of `inputs` flag items with weights of their own."""
    max_anchors: int = 800

    @property
    def attributes(self) -> Matrix:
        return self.matrix[:, : self.inputs.width]

    @property
    def additive(self) -> Prior:
        return Prior.of(Columns(0, self.inputs.width))

    @property
    def own(self) -> Prior:
        block = Own(self.inputs.width, self.matrix.shape[1])
        return Prior.of(block) if block.width else Prior()

    def room(self, likelihood: Likelihood) -> int:
        """How many dense features fit beside the inputs."""
        n_things, width = self.matrix.shape
        return int(MAX_DENSE_CELLS // max(len(likelihood), n_things) - width)

    def products(self, basis: str, groups: list[tuple[int, ...]], *, centred: bool) -> Prior:
        """A block for the products of each degree, so that each is shrunk as it deserves."""
        centre = self.attributes.mean(axis=0) if centred else np.zeros(self.inputs.width)
        prior = Prior()
        for size in sorted(set(map(len, groups))):
            block = Products(basis, [group for group in groups if len(group) == size], centre)
            prior += self.additive if basis == "and" and size == 1 else Prior.of(block)
        return prior if groups else self.additive

    def kernel(self, scales: Floats, likelihood: Likelihood, rng: np.random.Generator) -> Prior:
        affordable = int(np.sqrt(_HESSIAN_COST / max(1, len(likelihood))))
        most = max(MIN_ANCHORS, min(self.max_anchors, affordable, self.room(likelihood)))
        # Things that were compared come first, then others that may be asked about later.
        compared = np.isin(np.arange(self.matrix.shape[0]), [likelihood.first, likelihood.second])
        order = np.argsort(rng.random(len(compared)) - compared)
        rows = order[: max(2 * most, _MIN_ANCHOR_CANDIDATES)]
        # An element that was in every bundle, or in none, must not move a new one away from them.
        varies = self.attributes.max(axis=0).toarray() > self.attributes.min(axis=0).toarray()
        scales = scales * varies.ravel()
        return Prior.of(Kernel.anchored(self.attributes[rows].toarray(), scales, most))
