"""Recorded answers."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from itertools import combinations, product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._base.labels import distinct_labels, listed
from .._base.types import Floats
from .._base.validation import as_list, finite_array, flag, same_length
from ..errors import InputError
from .circumstances import Circumstances, HasCircumstances
from .levels import places_of
from .origin import Origin
from .outcome import SIGN
from .reading import Reading
from .things import Ids, Table, as_public, as_things, joined, kind_of, read_ids
from .variables import Variables

if TYPE_CHECKING:
    import pandas as pd


class _Task(NamedTuple):
    things: tuple[Hashable, ...]
    levels: list[int]
    pairs: list[tuple[int, int]]


class Comparisons(HasCircumstances):
    """Pairs of things, each with how far the first one won.

    Args:
        first, second: The two sides: both `Sets`, both tables of attributes, or both ids.
        first_wins: 1, 0, 0.5 for a tie, any share between, or an `Outcome`. One value serves all.
        weights: How many answers each row stands for.
        respondents: Who gave each answer.
        ties: Whether 0.5 is a tie, and not an even share of wins. By default it is where every
            value is 0, 0.5 or 1.
        covariates: A table of what else may have swayed each answer, such as the length of a
            text. It holds the first side's value less the second's.
        neutral: True where neither side had the first side's advantage.
        times: When each answer was given, as dates or numbers.
        clusters: Labels that are the same for answers that may err together, such as a prompt.

    Examples:
        >>> Comparisons(["tea", "tea"], ["coffee", "cocoa"], [1, 0.5])
        <Comparisons: 2 between ids>
    """

    def __init__(
        self,
        first: Any,
        second: Any,
        first_wins: Any,
        *,
        weights: Any = None,
        respondents: Any = None,
        ties: bool | None = None,
        covariates: Any = None,
        neutral: Any = None,
        times: Any = None,
        clusters: Any = None,
    ) -> None:
        # Joining the sides copies them.
        a, b = as_things(first, "first", borrow=True), as_things(second, "second", borrow=True)
        same_length(first=a, second=b)
        if not len(a):
            raise InputError("there are no comparisons: first and second are empty")
        if kind_of(a) != kind_of(b):
            raise InputError(
                f"first and second must be of one kind, not {kind_of(a)} and {kind_of(b)}"
            )
        if isinstance(a, Table) and isinstance(b, Table):
            a.like(tuple(b.columns), b.vectors, "first")
            b = b.like(tuple(a.columns), a.vectors, "second")
        self._sides = joined(a, b)
        self.first_wins = _shares(first_wins, len(a))
        self._ties = None if ties is None else flag(ties, "ties")
        self.weights = np.broadcast_to(1.0, len(a))
        if weights is not None:
            self.weights = finite_array(weights, "weights", negative=False)
        same_length(first=a, first_wins=self.first_wins, weights=self.weights)
        self._respondents = None if respondents is None else read_ids(respondents, "respondents")
        if self._respondents is not None:
            same_length(first=a, respondents=self._respondents)
        self._circumstances = Circumstances.read(
            len(a), covariates=covariates, neutral=neutral, times=times, clusters=clusters
        )
        self._reading: Reading | None = None
        self._origin: Origin | None = None
        self._variables: Variables = {}
        if isinstance(self._sides, Ids):
            codes = self._sides.codes
            for row in np.flatnonzero(codes[: len(a)] == codes[len(a) :])[:1]:
                raise InputError(
                    f"row {row} compares {self._sides.labels[codes[row]]!r} with itself: remove it"
                )

    @classmethod
    def from_rankings(
        cls, rankings: Iterable[Iterable[Any]], *, weights: Any = None, respondents: Any = None
    ) -> Comparisons:
        """Every pair within each ranking of ids or sets, best first. A list inside one is a tie.

        The pairs remember their ranking, which a fit counts once.

        Examples:
            >>> len(Comparisons.from_rankings([["a", ["b", "c"]], ["c", "a"]]))
            4
        """
        tasks = []
        for row, ranking in enumerate(as_list(rankings, "rankings")):
            places = [
                place if isinstance(place, list | tuple) else [place]
                for place in as_list(ranking, f"rankings: row {row}")
            ]
            things = _members([thing for place in places for thing in place], f"ranking {row}")
            levels = [level for level, place in enumerate(places) for _ in place]
            pairs = list(combinations(range(len(things)), 2))
            tasks.append(_Task(things, [level - levels[-1] for level in levels], pairs))
        return cls._from_tasks(tasks, weights, respondents, has_places=False)

    @classmethod
    def from_choices(
        cls,
        shown: Iterable[Iterable[Any]],
        chosen: Iterable[Iterable[Any]],
        *,
        weights: Any = None,
        respondents: Any = None,
    ) -> Comparisons:
        """From "the best k' of these k": each chosen thing beats each one shown but not chosen.

        The pairs remember their choice, which a fit counts once.

        Examples:
            >>> len(Comparisons.from_choices([["a", "b", "c", "d"]], [["b", "d"]]))
            4
        """
        menus, picks = as_list(shown, "shown"), as_list(chosen, "chosen")
        same_length(shown=menus, chosen=picks)
        tasks = []
        for row, (menu, pick) in enumerate(zip(menus, picks, strict=True)):
            offered, taken = _members(menu, f"shown[{row}]"), _members(pick, f"chosen[{row}]")
            if strays := [thing for thing in taken if thing not in offered]:
                raise InputError(f"row {row}: {listed(strays)} was chosen but not shown")
            levels = [-(thing in taken) for thing in offered]
            left = [place for place, level in enumerate(levels) if not level]
            tasks.append(_Task(offered, levels, list(product(map(offered.index, taken), left))))
        return cls._from_tasks(tasks, weights, respondents, has_places=True)

    @classmethod
    def _from_tasks(
        cls, tasks: list[_Task], weights: Any, respondents: Any, *, has_places: bool
    ) -> Comparisons:
        counts = finite_array(
            np.ones(len(tasks)) if weights is None else weights, "weights", negative=False
        )
        same_length(answers=tasks, weights=counts)
        owners = np.repeat(np.arange(len(tasks)), [len(task.pairs) for task in tasks])
        if respondents is not None:
            same_length(answers=tasks, respondents=(by := read_ids(respondents, "respondents")))
            respondents = by[owners]
        sizes = np.array([len(task.things) for task in tasks], np.int64)
        pairs = np.array([pair for task in tasks for pair in task.pairs], np.int64).reshape(-1, 2)
        slots = pairs.T + (np.cumsum(sizes) - sizes)[owners]
        things = [thing for task in tasks for thing in task.things]
        levels = np.array([level for task in tasks for level in task.levels], np.int64)
        first, second = ([things[slot] for slot in side] for side in slots.tolist())
        shares = np.where(levels[slots[0]] == levels[slots[1]], 0.5, 1.0)
        data = cls(first, second, shares, weights=counts[owners], respondents=respondents)
        numbers = np.repeat(np.arange(len(tasks)), sizes)
        places = places_of(numbers) if has_places else np.full(len(things), -1)
        data._origin = Origin.of(slots, numbers, levels, places)
        return data

    @property
    def first(self) -> Any:
        """The first sides, as `Sets`, a table, or an array of ids."""
        return as_public(self._sides[: len(self)])

    @property
    def second(self) -> Any:
        return as_public(self._sides[len(self) :])

    @property
    def respondents(self) -> Any:
        """Who gave each answer, or None."""
        return None if self._respondents is None else as_public(self._respondents)

    @property
    def neutral(self) -> Any:
        """An array of flags, or None."""
        return self._circumstances.neutral

    @property
    def reading(self) -> Reading | None:
        """If these came from `read_comparisons`: the rows used and skipped, and columns' roles."""
        return self._reading

    @property
    def _halves_are_ties(self) -> bool:
        if self._ties is None:
            doubled = 2 * self.first_wins
            self._ties = bool((doubled == doubled.round()).all())
        return self._ties

    def __len__(self) -> int:
        return len(self.first_wins)

    def __getitem__(self, rows: Any) -> Comparisons:
        """Some of the comparisons, by a slice, row numbers or a mask."""
        rows = np.atleast_1d(np.arange(len(self))[rows])
        first, second = self._sides[rows], self._sides[rows + len(self)]
        shares, weights = self.first_wins[rows], self.weights[rows]
        by = None if self._respondents is None else self._respondents[rows]
        data = Comparisons(
            first, second, shares, weights=weights, respondents=by, ties=self._halves_are_ties
        )
        data._origin = None if self._origin is None else self._origin[rows]
        data._variables, data._circumstances = self._variables, self._circumstances[rows]
        return data

    def to_frame(self) -> pd.DataFrame:
        """Columns `first`, `second`, `first_wins` and `weight`; attributes end in 1 and 2."""
        import pandas as pd

        if isinstance(self._sides, Table) and not self._sides.are_texts:
            sides = [
                pd.DataFrame(side).reset_index(drop=True).add_suffix(end)
                for side, end in [(self.first, "1"), (self.second, "2")]
            ]
            frame = pd.concat(sides, axis=1)
        else:
            frame = pd.DataFrame({"first": list(self.first), "second": list(self.second)})
        return frame.assign(first_wins=self.first_wins, weight=self.weights)

    def __repr__(self) -> str:
        between = {"table": "rows of attributes"}.get(kind_of(self._sides), kind_of(self._sides))
        return f"<Comparisons: {len(self):,} between {between}>"


def _members(given: Any, name: str) -> tuple[Hashable, ...]:
    return distinct_labels(
        (frozenset(each) if isinstance(each, set) else each for each in as_list(given, name)), name
    )


def _shares(first_wins: Any, count: int) -> Floats:
    values = np.atleast_1d(first_wins)
    if values.dtype.kind in "OU" and values.ndim == 1:
        values = np.array(
            [(SIGN[each] + 1) / 2 if each in SIGN else each for each in values], dtype=object
        )
    shares = finite_array(values, "first_wins")
    for row in np.flatnonzero((shares < 0) | (shares > 1))[:1]:
        raise InputError(
            f"first_wins must be from 0 to 1 (0.5 is a tie), but row {row} is {shares[row]}"
        )
    return shares if np.ndim(first_wins) else np.broadcast_to(shares, count)
