"""The answers as CSV that `pairlearn fit` reads."""

import csv
import io
from collections.abc import Collection, Hashable
from datetime import UTC, datetime

from .._base.text import inert, name_of
from .._data.outcome import share_of
from .._study.events import Answered


def bundle_separator(elements: Collection[Hashable]) -> str:
    """One that no element has in its name."""
    names, separator = "\n".join(map(str, elements)), "|"
    while "+" in names and separator in names:
        separator += "|"
    return separator if "+" in names else "+"


def answers_csv(
    events: list[Answered], excluded: Collection[Hashable] | None, separator: str
) -> str:
    """Unless `excluded` is None, a last column flags those people's answers."""
    text = io.StringIO()
    writer = csv.writer(text)
    flag = [] if excluded is None else ["excluded"]
    writer.writerow(["respondent", "first", "second", "first_wins", "time", *flag])
    for event in events:
        answer = event.answer
        names = "" if event.respondent is None else event.respondent, answer.first, answer.second
        time = event.time and datetime.fromtimestamp(event.time, UTC).isoformat(timespec="seconds")
        cells = ("" if each == frozenset() else inert(name_of(each, separator)) for each in names)
        row = [*cells, f"{share_of(answer.outcome, answer.chance):g}", time]
        writer.writerow(row if excluded is None else [*row, int(event.respondent in excluded)])
    return text.getvalue()
