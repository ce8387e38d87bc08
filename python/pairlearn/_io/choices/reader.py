"""`read_choices`."""

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from ..._base.files import as_path
from ..._base.labels import listed
from ..._base.validation import warn
from ..._data.choices import Choices, task_numbers
from ..._data.reading import Reading
from ..._data.things import Ids
from ...errors import InputError
from .. import cells, logs, outcomes, preflib, sources, spellings
from ..context import ContextColumns
from ..delimited import Expected
from ..opening import Dialect, open_sheet
from ..roles import named_roles, note_roles
from ..rows import filters, parts
from ..sheet import Sheet, key
from ..variables import variables_in
from .long import LongReader
from .options import ANSWERS, ChoiceOptions
from .unanswered import with_none_rows
from .wide import Widening, grids


def read_choices(
    source: Any,
    *,
    task: Hashable | Sequence[Hashable] = None,
    respondent: Hashable = None,
    chosen: Hashable = None,
    worst: Hashable = None,
    rank: Hashable = None,
    none: Hashable = None,
    item: Hashable = None,
    weight: Hashable = None,
    covariates: Sequence[Hashable] | None = None,
    time: Hashable = None,
    cluster: Hashable = None,
    attributes: Sequence[Hashable] | None = None,
    categorical: Sequence[Hashable] | None = None,
    outcome_means: str | None = None,
    bundle_separator: str | None = None,
    where: Mapping[Any, Any] | None = None,
    skip_invalid: bool = False,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
) -> Choices:
    """Read choices or rankings from CSV, TSV, xlsx, JSON Lines, Parquet, a log or a DataFrame.

    A long file has a row for each alternative. A wide one has a row for each task, and columns
    such as price1, price2 and price3. Columns that are named like the options up to `item` are
    found unaided.

    Args:
        source: A path or a DataFrame.
        task: The column, or columns, that with the respondent identify a task.
        respondent: The column of who answered.
        chosen, worst: Columns that flag an alternative, or name it.
        rank: The column of ranks, from 1 for the best. A blank was not ranked.
        none: The column that flags "none of these", or the answer that means it. In a long
            file that answer is 0, for a task with nothing chosen.
        item: The column that names each alternative.
        weight: The column of how many answers a task stands for.
        covariates: Columns of what else may have swayed the answer. They are no attributes.
        attributes: The attributes to use. By default, all that differ within a task.
        outcome_means: Whether a wide file's answers give an item's "id" or its "side".

    The remaining options are those of `read_comparisons`.
    """
    given = locals()
    options = ChoiceOptions(**{field.name: given[field.name] for field in fields(ChoiceOptions)})
    dialect = Dialect(separator, decimal, encoding, header_line, sheet)
    opened = open_choices(source, options, dialect)
    return opened if isinstance(opened, Choices) else choices_in(opened, options)[None]


def is_header(row: list[str], options: ChoiceOptions) -> bool:
    names = [
        name
        for role in ("task", *ANSWERS)
        for name in (getattr(options, role), *spellings.CHOICE_ROLES[role])
        if name is not None
    ]
    keys = set(map(key, row)) - {""}
    return len(keys) > 1 and not keys.isdisjoint(map(key, names))


def suits(sheet: Sheet, options: ChoiceOptions) -> bool:
    """Whether the header looks like one of choices."""
    at = options.columns(sheet, strict=False)
    if at.keys() & {*ANSWERS} and options.tasks(sheet):
        return True
    return any(
        (len(grid.alternatives) > 2 or "worst" in at or "none" in at)
        and (at.keys() & {*ANSWERS} or grid.find(*ANSWERS))
        for grid in grids(sheet.header, at.values())
    )


def choices_in(
    sheet: Sheet, options: ChoiceOptions, *, needs_answers: bool = True
) -> dict[Hashable, Choices]:
    """By the name of each part: see `rows.parts`."""
    at, keys = options.columns(sheet, strict=False), options.tasks(sheet)
    names = {*map(key, [options.item or "item", *spellings.POSITIONS])}
    names |= {
        *map(
            key,
            [options.categorical]
            if isinstance(options.categorical, str)
            else options.categorical or (),
        )
    }
    texts = [index for role, index in at.items() if role not in ("rank", "weight")]
    texts += [index for index, name in enumerate(sheet.keys) if name in names]
    found = grids(sheet.header, {*at.values(), *keys})
    flagged = {*names, *map(key, [options.chosen, options.worst, options.none]), "chosen", "worst"}
    texts += [
        i
        for grid in found
        for stem, each in grid.stems.items()
        if key(stem) in flagged
        for i in each.values()
    ]
    columns = ContextColumns(sheet, options, {})
    sheet.load([*texts, *keys, *filters(sheet, options.where), *columns.texts])
    is_long = _is_long(sheet, at, keys) if found else bool(keys)
    if not is_long and not found:
        raise InputError(
            f"{sheet.name}: none of {listed(sheet.header, 12)} is known to tell the tasks apart. "
            "Name the column that does in task="
        )
    choices, all_roles = {}, dict[str, str]()
    for name, part in parts(sheet, options.where or {}):
        columns.drop_gaps(part)
        wide = None if is_long else Widening(part, options)
        long, for_long = with_none_rows(part, options) if wide is None else wide.long()
        reader = LongReader(long, for_long, needs_answers=needs_answers)
        choices[name] = data = reader.choices()
        roles = reader.roles if wide is None else wide.roles(long, reader.roles)
        context = columns.read(part, by_name := named_roles(sheet, roles))
        if context:  # a task has that of its first row
            firsts = np.unique(data._tasks, return_index=True)[1][data._tasks]
            own = context[part.rows_behind(long)[firsts]]
            data._circumstances = replace(
                data._circumstances, times=own.times, has_dates=own.has_dates, clusters=own.clusters
            )
        note_roles(all_roles, by_name)
        data._variables = variables_in(part, by_name)
        data._reading = Reading(sheet.n_rows, all_roles, sheet.skipped)
    return choices


def _is_long(sheet: Sheet, at: dict[str, int], keys: list[int]) -> bool:
    """For a header that could be either. In a wide file too, several people may share a task."""
    if not keys:
        return False
    columns = [*keys, *[at[role] for role in ("respondent",) if role in at]]
    tasks = task_numbers(*(cells.names(sheet, index, allow_blank=True) for index in columns))
    if tasks.max() + 1 == len(sheet):
        return False
    answers = sheet.columns[at["chosen"]] if "chosen" in at else None
    are_flags = isinstance(answers, Ids) and {*map(key, answers.labels)} <= {
        *outcomes.FLAGS,
        "",
        "x",
    }
    has_rows = at.keys() & {"item", "rank"} or sheet.find(*spellings.POSITIONS) is not None
    return bool(are_flags or has_rows or "respondent" in at)


def open_choices(source: Any, options: ChoiceOptions, dialect: Dialect) -> Sheet | Choices:
    """A log is read at once."""
    content = None
    if isinstance(source, str | os.PathLike):
        if (path := as_path(source)).suffix.lower() in preflib.SUFFIXES:
            raise InputError(
                f"{source} is a PrefLib file: read_comparisons reads its rankings whole"
            )
        if logs.OPENING.match(content := sources.read_bytes(path)):
            if options != ChoiceOptions():
                warn(f"{path}: options have no effect on a log")
            return logs.read_log_of_choices(content, path)
    expected = Expected(lambda row: is_header(row, options), may_use_spaces=True)
    return open_sheet(source, dialect, expected, content)
