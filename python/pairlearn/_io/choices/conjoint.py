"""A Qualtrics conjoint export. F-t-a names attribute a of task t, and F-t-p-a is its level in
profile p."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from ..._base.labels import listed
from ..._base.options import option
from ..._data.things import Ids
from ...errors import InputError
from .. import cells
from ..columns import as_ids, joined_ids
from ..grids import NUMBERED, Grid, Stems, stems_in
from ..sheet import Made, Sheet
from . import wide
from .options import ChoiceOptions
from .reshaping import (
    Layout,
    Tidy,
    answered_tasks,
    answers_by_task,
    check_size,
    of_people,
    tidy_table,
)

_FIELD = re.compile(r"([^\W\d_]{1,3})[-._](\d{1,3})[-._](\d{1,3})(?:[-._](\d{1,3}))?")
# The ending of an answer such as 2, "Profile 2" or "Candidate B".
_PROFILE = re.compile(r"(?:.*_|\D*(?=\d))?(\d|[a-j]|left|right)")
Fields = dict[tuple[int, ...], int]
"""The columns, by task and slot, or by task, profile and slot."""


def fields_in(header: Sequence[object]) -> Fields:
    """Empty unless each level has a column that names its attribute."""
    found = {
        tuple(int(number) for number in match.groups()[1:] if number): at
        for at, label in enumerate(header)
        if (match := _FIELD.fullmatch(str(label).strip()))
    }
    levels = [each for each in found if len(each) == 3]
    is_whole = len({p for _, p, _ in levels}) > 1 and all((t, a) in found for t, _, a in levels)
    return found if is_whole else {}


def find(sheet: Sheet, options: ChoiceOptions) -> Layout | None:
    if not (fields := fields_in(sheet.header)):
        return None
    n_tasks, answers = len({each[0] for each in fields}), options.listed_answers(sheet)
    if "chosen" not in answers or any(len(each) != n_tasks for each in answers.values()):
        possible = _naming_profiles(sheet, fields)
        likely = _numbered_runs(sheet, possible, n_tasks)
        if len(possible) >= 2 * n_tasks:  # the run may as well be of other questions
            raise InputError(
                f"{sheet.name} is a conjoint export with {n_tasks} tasks, whose answers could be "
                f"any of {listed((sheet.header[at] for at in possible), 12)}. List the column of "
                f"each task's answer, in order, in {option('chosen')}"
            )
        if answers or len(likely) != 1:
            example = [str(sheet.header[at]) for at in next(iter(likely), [])] or None
            raise InputError(
                f"{sheet.name} is a conjoint export with {n_tasks} tasks. List the column of each "
                f"task's answer, in order, in {option('chosen', example)}"
            )
        answers = {"chosen": likely[0]}
    return Layout(partial(_reshape, options, fields, answers))


def _naming_profiles(sheet: Sheet, fields: Fields) -> list[int]:
    count, taken = len({each[1] for each in fields if len(each) == 3}), {*fields.values()}
    known = {*"123456789"[:count], *"abcdefghij"[:count], "left", "right"}

    def names_profiles(at: int) -> bool:
        labels = [cells.as_code(x) for x in as_ids(sheet.columns[at]).labels if x != ""]
        endings = {match and match[1] for match in map(_PROFILE.fullmatch, labels)}
        return len(endings) > 1 and endings <= known

    return [at for at in range(len(sheet.header)) if at not in taken and names_profiles(at)]


def _numbered_runs(sheet: Sheet, columns: list[int], n_tasks: int) -> list[list[int]]:
    """Those with a column for each task."""
    runs = stems_in(sheet.header, {*range(len(sheet.header))} - {*columns}, NUMBERED).values()
    kept = [{int(number): at for number, at in run.items()} for run in runs]
    # A question with as many answers may stand apart from the tasks' numbers.
    found = [[*run.values()] for run in kept if len(run) == n_tasks]
    found += [
        [run[x] for x in run if {x - 1, x + 1} & run.keys()] for run in kept if len(run) > n_tasks
    ]
    return [each for each in found if len(each) == n_tasks]


def _reshape(
    options: ChoiceOptions, fields: Fields, answers: dict[str, list[int]], sheet: Sheet
) -> Tidy:
    rows, tasks = answered_tasks(sheet, list(zip(*answers.values(), strict=True)))
    task_of = {task: at for at, task in enumerate(sorted({each[0] for each in fields}))}
    levels = [each for each in fields if len(each) == 3]
    profiles = sorted({profile for _, profile, _ in levels})
    names, attributes = joined_ids([as_ids(sheet.columns[fields[t, a]]) for t, _, a in levels])
    shown, labels = joined_ids([as_ids(sheet.columns[fields[each]]) for each in levels])
    check_size(sheet, len(rows) * len(profiles), len(attributes))
    # The order of the attributes differs from person to person. The last one takes the unnamed.
    codes = np.full((len(attributes) + 1, len(profiles), len(rows)), -1)
    for at, (task, profile, _) in enumerate(levels):
        own = np.flatnonzero(tasks == task_of[task])
        codes[names[rows[own], at], profiles.index(profile), own] = shown[rows[own], at]
    for row in rows[(codes[-1] >= 0).any(axis=0)][:1]:
        raise sheet.error(row, f"a level has no attribute: it is not one of {listed(attributes)}")
    made, stems = list[Made](), Stems()
    for name, columns in zip(attributes, codes, strict=False):
        for profile, column in zip(profiles, columns, strict=True) if name != "" else ():
            stems.setdefault(name, {})[str(profile)] = len(made)
            cells_of = Ids(column + 1, ("", *labels)).relabelled(lambda cell: cell)
            made.append(Made((name, profile), cells_of, fields.values()))
    by_role = answers_by_task(sheet, answers, rows, tasks) | of_people(sheet, options, rows)
    by_task, named = tidy_table(
        sheet, options, rows, made, by_role, task=None, outcome_means=options.outcome_means
    )
    return wide.reshape(named, Grid(list(map(str, profiles)), stems), by_task)
