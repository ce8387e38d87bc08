"""Long files in which "none of these" is a task with nothing chosen."""

from dataclasses import replace

import numpy as np

from ..._data.choices import task_numbers
from ..._data.things import Ids
from .. import cells, outcomes
from ..sheet import Sheet
from .options import ChoiceOptions

_NONE = "(none)"


def with_none_rows(sheet: Sheet, options: ChoiceOptions) -> tuple[Sheet, ChoiceOptions]:
    """If `none` is 0, each task gains a row for it."""
    at = options.columns(sheet, strict=False)
    if str(options.none) != "0" or "none" in at or "chosen" not in at:
        return sheet, options
    keys = [*options.tasks(sheet), *([at["respondent"]] if "respondent" in at else [])]
    tasks = task_numbers(*(cells.names(sheet, index, allow_blank=True) for index in keys))
    chosen = cells.names(sheet, at["chosen"], allow_blank=True)
    is_unpicked = outcomes.translated(chosen, lambda cell: outcomes.FLAGS.get(cell or "0", 1)) == 0
    took_none = np.bincount(tasks, ~is_unpicked) == 0
    lasts = len(tasks) - 1 - np.unique(tasks[::-1], return_index=True)[1]
    rows = np.r_[np.arange(len(sheet)), lasts]
    columns = [column[rows] for column in sheet.columns[: len(sheet.header)]]
    columns[at["chosen"]] = Ids.joined(chosen, Ids(took_none * 1, ("0", "1")))
    flags = Ids((np.arange(len(rows)) >= len(sheet)) * 1, ("0", "1"))
    return sheet.reshaped([*sheet.header, _NONE], [*columns, flags], rows), replace(
        options, none=_NONE
    )
