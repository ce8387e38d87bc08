"""Which layout a sheet of choices is in."""

from collections.abc import Collection, Hashable, Sequence

from .. import spellings
from ..columns import key
from ..context import ContextColumns
from ..grids import Grid, grids
from ..rows import filters
from ..sheet import Sheet, names_in
from . import conjoint, design, long, maxdiff, rankings, wide
from .options import ANSWERS, ChoiceOptions
from .reshaping import Layout


def is_header(row: list[str], options: ChoiceOptions) -> bool:
    given = [getattr(options, role) for role in ("task", *ANSWERS)]
    names = [name for each in given if each is not None for name in (each, *names_in(each))]
    names += [name for role in ("task", *ANSWERS) for name in spellings.CHOICE_ROLES[role]]
    keys = set(map(key, row)) - {""}
    if len(keys) < 2:
        return False
    return not keys.isdisjoint(map(key, names)) or _is_export(row)


def _is_export(header: Sequence[Hashable]) -> bool:
    keys = list(map(key, header))
    return (
        "responseid" in keys
        or bool(conjoint.fields_in(header))
        or any(task.order is not None for task in maxdiff.tasks_in(header))
    )


def suits(sheet: Sheet, options: ChoiceOptions, sides: Collection[int]) -> bool:
    """Whether a header that has two `sides` could still be one of choices."""
    at = options.columns(sheet, strict=False)
    if at.keys() & {*ANSWERS} and options.tasks(sheet):
        return True
    return (
        bool(conjoint.fields_in(sheet.header))
        or any("third" in name for name in sheet.keys)
        or any(
            len(grid.alternatives) > 2 or at.keys() & {"worst", "none"}
            for grid in _grids(sheet, options)
            if not grid.columns.isdisjoint(sides)
        )
    )


def _grids(sheet: Sheet, options: ChoiceOptions) -> list[Grid]:
    taken = {*options.columns(sheet, strict=False).values(), *options.tasks(sheet)}
    return grids(sheet.header, taken, options.wanted)


def find_layout(
    sheet: Sheet, options: ChoiceOptions, *, needs_answers: bool = True
) -> Layout | None:
    """It loads the sheet, since the cells must bear a layout out."""
    if options.design is not None:
        _load(sheet, options, range(len(sheet.header)))
        return design.find(sheet, options)
    found = _grids(sheet, options)
    _load(sheet, options, _names_among(sheet, options, found))
    if options.ranks is not None:
        return rankings.find(sheet, options)
    if layout := conjoint.find(sheet, options) or maxdiff.find(sheet, options):
        return layout
    at = options.columns(sheet, strict=False)
    answered = [
        grid for grid in found if wide.has_answers(sheet, options, grid) or not needs_answers
    ]
    has_answers = bool(at.keys() & {*ANSWERS}) or not needs_answers
    return (
        (long.find(sheet, options, found) if has_answers else None)
        or wide.find(sheet, options, answered)
        or rankings.find(sheet, options)
    )


def _names_among(sheet: Sheet, options: ChoiceOptions, found: list[Grid]) -> list[int]:
    """The columns that hold names, however much they look like numbers."""
    at = options.columns(sheet, strict=False)
    categorical = (
        [options.categorical] if isinstance(options.categorical, str) else options.categorical
    )
    names = {*map(key, [options.item or "item", *spellings.POSITIONS, *(categorical or ())])}
    stems = {*names, *map(key, [options.chosen, options.worst, options.none]), "chosen", "worst"}
    return [
        *(index for role, index in at.items() if role not in ("rank", "weight")),
        *(index for index, name in enumerate(sheet.keys) if name in (*names, *spellings.ROW_IDS)),
        *(
            i
            for grid in found
            for x, each in grid.stems.items()
            if key(x) in stems
            for i in each.values()
        ),
        *options.tasks(sheet),
    ]


def _load(sheet: Sheet, options: ChoiceOptions, texts: Sequence[int]) -> None:
    sheet.load([*texts, *filters(sheet, options.where), *ContextColumns(sheet, options, {}).texts])
    if options.blank_words:
        who = options.columns(sheet, strict=False).get("respondent")
        sheet.blank_out(options.blank_words, but={who, *options.tasks(sheet)})
