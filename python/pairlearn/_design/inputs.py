"""Things as the inputs of a preference model: encoded, with numeric attributes standardised."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .._base.types import Bools, Floats, State
from .._data.things import Ids, Table, Things
from .._model.fences import NEAREST_FENCE, compressed, wild_cells
from .encoding import Encoded, Encoding, centre_and_spread, is_constant


@dataclass(frozen=True, eq=False)
class Inputs:
    encoding: Encoding
    centre: Floats
    spread: Floats
    """For each column. Those of 0 and 1 are left alone, and so stay sparse."""
    constant: Bools
    """The columns of a table that never varied. They taught nothing, so they keep their value."""
    fences: Floats | None = None
    """For each column, the standard score beyond which numbers are compressed, if they are."""

    @classmethod
    def of(cls, things: Things, *, standardize: bool, bounded: bool) -> Inputs:
        """If `bounded`, wild cells are left out of the standard scores, and are compressed."""
        encoding = Encoding.of(things)
        centre, spread = np.zeros(len(encoding.numeric)), np.ones(len(encoding.numeric))
        constant = np.zeros(len(centre), dtype=bool)
        fences = np.full(len(centre), NEAREST_FENCE) if bounded else None
        if isinstance(things, Table):
            is_alike = [
                isinstance(each, Ids) and len(each.labels) == 1 for each in things.columns.values()
            ]
            constant = np.array(is_alike, dtype=bool)[encoding.attribute_of]
        if standardize and isinstance(things, Table) and encoding.numeric.any():
            numbers = np.array(
                [each for each in things.columns.values() if isinstance(each, np.ndarray)]
            )
            for row in np.flatnonzero(np.isnan(numbers).any(axis=1)):
                _fill_blanks(numbers[row])
            centre[encoding.numeric], spread[encoding.numeric] = centre_and_spread(numbers.T)
            constant[encoding.numeric] = is_constant(numbers.T)
            if fences is not None:
                wild, columns = wild_cells(numbers), np.flatnonzero(encoding.numeric)
                for row, column in zip(
                    np.flatnonzero(wild.any(1)), columns[wild.any(1)], strict=True
                ):
                    centre[[column]], spread[[column]] = centre_and_spread(
                        numbers[row, ~wild[row], None]
                    )
                with np.errstate(over="ignore"):
                    scores = np.abs(numbers - centre[columns, None]) / spread[columns, None]
                fences[columns] = scores.max(axis=1, where=~wild, initial=NEAREST_FENCE)
        return cls(encoding, centre, spread, constant, fences)

    @property
    def width(self) -> int:
        return len(self.centre)

    def scores(self, values: Floats, column: int) -> Floats:
        with np.errstate(over="ignore"):
            scores = (values - self.centre[column]) / self.spread[column]
        return scores if self.fences is None else compressed(scores, self.fences[column])

    def are_wild(self, rows: Floats) -> Bools:
        return np.abs(rows) > (np.inf if self.fences is None else self.fences)

    def encode(self, things: Things, name: str) -> Encoded:
        if isinstance(things, Table):
            labels, columns = list(self.encoding.attributes), dict(things.columns)
            for column in np.flatnonzero(self.encoding.numeric).tolist():
                label = labels[self.encoding.attribute_of[column]]
                if isinstance(values := columns[label], np.ndarray):
                    columns[label] = self.scores(values, column)
            for column in np.flatnonzero(self.constant).tolist():
                levels = self.encoding.attributes[
                    label := labels[self.encoding.attribute_of[column]]
                ]
                zeros = np.zeros(len(things), np.int64)
                columns[label] = np.zeros(len(things)) if levels is None else Ids(zeros, levels)
            things = replace(things, columns=columns)
        return self.encoding.encode(things, name)

    def state(self) -> State:
        return {
            "encoding": self.encoding.state(),
            "centre": self.centre,
            "spread": self.spread,
            "constant": self.constant,
            "fences": self.fences,
        }

    @classmethod
    def from_state(cls, state: State) -> Inputs:
        columns = state["centre"], state["spread"], state["constant"], state["fences"]
        return cls(Encoding.from_state(state["encoding"]), *columns)


def _fill_blanks(numbers: Floats) -> None:
    """With the mean, which is what an attribute that was not shown counts as."""
    blank = np.isnan(numbers)
    numbers[blank] = 0 if blank.all() else numbers[~blank].mean()
