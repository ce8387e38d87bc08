"""A Qualtrics MaxDiff export. Qt_i marks item i as the best or the worst of task t."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._base.labels import listed
from ..._base.options import option
from ..._base.types import Bools, Floats
from ..._base.validation import warn
from ..._data.things import Ids
from ...errors import InputError
from .. import cells, spellings
from ..columns import as_ids, blanks, key
from ..sheet import Made, Sheet
from .options import ChoiceOptions
from .reshaping import Layout, Tidy, answered_tasks, numbered, of_people, own_parts, tidy_table

_PART = re.compile(r"(.*\d)[_.](\d{1,4})")
# Of those who answered a task, the share that must have given one best and one worst.
_LEAST_WHOLE = 0.8
_CODES = {"1", "2"}
_OF_RANKS = re.compile(r"\b(rank|top (2|two))\b", re.I)


class _Task(NamedTuple):
    name: str
    columns: dict[str, int]
    """By the item's number."""
    order: int | None
    """The column that lists what was shown, in order."""


def tasks_in(header: Sequence[object]) -> list[_Task]:
    keys, parts = (
        {key(x).replace(".", "_"): at for at, x in enumerate(header)},
        dict[str, dict[str, int]](),
    )
    for at, label in enumerate(header):
        if match := _PART.fullmatch(str(label).strip()):
            parts.setdefault(match[1], {})[cells.as_code(match[2])] = at
    return [
        _Task(name, columns, keys.get(f"do_q_{key(name)}", keys.get(f"{key(name)}_do")))
        for name, columns in parts.items()
        if len(columns) > 2
    ]


def find(sheet: Sheet, options: ChoiceOptions) -> Layout | None:
    if options.columns(sheet, strict=False).keys() & {"chosen", "worst", "rank"}:
        return None
    found = [
        (task, marks)
        for task in tasks_in(sheet.header)
        if (marks := _marks(sheet, task)) and not (marks == _CODES and _is_ranking(sheet, task))
    ]
    # Other questions may have two words too, such as yes and no.
    found = [(task, marks) for task, marks in found if _meanings(options, marks)] or found
    tasks, used = [task for task, _ in found], set[str]().union(*(each for _, each in found))
    if len(tasks) < 2 and not any(task.order is not None for task in tasks):
        return None
    if (meanings := _meanings(options, used)) is None:
        raise InputError(
            f"{sheet.name}: cannot tell which of {listed(sorted(used))} marks the best. Give that "
            f"one, and then the worst, in {option('outcome_means')}"
        )
    if used == _CODES and options.outcome_means is None:
        warn(
            f"{sheet.name}: 2 is read as the best and 1 as the worst. If it is the other way "
            f"round, set {option('outcome_means', (1, 2))}. If they are ranks, set "
            f"{option('ranks', 'items')}"
        )
    return Layout(partial(_reshape, options, tasks, meanings))


def _is_ranking(sheet: Sheet, task: _Task) -> bool:
    first = next(iter(task.columns.values()))
    return bool(sheet.wording and _OF_RANKS.search(sheet.wording[first]))


def _marks(sheet: Sheet, task: _Task) -> set[str] | None:
    """Its two words, if nearly everyone who answered it used each once."""
    columns = [as_ids(sheet.columns[at]).relabelled(_mark) for at in task.columns.values()]
    marks = {str(label) for column in columns for label in column.labels} - {"", "0", "-99"}
    if len(marks) != 2:
        return None
    counts = np.array([sum(_is(column, mark) * 1 for column in columns) for mark in marks])
    return (
        marks
        if (counts == 1).all(axis=0).sum() >= _LEAST_WHOLE * counts.any(axis=0).sum()
        else None
    )


def _mark(cell: object) -> str:
    return cells.as_text(cell).casefold()


def _is(column: Ids, mark: str) -> Bools:
    return np.array([_mark(label) == mark for label in column.labels])[column.codes]


def _meanings(options: ChoiceOptions, marks: set[str]) -> dict[str, int] | None:
    """0 for the words of the best, and 1 for those of the worst. None if any is in doubt."""
    if (given := options.listed_outcomes(2, "of the best and the worst")) is not None:
        found = {mark: given[cells.as_code(mark)] for mark in marks if cells.as_code(mark) in given}
    elif marks == _CODES:
        found = {"2": 0, "1": 1}
    else:
        found = {"1": 0, "-1": 1} if marks == {"1", "-1"} else {}
        for pair in spellings.BEST_AND_WORST:
            found |= {x: end for x in marks for end in (0, 1) if pair[end] in spellings.words_of(x)}
    return found if found.keys() == marks and len({*found.values()}) == 2 else None


def _items(sheet: Sheet, tasks: list[_Task]) -> list[list[str]]:
    """Each task's, from the wording, or by number where all tasks draw on one list."""
    if sheet.wording:
        items = [own_parts([sheet.wording[at] for at in x.columns.values()]) for x in tasks]
    else:
        items = [list(task.columns) for task in tasks]
    is_one_list = len(tasks) > 1 and all(each == items[0] for each in items)
    if is_one_list and any(task.order is None for task in tasks):
        raise InputError(
            f"{sheet.name} does not say what each MaxDiff task showed: export it with the viewing "
            "order, and with the row of the questions' wording"
        )
    return items


def _places(sheet: Sheet, task: _Task, items: list[str]) -> Floats:
    """By row and item, where it was shown, or NaN."""
    if task.order is None:
        return np.tile(np.arange(len(items), dtype=np.float64), (len(sheet), 1))
    column = as_ids(sheet.columns[task.order])
    known = {cells.as_code(x): at for each in (items, task.columns) for at, x in enumerate(each)}
    places = np.full((len(column.labels), len(items)), np.nan)
    for code, cell in enumerate(column.labels):
        for place, part in enumerate(filter(None, map(cells.as_code, str(cell).split("|")))):
            if part not in known:
                raise sheet.error(
                    int((column.codes == code).argmax()),
                    f"{sheet.header[task.order]!r} lists {part!r}, which has no column",
                )
            places[code, known[part]] = place
    return places[column.codes]


def _reshape(
    options: ChoiceOptions, tasks: list[_Task], meanings: dict[str, int], sheet: Sheet
) -> Tidy:
    marked = [at for task in tasks for at in task.columns.values()]
    for at in marked:
        sheet.columns[at] = as_ids(sheet.columns[at]).relabelled(
            lambda x: meanings.get(_mark(x), "")
        )
    people, numbers = answered_tasks(sheet, [list(task.columns.values()) for task in tasks])
    items, parts, first = _items(sheet, tasks), [], 0
    for number, (task, names) in enumerate(zip(tasks, items, strict=True)):
        (own,) = np.nonzero(numbers == number)
        columns = [as_ids(sheet.columns[at]) for at in task.columns.values()]
        ends = np.column_stack([_is(x, "1") + 2 * blanks(x) for x in columns])[people[own]]
        places = _places(sheet, task, names)[people[own]]
        for row in people[own][(np.isnan(places) & (ends < 2)).any(axis=1)][:1]:
            raise sheet.error(row, f"{task.name!r} has a mark for an item that it did not show")
        answer, item = np.nonzero(~np.isnan(places))
        parts.append(
            np.array([own[answer], places[answer, item], first + item, ends[answer, item]])
        )
        first += len(names)
    table = np.hstack(parts).astype(np.int64)
    answers, _, codes, ends = table[:, np.lexsort(table[1::-1])]
    labels = Ids(codes, tuple(name for each in items for name in each))
    orders = [task.order for task in tasks if task.order is not None]
    by_role = of_people(sheet, options, people[answers]) | {
        "task": numbered("task", answers),
        "item": Made("(item)", labels.relabelled(str), orders),
        "chosen": numbered("chosen", ends == 0, marked),
        "worst": numbered("worst", ends == 1, marked),
    }
    return tidy_table(sheet, options, people[answers], [], by_role)
