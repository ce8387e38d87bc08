"""A learner's results where it has a list of things."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from .._base.types import Bools, Floats, Ints, Signs
from .._base.validation import same_length
from .._data.sets import Sets
from .._data.texts import with_new_texts
from .._data.things import Ids, as_things
from .._search.best import BestBundle
from .._study.pool import Pool
from ..errors import InputError
from .engine import OPEN, PoolEngine


@dataclass(frozen=True)
class Listing:
    pool: Pool
    engine: PoolEngine

    def _ranked(self) -> tuple[Ints, Floats]:
        """The rows in play, best first, and how far behind each is."""
        rows = self.pool.rows
        behind = -self.engine.standing()[rows]
        order = np.argsort(behind, kind="stable")
        return rows[order], behind[order]

    def ranking(self) -> list[Any]:
        return [self.pool.labels[row] for row in self._ranked()[0]]

    def to_frame(self) -> Any:
        import pandas as pd

        rows, behind = self._ranked()
        return pd.DataFrame(
            {
                "rank": np.searchsorted(behind, behind) + 1,
                "thing": pd.Series([self.pool.labels[row] for row in rows], dtype=object),
                "utility": self.engine.pool_utility()[rows],
            }
        )

    def best(self) -> BestBundle:
        if not len(rows := self._ranked()[0]):
            raise InputError("there is no best thing: none is in play")
        signs = self.engine.compare(np.full(len(rows), rows[0]), rows)
        utility = float(self.engine.pool_utility()[rows[0]])
        return BestBundle(self.pool.labels[rows[0]], utility, bool(np.isin(signs, (0, 1)).all()))

    def _pair_rows(self, first: Any, second: Any) -> tuple[Ints, Ints]:
        a, b = self.pool.rows_of(first, "first"), self.pool.rows_of(second, "second")
        same_length(first=a, second=b)
        return a, b

    def compare(self, first: Any, second: Any) -> Signs:
        return self.engine.compare(*self._pair_rows(first, second))

    def evidence(self, first: Any, second: Any, answers: Iterable[Any]) -> list[str]:
        a, b = self._pair_rows(first, second)
        unasked = np.where(self.engine.compare(a, b) == OPEN, "open", "inferred")
        return np.where(self._among(answers, a, b), "asked", unasked).tolist()

    def utility(self, things: Any) -> Floats:
        known = self.pool.things
        if not isinstance(known, Sets) and isinstance(things := as_things(things, "things"), Ids):
            table = known._attributes
            if (grown := with_new_texts(table, things)) is not table:
                return self.engine.utility(grown[Pool(grown).rows_of(things, "things")])
            return self.engine.pool_utility()[self.pool.rows_of(things, "things")]
        return self.engine.utility(things)

    def unasked_pairs(
        self, count: int, put: Iterable[Any], rng: np.random.Generator
    ) -> tuple[Ints, Ints]:
        rows = np.unique(self.pool.rows)
        drawn = rng.choice(len(rows) ** 2, min(2 * count, len(rows) ** 2), replace=False)
        first, second = (rows[side] for side in np.divmod(drawn, max(1, len(rows))))
        fresh = (first < second) & ~self._among(put, first, second)
        return first[fresh], second[fresh]

    def _among(self, questions: Iterable[Any], first: Ints, second: Ints) -> Bools:
        row_of = self.pool.row_of
        shown = (map(row_of.__getitem__, each.alternatives) for each in questions)
        pairs = {frozenset(pair) for each in shown for pair in combinations(each, 2)}
        return np.array([{a, b} in pairs for a, b in zip(first, second, strict=True)], dtype=bool)
