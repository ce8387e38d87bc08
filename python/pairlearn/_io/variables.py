"""The columns of a file of answers that describe its respondents."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._data.things import Ids
from .._data.variables import MAX_GROUPS, Variables, groupings
from . import cells
from .exports import own_name
from .sheet import Sheet

# Most columns show within so many rows that they are no variable.
_FIRST_ROWS = 1000
# In our own downloads. Quick people may have one value in each.
_OF_ANSWERS = ("answered_at", "time", "excluded")


def variables_in(sheet: Sheet, roles: dict[str, str]) -> Variables:
    """The unused columns with one value for each respondent. It need not be in all their rows."""
    role_of = {at: roles.get(str(label)) for at, label in enumerate(sheet.header)}
    spare = [
        at for at, role in role_of.items() if role == "unused" and sheet.keys[at] not in _OF_ANSWERS
    ]
    by = next((at for at, role in role_of.items() if role == "respondent"), None)
    if by is None or not spare:
        return {}
    people = sheet.columns[by]
    assert isinstance(people, Ids), "the column was loaded as text"
    if sheet.is_file:
        people = people.relabelled(cells.as_name)
    found = {
        own_name(sheet.header[at]): _groups(sheet, at, people, slice(None))
        for at in spare
        if _groups(sheet, at, people, slice(_FIRST_ROWS)) is not None
    }
    return groupings({name: each for name, each in found.items() if each})


def _groups(sheet: Sheet, at: int, people: Ids, rows: slice) -> list[tuple[Hashable, Any]] | None:
    column, people = sheet.columns[at][rows], people[rows]
    values = column.compact() if isinstance(column, Ids) else Ids.read(column, "", blanks=True)
    if len(values.labels) > MAX_GROUPS + 1:
        return None
    is_given = ~cells.gaps(values) & np.array([x is not None for x in values.labels])[values.codes]
    codes, by, own = values.codes[is_given], people.codes[is_given], np.full(len(people.labels), -1)
    own[by] = codes
    if (own[by] != codes).any():
        return None
    labels = list(map(cells.as_name, values.labels)) if sheet.is_file else values.labels
    pairs = [
        (name, labels[code]) for name, code in zip(people.labels, own, strict=True) if code >= 0
    ]
    # A column that tells everyone apart is another name.
    return pairs * (len(pairs) > len(np.unique(own[own >= 0])))
