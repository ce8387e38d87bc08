"""The three kinds of things that can be compared: sets, rows of a table, and ids."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from ._labels import as_text, distinct_labels, from_json, listed, plain, to_json
from ._sets import Sets, as_sets
from ._types import Floats, Ints, Labels, State
from ._validation import is_frame
from .errors import InputError


@dataclass(frozen=True, eq=False)
class Ids:
    """A sequence of labels, held as positions among the distinct ones."""

    codes: Ints
    labels: Labels

    @classmethod
    def read(cls, given: Any, name: str) -> Ids:
        import pandas as pd

        values = given if hasattr(given, "dtype") else np.fromiter(given, dtype=object)
        try:
            codes, labels = pd.factorize(values)
        except TypeError as error:
            raise InputError(f"{name} holds something that cannot be an id: {error}") from None
        if len(codes) and codes.min() < 0:
            raise InputError(f"{name}: row {codes.argmin()} is missing (NaN or None)")
        return cls(codes.astype(np.int64, copy=False), tuple(map(plain, labels)))

    @classmethod
    def joined(cls, first: Ids, second: Ids) -> Ids:
        code_of = {label: code for code, label in enumerate(first.labels)}
        recoded = np.array(
            [code_of.setdefault(label, len(code_of)) for label in second.labels], np.int64
        )
        return cls(np.concatenate([first.codes, recoded[second.codes]]), tuple(code_of))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Ids:
        return Ids(self.codes[rows], self.labels)

    def __iter__(self) -> Iterator[Hashable]:
        return map(self.labels.__getitem__, self.codes.tolist())

    def _state(self) -> State:
        return {"codes": self.codes, "labels": [to_json(label) for label in self.labels]}

    @classmethod
    def _from_state(cls, state: State) -> Ids:
        labels = tuple(map(from_json, state["labels"]))
        return cls(np.arange(len(labels))[state["codes"]], labels)


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of attributes. A column holds numbers, or the levels of a category."""

    columns: dict[Hashable, Floats | Ids]
    index: Ids
    named: bool
    """False for an array, whose columns match by position."""

    @classmethod
    def read(cls, given: Any, name: str) -> Table:
        if is_frame(given):
            names = distinct_labels(given.columns, f"columns of {name}")
            index = Ids.read(given.index.to_flat_index(), f"index of {name}")
            raw = {label: given.iloc[:, column] for column, label in enumerate(names)}
        else:
            matrix = _rectangular(given, name)
            index = Ids(np.arange(len(matrix)), tuple(range(len(matrix))))
            raw = dict(enumerate(matrix.T))
        columns = {
            label: _column(values, f"{name}, column {label!r}", index)
            for label, values in raw.items()
        }
        return cls(columns, index, is_frame(given))

    @classmethod
    def joined(cls, first: Table, second: Table) -> Table:
        columns: dict[Hashable, Floats | Ids] = {}
        for label, a in first.columns.items():
            b = second.columns[label]
            if isinstance(a, Ids) and isinstance(b, Ids):
                columns[label] = Ids.joined(a, b)
            elif isinstance(a, Ids) or isinstance(b, Ids):
                raise InputError(
                    f"column {label!r} holds numbers on one side and categories on the other"
                )
            else:
                columns[label] = np.concatenate([a, b])
        return cls(columns, Ids.joined(first.index, second.index), first.named)

    def over(self, labels: Labels, name: str) -> Table:
        """The table with exactly these columns."""
        if not self.named and len(self.columns) == len(labels):
            return Table(dict(zip(labels, self.columns.values(), strict=True)), self.index, True)
        if not self.named:
            raise InputError(
                f"{name} has {len(self.columns)} columns, but {len(labels)} are needed"
            )
        if missing := [label for label in labels if label not in self.columns]:
            raise InputError(f"{name} lacks the columns {listed(missing)}")
        return Table({label: self.columns[label] for label in labels}, self.index, True)

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: Any) -> Table:
        columns = {label: column[rows] for label, column in self.columns.items()}
        return Table(columns, self.index[rows], self.named)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.index)

    def _state(self) -> State:
        columns = [
            [to_json(label), column._state() if isinstance(column, Ids) else column]
            for label, column in self.columns.items()
        ]
        return {"columns": columns, "index": self.index._state(), "named": self.named}

    @classmethod
    def _from_state(cls, state: State) -> Table:
        columns = {
            from_json(label): Ids._from_state(column) if isinstance(column, dict) else column
            for label, column in state["columns"]
        }
        return cls(columns, Ids._from_state(state["index"]), state["named"])


Things: TypeAlias = Sets | Table | Ids
"""Iterating over any of them gives each thing as an oracle sees it."""

_KINDS: dict[str, Any] = {"sets": Sets, "table": Table, "ids": Ids}


def kind_of(things: Things) -> str:
    return next(name for name, kind in _KINDS.items() if isinstance(things, kind))


def things_state(things: Things) -> State:
    return {"kind": kind_of(things), "content": things._state()}


def things_from_state(state: State) -> Things:
    return _KINDS[state["kind"]]._from_state(state["content"])


def as_things(given: Any, name: str) -> Things:
    if isinstance(given, Things):
        return given
    dimensions = getattr(given, "ndim", 1)
    if dimensions >= 2:
        return Table.read(given.toarray() if hasattr(given, "toarray") else given, name)
    unordered = isinstance(given, str | bytes | Mapping | set | frozenset)
    if unordered or dimensions == 0 or not isinstance(given, Iterable):
        raise InputError(
            f"{name} must be Sets, a list of sets, a table or a list of ids, not "
            f"{type(given).__name__}. Put a single thing in a list"
        )
    values: Any = given if hasattr(given, "dtype") else list(given)
    head = next(iter(values), None)
    if isinstance(head, set | frozenset):
        return as_sets(list(values), name)
    if isinstance(head, list | tuple | np.ndarray):
        return Table.read(list(values), name)
    return Ids.read(values, name)


def _rectangular(given: Any, name: str) -> Any:
    if isinstance(given, list):
        for row, values in enumerate(given):
            if not hasattr(values, "__len__") or len(values) != len(given[0]):
                raise InputError(
                    f"{name}: row {row} is not as long as row 0, which has {len(given[0])} values"
                )
    matrix = np.asarray(given, dtype=object if isinstance(given, list) else None)
    if matrix.ndim != 2:
        raise InputError(f"{name} must be a 2-D table, but its shape is {matrix.shape}")
    return matrix


def _column(values: Any, name: str, index: Ids) -> Floats | Ids:
    if values.dtype.kind in "cmM":
        raise InputError(f"{name} has the type {values.dtype}: convert it to real numbers or text")
    if values.dtype.kind not in "biuf":
        levels = Ids.read(values, name)
        if values.dtype.name == "category" or not all(
            isinstance(each, Real) for each in levels.labels
        ):
            return levels
    numbers = np.array(values.astype(np.float64))
    for row in np.flatnonzero(~np.isfinite(numbers))[:1]:
        label = index.labels[index.codes[row]]
        known_as = "" if label == row else f" ({label!r})"
        raise InputError(
            f"{name}: row {row}{known_as} is {numbers[row]}, but attributes must be finite"
        )
    return numbers


def fingerprint(things: Things) -> str:
    """A digest of the things and their attributes, whatever their order."""
    rows = [as_text(thing) for thing in things]
    if isinstance(things, Table):
        for label in sorted(things.columns, key=as_text):
            cells = map(as_text, things.columns[label])
            rows = [f"{row}\t{cell}" for row, cell in zip(rows, cells, strict=True)]
    return hashlib.sha256("\n".join(sorted(rows)).encode()).hexdigest()
