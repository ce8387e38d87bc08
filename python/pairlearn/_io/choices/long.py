"""A row for each alternative, which is tidy already."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..._base.options import option
from ..._base.validation import warn
from ..._data.choices import task_numbers
from ..._data.things import Ids
from .. import cells, outcomes, spellings
from ..columns import as_ids
from ..grids import Grid
from ..sheet import Made, Sheet
from ..tasks import are_mirrored, flags_in, task_column, varies
from .options import ChoiceOptions
from .reshaping import Layout, Tidy, numbered

_NONE = "(none)"


def find(sheet: Sheet, options: ChoiceOptions, grids: list[Grid]) -> Layout | None:
    """A header with `grids` could be wide too, and there several people may share a task."""
    at, keys = options.columns(sheet, strict=False), options.tasks(sheet)
    if not keys:
        return _with_unnamed_tasks(sheet, options, at, grids)
    columns = [*keys, *[at[role] for role in ("respondent",) if role in at]]
    tasks = task_numbers(*(as_ids(sheet.columns[index]) for index in columns))
    answers = sheet.columns[at["chosen"]] if "chosen" in at else None
    are_flags = answers is not None and flags_in(answers) is not None
    has_rows = bool(at.keys() & {"item", "rank"}) or sheet.find(*spellings.POSITIONS) is not None
    has_repeats = tasks.max() + 1 < len(sheet)
    if grids and not (has_repeats and (are_flags or has_rows or "respondent" in at)):
        return None
    names_one = has_rows and (answers is None or not varies(answers, tasks))
    return Layout(partial(_reshape, options), has_repeats and (are_flags or names_one))


def _with_unnamed_tasks(
    sheet: Sheet, options: ChoiceOptions, at: dict[str, int], grids: list[Grid]
) -> Layout | None:
    if "chosen" not in at or options.outcome_means is not None:
        return None
    if (task := task_column(sheet, at["chosen"], at.get("respondent"))) is None:
        return None
    pairs = [x for grid in grids[:1] for x in grid.stems.values() if len(x) == 2]
    if pairs and all(are_mirrored(sheet, *each.values()) for each in pairs):
        return None
    return Layout(partial(_reshape, replace(options, task=sheet.header[task])))


def _reshape(options: ChoiceOptions, sheet: Sheet) -> Tidy:
    """If `none` is 0, a task with nothing chosen means it, and each task gains a row for it."""
    if options.outcome_means is not None:
        warn(
            f"{sheet.name}: {option('outcome_means')} has no effect on a file with a row for each "
            "profile"
        )
    at = options.columns(sheet, strict=False)
    if str(options.none) != "0" or "none" in at or "chosen" not in at:
        return Tidy(sheet, options)
    keys = [*options.tasks(sheet), *([at["respondent"]] if "respondent" in at else [])]
    tasks = task_numbers(*(cells.names(sheet, index, allow_blank=True) for index in keys))
    chosen = cells.names(sheet, at["chosen"], allow_blank=True)
    is_unpicked = outcomes.translated(chosen, lambda cell: outcomes.FLAGS.get(cell or "0", 1)) == 0
    took_none = np.bincount(tasks, ~is_unpicked) == 0
    lasts = len(tasks) - 1 - np.unique(tasks[::-1], return_index=True)[1]
    rows = np.r_[np.arange(len(sheet)), lasts]
    made = [sheet.carried(index, rows) for index in range(len(sheet.header))]
    flags = Ids.joined(chosen, Ids(took_none * 1, ("0", "1")))
    made[at["chosen"]] = Made(sheet.header[at["chosen"]], flags, [at["chosen"]])
    made.append(numbered("none", np.arange(len(rows)) >= len(sheet)))
    return Tidy(sheet.reshaped(rows, made), replace(options, none=_NONE))
