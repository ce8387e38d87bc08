"""The loss's curvature changes with the weights, so their posterior is skewed.

That moves both the evidence and the posterior's mean. It matters where answers are few or nearly
free of noise. See Rasmussen and Williams, Gaussian Processes for Machine Learning, section 5.5.
"""

import numpy as np

from .._base.types import Floats
from .covariance import Covariance
from .design import Design
from .likelihood import Likelihood
from .matrices import dense_if_filled, product, square_sums, times_triangle


class Skew:
    """As measured on some of the pairs."""

    def __init__(self, design: Design, at: slice) -> None:
        self._pairs, self._at, self._contrasts = design.observations, at, design.contrasts(at)
        self._rows = dense_if_filled(self._contrasts @ design.matrix)

    def slope(
        self, likelihood: Likelihood, values: Floats, covariance: Covariance, damping: float = 0.0
    ) -> Floats:
        """That of the evidence in the weights, through the curvature, for so many pairs. With
        `damping`, no margin counts for a variance above its inverse."""
        rows = self._rows
        curvatures, slopes = likelihood.curvatures(self._pairs, self._contrasts @ values, self._at)
        if covariance.is_full and isinstance(rows, np.ndarray):
            # The solver's factor is a triangle, and single precision is enough for a correction.
            variances = square_sums(times_triangle(rows.astype(np.float32), covariance.loadings))
        else:
            variances = square_sums(product(rows, covariance.loadings))
        if not covariance.is_full:
            # Weights that are taken as independent have not heard what this very pair said.
            local = (rows * rows) @ covariance.scales**2
            variances += local / (1 + curvatures * local)
        return rows.T @ (variances / (1 + damping * variances) * slopes / -2)
