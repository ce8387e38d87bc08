"""The things of a study: all that it has known, and those that it asks about now."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._base.labels import listed
from .._base.types import Bools, Ints
from .._data.things import Ids, Table, Things, joined, kind_of
from ..errors import InputError

_KINDS = {"ids": "plain ids", "table": "rows of attributes", "sets": "sets"}


@dataclass(frozen=True, eq=False)
class Pool:
    things: Things = field(default_factory=lambda: Ids(np.empty(0, np.int64), ()))
    """In the order in which they first came, so that a thing's row never changes."""
    cohorts: tuple[int, ...] = ()
    """How many things there were after each time that some came."""
    listed: tuple[Hashable, ...] = ()
    added: tuple[Hashable, ...] = ()
    retired: frozenset[Hashable] = frozenset()

    @cached_property
    def labels(self) -> list[Any]:
        """Each thing as an oracle sees it."""
        return list(self.things)

    @cached_property
    def row_of(self) -> dict[Hashable, int]:
        return {label: row for row, label in reversed(list(enumerate(self.labels)))}

    @cached_property
    def rows(self) -> Ints:
        """The things in play, in the order in which the user gave them."""
        on_list = set(self.listed)
        given = [*self.listed, *(label for label in self.added if label not in on_list)]
        return np.array([self.row_of[each] for each in given if each not in self.retired], np.int64)

    @cached_property
    def in_play(self) -> Bools:
        return np.bincount(self.rows, minlength=len(self.things)) > 0

    def listing(self, things: Things) -> Pool:
        return replace(self._knowing(things), listed=tuple(things))

    def adding(self, things: Things) -> Pool:
        added = tuple(dict.fromkeys([*self.added, *things]))
        return replace(self._knowing(things), added=added, retired=self.retired - set(things))

    def retiring(self, labels: Iterable[Hashable]) -> Pool:
        return replace(self, retired=self.retired | set(labels))

    def _knowing(self, things: Things) -> Pool:
        if not len(self.things):
            return replace(self, things=things, cohorts=(len(things),) * bool(len(things)))
        if not len(things):
            return self
        if type(things) is not type(self.things):
            raise InputError(
                f"the things were {_KINDS[kind_of(self.things)]}, and these are "
                f"{_KINDS[kind_of(things)]}"
            )
        rows = np.array([self.row_of.get(label, -1) for label in things], np.int64)
        if isinstance(things, Table) and isinstance(self.things, Table):
            things = _with_columns_of(things, self.things)
            _check_unchanged(things[rows >= 0], self.things[rows[rows >= 0]])
        if (rows >= 0).all():
            return self
        grown = joined(self.things, things[np.flatnonzero(rows < 0)])
        return replace(self, things=grown, cohorts=(*self.cohorts, len(grown)))


def _with_columns_of(things: Table, known: Table) -> Table:
    if things.named and (extra := [name for name in things.columns if name not in known.columns]):
        raise InputError(f"the attributes have changed: {listed(extra)} is new")
    return things.over(tuple(known.columns), "the table")


def _check_unchanged(things: Table, known: Table) -> None:
    for name, column in things.columns.items():
        now, before = (
            list(each) if isinstance(each, Ids) else each.tolist()
            for each in (column, known.columns[name])
        )
        if now != before:
            label, new, old = next(
                each for each in zip(things, now, before, strict=True) if each[1] != each[2]
            )
            raise InputError(
                f"the attributes of {label!r} have changed ({name!r} was {old!r}, and is {new!r})"
            )
