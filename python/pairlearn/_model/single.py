"""A shortcut of the Cholesky solver for wide, dense rivals: their Hessian in single precision."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._base.types import Floats
from .design import Design
from .matrices import NARROW, inverse_factor

# Added to the Hessian's diagonal in proportion, to outweigh rounding.
_JITTER = 1e-5
# With more answers, that jitter would rival the prior.
_MAX_ANSWERS = 50_000
# Rows are scaled and summed this many at a time, so that they stay in the cache.
_CHUNK = 256
# A pair's part is renewed once its curvature has moved by this share of itself plus this share of
# the typical one. On simulated landscapes, that moved standard errors by under 1% on average.
_OWN_SHARE, _TYPICAL_SHARE = 0.1, 0.01
# That of one answer between equals. A pair with many answers must not set what is typical.
_MAX_TYPICAL = 1 / 4


class SinglePrecisionHessian:
    """It is kept from step to step, since most curvatures hardly move."""

    def __init__(self, rows: Any) -> None:
        self._rows, self._curvatures = rows, np.zeros(len(rows))
        self._lower: Any = np.zeros((rows.shape[1], rows.shape[1]), np.float32, order="F")

    @classmethod
    def of(cls, design: Design) -> SinglePrecisionHessian | None:
        """None where it would not pay, or would not be accurate."""
        pays = (
            design.observations.are_pairs
            and isinstance(design.matrix, np.ndarray)
            and design.matrix.shape[1] > NARROW
            and not design.has_few_things
            and design.observations.count <= _MAX_ANSWERS
        )
        return cls(design.rows.astype(np.float32)) if pays else None

    def inverse(self, curvature: _core.Curvature, precisions: Floats) -> Floats | None:
        """As `inverse_factor`, with the prior. None if rounding has outweighed the jitter."""
        lower = self._renewed(curvature.numbers()[0])
        np.fill_diagonal(lower, (1 + _JITTER) * lower.diagonal() + precisions)
        try:
            return inverse_factor(lower.T).astype(np.float64)
        except np.linalg.LinAlgError:
            return None

    def _renewed(self, curvatures: Floats) -> Any:
        from scipy.linalg import blas

        typical = np.minimum(curvatures, _MAX_TYPICAL).mean()
        slack = _OWN_SHARE * curvatures + _TYPICAL_SHARE * typical
        if (np.abs(curvatures - self._curvatures) > slack).sum() >= (curvatures > slack).sum():
            # Starting afresh is then no more work, and it leaves old rounding errors behind.
            self._curvatures[:], self._lower[:] = 0, 0
        changes = curvatures - self._curvatures
        for sign in (1.0, -1.0):
            moved = np.flatnonzero(sign * changes > slack)
            self._curvatures[moved] = curvatures[moved]
            for start in range(0, len(moved), _CHUNK):
                pairs = moved[start : start + _CHUNK]
                scaled = self._rows[pairs]
                scaled *= np.sqrt(sign * changes[pairs]).astype(np.float32)[:, None]
                self._lower = blas.ssyrk(
                    sign, scaled.T, beta=1.0, c=self._lower, lower=True, overwrite_c=True
                )
        return self._lower.copy(order="F")
