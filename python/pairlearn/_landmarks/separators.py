"""The separators of a landmark fit: which of them a set lies above, and their weights."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from .. import _core
from .._base.types import Bools, Floats, Ints, Signs, State
from .._data.outcome import Verdict
from .._data.sets import Sets
from .._design.terms import Terms
from ..errors import InputError
from .features import OwnFeatures

_JOINTS = {"and": " & ", "or": " | ", "parity": " ^ "}


@dataclass(frozen=True)
class Separators(ABC):
    """A set lies above a separator if its features, times the weights, exceed the threshold."""

    pairs: Ints
    weights: Floats
    thresholds: Floats

    @abstractmethod
    def heights(self, sets: Sets, n_jobs: int) -> Ints:
        """How many separators each set lies above."""

    @abstractmethod
    def compare(self, first: Sets, second: Sets, n_jobs: int) -> Signs: ...

    @abstractmethod
    def verdicts(self, first: Sets, second: Sets, n_jobs: int) -> Signs: ...

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def _readable(self) -> tuple[list[Any], Floats, Floats]:
        """The features' names, and the weights and thresholds in the features' own units."""

    def to_frame(self) -> Any:
        import pandas as pd

        names, weights, thresholds = self._readable()
        largest = np.abs(weights).max(axis=1, initial=np.finfo(float).tiny)
        lower, upper = self.pairs.T
        fixed = {"lower": lower, "upper": upper, "threshold": thresholds / largest}
        names = [repr(name) if name in fixed else name for name in names]
        columns = pd.Index(names, dtype=object, tupleize_cols=False)
        by_feature = pd.DataFrame(weights / largest[:, None], columns=columns)
        return pd.concat([pd.DataFrame(fixed), by_feature], axis=1)


@dataclass(frozen=True)
class TermSeparators(Separators):
    terms: Terms

    @cached_property
    def _tables(self) -> _core.Separators:
        return _core.Separators(self.terms.core(), self.weights, self.thresholds)

    def __getstate__(self) -> State:
        return {name: value for name, value in self.__dict__.items() if name != "_tables"}

    def heights(self, sets: Sets, n_jobs: int) -> Ints:
        return self._tables.heights(sets._words, n_jobs).astype(np.int64)

    def compare(self, first: Sets, second: Sets, n_jobs: int) -> Signs:
        return self._tables.compare(first._words, second._words, n_jobs)

    def verdicts(self, first: Sets, second: Sets, n_jobs: int) -> Signs:
        return self._tables.verdicts(first._words, second._words, n_jobs)

    def state(self) -> State:
        return {
            "terms": {"basis": self.terms.basis, "groups": self.terms.groups},
            "pairs": self.pairs,
            "weights": self.weights,
            "thresholds": self.thresholds,
        }

    @classmethod
    def from_state(cls, state: State, landmarks: Sets) -> Self:
        groups = [tuple(group) for group in state["terms"]["groups"]]
        terms = Terms(landmarks.elements, state["terms"]["basis"], groups)
        found = cls(state["pairs"], state["weights"], state["thresholds"], terms)
        in_range = ((found.pairs >= 0) & (found.pairs < len(landmarks))).all()
        if found.pairs.shape != (len(found.thresholds), 2) or not in_range:
            raise ValueError("the pairs do not fit the landmarks")
        _ = found._tables  # the core refuses separators that do not fit the terms
        return found

    def _readable(self) -> tuple[list[Any], Floats, Floats]:
        elements, joint = self.terms.elements, _JOINTS[self.terms.basis]
        names = [
            elements[group[0]] if len(group) == 1 else joint.join(str(elements[i]) for i in group)
            for group in self.terms.groups
        ]
        return names, self.weights, self.thresholds


@dataclass(frozen=True)
class OwnSeparators(Separators):
    features: OwnFeatures

    def _above(self, sets: Sets) -> Bools:
        return self.features.scores(sets, self.weights) > self.thresholds

    def heights(self, sets: Sets, n_jobs: int) -> Ints:
        return self._above(sets).sum(axis=1, dtype=np.int64)

    def compare(self, first: Sets, second: Sets, n_jobs: int) -> Signs:
        return np.sign(self.heights(first, n_jobs) - self.heights(second, n_jobs)).astype(np.int8)

    def verdicts(self, first: Sets, second: Sets, n_jobs: int) -> Signs:
        a, b = self._above(first), self._above(second)
        wins, loses = (a & ~b).any(axis=1), (b & ~a).any(axis=1)
        cases = [wins & loses, wins, loses]
        return np.select(cases, [Verdict.BOTH, Verdict.FIRST, Verdict.SECOND]).astype(np.int8)

    def state(self) -> State:
        name = getattr(self.features.describe, "__name__", type(self.features.describe).__name__)
        raise InputError(
            f"a model file holds no code, so it cannot store {name}, the function that gives this "
            "comparator its features. Keep separators_ and answers_, save model(), or pickle the "
            "comparator if pickle can find the function by name"
        )

    def _readable(self) -> tuple[list[Any], Floats, Floats]:
        return self.features.names, *self.features.in_own_units(self.weights, self.thresholds)
