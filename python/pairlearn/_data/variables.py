"""What is known of respondents beside their answers, such as their region."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeAlias

from .._base.labels import distinct_labels, from_json, is_missing, listed, plain, to_json
from .._base.types import Labels, State
from .._base.validation import is_frame, warn
from ..errors import InputError

Variables: TypeAlias = dict[Hashable, dict[Hashable, Hashable]]
"""By variable, each respondent's group."""

MAX_GROUPS = 20
"""A column with more values, such as an address, makes no groups and is not kept."""


def groupings(columns: Mapping[Hashable, Iterable[tuple[Hashable, Any]]]) -> Variables:
    """From each variable's respondents and their values, those variables that make groups."""
    found = {
        name: {person: plain(value) for person, value in pairs if _is_group(value)}
        for name, pairs in columns.items()
    }
    return {name: each for name, each in found.items() if 1 < len({*each.values()}) <= MAX_GROUPS}


def _is_group(value: Any) -> bool:
    return isinstance(value, Hashable) and not is_missing(value) and value != ""


def read_people(people: Any, respondents: Labels) -> Variables:
    """A file's respondent "7" is also 7."""
    if not is_frame(people):
        raise InputError(
            f"people must be a DataFrame indexed by respondent, not {type(people).__name__}"
        )
    if not respondents:
        raise InputError("people describes respondents, but the data do not say who answered")
    if "respondent" in people and people.index.name is None:
        people = people.set_index("respondent")
    known = {str(name): name for name in respondents} | {name: name for name in respondents}
    labels = distinct_labels(people.index, "the index of people")
    names = [known.get(each, known.get(str(each))) for each in labels]
    described = set(names)
    if len(missing := [name for name in respondents if name not in described]) == len(respondents):
        raise InputError(
            f"people must be indexed by respondent, such as {listed(respondents, 3)}, but it has "
            f"{listed(labels, 3) or 'no rows'}"
        )
    if missing:
        warn(f"people lacks the respondents {listed(missing)}, who are then in no subgroup")
    return groupings(
        {
            plain(label): (each for each in zip(names, column, strict=True) if each[0] is not None)
            for label, column in people.items()
        }
    )


def variables_state(variables: Variables) -> list[State]:
    """A group that no file can hold, such as a band from `pandas.cut`, is kept as its text."""

    def stored(group: Hashable) -> Any:
        try:
            return to_json(group)
        except InputError:
            return str(group)

    return [
        {"name": stored(name), "groups": [[to_json(by), stored(x)] for by, x in groups.items()]}
        for name, groups in variables.items()
    ]


def variables_from_state(state: list[State]) -> Variables:
    return {
        from_json(each["name"]): {from_json(by): from_json(group) for by, group in each["groups"]}
        for each in state
    }
