"""A fitted preference model: from the user's things to their utilities."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._base.labels import listed
from .._base.types import Bools, Floats, Ints, Matrix, State
from .._base.validation import warn
from .._data.choices import Choices
from .._data.things import Table, Things, distinct, things_from_state, things_state
from .._design.describer import Describer
from .._design.encoding import Encoded
from .._design.inputs import Inputs
from .._inference import agreement
from .._inference.matrices import thinned
from .._inference.posterior import Posterior
from .._inference.priors import Ladder, Size
from .diagnostics import Diagnostics, components, diagnose
from .strangers import Strangers

# Enough things to stand for the average one, where features are costly.
_SAMPLED_THINGS = 2000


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
    choices: Choices
    describer: Describer
    posterior: Posterior
    name: str
    evidence: dict[str, float]
    tie_threshold: float

    @property
    def inputs(self) -> Inputs:
        return self.describer.inputs

    @property
    def items(self) -> Table | None:
        return self.describer.items

    def batch(self, given: Any, name: str) -> Batch:
        things = self.describer.read(given, name)
        unique, rows = distinct(things)
        encoded = self.describer.encode(unique, name)
        present = encoded.matrix.sum(axis=0)[: self.inputs.width] > 0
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
        if isinstance(ladder := self.posterior.prior.blocks[-1], Ladder):
            # A thing that met no other could stand anywhere on the ladder.
            unknown += ~ladder.places(encoded.matrix) * self._utilities.var()
        return Batch(things, self._counting_unknown(encoded), rows, unknown)

    def _counting_unknown(self, encoded: Encoded) -> Matrix:
        """An element with no weight still adds to a set's size."""
        from scipy import sparse

        if not any(isinstance(block, Size) for block in self.posterior.prior.blocks):
            return encoded.matrix
        counts = np.zeros((encoded.matrix.shape[0], 1))
        for at in encoded.unknown.values():
            counts[at] += 1
        return sparse.hstack([encoded.matrix, sparse.csr_array(counts)], format="csr")

    @cached_property
    def training_inputs(self) -> Matrix:
        return self.describer.encode(self.things, "data").matrix

    @cached_property
    def _idle(self) -> Bools:
        """Elements and levels that have a column, but were in no compared thing."""
        return (
            self.training_inputs[:, : self.inputs.width].sum(axis=0) == 0
        ) & ~self.inputs.encoding.numeric

    @cached_property
    def average_features(self) -> Floats:
        inputs = self.training_inputs
        if not self.posterior.prior.is_sparse:
            inputs = thinned(inputs, _SAMPLED_THINGS)
        return np.asarray(self.posterior.features(inputs).mean(axis=0))

    @cached_property
    def _utilities(self) -> Floats:
        return self.posterior.utilities(self.training_inputs)

    @cached_property
    def n_overruled(self) -> int:
        return int(agreement.overruled(self.choices, self._utilities).sum())

    @cached_property
    def diagnostics(self) -> Diagnostics:
        return diagnose(self.things, self.choices, self.n_overruled)

    @cached_property
    def strangers(self) -> Strangers:
        inputs, is_bridged = self.training_inputs, False
        if self.items is not None:
            # Attributes link groups that never met, if they explain most of the worth.
            attributes = inputs * (np.arange(inputs.shape[1]) < self.inputs.width)
            explained = self.posterior.utilities(attributes.tocsr())
            is_bridged = bool(explained.var() >= (self._utilities - explained).var())
        return Strangers(self.things, self.choices, self.describer, inputs, is_bridged=is_bridged)

    def never_met(self, pairs: Batch) -> Bools:
        """For a batch of first sides and then second sides, the pairs whose order is a guess."""
        apart = np.zeros(len(pairs.rows) // 2, dtype=bool)
        for grouping in self.strangers.groupings(pairs.things, pairs.inputs, pairs.rows):
            first, second = np.split(grouping, 2)
            apart |= (first != second) & (np.minimum(first, second) >= 0)
        return apart

    def state(self) -> State:
        return {
            "things": things_state(self.things),
            "choices": self.choices.state(),
            **self.describer.state(),
            "posterior": self.posterior.state(),
            "name": self.name,
            "evidence": self.evidence,
            "tie_threshold": self.tie_threshold,
        }

    @classmethod
    def from_state(cls, state: State) -> Fitted:
        fitted = cls(
            things_from_state(state["things"]),
            Choices.from_state(state["choices"]),
            Describer.from_state(state),
            Posterior.from_state(state["posterior"]),
            state["name"],
            state["evidence"],
            state.get("tie_threshold", 0.0),  # not in version 1
        )
        # Parts that do not fit together fail here, and not in the middle of later work.
        features = fitted.posterior.features(fitted.training_inputs[:1])
        fitted.posterior.mean(features) + fitted.posterior.variance(features)
        components(fitted.choices, len(fitted.things))
        return fitted

    def __getstate__(self) -> State:
        _ = self.posterior.root  # settled, it no longer refers to the solver's native objects
        return self.__dict__

    def summary(self) -> str:
        return (
            f"{self.name} model of {len(self.things):,} things, "
            f"from {self.choices.n_answers:,.10g} comparisons"
        )
