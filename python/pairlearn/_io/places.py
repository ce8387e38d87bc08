"""Places in a ranking, as cells and headers spell them."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._base.options import option
from .._base.types import Floats, Ints
from .._base.validation import warn
from .._data.things import Ids
from . import spellings
from .cells import as_text
from .columns import cell_at, key, matches
from .rows import Faults
from .sheet import Sheet

_WORDS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
ORDINALS = {word: place for place, word in enumerate(_WORDS.split(), 1)}
PLACE = re.compile(rf"(?<!\d)(\d{{1,5}})(?!\d)(st|nd|rd|th)?|\b({'|'.join(ORDINALS)})\b")
# As in "=3", "T3", "Rank 3", "3rd choice" or "1 (most liked)".
_CELL = re.compile(rf"(?:[=#tp]|(?:rank|place|choice|no\.?) ?#?)?(?:{PLACE.pattern})(?![.,]\d)\D*")
_PLAIN = re.compile(r"-?\d{1,9}([.,]\d+)?", re.ASCII)
_END = r"(?:the |your )?\b(?:(?P<low>least|worst|low(?:est)?)|most|best|high(?:est)?|favou?rite)\b"
# As in "4 being the best", and in "best (4)".
_LEGENDS = [
    re.compile(rf"\b(?P<rank>\d+) ?(?:[=:(\u2013-]|being|is|as|for|means) ?{_END}"),
    re.compile(rf"{_END}(?: \w+)? ?(?:= ?|\((?=\d+\)))(?P<rank>\d+)"),
]
_LABELLED = re.compile(rf"(?P<rank>\d+)\W\D*?{_END}")
_RISING = re.compile(
    r"from (the |your )?(least|worst)\b.* to (the |your )?(most|best)\b|higher is better"
)


def place_of(match: re.Match[str]) -> int:
    return int(match[1]) if match[1] else ORDINALS[match[3]]


def place_in(cell: Any) -> float:
    """NaN if it names none."""
    text = as_text(cell).casefold()
    if _PLAIN.fullmatch(text):
        return float(text.replace(",", "."))
    return place_of(match) if (match := _CELL.fullmatch(text)) else np.nan


def counts_down(question: str, cells: Iterable[Any]) -> str | None:
    """The words, if any, which say that 1 is the worst rank, where none say otherwise."""
    question = question.casefold()
    legends = [match for pattern in _LEGENDS for match in pattern.finditer(question)]
    legends += filter(None, (_LABELLED.match(str(cell).casefold()) for cell in cells))
    if not legends:
        return match[0] if (match := _RISING.search(question)) else None
    agree = all((each["rank"] == "1") == bool(each["low"]) for each in legends)
    return legends[0][0] if agree else None


def is_unranked(cell: Any) -> bool:
    return key(cell) in (*spellings.UNRANKED, "na", "nan", "null", ".", "\u2013", "?")


def places_in(column: Ids | Floats) -> Floats:
    if not isinstance(column, Ids):
        return column
    return np.array(list(map(place_in, column.labels)), np.float64)[column.codes]


def ranks_in(sheet: Sheet, index: int, tasks: Ints, faults: Faults) -> Floats:
    """NaN where there is none. Those who did not finish share the last place."""
    column, label = sheet.columns[index], sheet.header[index]
    ranks = places_in(column)
    is_unstarted = matches(column, lambda cell: key(cell).replace(".", "") in spellings.UNSTARTED)
    is_last = matches(column, lambda cell: key(cell).replace(".", "") in spellings.UNFINISHED)
    is_last |= is_unstarted
    is_odd = np.isnan(ranks) & ~is_last & matches(column, lambda cell: not is_unranked(cell))

    def problem(row: int) -> str:
        cell = str(cell_at(column, int(np.argmax(is_odd & (tasks == tasks[row])))))
        return (
            f"{label!r} has {cell!r}, which is no rank. If it comes after those that have one, set "
            f"{option('blank', [cell])}"
        )

    faults.add((np.bincount(tasks, is_odd) > 0)[tasks], f"in a task with an odd {label!r}", problem)
    for row in np.flatnonzero(is_unstarted)[:1]:
        warn(
            f"{sheet.place(row)}: {cell_at(column, row)!r} counts as last. If not starting says "
            "nothing of strength, remove such rows"
        )
    if not is_last.any():
        return ranks
    lowest = np.full(tasks.max() + 1, np.nan)
    np.fmax.at(lowest, tasks, ranks)
    return np.where(is_last, np.maximum(lowest + 1, np.bincount(tasks))[tasks], ranks)
