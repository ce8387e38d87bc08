"""A fitted preference model: from the user's things to their utilities."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._base.labels import listed
from .._base.types import Bools, Floats, Ints, Matrix, State
from .._base.validation import warn
from .._data.answers import Answers
from .._data.reading import Reading
from .._data.tally import Tally
from .._data.things import Table, Things, distinct
from .._design.describer import Describer
from .._design.encoding import Encoded
from .._design.inputs import Inputs
from .._inference import agreement
from .._inference.matrices import thinned
from .._inference.people import Crowd
from .._inference.people.tastes import Tastes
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
    answers: Answers
    describer: Describer
    posterior: Posterior
    name: str
    evidence: dict[str, float]
    tie_threshold: float
    crowd: Crowd | None = None
    reading: Reading | None = None

    @property
    def things(self) -> Things:
        """The distinct things that were compared."""
        return self.answers.things

    @property
    def listed(self) -> Things:
        """The items, or else the things compared."""
        return self.things if self.items is None else self.items.index

    @property
    def tally(self) -> Tally:
        return self.answers.tally

    @property
    def tastes(self) -> Tastes | None:
        return None if self.crowd is None else self.crowd.tastes

    @property
    def inputs(self) -> Inputs:
        return self.describer.inputs

    @property
    def items(self) -> Table | None:
        return self.describer.items

    @cached_property
    def _saw_blanks(self) -> bool:
        return isinstance(self.things, Table) and self.things.has_blanks

    def read(self, given: Any, name: str) -> Things:
        return self.describer.read(given, name, blanks=self._saw_blanks)

    def batch(self, given: Any, name: str) -> Batch:
        things = self.read(given, name)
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

    def means(self, batch: Batch) -> Floats:
        return self.posterior.utilities(batch.inputs)[batch.rows]

    def deviations(self, batch: Batch) -> Floats:
        """Of each thing's lead over the average."""
        posterior, variances = self.posterior, []
        for rows in posterior.chunks(batch.inputs.shape[0]):
            features = posterior.features(batch.inputs[rows])
            variances.append(
                posterior.variance(features, self.average_features)
                + posterior.unexpressed(features)
            )
        return np.sqrt(np.concatenate(variances) + batch.unknown)[batch.rows]

    def margins(self, pairs: Batch) -> Floats:
        """For a batch of first sides and then second sides."""
        first, second = np.split(self.means(pairs), 2)
        # Things that the answers cannot tell apart differ by rounding alone.
        return np.where(np.abs(first - second) > 1e-9, first - second, 0) + self.posterior.advantage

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
        return int(agreement.overruled(self.tally, self._utilities).sum())

    @cached_property
    def _groups(self) -> Ints:
        return components(self.answers)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        return diagnose(self.things, self.tally, self._groups, self.n_overruled)

    @cached_property
    def strangers(self) -> Strangers:
        inputs, is_bridged = self.training_inputs, False
        if self.items is not None:
            # Attributes link groups that never met, if they explain most of the worth.
            attributes = inputs * (np.arange(inputs.shape[1]) < self.inputs.width)
            explained = self.posterior.utilities(attributes.tocsr())
            is_bridged = bool(explained.var() >= (self._utilities - explained).var())
        return Strangers(self.answers, self._groups, self.describer, inputs, is_bridged=is_bridged)

    def never_met(self, pairs: Batch) -> Bools:
        """For a batch of first sides and then second sides, the pairs whose order is a guess."""
        apart = np.zeros(len(pairs.rows) // 2, dtype=bool)
        for grouping in self.strangers.groupings(pairs.things, pairs.inputs, pairs.rows):
            first, second = np.split(grouping, 2)
            apart |= (first != second) & (np.minimum(first, second) >= 0)
        return apart

    def state(self) -> State:
        return {
            **self.answers.state(),
            **self.describer.state(),
            "posterior": self.posterior.state(),
            "name": self.name,
            "evidence": self.evidence,
            "tie_threshold": self.tie_threshold,
            "crowd": None if self.crowd is None else self.crowd.state(),
            "reading": None if self.reading is None else asdict(self.reading),
        }

    @classmethod
    def from_state(cls, state: State) -> Fitted:
        crowd, reading = state.get("crowd"), state.get("reading")
        fitted = cls(
            Answers.from_state(state),
            Describer.from_state(state),
            Posterior.from_state(state["posterior"]),
            state["name"],
            state["evidence"],
            state.get("tie_threshold", 0.0),  # version 1 has none of these three
            None if crowd is None else Crowd.from_state(crowd),
            None if reading is None else Reading(**reading),
        )
        # Parts that do not fit together fail here, and not in the middle of later work.
        features = fitted.posterior.features(fitted.training_inputs[:1])
        fitted.posterior.mean(features) + fitted.posterior.variance(features)
        components(fitted.answers)
        return fitted

    def __getstate__(self) -> State:
        _ = self.posterior.root  # settled, it no longer refers to the solver's native objects
        return self.__dict__

    def summary(self) -> str:
        answers = self.answers
        text = f"{self.name} model of {len(self.things):,} things, from {answers.count:,.10g} "
        text += "comparisons" if answers.are_pairs else "tasks"
        if answers.respondents:
            how = "pooled" if self.crowd is None else f"with their {self.crowd.name}"
            text += f" by {len(answers.respondents):,} respondents, {how}"
        return text
