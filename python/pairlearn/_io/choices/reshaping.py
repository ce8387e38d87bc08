"""What the reshapers share."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Bools, Ints
from ..._data.things import Ids
from ...errors import InputError
from .. import spellings
from ..columns import Column, blanks, stacked
from ..sheet import Made, Sheet
from .options import ChoiceOptions

# Few columns for each alternative could make a tidy table far larger than the file.
_MAX_CELLS = 500_000_000
_PERSON = "(respondent)"
# Between a question and its part, the surest first.
_DELIMITERS = [r".*\[", r".*\s-\s", r".*[-_:.?]"]


class Tidy(NamedTuple):
    """A row for each alternative, and the options that name its columns."""

    sheet: Sheet
    options: ChoiceOptions


class Layout(NamedTuple):
    reshape: Callable[[Sheet], Tidy]
    """For the sheet in which it was found, or for some of its rows."""
    exceeds_pairs: bool = True
    """Whether the cells bear it out, and hold more than `read_comparisons` would take from them."""
    is_poll: bool = False
    """Its result is that of all who answered, so a form's timestamp is not found as the time."""


def check_size(sheet: Sheet, n_rows: int, n_columns: int) -> None:
    # Each row has a task, a place, an answer and more, besides its own columns.
    if n_rows * (n_columns + 8) > _MAX_CELLS:
        raise InputError(f"{sheet.name} would make more than the limit of {_MAX_CELLS:,} cells")


def tidy_table(
    sheet: Sheet,
    options: ChoiceOptions,
    rows: Ints,
    made: Sequence[Made],
    by_role: dict[str, Made],
    **named: Any,
) -> Tidy:
    """`by_role` has the columns that options must name. The rest of them are spent."""
    spent: dict[str, Any] = dict.fromkeys(
        ("chosen", "worst", "rank", "ranks", "where", "design", "outcome_means")
    )
    labels: dict[str, Any] = {role: each.label for role, each in by_role.items()}
    return Tidy(
        sheet.reshaped(rows, [*made, *by_role.values()]),
        replace(options, **spent | labels | named),
    )


def numbered(role: str, values: Ints | Bools, sources: Collection[int] = ()) -> Made:
    return Made(f"({role})", Ids.read(values.astype(np.int64), role), sources)


def side_by_side(sheet: Sheet, indices: Sequence[int | None], rows: Ints, places: Ints) -> Column:
    """For each of the `rows`, its cell in the column that has that place among the `indices`."""
    parts = [None if at is None else sheet.columns[at] for at in indices]
    return stacked(parts, len(sheet))[places * len(sheet) + rows]


def of_people(
    sheet: Sheet, options: ChoiceOptions, rows: Ints, taken: Collection[int] = ()
) -> dict[str, Made]:
    """Where a row is a person, who that is and their weight. Unnamed people are numbered."""
    by_role = {}
    for role, usual in [("respondent", spellings.ROW_IDS), ("weight", ("weight", "weights"))]:
        given = getattr(options, role)
        at = sheet.find(*usual) if given is None else sheet.require(given, role)
        if at is not None and at not in taken:
            by_role[role] = sheet.carried(at, rows)
    people = Made(_PERSON, Ids.read(np.array(sheet.lines(rows)), "respondent"))
    return {"respondent": people} | by_role


def answered_tasks(sheet: Sheet, answers: Sequence[Sequence[int]]) -> tuple[Ints, Ints]:
    """Their rows and numbers, given each task's columns of answers. Rows with none are skipped."""
    is_given = np.column_stack(
        [~np.all([blanks(sheet.columns[at]) for at in each], axis=0) for each in answers]
    )
    if not (has_any := is_given.sum(axis=1) > 0).any():
        raise InputError(f"{sheet.name} has no answer in {sheet.header[answers[0][0]]!r}")
    sheet.skip(~has_any, "with no answer")
    rows, tasks = np.nonzero(is_given[has_any])
    return rows, tasks


def answers_by_task(
    sheet: Sheet, answers: dict[str, list[int]], rows: Ints, tasks: Ints
) -> dict[str, Made]:
    """By role, one column from that of each task."""
    return {
        role: Made(
            f"{sheet.header[each[0]]} to {sheet.header[each[-1]]}",
            side_by_side(sheet, each, rows, tasks),
            each,
        )
        for role, each in answers.items()
    }


def own_parts(labels: Sequence[str]) -> list[str]:
    """What is left of each without the question that they share, as in "Rank these [tea]"."""
    dashed = (re.sub("[\u2013\u2014]", "-", label) for label in labels)
    alike = takewhile(lambda letters: len({*letters}) == 1, zip(*dashed, strict=False))
    shared = "".join(letters[0] for letters in alike)
    cuts = (re.match(pattern, shared, re.S) for pattern in _DELIMITERS)
    question = next((cut[0] for cut in cuts if cut), "")
    parts = [label[len(question) :] for label in labels]
    return [(part.removesuffix("]") if "[" in question else part).strip() for part in parts]
