"""From a `features` argument and the answers to a fitted list of blocks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.types import Floats
from .._data.things import Things
from .._design.embedding import similarity_basis
from .._design.encoding import centre_and_spread
from .._design.inputs import Inputs
from ..errors import InputError
from ..features import RBF, Interactions, Linear, Polynomial, Precomputed
from .blocks import Block, Columns, Kernel, Matrix, Products, Projected, dense, side_by_side
from .kernels import check_cells, median_distance, product_terms
from .laplace import MAX_DENSE, Problem, Solution, Tally, solve
from .relevance import learn_scales

# "auto" tries the richer models only within these sizes.
_MAX_RICH_INPUTS, _MAX_RICH_WIDTH, _MAX_RICH_CELLS = 300, 1500, 60_000_000
_MAX_PRODUCTS = 600
# Multiplications for one Hessian, which set how many anchors a kernel gets.
_HESSIAN_COST = 8e8
_FEW_THINGS = 500


@dataclass(frozen=True, eq=False)
class Choice:
    name: str
    blocks: list[Block]
    solution: Solution
    evidence: dict[str, float]
    """For each model tried, its log marginal likelihood less a charge for what was tuned."""


@dataclass(eq=False)
class Selector:
    """Fits models to answers about the rows of `matrix`.

    Columns of `matrix` past those of `inputs` flag single items, which get weights of their own.
    """

    things: Things
    inputs: Inputs
    matrix: Matrix
    features: Any
    advantage: bool = False
    max_anchors: int = 800
    belief: tuple[float, float] = (4.0, 2.0)
    """See `Problem.belief`."""

    def __post_init__(self) -> None:
        is_plain = self.features in (None, "auto") or isinstance(self.features, Linear)
        if self.inputs.encoding.kind == "ids" and not is_plain:
            raise InputError(f"features: {self.features} needs attributes, but there are only ids")
        self._additive = Columns(0, self.inputs.width)
        self._own = [Columns(self.inputs.width, self.matrix.shape[1])] * (
            self.matrix.shape[1] > self.inputs.width
        )
        self._fixed: list[Block] | None = None
        if isinstance(self.features, Precomputed):
            self._fixed = [Projected(similarity_basis(self.things, self.features)[1])]
        elif not is_plain and not isinstance(self.features, RBF):
            self._fixed = self._by_degree(self.features)
        elif is_plain and self.features != "auto":
            self._fixed = [self._additive]

    def choose(self, tally: Tally, rng: np.random.Generator) -> Choice:
        best, evidence = None, dict[str, float]()
        for name, blocks, charge in self._candidates(tally, rng):
            solution = solve(
                self.problem(blocks + self._own, tally), tolerance=1e-6 if best is None else 1e-3
            )
            score = solution.evidence - charge
            if best is None or score > evidence[best.name]:
                best = Choice(name, blocks + self._own, solution, evidence)
            evidence[name] = max(score, evidence.get(name, score))
        assert best is not None
        return best

    def interpolate(self, tally: Tally) -> Choice | None:
        """A kernel of standard width that is exact at the things compared, if "auto" allows one.

        A search needs this. Tuned on a few answers, any model is too sure of the unexplored.
        """
        if not self._allows_richer(tally):
            return None
        inputs, compared = self._additive(self.matrix), np.unique([tally.first, tally.second])
        sample = inputs[:: 1 + inputs.shape[0] // 1000].toarray()
        scales = np.full(self.inputs.width, (2 * sample.var(axis=0).sum() or 1) ** -0.5)
        blocks: list[Block] = [
            Kernel.anchored(inputs[compared].toarray(), scales, min(self._room(tally), 300))
        ]
        return Choice("kernel", blocks, solve(self.problem(blocks, tally), tolerance=1e-3), {})

    def problem(self, blocks: list[Block], tally: Tally, features: Matrix = None) -> Problem:
        widths = [block.width for block in blocks]
        if not all(isinstance(block, Columns) for block in blocks):
            check_cells(max(len(tally), self.matrix.shape[0]), sum(widths))
        if features is None:
            features = side_by_side(blocks, self.matrix)
            # Narrow sparse matrices cost more in overhead than they save.
            if sum(widths) <= 64 and self._room(tally) > 0:
                features = dense(features)
        factor = sum(widths) <= (
            MAX_DENSE if isinstance(features, np.ndarray) else self._max_sparse_factor(tally)
        )
        return Problem(features, widths, tally, self.advantage, factor, self.belief)

    def _max_sparse_factor(self, tally: Tally) -> int:
        """Factoring pays for few weights, and is needed to compare with richer models."""
        return _MAX_RICH_WIDTH if self._allows_richer(tally) else 300

    def _allows_richer(self, tally: Tally) -> bool:
        return (
            self.features == "auto"
            and self.inputs.encoding.kind != "ids"
            and 0 < self.inputs.width <= _MAX_RICH_INPUTS
            and self.matrix.shape[1] <= _MAX_RICH_WIDTH
            and len(tally) > 0
            and self._room(tally) >= 64
        )

    def _room(self, tally: Tally) -> int:
        """How many dense features fit beside the inputs."""
        return int(_MAX_RICH_CELLS // max(len(tally), self.matrix.shape[0]) - self.matrix.shape[1])

    def _candidates(
        self, tally: Tally, rng: np.random.Generator
    ) -> Iterator[tuple[str, list[Block], float]]:
        """Each with a charge, in nats, that makes the plainer model win a near tie."""
        if self._fixed is not None:
            yield str(self.features or Linear()), self._fixed, 0
            return
        if isinstance(self.features, RBF):
            check_cells(self.matrix.shape[0], self.inputs.width)
            yield (
                str(self.features),
                [self._kernel(self._given_scales(self.features), tally, rng)],
                0,
            )
            return
        yield "additive", [self._additive], 0
        if not self._allows_richer(tally):
            return
        encoding = self.inputs.encoding
        if self.inputs.width**2 <= 4 * _MAX_PRODUCTS:
            blocks = self._by_degree(
                Polynomial(2) if encoding.numeric.any() else Interactions(2), centred=True
            )
            if len(blocks) > 1 and blocks[1].width <= min(_MAX_PRODUCTS, self._room(tally)):
                yield "interactions", blocks, 1
        scales = learn_scales(self._additive(self.matrix), encoding.owners, tally, rng)
        # The scales were learned from batches, which cannot see the detail that many answers
        # about a few things reveal.
        is_dense = self.matrix.shape[0] <= min(_FEW_THINGS, len(tally) / 2)
        for sharpening in (1, 1.5, 2.25) if is_dense else (1,):
            kernel = self._kernel(scales * sharpening, tally, rng)
            yield "kernel", [self._additive, kernel], 2 + (encoding.owners.max() + 1) / 4

    def _by_degree(self, features: Any, *, centred: bool = False) -> list[Block]:
        """A block for the products of each degree, so that each is shrunk as it deserves."""
        basis, groups = product_terms(features, self.inputs.encoding)
        centre = (
            self._additive(self.matrix).mean(axis=0) if centred else np.zeros(self.inputs.width)
        )
        by_size = {
            size: [group for group in groups if len(group) == size]
            for size in sorted(set(map(len, groups)))
        }
        return [
            self._additive if basis == "and" and size == 1 else Products(basis, same, centre)
            for size, same in by_size.items()
        ] or [self._additive]

    def _given_scales(self, features: RBF) -> Floats:
        sample = self._additive(self.matrix)[:: 1 + self.matrix.shape[0] // 1000].toarray()
        units = 1 / centre_and_spread(sample)[1] if features.standardize else self.inputs.spread
        return units / ((features.bandwidth or median_distance(sample * units)) * np.sqrt(2))

    def _kernel(self, scales: Floats, tally: Tally, rng: np.random.Generator) -> Kernel:
        affordable = int(np.sqrt(_HESSIAN_COST / max(1, len(tally))))
        most = max(64, min(self.max_anchors, affordable, self._room(tally)))
        # Things that were compared come first, then others that may be asked about later.
        compared = np.isin(np.arange(self.matrix.shape[0]), [tally.first, tally.second])
        rows = np.argsort(rng.random(len(compared)) - compared)[: 2 * max(most, 250)]
        return Kernel.anchored(self._additive(self.matrix)[rows].toarray(), scales, most)
