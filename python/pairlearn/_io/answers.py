"""Reading a file of answers whose kind is not known, as the command does."""

from collections.abc import Hashable, Mapping
from dataclasses import fields
from typing import Any, TypeVar

from .._data.choices import Choices
from .._data.comparisons import Comparisons
from ..errors import InputError
from . import choices, spellings
from .comparisons import comparisons_in, open_source
from .opening import Dialect
from .options import Options
from .sheet import Sheet

T = TypeVar("T", Options, choices.ChoiceOptions)


def _options(kind: type[T], given: Mapping[str, Any]) -> T:
    return kind(**{field.name: given[field.name] for field in fields(kind) if field.name in given})


def read_answers(
    source: Any, given: Mapping[str, Any], dialect: Dialect, ties: bool | None
) -> Mapping[Hashable, Comparisons | Choices]:
    """`given` has the options of both readers. What can be read as pairs is, unless a column or an
    option speaks of more."""
    of_pairs, is_listed = (
        _options(Options, given),
        not isinstance(given.get("outcome_means"), str | None),
    )
    of_choices = _options(
        choices.ChoiceOptions, {**given, "outcome_means": None} if is_listed else given
    )
    only_pairs = of_pairs.given - {field.name for field in fields(of_choices)}
    only_pairs |= {"outcome_means"} if is_listed else set()
    only_choices = [
        name
        for name in spellings.CHOICE_ROLES
        if given.get(name) is not None and not hasattr(of_pairs, name)
    ]
    if only_pairs and only_choices:
        raise InputError(
            f"the options {min(only_pairs)}= and {only_choices[0]}= are for different layouts"
        )
    if only_choices:
        opened = choices.open_choices(source, of_choices, dialect)
        return (
            choices.choices_in(opened, of_choices) if isinstance(opened, Sheet) else {None: opened}
        )
    sheet = open_source(
        source, of_pairs, dialect, ties, lambda row: choices.is_header(row, of_choices)
    )
    if not isinstance(sheet, Sheet):
        return {None: sheet}
    may_be_choices = not only_pairs and choices.suits(sheet, of_choices)
    says_more = (
        of_choices.columns(sheet, strict=False).keys() & {"worst", "none", "item"}
        if may_be_choices
        else ()
    )
    if not says_more or not of_choices.tasks(sheet):
        try:
            return comparisons_in(sheet, of_pairs, ties)
        except InputError:
            if not may_be_choices:
                raise
    sheet.skipped.clear()
    return choices.choices_in(sheet, of_choices)
