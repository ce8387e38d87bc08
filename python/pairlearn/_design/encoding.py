"""Things as numbers: a column for each element, id, numeric attribute or level of a category."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._base.labels import from_json, in_order, to_json
from .._base.numbers import amounts, number_in
from .._base.types import Bools, Floats, Ints, Labels, State
from .._base.validation import is_frame
from .._data.sets import Sets, as_sets
from .._data.things import Ids, Table, Things, as_things, kind_of
from .._data.vectors import Vectors
from ..errors import InputError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# What a few hundred sums can leave behind, relative to the size of the result.
_ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class Encoded:
    matrix: csr_array[np.float64]
    unknown: dict[Hashable, Ints]
    """The rows in which each label without a column occurs."""


@dataclass(frozen=True, eq=False)
class Encoding:
    kind: str
    attributes: dict[Hashable, Labels | None]
    """Each attribute's levels, or None if it is numeric. Sets and ids have one, with all labels."""

    @classmethod
    def of(cls, things: Things) -> Encoding:
        attributes: dict[Hashable, Labels | None]
        if isinstance(things, Sets):
            attributes = {None: things.elements}
        elif isinstance(things, Ids):
            attributes = {None: things.labels}
        else:
            attributes = {
                label: tuple(in_order({*column.labels} - {None}))
                if isinstance(column, Ids)
                else None
                for label, column in things.columns.items()
            }
        return cls(kind_of(things), attributes)

    @property
    def labels(self) -> Labels:
        """The elements or ids."""
        return self.attributes[None] or ()

    @cached_property
    def names(self) -> list[str]:
        """A readable name for each column."""
        if self.kind != "table":
            return [str(label) for label in self.labels]
        return [
            name
            for label, levels in self.attributes.items()
            for name in ([str(label)] if levels is None else [f"{label}={each}" for each in levels])
        ]

    @cached_property
    def attribute_of(self) -> Ints:
        """Each column's attribute. Elements are attributes of their own."""
        if self.kind == "sets":
            return np.arange(len(self.labels))
        widths = [1 if levels is None else len(levels) for levels in self.attributes.values()]
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def numeric(self) -> Bools:
        """Which columns hold measurements, and not 0 or 1."""
        if self.kind != "table":
            return np.zeros(len(self.labels), dtype=bool)
        return np.array([levels is None for levels in self.attributes.values()], dtype=bool)[
            self.attribute_of
        ]

    def read(
        self, given: Any, name: str, *, blanks: bool = False, vectors: Vectors | None = None
    ) -> Things:
        """Read an argument as things of this kind, with an embedding like `vectors`."""
        if self.kind == "sets":
            positional = getattr(given, "ndim", 1) == 2 and not is_frame(given)
            return as_sets(given, name, self.labels if positional else None)
        things = as_things(given, name, blanks=blanks)
        if self.kind == "ids" and isinstance(things, Table) and things.are_texts:
            return things.index
        if kind_of(things) != self.kind:
            needed = {"table": "a table of attributes", "ids": "a 1-D sequence of ids"}[self.kind]
            raise InputError(f"{name} must be {needed}, like the things learned from")
        if isinstance(things, Table):
            table = things.like(tuple(self.attributes), vectors, name)
            written = {
                label: _as_numbers(column, f"{name}: column {label!r}")
                for label, column in table.columns.items()
                if self.attributes[label] is None
                and isinstance(column, Ids)
                and None not in column.labels
            }
            return replace(table, columns=table.columns | written)
        return things

    def encode(self, things: Things, name: str) -> Encoded:
        from scipy import sparse

        if isinstance(things, Sets):
            starts, members = _core.members(things._words, len(things.elements))
            return _indicators(starts, Ids(members, things.elements), self.labels)
        starts = np.arange(len(things) + 1)
        if isinstance(things, Ids):
            return _indicators(starts, things, self.labels)
        blocks, unknown = [sparse.csr_array((len(things), 0))], {}
        for label, levels in self.attributes.items():
            column = things.columns[label]
            if levels is not None:
                ids = column if isinstance(column, Ids) else Ids.read(column, name, blanks=True)
                part = _indicators(starts, _as_levels(ids, levels), levels)
                blocks.append(part.matrix)
                part.unknown.pop(None, None)  # a blank, which flags no level
                unknown.update({f"{label}={level}": at for level, at in part.unknown.items()})
            elif not isinstance(column, Ids):
                blocks.append(sparse.csr_array(np.where(np.isnan(column), 0, column)[:, None]))
            elif set(column) <= {None}:
                blocks.append(sparse.csr_array((len(things), 1)))
            else:
                raise InputError(f"{name}: column {label!r} must hold numbers")
        return Encoded(sparse.hstack(blocks, format="csr"), dict(unknown.items()))

    def state(self) -> State:
        return {
            "kind": self.kind,
            "attributes": [to_json(pair) for pair in self.attributes.items()],
        }

    @classmethod
    def from_state(cls, state: State) -> Encoding:
        pairs: Any = map(from_json, state["attributes"])
        return cls(state["kind"], dict(pairs))


def _as_numbers(column: Ids, name: str) -> Floats:
    """Prices such as "$4.50" are taken. Another unit need not be the one that was fitted."""
    levels = (column := column.compact()).labels
    for level in levels:
        if all(np.isnan(number_in(level, mark)) for mark in ".,"):
            raise InputError(f"{name} must hold numbers, with no unit, but it has {level!r}")
    return amounts(name, levels)[column.codes]


def _as_levels(ids: Ids, levels: Labels) -> Ids:
    """A file's code "2" is a DataFrame's 2 or 2.0."""
    known, by_text = set(levels), {str(x).removesuffix(".0"): x for x in levels}
    return ids.relabelled(
        lambda x: x if x in known or x is None else by_text.get(str(x).removesuffix(".0"), x)
    )


def _indicators(starts: Ints, ids: Ids, labels: Labels) -> Encoded:
    """Each row has the ids from its start to the next."""
    from scipy import sparse

    column_of = {label: column for column, label in enumerate(labels)}
    columns = np.array([column_of.get(label, -1) for label in ids.labels], np.int64)[ids.codes]
    unknown = np.flatnonzero(columns < 0)
    known = np.delete(columns, unknown)
    entries = np.ones(len(known)), known, starts - np.searchsorted(unknown, starts)
    matrix = sparse.csr_array(entries, shape=(len(starts) - 1, len(labels)))
    matrix.sort_indices()
    unknown = unknown[np.argsort(ids.codes[unknown], kind="stable")]
    codes, firsts = np.unique(ids.codes[unknown], return_index=True)
    rows = np.split(np.searchsorted(starts, unknown, "right") - 1, firsts)[1:]
    return Encoded(matrix, {ids.labels[code]: at for code, at in zip(codes, rows, strict=True)})


def is_constant(matrix: Floats) -> Bools:
    """The columns whose values differ by no more than rounding, like 0.3 and 0.1 + 0.2."""
    low, high = matrix.min(axis=0) / 2, matrix.max(axis=0) / 2  # halves cannot overflow
    return high - low <= _ROUNDING * np.maximum(-low, high)


def centre_and_spread(matrix: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation. A constant column centres to 0."""
    constant = is_constant(matrix)
    size = np.where(constant, 1, np.abs(matrix).max(axis=0))  # squares could overflow
    centre = np.where(constant, matrix[0], (matrix / size).mean(axis=0) * size)
    return centre, np.where(constant, 1, (matrix / size).std(axis=0) * size)
