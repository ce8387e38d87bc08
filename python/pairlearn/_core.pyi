from collections.abc import Callable, Sequence
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from ._types import Floats, Ints, Signs, Words

__all__ = [
    "FeatureMap",
    "Separators",
    "SetFunction",
    "distinct_rows",
    "fit_separators",
    "move_columns",
    "pack",
    "place_by_oracle",
    "place_by_values",
]

def pack(matrix: NDArray[np.uint8]) -> Words: ...
def move_columns(words: Words, targets: Sequence[int | None], n_columns: int) -> Words: ...
def distinct_rows(words: Words, n_columns: int) -> tuple[Ints, Ints]: ...

@final
class FeatureMap:
    def __new__(cls, n_elements: int, basis: str, terms: Sequence[Sequence[int]]) -> Self: ...
    def encode(self, words: Words) -> Words: ...

@final
class SetFunction:
    @staticmethod
    def additive(weights: Floats) -> SetFunction: ...
    @staticmethod
    def coverage(covers: Words, weights: Floats) -> SetFunction: ...
    def value(self, members: Sequence[int]) -> float: ...
    def values(self, words: Words, n_jobs: int) -> Floats: ...

def place_by_values(values: Floats, n_landmarks: int) -> tuple[Ints, Ints, int]: ...
def place_by_oracle(
    ask: Callable[[int, int], int], n_sets: int, n_landmarks: int
) -> tuple[Ints, Ints, int]: ...
def fit_separators(
    map: FeatureMap,
    words: Words,
    counts: Ints,
    levels: Ints,
    n_landmarks: int,
    options: dict[str, Any],
    progress: Callable[[int], object],
) -> tuple[Ints, Floats, Floats, int, int]: ...

@final
class Separators:
    def __new__(cls, map: FeatureMap, weights: Floats, thresholds: Floats) -> Self: ...
    def heights(self, words: Words, n_jobs: int) -> NDArray[np.int32]: ...
    def verdicts(self, first: Words, second: Words, n_jobs: int) -> Signs: ...
