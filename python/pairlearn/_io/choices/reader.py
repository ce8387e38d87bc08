"""`read_choices`."""

import os
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from ..._base.files import as_path
from ..._base.labels import listed
from ..._base.options import option
from ..._base.validation import warn
from ..._data.choices import Choices
from ..._data.circumstances import Circumstances
from ..._data.reading import Reading
from ...errors import InputError
from .. import frames, logs, preflib, sources
from ..context import ContextColumns
from ..delimited import Expected
from ..opening import Dialect, open_sheet
from ..roles import named_roles, note_roles
from ..rows import filters, parts
from ..sheet import Sheet
from ..variables import variables_in
from .layouts import find_layout, is_header
from .options import ANSWERS, ChoiceOptions
from .reshaping import Layout
from .tidy import TidyReader


def read_choices(
    source: Any,
    *,
    task: Hashable | Sequence[Hashable] = None,
    respondent: Hashable = None,
    chosen: Hashable | Sequence[Hashable] = None,
    worst: Hashable | Sequence[Hashable] = None,
    rank: Hashable | Sequence[Hashable] = None,
    ranks: str | None = None,
    blank: Collection[Any] = (),
    design: Any = None,
    none: Hashable = None,
    item: Hashable = None,
    weight: Hashable = None,
    sample_weight: Hashable = None,
    covariates: Sequence[Hashable] | None = None,
    time: Hashable = None,
    cluster: Hashable = None,
    attributes: Sequence[Hashable] | None = None,
    categorical: Sequence[Hashable] | None = None,
    outcome_means: str | Sequence[Any] | None = None,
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
    such as price1, price2 and price3. A row may also be a ranking, or all of a person's answers in
    a survey tool's export. Columns with the usual names, such as those of the options, are found
    unaided.

    Args:
        source: A path or a DataFrame.
        task: The column, or columns, that with the respondent identify a task.
        respondent: The column of who answered.
        chosen, worst: Columns that flag an alternative, or name it. Where a row is a person, a
            list with a column for each task.
        rank: The column of ranks, from 1 for the best. A blank was not ranked, and DNF is last.
            Where a row is a ranking, its columns, or words that only their names hold.
        ranks: A row is a ranking. With "items", a column for each item holds its rank. With
            "places", a column for each place names its item.
        blank: Words that mean an empty cell.
        design: A path or a DataFrame with what each version of the survey showed.
        none: The column that flags "none of these", or the answer that means it. In a long
            file that answer is 0, for a task with nothing chosen.
        item: The column that names each alternative.
        covariates: Columns of what else may have swayed the answer. They are no attributes.
        attributes: The attributes to use. By default, all that differ within a task.
        outcome_means: Whether a wide file's answers give an item's "id" or its "side". Or the
            answer for each alternative in turn, or a MaxDiff export's marks for best and worst.

    The remaining options are those of `read_comparisons`.
    """
    given = locals()
    options = ChoiceOptions(**{field.name: given[field.name] for field in fields(ChoiceOptions)})
    dialect = Dialect(separator, decimal, encoding, header_line, sheet)
    opened = open_choices(source, options, dialect)
    return opened if isinstance(opened, Choices) else choices_in(opened, options)[None]


def choices_in(
    sheet: Sheet,
    options: ChoiceOptions,
    layout: Layout | None = None,
    *,
    needs_answers: bool = True,
) -> dict[Hashable, Choices]:
    """By the name of each part: see `rows.parts`."""
    options = frames.with_covariates(sheet, options)
    if (layout := layout or find_layout(sheet, options, needs_answers=needs_answers)) is None:
        raise _unknown_layout(sheet, options, needs_answers)
    columns, choices, all_roles = ContextColumns(sheet, options, {}), {}, dict[str, str]()
    if layout.is_poll:
        columns.pass_over("timestamp")
    for name, part in parts(sheet, options.where or {}):
        columns.drop_gaps(part)
        tidy, for_tidy = layout.reshape(part)
        reader = TidyReader(tidy, for_tidy, needs_answers=needs_answers)
        data = reader.choices()
        roles = dict.fromkeys(filters(sheet, options.where), "filter")
        roles |= {source: role for at, role in reader.roles.items() for source in tidy.behind([at])}
        context = columns.read(part, by_name := named_roles(sheet, roles))
        # A task has the context of its first row.
        table = data._table.within(context[part.rows_behind(tidy)[data._rows.firsts]])
        weights = table.observations.weights
        for weight in [each for each, role in by_name.items() if role == "count"]:
            if columns.are_sampling(weight, weights):
                table = table.within(
                    Circumstances(weights=np.ones(len(table)), sample_weights=weights)
                )
                by_name[weight] = "sample weight"
        frames.note_own_roles(by_name)
        note_roles(all_roles, by_name)
        reading = Reading(sheet.n_rows, all_roles, sheet.skipped)
        table = replace(table, variables=variables_in(part, by_name), reading=reading)
        choices[name] = Choices._of(table, data._rows)
    return choices


def _unknown_layout(sheet: Sheet, options: ChoiceOptions, needs_answers: bool) -> InputError:
    if not options.columns(sheet).keys() & {*ANSWERS} and needs_answers:
        return InputError(
            f"{sheet.name}: none of {listed(sheet.header, 12)} is known to say what was picked. "
            f"Name that column with {option('chosen')}, {option('worst')} or {option('rank')}. For "
            f"a ranking in each row, set {option('ranks', 'items')} or "
            f"{option('ranks', 'places')}. If another file has what was shown, set "
            f"{option('design')}"
        )
    return InputError(
        f"{sheet.name}: none of {listed(sheet.header, 12)} is known to tell the tasks apart. "
        f"Name the column that does in {option('task')}"
    )


def open_choices(source: Any, options: ChoiceOptions, dialect: Dialect) -> Sheet | Choices:
    """A log is read at once."""
    content = None
    if isinstance(source, str | os.PathLike):
        if (path := as_path(source)).suffix.lower() in preflib.SUFFIXES:
            raise InputError(
                f"{source} is a PrefLib file: read_comparisons reads its rankings whole"
            )
        if logs.OPENING.match(content := sources.read_bytes(path)):
            if (
                options.design is not None
                or replace(options, blank=options.blank or None) != ChoiceOptions()
            ):
                warn(f"{path}: options have no effect on a log")
            return logs.read_log_of_choices(content, path)
    expected = Expected(lambda row: is_header(row, options), may_use_spaces=True)
    return open_sheet(source, dialect, expected, content)
