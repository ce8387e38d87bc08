"""Reading a file of answers whose kind is not known, as the command does."""

from collections.abc import Hashable, Mapping
from dataclasses import fields
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .._base.options import option
from .._base.types import Ints
from .._data.choices import Choices
from .._data.comparisons import Comparisons
from ..errors import InputError
from . import cells, choices, frames, outcomes
from .choices.reshaping import Layout
from .columns import as_ids, codes_of
from .comparisons import comparisons_in, open_source
from .exports import CATEGORICAL, NUMERIC
from .opening import Dialect
from .options import Options
from .roles import layout_of
from .sheet import Sheet
from .tasks import varies

T = TypeVar("T", Options, choices.ChoiceOptions)
# With more slips, rows do not go two by two.
_LEAST_VALID = 0.75


def _options(kind: type[T], given: Mapping[str, Any]) -> T:
    return kind(**{field.name: given[field.name] for field in fields(kind) if field.name in given})


def read_answers(
    source: Any, given: Mapping[str, Any], dialect: Dialect, ties: bool | None
) -> Mapping[Hashable, Comparisons | Choices]:
    """`given` has the options of both readers. What is no more than pairs is read as pairs."""
    of_pairs, of_choices = _options(Options, given), _options(choices.ChoiceOptions, given)
    only_pairs = of_pairs.given - {field.name for field in fields(of_choices)}
    only_choices = [
        field.name
        for field in fields(of_choices)
        if given.get(field.name) is not None and not hasattr(of_pairs, field.name)
    ]
    if only_pairs and only_choices:
        raise InputError(
            f"the options {option(min(only_pairs))} and {option(only_choices[0])} are for "
            "different layouts"
        )
    opened = (
        choices.open_choices(source, of_choices, dialect)
        if only_choices
        else open_source(
            source, of_pairs, dialect, ties, partial(choices.is_header, options=of_choices)
        )
    )
    if not isinstance(opened, Sheet):
        return {None: opened}
    of_choices = frames.with_covariates(opened, of_choices)
    layout = None if only_pairs or only_choices else _beyond_pairs(opened, of_pairs, of_choices)
    if only_choices or layout is not None:
        return choices.choices_in(opened, of_choices, layout)
    return comparisons_in(opened, of_pairs, ties)


def _beyond_pairs(
    sheet: Sheet, of_pairs: Options, of_choices: choices.ChoiceOptions
) -> Layout | None:
    """The sheet's layout as choices, if pairs would not explain all of it."""
    kind, columns = layout_of(sheet, of_pairs) or (None, {})
    if kind in ("winners", "sides") and not choices.suits(sheet, of_choices, columns.values()):
        return None
    if kind == "long" and _goes_two_by_two(sheet, columns["chosen"], of_choices):
        return None
    layout = choices.find_layout(sheet, of_choices)
    return (
        layout if layout is not None and (layout.exceeds_pairs or kind in (None, "long")) else None
    )


def _goes_two_by_two(sheet: Sheet, chosen: int, options: choices.ChoiceOptions) -> bool:
    """With one of each two chosen, but for slips, and no blanks among what tells them apart."""
    if options.columns(sheet, strict=False).keys() & {"worst", "none", "item"} and options.tasks(
        sheet
    ):
        return False
    if sheet.find(CATEGORICAL, NUMERIC) is not None:  # our own, which tell the attributes' kinds
        return False
    sheet.load([chosen, *options.tasks(sheet)])
    twos, flags = np.arange(len(sheet)) // 2, outcomes.flags(as_ids(sheet.columns[chosen]))
    if any(varies(sheet.columns[at], twos) for at in options.tasks(sheet)):
        return False
    if options.tasks(sheet) and _has_weights_or_positions(sheet, twos):
        return False
    is_valid = np.bincount(twos, flags) == 1
    if is_valid.mean() < (_LEAST_VALID if options.skip_invalid else 1):
        return False
    gapped = (x for x in sheet.columns if cells.gaps(x, numeric=True)[is_valid[twos]].any())
    return not any(varies(column, twos, is_valid[twos]) for column in gapped)


def _has_weights_or_positions(sheet: Sheet, twos: Ints) -> bool:
    """As `Choices.to_frame` writes them. The reader of pairs would not see them for that."""
    weight, position = sheet.find("weight"), sheet.find("position")
    if weight is not None and not varies(sheet.columns[weight], twos):
        return True
    if position is None:
        return False
    places = np.unique(codes_of(sheet.columns[position]), return_inverse=True)[1]
    return bool((np.bincount(twos, places) == 1).all())
