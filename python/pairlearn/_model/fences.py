"""Numbers far from the rest of their column, whose influence is kept within bounds."""

import numpy as np

from .._base.types import Bools, Floats

NEAREST_FENCE = 6.0
"""In standard deviations. A normal column has one cell in 500 million beyond it."""
# The bulk of a column is what is left without this share at each end.
_TRIMMED = 0.05
# A cell is wild if it lies this many widths beyond the bulk, which is the nearest fence of a normal
# column. The bulk of a short column is poorly known, so the second over its length is added.
_REACH, _SHORT_REACH = 1.3, 20
# In standard deviations. No real cell is further, and this one does not overflow.
_FURTHEST = 1e100


def wild_cells(columns: Floats) -> Bools:
    """For a row of numbers from each column. Cells at the median are no part of the bulk, or all
    the rest of a column that is mostly 0 would be wild."""
    ordered = np.sort(columns, axis=1) / 16  # which keeps all below from overflowing
    median = ordered[:, [ordered.shape[1] // 2]]
    count = (ordered != median).sum(axis=1, keepdims=True)
    trimmed = np.ceil(_TRIMMED * np.maximum(count - 1, 0)).astype(np.int64)
    low = np.minimum(np.take_along_axis(ordered, trimmed, 1), median)
    high = np.maximum(np.take_along_axis(ordered, -1 - trimmed, 1), median)
    distances = np.maximum(low - columns / 16, columns / 16 - high)
    reach = _REACH + _SHORT_REACH / np.maximum(count, 1)
    return (distances / reach > high - low) & (high > low)


def compressed(scores: Floats, fence: Floats | float) -> Floats:
    """Beyond the fence, a standard score grows as the logarithm of its distance."""
    inside = np.clip(scores, -fence, fence)
    return inside + np.sign(scores) * np.log1p(np.minimum(np.abs(scores - inside), _FURTHEST))


def expanded(scores: Floats, fence: Floats | float) -> Floats:
    """The inverse of `compressed`."""
    inside = np.clip(scores, -fence, fence)
    return inside + np.sign(scores) * np.expm1(np.abs(scores - inside))
