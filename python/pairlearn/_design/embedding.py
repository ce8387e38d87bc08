"""A feature map fitted to a pool of things, which then places new things in the same space."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from .._base.labels import listed
from .._base.types import Floats
from .._data.things import Things
from .._model.kernels import (
    eigen_projection,
    gaussian_kernel,
    median_distance,
    polynomial_coefficient,
    products,
)
from .._model.matrices import check_cells
from ..errors import InputError
from .encoder import Encoder
from .scaling import centre_and_spread


class Embedding(ABC):
    """`features` spans the scores of the pool; `lengths` are their squared lengths in the map."""

    features: Floats
    lengths: Floats
    _encoder: Encoder

    def place(self, given: Any, name: str) -> tuple[Floats, Floats]:
        return self._place(self._numbers(self._encoder.read(given, name), name))

    def _numbers(self, things: Things, name: str) -> Floats:
        check_cells(len(things), len(self._encoder.names))
        matrix, unknown = self._encoder.encode_with_unknown(things, name)
        if unknown:
            raise InputError(f"{name} has the unknown element or level {listed(unknown)}")
        return matrix.toarray()

    @abstractmethod
    def _place(self, matrix: Floats) -> tuple[Floats, Floats]: ...


class SimilarityEmbedding(Embedding):
    def __init__(self, things: Things, similarities: Floats, projection: Floats) -> None:
        self._encoder, self._projection = Encoder.unscaled(things), projection
        self.features, self.lengths = self._place(similarities)

    def _place(self, matrix: Floats) -> tuple[Floats, Floats]:
        features = matrix @ self._projection
        return features, (features**2).sum(axis=1)


class RadialEmbedding(Embedding):
    def __init__(self, things: Things, bandwidth: float | None, *, standardize: bool) -> None:
        self._encoder = Encoder.unscaled(things)
        matrix = self._numbers(things, "things")
        self._centre, spread = centre_and_spread(matrix)
        self._units = spread if standardize else np.ones(len(spread))
        measured = (matrix - self._centre) / self._units
        self._width = (bandwidth or median_distance(measured)) * np.sqrt(2)
        self._points = measured / self._width
        self._projection = eigen_projection(gaussian_kernel(self._points, self._points))
        self.features, self.lengths = self._place(matrix)

    def _place(self, matrix: Floats) -> tuple[Floats, Floats]:
        measured = (matrix - self._centre) / self._units
        features = gaussian_kernel(measured / self._width, self._points) @ self._projection
        return features, (features**2).sum(axis=1)


class ProductEmbedding(Embedding):
    """With `metric`, products of features equal the map's kernel. Without, only their span is
    right, and they are better conditioned. `power` is the degree of a polynomial kernel."""

    def __init__(
        self,
        things: Things,
        terms: tuple[str, list[tuple[int, ...]]],
        power: int | None,
        *,
        standardize: bool,
        metric: bool,
    ) -> None:
        self._encoder, self._terms, self._power = Encoder.unscaled(things), terms, power
        self._standardize, self._metric = standardize, metric
        matrix = self._numbers(things, "things")
        self._centre, self._spread = centre_and_spread(matrix)
        self.features, self.lengths = self._place(matrix)

    def _place(self, matrix: Floats) -> tuple[Floats, Floats]:
        centred, groups = matrix - self._centre, self._terms[1]
        scaled = centred / self._spread if self._standardize else centred
        is_table = self._encoder.kind == "table"
        measured = scaled if self._standardize and is_table else matrix
        with np.errstate(over="ignore", invalid="ignore"):
            if self._power is not None:
                lengths = (1 + (measured**2).sum(axis=1)) ** self._power
            elif len(groups) == matrix.shape[1] and all(len(group) == 1 for group in groups):
                # Moving the origin changes no distance, and saves digits.
                lengths = (scaled**2).sum(axis=1)
            else:
                lengths = (products(measured, *self._terms) ** 2).sum(axis=1)
        if self._metric:
            return products(measured, *self._terms) * self._kernel_weights(), lengths
        return products(centred / self._spread if is_table else matrix, *self._terms), lengths

    def _kernel_weights(self) -> Floats:
        """Factors that make the products' inner product (1 + x.y)^degree, less its constant."""
        groups, numeric = self._terms[1], self._encoder.numeric
        if self._power is None:
            return np.ones(len(groups))
        counts = [polynomial_coefficient(group, numeric, self._power) for group in groups]
        return np.sqrt(np.array(counts, dtype=np.float64))
