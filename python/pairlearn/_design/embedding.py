"""A feature map fitted to a pool of things, which then places new things in the same space."""

from typing import Any

import numpy as np

from .._base.labels import listed
from .._base.types import Floats
from .._data.things import Table, Things
from .._inference.kernels import (
    check_cells,
    eigen_projection,
    gaussian_kernel,
    median_distance,
    polynomial_coefficient,
    product_terms,
    products,
)
from ..errors import InputError
from ..features import RBF, Polynomial, Precomputed
from .encoding import Encoding, centre_and_spread

MAX_KERNEL_ITEMS = 5000


def check_similarities(things: Things) -> None:
    if not isinstance(things, Table) or not all(
        isinstance(column, np.ndarray) for column in things.columns.values()
    ):
        raise InputError(
            "with features.Precomputed, things must be a square matrix of similarities"
        )
    if len(things.columns) != len(things):
        raise InputError(
            f"a similarity matrix must be square, but row 0 has {len(things.columns)} values "
            f"and there are {len(things)} rows"
        )


def similarity_basis(things: Things, features: Precomputed) -> tuple[Floats, Floats]:
    """The symmetrised matrix, and the projection of its rows to coordinates."""
    check_similarities(things)
    assert isinstance(things, Table)
    matrix = np.array(list(things.columns.values())).T
    if set(things.columns) == set(things.index):
        row_of = {label: row for row, label in enumerate(things.index)}
        rows = [row_of[label] for label in things.columns]
    else:
        rows = list(range(len(things)))
    square = matrix[rows]
    symmetric = (square + square.T) / 2
    return symmetric[np.argsort(rows)], eigen_projection(symmetric, features.dimension)


class Embedding:
    """`features` spans the scores of the pool; `lengths` are their squared lengths in the map.

    With `metric`, products of features equal the map's kernel. Without, only their span is right,
    and they are better conditioned.
    """

    def __init__(
        self, things: Things, features: Any, *, standardize: bool, metric: bool = False
    ) -> None:
        self._map, self._encoding, self._metric = features, Encoding.of(things), metric
        self._standardize = standardize or getattr(features, "standardize", False)
        self._projection: Floats | None = None
        if isinstance(features, RBF | Precomputed) and len(things) > MAX_KERNEL_ITEMS:
            raise InputError(
                f"{features} is limited to {MAX_KERNEL_ITEMS:,} things here, not {len(things):,}"
            )
        if isinstance(features, Precomputed):
            matrix, self._projection = similarity_basis(things, features)
        else:
            matrix = self._numbers(things, "things")
        self._centre, self._spread = centre_and_spread(matrix)
        if isinstance(features, RBF):
            centred = self._as_measured(matrix - self._centre)
            self._width = (features.bandwidth or median_distance(centred)) * np.sqrt(2)
            self._anchors = centred / self._width
            self._projection = eigen_projection(gaussian_kernel(self._anchors, self._anchors))
        elif not isinstance(features, Precomputed):
            self._terms = product_terms(features, self._encoding)
        self.features, self.lengths = self._place(matrix)

    def place(self, given: Any, name: str) -> tuple[Floats, Floats]:
        return self._place(self._numbers(self._encoding.read(given, name), name))

    def _numbers(self, things: Things, name: str) -> Floats:
        check_cells(len(things), len(self._encoding.names))
        encoded = self._encoding.encode(things, name)
        if encoded.unknown:
            raise InputError(f"{name} has the unknown element or level {listed(encoded.unknown)}")
        return encoded.matrix.toarray()

    def _as_measured(self, matrix: Floats) -> Floats:
        return matrix / self._spread if self._standardize else matrix

    def _place(self, matrix: Floats) -> tuple[Floats, Floats]:
        centred = matrix - self._centre
        if self._projection is not None:
            if isinstance(self._map, RBF):
                matrix = gaussian_kernel(self._as_measured(centred) / self._width, self._anchors)
            features = matrix @ self._projection
            return features, (features**2).sum(axis=1)
        is_table = self._encoding.kind == "table"
        measured = self._as_measured(centred) if self._standardize and is_table else matrix
        with np.errstate(over="ignore", invalid="ignore"):
            if isinstance(self._map, Polynomial):
                lengths = (1 + (measured**2).sum(axis=1)) ** self._map.degree
            elif len(self._terms[1]) == matrix.shape[1] and all(
                len(group) == 1 for group in self._terms[1]
            ):
                # Moving the origin changes no distance, and saves digits.
                lengths = (self._as_measured(centred) ** 2).sum(axis=1)
            else:
                lengths = (products(measured, *self._terms) ** 2).sum(axis=1)
        if self._metric:
            return products(measured, *self._terms) * self._kernel_weights(), lengths
        return products(centred / self._spread if is_table else matrix, *self._terms), lengths

    def _kernel_weights(self) -> Floats:
        """Factors that make the products' inner product (1 + x.y)^degree, less its constant."""
        groups = self._terms[1]
        if not isinstance(self._map, Polynomial):
            return np.ones(len(groups))
        counts = [
            polynomial_coefficient(group, self._encoding.numeric, self._map.degree)
            for group in groups
        ]
        return np.sqrt(np.array(counts, dtype=np.float64))
