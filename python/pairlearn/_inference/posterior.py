"""What a fit believes about utilities: their means, their spread and draws of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple, cast

import numpy as np

from .._base.types import Floats, Matrix, State
from .laplace import Solution
from .matrices import square_sums
from .priors import Drawn, Prior
from .problem import MAX_DENSE

_CHUNK_CELLS = 4_000_000
# These fix the ends of a 95% interval within a tenth of a standard deviation. Very many weights
# get fewer, down to the second number, to stay within the third.
_N_DRAWS, _FEWEST_DRAWS, _DRAWN_CELLS = 1000, 100, 20_000_000


class Lead(NamedTuple):
    mean: float
    std: float
    low: float
    high: float
    chance: float
    """Of being above 0."""


@dataclass(eq=False)
class Posterior:
    prior: Prior
    weights: Floats
    """Those of the prior's blocks, then of "none of these" and the first place, if in use."""
    variances: Floats
    """Each block's prior variance."""
    _root: Matrix | Solution
    """The covariance's root, or the solution from which it is worked out when first needed."""
    none_features: Floats | None = None
    """Those of the average thing, over which "none of these" has its lead."""

    @classmethod
    def of(cls, solution: Solution, *, exact: bool = True) -> Posterior:
        problem, root = solution.problem, solution if exact else solution.root
        return cls(problem.prior, solution.weights, solution.variances, root, problem.none_features)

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
    def drawn(self) -> Drawn | None:
        """The valuations, if it was sampled."""
        return None

    @property
    def advantage_span(self) -> slice:
        """Empty if there is no such weight."""
        return slice(self.width + (self.none_features is not None), len(self.weights))

    @property
    def advantage(self) -> float:
        return float(self.weights[self.advantage_span].sum())

    def spread_of(self, weight: int) -> float:
        return float(np.sqrt((self.root[[weight]] ** 2).sum()))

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
        variances = self.variance(leads) + extra
        first, second = (
            win_probability(side - threshold, variances) for side in (margins, -margins)
        )
        return first, second

    def lead(self, row: Floats, extra: float, level: float) -> Lead:
        """For one combination of features, with some `extra` variance."""
        from scipy.special import ndtr

        mean, std = float(self.mean(row)), float(np.sqrt(self.variance(row[None])[0] + extra))
        ends = interval_columns(np.array(mean), np.array(std), level)
        chance = ndtr(mean / std) if std else (np.sign(mean) + 1) / 2
        return Lead(mean, std, ends["low"], ends["high"], chance)

    @cached_property
    def weight_draws(self) -> Floats:
        """Plausible weights, a column each, and the same ones every time."""
        root, size = self.root, self.root.shape[-1]
        count = int(np.clip(_DRAWN_CELLS // max(1, len(self.weights)), _FEWEST_DRAWS, _N_DRAWS))
        noise = balanced_noise(size, count, 0)
        return self.weights[:, None] + (root[:, None] * noise if root.ndim == 1 else root @ noise)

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
            "none_features": self.none_features,
        }

    @classmethod
    def from_state(cls, state: State) -> Posterior:
        from scipy import sparse

        prior, weights, root = Prior.from_state(state["prior"]), state["weights"], state["root"]
        if isinstance(root, list):
            root = sparse.csr_array(tuple(root), shape=(len(weights), len(weights)))
            root.check_format(full_check=True)
        kind = Sampled if isinstance(prior.blocks[0], Drawn) else Posterior
        return kind(prior, weights, state["variances"], root, state.get("none_features"))


class Sampled(Posterior):
    """Its features are draws of utility. They differ in scale, so a margin is far from normal."""

    @property
    def drawn(self) -> Drawn:
        return cast(Drawn, self.prior.blocks[0])

    def chances(
        self, leads: Matrix, margins: Floats, extra: Floats, threshold: float
    ) -> tuple[Floats, Floats]:
        drawn, variances = leads + self.advantage, extra[:, None]
        each = [
            win_probability(side - threshold, variances).mean(axis=1) for side in (drawn, -drawn)
        ]
        # In a close call the two averages can differ in sign. The mean margin names the favourite.
        middle, edge = (each[0] + each[1]) / 2, np.sign(margins) * np.abs(each[0] - each[1]) / 2
        return middle + edge, middle - edge

    def lead(self, row: Floats, extra: float, level: float) -> Lead:
        """It is surer of its sign than its spread says."""
        mean, std, *_ = super().lead(row, extra, level)
        chance = (len(row) + 1 + np.sign(row.round(9)).sum()) / (2 * len(row) + 2)
        low, high = np.quantile(row, [(1 - level) / 2, (1 + level) / 2])
        return Lead(mean, std, min(low, mean), max(high, mean), chance)

    @cached_property
    def weight_draws(self) -> Floats:
        bonuses = [self.drawn.advantages] * (len(self.weights) - self.width)
        return np.vstack([np.eye(self.width), *bonuses])


def interval_columns(means: Floats, deviations: Floats, level: float) -> dict[str, Any]:
    reach = NormalDist().inv_cdf((1 + level) / 2) * deviations
    return {"std": deviations, "low": means - reach, "high": means + reach}


def win_probability(margin: Floats, variance: Floats) -> Floats:
    """The logistic of a Gaussian margin, averaged by MacKay's approximation."""
    from scipy.special import expit

    return expit(margin / np.sqrt(1 + np.pi / 8 * variance))


def balanced_noise(n_rows: int, count: int, seed: int) -> Floats:
    """Normal numbers that come with their negatives, so that each row's mean is exact."""
    half = np.random.default_rng(seed).standard_normal((n_rows, (count + 1) // 2))
    half /= np.sqrt((half**2).mean(axis=1, keepdims=True))
    return np.hstack([half, -half])[:, :count]
