"""The tasks that some pairs were made from."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .._base.types import Floats, Ints
from .circumstances import Circumstances
from .observations import Observations


@dataclass(frozen=True, eq=False)
class Origin:
    slots: Ints
    """Two rows, with the slots of each pair's first and second thing."""
    tasks: Ints
    """This and the next two have an entry for each slot, as in `Observations`."""
    levels: Ints
    places: Ints
    n_pairs: Ints
    """How many pairs each task made."""

    @classmethod
    def of(cls, slots: Ints, tasks: Ints, levels: Ints, places: Ints) -> Origin | None:
        """None where no task made more than one pair."""
        n_pairs = np.bincount(tasks[slots[0]], minlength=tasks.max(initial=0) + 1)
        return cls(slots, tasks, levels, places, n_pairs) if n_pairs.max() > 1 else None

    def __getitem__(self, pairs: Ints) -> Origin:
        return replace(self, slots=self.slots[:, pairs])

    def restored(
        self,
        sides: Ints,
        weights: Floats,
        people: Ints,
        n_things: int,
        circumstances: Circumstances,
    ) -> Observations:
        """The arrays are by pair. What is left of a task that lost some pairs counts as pairs."""
        task_of, count = self.tasks[self.slots[0]], len(self.n_pairs)
        firsts = np.unique(self.slots[0] * len(self.tasks) + self.slots[1], return_index=True)[1]
        n_distinct, n_kept = (
            np.bincount(each, minlength=count) for each in (task_of[firsts], task_of)
        )
        # A task that was drawn several times, as in a bootstrap, counts so often.
        is_whole = ((n_distinct == self.n_pairs) & (n_kept % np.maximum(n_distinct, 1) == 0))[
            task_of
        ]
        weights = weights * np.where(is_whole, n_kept[task_of] / n_distinct[task_of], 1)
        numbers = np.arange(len(task_of))
        tasks = np.where(is_whole, task_of, count + numbers)
        keys = np.where(is_whole, self.slots, len(self.tasks) + 2 * numbers + [[0], [1]])
        side, pair = np.divmod(np.unique(keys, return_index=True)[1], len(task_of))
        slots = self.slots[side, pair]
        is_ahead = self.levels[slots] < self.levels[self.slots[1 - side, pair]]
        levels = np.where(is_whole[pair], self.levels[slots], 0 - is_ahead)
        by_slot = tasks[pair], sides[side, pair], levels, self.places[slots]
        return Observations.of_slots(
            *by_slot, weights[pair], people[pair], n_things, circumstances[pair]
        )
