"""Answers in one file, and in another what each version of the survey showed."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..._base.labels import listed
from ..._base.options import option
from ..._base.types import Ints
from ..._data.choices import task_numbers
from ..._data.levels import places_of
from ..._data.things import Ids
from ...errors import InputError
from .. import cells, spellings
from ..columns import as_ids, cell_at, key
from ..delimited import Expected
from ..grids import Grid, Stems, grids, in_order
from ..opening import Dialect, open_sheet
from ..rows import Faults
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

_VERSIONS = re.compile("version|block")


@dataclass(frozen=True)
class _Design:
    sheet: Sheet
    keys: list[tuple[int, int]]
    """The columns that say who saw which version, among the answers and here."""
    task: int

    def codes(self, index: int) -> Ids:
        return as_ids(self.sheet.columns[index]).relabelled(cells.as_code)

    @property
    def versions(self) -> Ints:
        whole = Ids(np.zeros(len(self.sheet), np.int64), (0,))
        return task_numbers(whole, *(self.codes(at) for _, at in self.keys))

    @property
    def tasks(self) -> Ints:
        """Numbered through all versions."""
        return task_numbers(*(self.codes(at) for _, at in self.keys), self.codes(self.task))


def find(sheet: Sheet, options: ChoiceOptions) -> Layout | None:
    if options.design is None:
        return None
    names = spellings.DESIGN_TASKS if options.task is None else [options.task]
    expected = Expected(
        lambda row: len(row) > 1 and not {*map(key, row)}.isdisjoint(map(key, names))
    )
    table = open_sheet(options.design, Dialect(decimal=sheet.decimal), expected)
    table.load(range(len(table.header)))
    if (task := table.find(*names)) is None:
        raise InputError(
            f"{table.name}: none of {listed(table.header, 12)} is known to number the tasks. Name "
            f"the column that does in {option('task')}"
        )
    design = _Design(table, _shared(sheet, table, task), task)
    return Layout(partial(_reshape, options, design, _answers(sheet, options, design)))


def _shared(sheet: Sheet, table: Sheet, task: int) -> list[tuple[int, int]]:
    """Other columns may share a name by chance, so those named like versions or people go first."""
    shared = [
        (own, at)
        for at, name in enumerate(table.keys)
        if name and at != task and (own := sheet.find(name)) is not None
    ]
    versions = [
        [at for at, x in enumerate(each.keys) if _VERSIONS.search(x)] for each in (sheet, table)
    ]
    return (
        [pair for pair in shared if pair[1] in versions[1]]
        or [pair for pair in shared if table.keys[pair[1]] in spellings.ROW_IDS]
        or ([(versions[0][0], versions[1][0])] if [*map(len, versions)] == [1, 1] else shared)
    )


def _answers(sheet: Sheet, options: ChoiceOptions, design: _Design) -> dict[str, list[int]]:
    """By role, a column for each task, or one where the answers have a row for each."""
    if sheet.find(design.sheet.header[design.task]) is not None:
        at = options.columns(sheet, strict=False)
        if "chosen" not in at:
            raise InputError(
                f"{sheet.name} has no column that says what was picked: set {option('chosen')}"
            )
        return {role: [at[role]] for role in ("chosen", "worst") if role in at}
    firsts = np.unique(design.tasks, return_index=True)[1]
    counts = {len(design.codes(design.task).labels), np.bincount(design.versions[firsts]).max()}
    given = options.listed_answers(sheet)
    if given and {*map(len, given.values())} in ({count} for count in counts):
        return given
    runs = {name: run for name, run in _numbered_runs(sheet).items() if len(run) in counts}
    if not given and len(runs) == 1:
        return {"chosen": next(iter(runs.values()))}
    for best, worst in spellings.BEST_AND_WORST if not given and len(runs) == 2 else ():
        for pair in spellings.opposites(list(runs), best, worst):
            return {
                role: [*runs.values()][at]
                for role, at in zip(("chosen", "worst"), pair, strict=True)
            }
    example = [str(sheet.header[at]) for at in next(iter(runs.values()), [])] or None
    raise InputError(
        f"{sheet.name}: the design has {min(counts)} tasks in a version. List the column of each "
        f"task's answer, in order, in {option('chosen', example)}"
    )


def _numbered_runs(sheet: Sheet) -> dict[str, list[int]]:
    """Columns whose names differ in one number only, in its order."""
    runs: dict[str, list[tuple[int, int]]] = {}
    for at, name in enumerate(sheet.keys):
        for match in re.finditer(r"\d{1,5}", name):
            template = f"{name[: match.start()]}#{name[match.end() :]}"
            runs.setdefault(template, []).append((int(match[0]), at))
    return {name: [at for _, at in sorted(run)] for name, run in runs.items() if len(run) > 1}


def _reshape(
    options: ChoiceOptions, design: _Design, answers: dict[str, list[int]], sheet: Sheet
) -> Tidy:
    each_task = list(zip(*answers.values(), strict=True))
    rows, numbers = answered_tasks(sheet, each_task)
    tasks = _tasks_shown(sheet, design, rows, numbers, len(each_task))
    faults, keys = Faults(sheet, skip=options.skip_invalid), [own for own, _ in design.keys]

    def problem(row: int) -> str:
        said = (f"{sheet.header[at]!r} {cell_at(sheet.columns[at], row)!r}" for at in keys)
        return f"the design does not have all the tasks answered, for {listed(said) or 'this row'}"

    faults.add(np.isin(np.arange(len(sheet)), rows[tasks < 0]), "with no design", problem)
    if not isinstance(faults.settle(), slice):
        return _reshape(options, design, answers, sheet)
    made, grid = _spread(sheet, design, tasks)
    by_role = answers_by_task(sheet, answers, rows, numbers)
    if len(each_task) > 1 or options.respondent or sheet.find(*spellings.ROW_IDS) is not None:
        by_role |= of_people(sheet, options, rows)
    own_task = sheet.find(design.sheet.header[design.task])
    sources = [
        at for at in (*keys, own_task) if at is not None and sheet.keys[at] not in spellings.ROW_IDS
    ]
    by_role["task"] = Made("(task)", Ids.read(tasks, "task"), sources)
    by_task, named = tidy_table(
        sheet, options, rows, made, by_role, outcome_means=options.outcome_means
    )
    table = wide.reshape(named, grid, by_task)
    return Tidy(table.sheet, replace(table.options, design=options.design))


def _tasks_shown(sheet: Sheet, design: _Design, rows: Ints, numbers: Ints, count: int) -> Ints:
    """For each answer, its task among all of the design's, or -1."""
    labels, firsts = design.codes(design.task), np.unique(design.tasks, return_index=True)[1]
    keys = [(as_ids(sheet.columns[own])[rows], design.codes(at)[firsts]) for own, at in design.keys]
    if (own := sheet.find(design.sheet.header[design.task])) is not None:
        keys.append((as_ids(sheet.columns[own])[rows], labels[firsts]))
    else:
        place_of = {label: at for at, label in enumerate(in_order(list(map(str, labels.labels))))}
        places = np.array([place_of[str(label)] for label in labels[firsts]])
        if len(place_of) != count:  # they are numbered through all versions
            order = np.argsort(places, kind="stable")
            places[order] = places_of(design.versions[firsts][order])
        keys.append((Ids.read(numbers, "task"), Ids.read(places, "task")))
    both = task_numbers(*(Ids.joined(b, a).relabelled(cells.as_code) for a, b in keys))
    return np.where(both < len(firsts), both, -1)[len(firsts) :]


def _spread(sheet: Sheet, design: _Design, tasks: Ints) -> tuple[list[Made], Grid]:
    """A column for each alternative and attribute, with a row for each of those tasks."""
    table, numbers = design.sheet, design.tasks
    taken = {design.task, *(at for _, at in design.keys)}
    if numbers.max() + 1 == len(table):
        if not (found := grids(table.header, taken)):
            raise InputError(f"{table.name} shows one alternative in each task")
        return [Made(x, table.columns[at][tasks]) for at, x in enumerate(_labels(table))], found[0]
    at = table.find(*spellings.POSITIONS)
    positions = Ids.read(places_of(numbers) + 1, "position") if at is None else design.codes(at)
    alternatives = in_order(list(map(str, positions.labels)))
    check_size(sheet, max(len(tasks), len(table)) * len(alternatives), len(table.header))
    places = np.array([alternatives.index(str(x)) for x in positions.labels])[positions.codes]
    row_of = np.full((len(alternatives), numbers.max() + 1), -1)
    row_of[places, numbers] = np.arange(len(table))
    for row in np.flatnonzero(row_of[places, numbers] != np.arange(len(table)))[:1]:
        raise table.error(
            row,
            "this alternative of this task comes again. The column that tells the versions apart "
            "must have the same name in both files",
        )
    made, stems = list[Made](), Stems()
    for index, name in enumerate(table.header):
        column = as_ids(table.columns[index])
        padded = Ids.joined(column, Ids(np.zeros(1, np.int64), ("",)))  # the row -1 is blank
        for alt, rows in (
            zip(alternatives, row_of, strict=True) if index not in (*taken, at) else ()
        ):
            stems.setdefault(name, {})[alt] = len(made)
            made.append(Made((name, alt), padded[rows[tasks]]))
    if not stems:
        raise InputError(f"{table.name} has no attributes")
    return made, Grid(alternatives, stems)


def _labels(table: Sheet) -> list[Hashable]:
    """None of them may be taken for a column of the answers."""
    return [("design", label) for label in table.header]
