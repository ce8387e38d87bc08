"""The columns that give the context of an answer: covariates, time, weights and the like."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from .._base.dates import UnreadableTime, times_in
from .._base.labels import listed
from .._base.options import option
from .._base.types import Bools, Floats, Ints
from .._base.validation import warn
from .._data.circumstances import Circumstances, level_flags
from .._data.things import Ids, Table
from ..errors import InputError
from . import cells, outcomes, spellings
from .columns import cell_at, key
from .exports import own_name
from .rows import Faults, rows_with
from .sheet import Sheet

OPTIONS = ("covariates", "neutral", "time", "cluster", "sample_weight")
_SPARE = ("unused", "filter")


def covariate_names(given: Any) -> list[Any]:
    if not isinstance(given, str | None) and not hasattr(given, "__iter__"):
        raise InputError(f"covariates must be a list of column names, not {given!r}")
    return [] if given is None else [given] if isinstance(given, str) else list(given)


def covariate_columns(sheet: Sheet, given: Any) -> dict[Hashable, tuple[int, ...]]:
    """Each one's column, or the two whose names differ only in the side."""
    found: dict[Hashable, tuple[int, ...]] = {}
    names = covariate_names(given)
    labels = dict(enumerate(sheet.header)) if names else {}
    twins = spellings.twins(labels, more=[("winner", "loser"), ("chosen", "rejected"), ("w", "l")])
    for name in names:
        words = frozenset(spellings.words_of(name))
        pairs = [each for each in twins if each.words == words]
        pairs = pairs or [each for each in twins if words < each.words <= words | spellings.NAMED]
        if sheet.find(name) is None and len(pairs) == 1:
            found[name] = pairs[0][:2]
        else:
            at = sheet.require(name, "covariates", ["_".join(sorted(x.words)) for x in twins])
            found[own_name(sheet.header[at])] = (at,)
    return found


class ContextColumns:
    """Those that the options name. Others are found among what a reader leaves unused."""

    def __init__(
        self, sheet: Sheet, options: Any, covariates: dict[Hashable, tuple[int, ...]]
    ) -> None:
        neutral, self._wanted = getattr(options, "neutral", None), None
        if isinstance(neutral, Mapping):
            if len(neutral) != 1:
                raise InputError(
                    f"neutral must be a column, or one {{column: value}}, not {neutral!r}"
                )
            ((neutral, self._wanted),) = neutral.items()
        given = {"neutral": neutral, "time": options.time, "cluster": options.cluster}
        given["sample_weight"] = options.sample_weight
        self._named = {role: sheet.require(x, role) for role, x in given.items() if x is not None}
        self._sheet, self._covariates, self._skips = sheet, covariates, options.skip_invalid
        self._usual = {
            role: [at for name in names for at, each in enumerate(sheet.keys) if each == name]
            for role, names in spellings.CONTEXT.items()
            if role not in self._named and hasattr(options, role)
        }

    @property
    def reserved(self) -> set[int]:
        return {*self._named.values(), *(at for each in self._covariates.values() for at in each)}

    @property
    def texts(self) -> list[int]:
        """To be loaded as text."""
        usual = (at for role in ("neutral", "cluster") for at in self._usual.get(role, ()))
        return [*(at for role, at in self._named.items() if role in ("neutral", "cluster")), *usual]

    def pass_over(self, name: str) -> None:
        """A column of that name is not to be found unaided."""
        keys = self._sheet.keys
        self._usual = {
            role: [at for at in x if keys[at] != name] for role, x in self._usual.items()
        }

    def take_if_sampling(self, weight: int) -> bool:
        """Takes a column of weights for sampling weights, if that is what it holds."""
        column = self._sheet.only(~cells.gaps(self._sheet.columns[weight]), [weight])
        try:
            is_sampling = self.are_sampling(
                self._sheet.header[weight], cells.numbers(column, weight)
            )
        except InputError:  # the reader of counts has the better message
            return False
        if is_sampling:
            self._named["sample_weight"] = weight
        return is_sampling

    def are_sampling(self, name: Hashable, weights: Floats) -> bool:
        """They are if they are not whole, unless their name or another column says otherwise."""
        has_own = "sample_weight" in self._named or self._usual["sample_weight"]
        is_count = key(name) in spellings.COUNTS and key(name) != "weights"
        return not has_own and not is_count and bool((weights != weights.round()).any())

    def drop_gaps(self, part: Sheet) -> None:
        """Raises, or with `skip_invalid` leaves out the rows where a named column is blank."""
        faults = Faults(part, skip=self._skips)
        for at in sorted(self.reserved - {self._named.get("neutral")}):
            faults.add_gaps(at)
        faults.settle()

    def read(self, part: Sheet, roles: dict[str, str]) -> Circumstances:
        """With an entry for each row of the sheet, and no covariates. `roles` is added to."""
        found: dict[str, Any] = {}
        names = list(roles)
        for role, read in ({"neutral": self._neutral} | _READERS).items():
            spare = (at for at in self._usual.get(role, ()) if roles[names[at]] in _SPARE)
            if (at := self._named.get(role, next(spare, None))) is None:
                continue
            try:
                found |= read(part, at)
            except InputError as error:
                if role in self._named or role == "sample_weight":  # the estimate would be biased
                    raise
                warn(f"{error}. The column {names[at]!r} is left unused")
                continue
            if roles[names[at]] == "unused":
                roles[names[at]] = role.replace("_", " ")
        roles |= {names[at]: "covariate" for each in self._covariates.values() for at in each}
        return Circumstances(**found)

    def _neutral(self, sheet: Sheet, at: int) -> dict[str, Bools]:
        if self._wanted is not None:
            if not (flags := rows_with(sheet.columns[at], self._wanted)).any():
                warn(f"{sheet.name}: {sheet.header[at]!r} is never {self._wanted!r}")
            return {"neutral": flags}
        column = cells.names(sheet, at, allow_blank=True)
        words = outcomes.FLAGS | {"": 0.0, "x": 1.0, "neutral": 1.0}
        values = outcomes.translated(column, lambda cell: words.get(cell, np.nan))
        for row in np.flatnonzero(np.isnan(values))[:1]:
            raise sheet.error(
                row,
                f"{sheet.header[at]!r} is {cell_at(column, row)!r}, and not 1 or 0. Give the value "
                f"that means neutral ground with its column in {option('neutral')}",
            )
        return {"neutral": values == 1}

    def leads(
        self, sheet: Sheet, rows: Ints, others: Ints | None, *, is_turned: bool
    ) -> dict[str, Any]:
        """For pairs, whose second sides may be in `others` rows: the first side's covariates less
        the second's. If `is_turned`, it is the second of twin columns that has the first side's."""
        found, baselines = dict[str, Floats](), set[str]()
        for name, at in self._covariates.items():
            sides = covariate_cells(sheet, list(at[::-1] if is_turned else at))
            sides = [x[rows] for x in sides] + ([] if others is None else [sides[0][others]])
            if not isinstance(sides[0], Ids):
                found[str(name)] = sides[0] - (sides[1] if len(sides) > 1 else 0)
                continue
            if len(sides) == 1:
                raise InputError(
                    f"{sheet.name}: the covariate {name!r} must hold numbers, the first side's "
                    f"less the second's, but it has {listed(sides[0].labels, 3)}"
                )
            flags = level_flags(name, Ids.joined(*sides))
            found |= {level: np.subtract(*np.split(each, 2)) for level, each in flags.items()}
            baselines.add(next(iter(flags)))
        return {"covariates": found, "baselines": frozenset(baselines)}


def covariate_cells(sheet: Sheet, indices: list[int]) -> list[Any]:
    """Flags count as 1 and 0."""
    columns = [sheet.columns[at] for at in indices]
    if all(isinstance(x, Ids) and {*map(key, x.labels)} <= outcomes.FLAGS.keys() for x in columns):
        return [outcomes.flags(cells.names(sheet, at)) for at in indices]
    return cells.attributes(sheet, indices, ())


def covariates_by_row(sheet: Sheet, indices: list[int], is_none: Bools) -> Table:
    """For choices. "None of these" has no covariates: it gets 0, or the first level."""
    part, columns = sheet.only(~is_none, indices), dict[Hashable, Any]()
    for at in indices:
        (column,) = covariate_cells(part, [at])
        spread = column[np.maximum(np.cumsum(~is_none) - 1, 0)]
        if isinstance(spread, Ids):
            first = min(range(len(spread.labels)), key=lambda code: str(spread.labels[code]))
            spread = Ids(np.where(is_none, first, spread.codes), spread.labels)
        columns[own_name(sheet.header[at])] = (
            spread if isinstance(spread, Ids) else spread * ~is_none
        )
    return Table(columns, Ids(np.zeros(len(is_none), np.int64), (0,)), named=True)


def _times(sheet: Sheet, at: int) -> dict[str, Any]:
    column = cells.filled(sheet, at)
    ids = column.compact() if isinstance(column, Ids) else Ids.read(column, "time")
    try:
        times, has_dates = times_in(ids.labels, guesses_dates=True)
    except UnreadableTime as error:
        row, cell = int((ids.codes == error.place).argmax()), ids.labels[error.place]
        raise sheet.error(row, f"{sheet.header[at]!r} is {cell!r}, which {error}") from None
    return {"times": times[ids.codes], "has_dates": has_dates}


def _clusters(sheet: Sheet, at: int) -> dict[str, Any]:
    return {"clusters": cells.filled(sheet, at)}


_READERS: dict[str, Callable[[Sheet, int], dict[str, Any]]] = {
    "time": _times,
    "cluster": _clusters,
    "sample_weight": lambda sheet, at: {"sample_weights": outcomes.counts(sheet, at)},
}
