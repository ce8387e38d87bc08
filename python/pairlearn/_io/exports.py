"""Names and cells for the CSV files that we write, so that our readers take them as they were."""

import re
from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any

from .._base.numbers import amounts, number_in
from .._base.text import inert, name_of
from .._data.own_columns import BETWEEN_NAMES
from .._data.things import Ids
from .._search.spaces import Profiles
from . import spellings
from .cells import is_number
from .columns import key
from .sheet import Sheet

CATEGORICAL, NUMERIC = "categorical", "numeric"
_SUFFIX = re.compile(r" \((attribute|variable|covariate)\)$")
# The columns that a reader would give a role, or that our files have already.
_TAKEN = {
    *chain.from_iterable(spellings.CHOICE_ROLES.values()),
    *("position", "answered_at", "excluded", CATEGORICAL, NUMERIC),
}
_TAKEN_FROM_VARIABLES = {
    *chain(*spellings.SIDES[:2], *spellings.WINNERS),
    *(*spellings.OUTCOMES, *spellings.SHARES, *spellings.TIES, *spellings.COUNTS),
    *chain.from_iterable(spellings.CONTEXT.values()),
    *("weight", "time"),
}


def free_name(name: Hashable, kind: str, others: Iterable[Hashable] = ()) -> str:
    """For a column of that kind, "attribute" or "variable"."""
    taken = (
        _TAKEN | set(map(key, others)) | (_TAKEN_FROM_VARIABLES if kind == "variable" else set())
    )
    return text_cell(f"{name} ({kind})" if key(name) in taken else name)


def text_cell(thing: Any, separator: str = "+") -> str:
    return "" if thing is None or thing == frozenset() else inert(name_of(thing, separator))


def own_name(header: Hashable) -> Hashable:
    """Undoes `free_name`."""
    return _SUFFIX.sub("", header) if isinstance(header, str) else header


def number_cell(written: str, number: float) -> str:
    """As it was written, if that is safe and reads as the same number."""
    return written if _is_plain(written, number) else f"{number:.15g}"


def _is_plain(written: str, number: float) -> bool:
    return inert(written) == written and number_in(written, ".") == number and "," not in written


def profile_table(space: Profiles, profiles: list[Any]) -> tuple[list[str], list[list[str]]]:
    """A header and rows, with levels as written. A profile may be None, for "none of these".

    Where cells would be read as another kind than the space has, a last column names them.
    """
    names, columns, kinds = [], [], dict[str, list[str]]()
    for name in space.levels:
        levels = [None if each is None else each[name] for each in profiles]
        distinct = list(dict.fromkeys([*space.levels[name], *filter(None, levels)]))
        names.append(free_name(name, "attribute"))
        columns.append(list(map({each: text_cell(each) for each in {*levels}}.__getitem__, levels)))
        if name not in space._numeric and any(map(is_number, distinct)):
            kinds.setdefault(CATEGORICAL, []).append(names[-1])
        elif name in space._numeric and not all(
            map(_is_plain, map(str, distinct), amounts(name, distinct))
        ):
            kinds.setdefault(NUMERIC, []).append(names[-1])
    marks = [BETWEEN_NAMES.join(each) for each in kinds.values()]
    return [*names, *kinds], [[*row, *marks] for row in zip(*columns, strict=True)]


def declared(sheet: Sheet, kind: str) -> set[int]:
    """The columns that one written by `profile_table` says are of that kind."""
    column = None if (at := sheet.find(kind)) is None else sheet.columns[at]
    if not isinstance(column, Ids) or len(cells := set(column.labels) - {""}) != 1:
        return set()
    names = f"{BETWEEN_NAMES}{cells.pop()}{BETWEEN_NAMES}"
    return {
        at for at, x in enumerate(sheet.header) if f"{BETWEEN_NAMES}{x}{BETWEEN_NAMES}" in names
    }
