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
# A lone cell is this many times as far from the median as the next, and its gap is this many times
# its tail's typical one, which chance gives to one column in a thousand.
_LEAST_GAP, _UNUSUAL_GAP, _SHORTEST_TAIL = 3.0, 7.0, 5
# Such a code is this many times the size of the real values, which a premium tier is not.
_LEAST_CODE = 15
# New values may lie past the ends by a share of the range: a small one where the values were levels
# of a design, and a large one where they were a sample. A long tail reaches further still.
_MOST_LEVELS, _PAST_LEVELS, _PAST_SAMPLE, _PAST_TAIL = 10, 0.1, 0.5, 3.0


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


def lone_cells(column: Floats) -> Bools:
    """A code for a missing value may fill too many cells to be wild, but it is one value."""
    values, places = np.unique(column, return_inverse=True)
    is_code = _lone_cells(values) & (np.abs(values) > _LEAST_CODE * np.median(np.abs(values)))
    return _lone_cells(column) | is_code[places]


def _lone_cells(column: Floats) -> Bools:
    """Wild cells that a gap parts from the rest, which even the column's own tail would not leave.
    The tail's typical gap, as a ratio, is Hill's estimate."""
    if not len(column) or not (wild := wild_cells(column[None])[0]).any():
        return np.zeros(len(column), dtype=bool)
    distances = np.abs(column / 4 - np.median(column / 4))
    logs = -np.sort(-np.log(distances[distances > 0]))
    tail = max(_SHORTEST_TAIL, len(logs) // 10)
    for count in range(min(wild.sum(), len(logs) - 1), 0, -1):
        typical = np.mean((below := logs[count : count + tail]) - below[-1])
        if logs[count - 1] - logs[count] > max(np.log(_LEAST_GAP), _UNUSUAL_GAP * typical):
            return wild & (distances > np.exp(logs[count - 1 : count + 1].mean()))
    return np.zeros(len(column), dtype=bool)


def usual_range(column: Floats) -> tuple[float, float]:
    """Where more values like these would lie. A few distinct ones are taken for chosen levels."""
    low, near_low, near_high, high = np.quantile(
        column / 16, [0, _TRIMMED, 1 - _TRIMMED, 1]
    ).tolist()
    if len(np.unique(column)) <= _MOST_LEVELS:
        below = above = _PAST_LEVELS * (high - low)
    else:
        tails = near_low - low, high - near_high
        below, above = (max(_PAST_SAMPLE * (high - low), _PAST_TAIL * each) for each in tails)
    return 16 * (low - below), 16 * (high + above)
