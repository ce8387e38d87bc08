"""What is known of each person. A last row stands for a person of whom nothing is known."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from ..._base.types import Bools, Floats, Ints, State
from .tastes import Tastes

ONE_SIDED = 3.0
"""In logits. Someone who keeps to one side of a pair takes it 19 times in 20."""
# Flagging needs better than even odds, since a flag may cost a person their pay.
_FLAGGED = 2 / 3


@dataclass(frozen=True, eq=False)
class Respondents:
    """Each person is of some kind, which multiplies utilities by a gain and may favour a place.

    A pooled model has one kind. A rater model has several, and a mixed logit adds tastes.
    """

    name: str
    gains: Floats
    places: Ints
    """-1 for a kind that favours none."""
    chances: Floats
    """By person and kind."""
    thresholds: Floats
    """By person, equally likely thresholds for a tie. They are 0 if there were no ties."""
    tastes: Tastes | None = None

    @classmethod
    def pooled(cls, n_people: int, threshold: float) -> Respondents:
        everyone = np.ones((n_people + 1, 1))
        return cls("pooled", np.ones(1), np.full(1, -1), everyone, everyone * threshold)

    def standing_for(self, counts: Floats) -> Respondents:
        """With each person's taste standing for so many people's."""
        assert self.tastes is not None
        attentive = self.tastes.attentive.copy()
        attentive[: len(counts)] *= counts / counts.mean()
        return replace(self, tastes=replace(self.tastes, attentive=attentive))

    @property
    def are_pooled(self) -> bool:
        return self.name == "pooled"

    @cached_property
    def attentive(self) -> Floats:
        return self.chances @ (self.gains > 0)

    @property
    def reversing(self) -> Floats:
        return self.chances @ (self.gains < 0)

    @property
    def reliabilities(self) -> Floats:
        gains = self.chances[:-1] @ self.gains
        return (
            gains if self.tastes is None else gains * self.tastes.gains[: len(gains)].mean(axis=1)
        )

    @property
    def flagged(self) -> Bools:
        return 1 - self.attentive[:-1] > _FLAGGED

    @property
    def reasons(self) -> list[str]:
        """For a person who is flagged, the likeliest way in which they answer."""
        is_sided, gains = self.places >= 0, self.gains
        ways = {"reverse": gains < 0, "random": (gains == 0) & ~is_sided, "one side": is_sided}
        likeliest = (self.chances[:-1] @ np.array(list(ways.values())).T).argmax(axis=1)
        return np.where(self.flagged, np.array(list(ways))[likeliest], "").tolist()

    def state(self) -> State:
        state = {each.name: getattr(self, each.name) for each in fields(self)}
        return state | {"tastes": None if self.tastes is None else self.tastes.state()}

    @classmethod
    def from_state(cls, state: State) -> Respondents:
        tastes = None if state["tastes"] is None else Tastes.from_state(state["tastes"])
        parts: State = state | {"tastes": tastes}
        return cls(**parts)
