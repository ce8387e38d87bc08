"""What a fit believes about utilities: their means, their spread and draws of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from .._base.types import Floats, Matrix, State
from .laplace import Solution
from .matrices import square_sums
from .priors import Drawn, Prior
from .problem import MAX_DENSE

_CHUNK_CELLS = 4_000_000


@dataclass(eq=False)
class Posterior:
    prior: Prior
    weights: Floats
    """Those of the prior's blocks, then the first side's advantage if there is one."""
    variances: Floats
    """Each block's prior variance."""
    _root: Matrix | Solution
    """The covariance's root, or the solution from which it is worked out when first needed."""

    @classmethod
    def of(cls, solution: Solution, *, exact: bool = True) -> Posterior:
        root = solution if exact else solution.root
        return cls(solution.problem.prior, solution.weights, solution.variances, root)

    @property
    def root(self) -> Matrix:
        if isinstance(self._root, Solution):
            self._root = self._root.full_root()
        if isinstance(self._root, np.ndarray):
            # One layout, so that sums round the same way before saving and after.
            self._root = np.ascontiguousarray(self._root)
        return self._root

    @property
    def width(self) -> int:
        return self.prior.width

    @property
    def advantage(self) -> float:
        return float(self.weights[self.width :].sum())

    @property
    def advantage_spread(self) -> float:
        return float(np.sqrt((self.root[self.width :] ** 2).sum()))

    def chunks(self, n_rows: int) -> Iterator[slice]:
        """Runs of rows whose features or variances are small enough to work out at once."""
        step = max(1, _CHUNK_CELLS // max(1, min(self.width, MAX_DENSE)))
        return (slice(start, start + step) for start in range(0, max(1, n_rows), step))

    def features(self, inputs: Matrix) -> Matrix:
        return self.prior.features(inputs)

    def mean(self, features: Matrix) -> Floats:
        return features @ self.weights[: self.width]

    def utilities(self, inputs: Matrix) -> Floats:
        if self.prior.is_sparse:
            return self.mean(self.features(inputs))
        return np.concatenate(
            [self.mean(self.features(inputs[rows])) for rows in self.chunks(inputs.shape[0])]
        )

    def variance(self, features: Matrix, less: Floats | None = None) -> Floats:
        """The variance of each row's product with the weights, after taking `less` from the row."""
        root = self.root[: self.width]
        less = np.zeros(self.width) if less is None else less
        if root.ndim == 1:
            squares = (features * features) @ root**2 - 2 * (features @ (less * root**2))
            return np.maximum(squares + less**2 @ root**2, 0)
        shift = less @ root
        if not isinstance(root, np.ndarray):
            loadings = features @ root
            return np.maximum(square_sums(loadings) - 2 * (loadings @ shift) + shift @ shift, 0)
        chunks = self.chunks(features.shape[0])
        return np.concatenate([square_sums(features[rows] @ root - shift) for rows in chunks])

    def unexpressed(self, features: Matrix) -> Floats:
        return self.prior.unexpressed(features, self.variances)

    def chances(
        self, leads: Matrix, margins: Floats, extra: Floats, threshold: float
    ) -> tuple[Floats, Floats]:
        """That the first side wins, and that the second does, for differences of features whose
        mean is `margins`, with some `extra` variance."""
        if not isinstance(self.prior.blocks[0], Drawn):
            variances = self.variance(leads) + extra
            first, second = (
                win_probability(side - threshold, variances) for side in (margins, -margins)
            )
            return first, second
        # Draws differ in scale, so their margins are far from normal.
        drawn, variances = leads + self.advantage, extra[:, None]
        each = [
            win_probability(side - threshold, variances).mean(axis=1) for side in (drawn, -drawn)
        ]
        # In a close call the two averages can differ in sign. The mean margin names the favourite.
        middle, edge = (each[0] + each[1]) / 2, np.sign(margins) * np.abs(each[0] - each[1]) / 2
        return middle + edge, middle - edge

    def draws(self, features: Matrix, count: int, rng: np.random.Generator) -> Floats:
        """Plausible utilities: a row for each thing, and a column for each draw."""
        root, noise = self.root, rng.standard_normal((len(self.weights), count))
        offsets = root[:, None] * noise if root.ndim == 1 else root @ noise
        expressed = features @ (self.weights[:, None] + offsets)[: self.width]
        rest = np.sqrt(self.unexpressed(features))[:, None]
        return expressed + rest * rng.standard_normal(expressed.shape)

    def state(self) -> State:
        root = self.root
        if not isinstance(root, np.ndarray):
            places = root.indices.astype(np.int64), root.indptr.astype(np.int64)
            root = [root.data, *places]
        return {
            "prior": self.prior.state(),
            "weights": self.weights,
            "variances": self.variances,
            "root": root,
        }

    @classmethod
    def from_state(cls, state: State) -> Posterior:
        from scipy import sparse

        prior, weights, root = Prior.from_state(state["prior"]), state["weights"], state["root"]
        if isinstance(root, list):
            root = sparse.csr_array(tuple(root), shape=(len(weights), len(weights)))
            root.check_format(full_check=True)
        return cls(prior, weights, state["variances"], root)


def interval_columns(means: Floats, deviations: Floats, level: float) -> dict[str, Any]:
    reach = NormalDist().inv_cdf((1 + level) / 2) * deviations
    return {"std": deviations, "low": means - reach, "high": means + reach}


def win_probability(margin: Floats, variance: Floats) -> Floats:
    """The logistic of a Gaussian margin, averaged by MacKay's approximation."""
    from scipy.special import expit

    return expit(margin / np.sqrt(1 + np.pi / 8 * variance))
