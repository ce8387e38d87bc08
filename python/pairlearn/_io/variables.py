"""The columns of a file of answers that describe its respondents."""

import numpy as np

from .._base.types import Ints
from .._data.things import Ids
from .._data.variables import MAX_GROUPS, Groups, Variables, has_rare_value
from . import cells
from .columns import Column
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
    found = {at: x for at in spare if (x := _groups(sheet.columns[at], people)) is not None}
    if sheet.is_file:
        varied = [at for at, groups in found.items() if len(set(groups.values())) > 1]
        for at, column in zip(varied, sheet.as_written(varied), strict=True):
            is_given = ~cells.gaps(sheet.columns[at])
            written = _groups(column[is_given], people[is_given]) or {}
            found[at] = {by: cells.as_name(value) for by, value in written.items()}
    return {own_name(sheet.header[at]): groups for at, groups in found.items()}


def is_personal(column: Column, people: Ids, tasks: Ints) -> bool:
    """Whether it holds a detail such as an address, in only some of a person's rows. It then
    differs within a task, and yet is no attribute."""
    if (groups := _groups(column, people)) is None:
        return False
    n_people, given = len(people.compact().labels), column[~cells.gaps(column)]
    are_numbers = not isinstance(given, Ids) or all(map(cells.is_number, given.compact().labels))
    # A number that comes with each task, such as the cost of one's own car, is an attribute.
    if are_numbers and (len(given) > n_people or len(np.unique(tasks)) == n_people):
        return False
    return not groups or has_rare_value(groups, n_people)


def _groups(column: Column, people: Ids) -> Groups | None:
    """Each person's value. None if somebody has two, and empty if too many differ."""
    if len(column) > _FIRST_ROWS and _groups(column[:_FIRST_ROWS], people[:_FIRST_ROWS]) is None:
        return None
    values = column.compact() if isinstance(column, Ids) else Ids.read(column, "", blanks=True)
    is_given = ~cells.gaps(values) & np.array([x is not None for x in values.labels])[values.codes]
    codes, by, own = values.codes[is_given], people.codes[is_given], np.full(len(people.labels), -1)
    own[by] = codes
    if (own[by] != codes).any():
        return None
    if len(np.unique(own[own >= 0])) > MAX_GROUPS:
        return {}
    return {people.labels[at]: values.labels[own[at]] for at in np.flatnonzero(own >= 0).tolist()}
