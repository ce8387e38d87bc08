"""Feature maps on matrices of attributes: products of columns, and kernels."""

from itertools import combinations_with_replacement
from math import comb, factorial, prod
from typing import Any

import numpy as np

from .._base.types import Bools, Floats
from .._design.encoding import Encoding
from .._design.terms import all_groups, check_feature_count, count_groups, terms_of
from ..errors import InputError
from ..features import MAX_FEATURES, Interactions, Linear, Polynomial

MAX_CELLS = 250_000_000


def product_terms(features: Any, encoding: Encoding) -> tuple[str, list[tuple[int, ...]]]:
    """The basis, and the groups of columns, of a map that is a list of products."""
    if encoding.kind == "sets":
        terms = terms_of(features, encoding.labels)
        return terms.basis, terms.groups
    width, owners = len(encoding.names), encoding.owners
    match features:
        case None | Linear():
            return "and", all_groups(width, 1)
        case Interactions(degree=degree):
            check_feature_count(
                count_groups(width, degree, MAX_FEATURES), features, f"{width} columns"
            )
            groups = all_groups(width, degree)
        case Polynomial(degree=degree):
            check_feature_count(comb(width + degree, width) - 1, features, f"{width} columns")
            sizes = range(1, degree + 1)
            groups = [
                group
                for size in sizes
                for group in combinations_with_replacement(range(width), size)
            ]
        case _:
            raise InputError(f"features: {features!r} cannot be used with a table of attributes")

    def is_new(group: tuple[int, ...]) -> bool:
        """Two levels of one category multiply to 0, and a level times itself is itself."""
        levels = [owners[column] for column in group if not encoding.numeric[column]]
        return len(set(levels)) == len(levels)

    return "and", list(filter(is_new, groups))


def products(matrix: Floats, basis: str, groups: list[tuple[int, ...]]) -> Floats:
    check_cells(len(matrix), len(groups))
    factors = {"and": matrix, "or": 1 - matrix, "parity": 1 - 2 * matrix}[basis]
    factors = np.vstack([factors.T, np.ones(len(matrix))])
    result = np.ones((len(groups), len(matrix)))
    for position in range(max(map(len, groups), default=0)):
        result *= factors[[group[position] if position < len(group) else -1 for group in groups]]
    return 1 - result.T if basis == "or" else result.T


def polynomial_coefficient(group: tuple[int, ...], numeric: Bools, degree: int) -> int:
    """The weight of a product in (1 + x.y)^degree. All powers of a 0/1 column are one product."""
    powers = [group.count(column) for column in set(group) if numeric[column]]
    n_flags, left = len(group) - sum(powers), degree - sum(powers)
    # The other factors are 1 or a flag, and by inclusion and exclusion each flag occurs.
    ways = sum((-1) ** k * comb(n_flags, k) * (n_flags + 1 - k) ** left for k in range(n_flags + 1))
    return factorial(degree) // (prod(map(factorial, powers)) * factorial(left)) * ways


def check_cells(n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > MAX_CELLS:
        raise InputError(
            f"{n_rows:,} things with {n_columns:,} features each pass the limit of {MAX_CELLS:,} "
            "for their product: use fewer things or a plainer feature map"
        )


def gaussian_kernel(a: Floats, b: Floats) -> Floats:
    """exp(-|x - y|^2) for each row x of `a` and y of `b`."""
    # Two more columns fold the squared lengths into the one product.
    left = np.column_stack([2 * a, -(a * a).sum(axis=1), -np.ones(len(a))])
    exponent = left @ np.column_stack([b, np.ones(len(b)), (b * b).sum(axis=1)]).T
    return np.exp(np.minimum(exponent, 0, out=exponent), out=exponent)


def median_distance(matrix: Floats) -> float:
    from scipy.spatial.distance import pdist

    distances = pdist(matrix[:: 1 + len(matrix) // 1000])
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def eigen_projection(kernel: Floats, dimension: int | None = None) -> Floats:
    """The matrix that takes a row of the kernel to coordinates whose products give the kernel,
    cut to its largest positive eigenvalues."""
    values, vectors = np.linalg.eigh(kernel)
    kept = np.flatnonzero(values > 1e-11 * np.abs(values).max(initial=0))[::-1][:dimension]
    return vectors[:, kept] / np.sqrt(values[kept])
