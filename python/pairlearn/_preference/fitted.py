"""A fitted preference model: from the user's things to their utilities."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import _core
from .._base.labels import distinct_labels, listed
from .._base.types import Bools, Floats, Ints, State
from .._base.validation import is_frame, warn
from .._data.comparisons import Comparisons
from .._data.things import Ids, Table, Things, as_things, distinct, things_from_state, things_state
from .._design.encoding import Encoding
from .._design.inputs import Inputs
from .._inference.blocks import Matrix
from .._inference.laplace import Tally, with_hinge
from .._inference.posterior import Posterior
from .._inference.selection import Selector
from ..errors import InputError
from ..features import Precomputed
from .diagnostics import Diagnostics, components, diagnose

# Items get weights of their own if they are few, or compared often enough to earn them.
_FEW_ITEMS, _OFTEN = 500, 20


@dataclass(frozen=True, eq=False)
class Batch:
    """Things ready to be scored."""

    things: Things
    inputs: Matrix
    rows: Ints
    """Each thing's row of `inputs`. Equal things share one, so they score exactly the same."""
    unknown: Floats
    """For each row of `inputs`, the prior variance of what has no weight in the model."""


@dataclass(eq=False)
class Fitted:
    things: Things
    """The distinct things that were compared."""
    tally: Tally
    items: Table | None
    has_own_weights: bool
    inputs: Inputs
    posterior: Posterior
    name: str
    evidence: dict[str, float]

    @classmethod
    def to(
        cls,
        data: Comparisons,
        items: Any,
        features: Any,
        *,
        hinge: bool,
        advantage: bool,
        rng: np.random.Generator,
    ) -> Fitted:
        if not data.weights.any():
            raise InputError("there are no comparisons: every weight is 0")
        data = data if data.weights.all() else data[data.weights > 0]
        things, rows = distinct(data._sides)
        first, second = np.split(rows, 2)
        if (same := np.flatnonzero(first == second)).size and not advantage:
            more = f", as do {len(same) - 1:,} more" if len(same) > 1 else ""
            warn(f"row {same[0]} has the same thing on both sides{more}, which says nothing")
        tally = Tally(
            *_core.tally(first, second, data.first_wins, data.weights, len(things), advantage)
        )
        table = None if items is None else _read_items(items, things)
        if isinstance(features, Precomputed) and table is None:
            raise InputError("features.Precomputed needs the similarity matrix as items")
        described = things if table is None else _look_up(table, things, "data")
        inputs = Inputs.of(described, features)
        earns_own = len(things) <= _FEW_ITEMS or data.weights.sum() >= _OFTEN * len(things)
        own = table is not None and features == "auto" and bool(earns_own)
        matrix = _with_own(inputs.encode(described, "data").matrix, things, things if own else None)
        choice = Selector(
            things if table is None else table, inputs, matrix, features, advantage
        ).choose(tally, rng)
        solution = with_hinge(choice.solution) if hinge else choice.solution
        evidence = {name: value for name, value in choice.evidence.items() if np.isfinite(value)}
        return cls(
            things,
            tally,
            table,
            own,
            inputs,
            Posterior.of(choice.blocks, solution),
            choice.name,
            evidence,
        )

    def batch(self, given: Any, name: str) -> Batch:
        things = self.read(given, name)
        unique, rows = distinct(things)
        by_id = self.items is not None and isinstance(unique, Ids)
        described = (
            _look_up(self.items, unique, name) if self.items is not None and by_id else unique
        )
        encoded = self.inputs.encode(described, name)
        present = encoded.matrix.sum(axis=0) > 0
        idle = [
            self.inputs.encoding.names[column] for column in np.flatnonzero(present & self._idle)
        ]
        if unseen := [*encoded.unknown, *idle]:
            warn(
                f"{name}: nothing was learned about {listed(unseen)}, as never seen in "
                "training; it counts as average, with a wide interval"
            )
        unknown = np.zeros(len(unique))
        for at in encoded.unknown.values():
            unknown[at] += self.posterior.variances[0]
        inputs = _with_own(encoded.matrix, unique, self.things if self.has_own_weights else None)
        if self.has_own_weights:
            unknown += self.posterior.variances[-1] * (
                1 - inputs[:, self.inputs.width :].sum(axis=1)
            )
        return Batch(things, inputs, rows, unknown)

    def read(self, given: Any, name: str) -> Things:
        if self.items is not None and isinstance(things := as_things(given, name), Ids):
            return things
        return self.inputs.encoding.read(given, name)

    @cached_property
    def training_inputs(self) -> Matrix:
        described = self.things if self.items is None else _look_up(self.items, self.things, "data")
        return _with_own(
            self.inputs.encode(described, "data").matrix,
            self.things,
            self.things if self.has_own_weights else None,
        )

    @cached_property
    def _idle(self) -> Bools:
        """Elements and levels that have a column, but were in no compared thing."""
        return (
            self.training_inputs[:, : self.inputs.width].sum(axis=0) == 0
        ) & ~self.inputs.encoding.numeric

    @cached_property
    def average_features(self) -> Floats:
        step = 1 if self.posterior.is_additive else 1 + len(self.things) // 2000
        return np.asarray(self.posterior.features(self.training_inputs[::step]).mean(axis=0))

    @cached_property
    def diagnostics(self) -> Diagnostics:
        return diagnose(self.things, self.tally)

    @cached_property
    def _group_of(self) -> dict[Any, int]:
        groups = components(self.tally, len(self.things))
        return dict(zip(self.things, groups.tolist(), strict=True)) if groups.any() else {}

    def groups(self, things: Things) -> Ints:
        """A number for each id that is the same for ids that are linked by comparisons, and -1
        where it is unknown or attributes link all things."""
        if not isinstance(things, Ids) or self.items is not None or not self._group_of:
            return np.full(len(things), -1)
        return np.array([self._group_of.get(label, -1) for label in things.labels], np.int64)[
            things.codes
        ]

    def state(self) -> State:
        return {
            "things": things_state(self.things),
            "tally": vars(self.tally),
            "items": None if self.items is None else self.items._state(),
            "has_own_weights": self.has_own_weights,
            "inputs": self.inputs.state(),
            "posterior": self.posterior.state(),
            "name": self.name,
            "evidence": self.evidence,
        }

    @classmethod
    def from_state(cls, state: State) -> Fitted:
        state.update(
            things=things_from_state(state["things"]),
            tally=Tally(**state["tally"]),
            items=None if state["items"] is None else Table._from_state(state["items"]),
            inputs=Inputs.from_state(state["inputs"]),
            posterior=Posterior.from_state(state["posterior"]),
        )
        fitted = cls(**state)
        # Parts that do not fit together fail here, and not in the middle of later work.
        features = fitted.posterior.features(fitted.training_inputs[:1])
        fitted.posterior.mean(features) + fitted.posterior.variance(features)
        components(fitted.tally, len(fitted.things))
        return fitted

    def __getstate__(self) -> State:
        _ = self.posterior.root  # settled, it no longer refers to the solver's native objects
        return self.__dict__

    def summary(self) -> str:
        return (
            f"{self.name} model of {len(self.things):,} things, "
            f"from {self.tally.totals.sum():,.10g} comparisons"
        )


def _read_items(items: Any, things: Things) -> Table:
    if not isinstance(things, Ids):
        raise InputError("items gives attributes by id, but the comparisons are not between ids")
    if isinstance(items, dict):
        import pandas as pd

        items = pd.DataFrame.from_dict(items, orient="index")
    if not is_frame(items) and np.ndim(items) != 2:
        raise InputError("items must be a DataFrame indexed by id, or a table with a row for each")
    table = Table.read(items, "items")
    distinct_labels(table, "ids of items")
    return table


def _look_up(items: Table, ids: Things, name: str) -> Table:
    row_of = {label: row for row, label in enumerate(items)}
    if missing := [label for label in ids if label not in row_of]:
        raise InputError(f"{name} has ids that are not in the index of items: {listed(missing)}")
    return items[np.array([row_of[label] for label in ids], np.int64)]


def _with_own(matrix: Matrix, things: Things, owners: Things | None) -> Matrix:
    """The inputs, followed by a flag for each of the items that have their own weight."""
    from scipy import sparse

    if owners is None:
        return matrix
    flags: Matrix = sparse.csr_array((len(things), len(owners)))
    if isinstance(things, Ids):
        flags = Encoding.of(owners).encode(things, "things").matrix
    return sparse.hstack([matrix, flags], format="csr")
