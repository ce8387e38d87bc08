"""The names of columns that `to_frame` writes, and that the readers find unaided."""

from collections.abc import Iterable

SAMPLE_WEIGHT = "sample_weight"
"""Beside it, a `weight` counts answers even if it is not in whole numbers."""
TIME = "timestamp"
CLUSTER = "answer_cluster"
TASK, POSITIONS = "from_task", ("shown_first_at", "shown_second_at")
"""For pairs that are parts of a ranking or a choice: which, and where it showed their things."""

# These hold one value, which says how to read other columns.
COVARIATES = "covariates"
HALVES = "half_means"
TIE, EVEN_SHARE = "a tie", "an even share"

BETWEEN_NAMES = " | "


def declaration(names: Iterable[str]) -> str:
    return BETWEEN_NAMES.join(names)
