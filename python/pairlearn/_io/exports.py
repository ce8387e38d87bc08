"""Names and cells for the CSV files that we write, so that our readers take them as they were."""

from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any

from .._base.numbers import number_in
from .._base.text import inert, name_of
from .._search.spaces import Profiles
from .._search.spaces.profiles import amounts
from . import spellings
from .sheet import key

# The columns that a reader would give a role, or that our files have already.
_TAKEN = {
    *chain.from_iterable(spellings.CHOICE_ROLES.values()),
    *spellings.POSITIONS,
    *("answered_at", "excluded"),
}
_TAKEN_FROM_VARIABLES = {
    *chain(*spellings.SIDES[:2], *spellings.WINNERS),
    *(*spellings.OUTCOMES, *spellings.SHARES, *spellings.TIES, *spellings.COUNTS),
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


def number_cell(written: str, number: float) -> str:
    """As it was written, if that is safe and reads as the same number."""
    is_plain = inert(written) == written and number_in(written, ".") == number
    return written if is_plain and "," not in written else f"{number:.15g}"


def attribute_cells(space: Profiles, profiles: list[Any]) -> list[list[str]]:
    """A profile may be None, for "none of these"."""
    columns = []
    for name in space.levels:
        levels = [None if each is None else each[name] for each in profiles]
        distinct = list(dict.fromkeys([*space.levels[name], *filter(None, levels)]))
        cells = list(map(text_cell, distinct))
        if name in space._numeric:
            cells = list(map(number_cell, map(str, distinct), amounts(name, distinct)))
        cell_of = dict(zip(distinct, cells, strict=True))
        columns.append([cell_of.get(each, "") for each in levels])
    return list(map(list, zip(*columns, strict=True)))
