"""What survey tools add to a table: more rows of the header, and the author's previews."""

import re
from collections.abc import Hashable, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from .._base.types import Bools
from .._data.things import Ids
from . import spellings
from .columns import Column, cell_at, key, matches

# What survey tools write under a question that has no parts.
_SUBHEADINGS = {"response", "open_ended_response"}
# Qualtrics's, as words and as codes.
_PREVIEWS = {
    "status": {"survey_preview", "survey_test", "offline_survey_preview", "1", "2", "17"},
    "distributionchannel": {"preview", "test"},
}


def two_tiers(upper: list[str], lower: list[str]) -> list[str] | None:
    """As one header. SurveyMonkey names a question once, and each of its parts in the row below."""
    tiers = [(a.strip(), b.strip()) for a, b in zip_longest(upper, lower, fillvalue="")]
    if not any(key(a) in spellings.ROW_IDS and not b for a, b in tiers[:1]):
        return None
    header, question = [], ""
    for a, b in tiers:
        question = a or question
        is_part = b and key(b) not in _SUBHEADINGS
        header.append(f"{question} [{b}]" if is_part else a)
    return header if any(b and not a for a, b in tiers) else None


def n_rows_of_ids(columns: Sequence[Column]) -> int:
    """Qualtrics puts the questions' wording, and then their ids, under the header."""
    texts = [column for column in columns if isinstance(column, Ids)]
    rows = range(min(2, len(columns[0])))
    marked = (row for row in rows if any('{"ImportId"' in str(cell_at(x, row)) for x in texts))
    return max(marked, default=-1) + 1


def starts_with_wording(header: list[Hashable], columns: Sequence[Column]) -> bool:
    """Whether the first row spells out a column's name, or asks questions, as no other row does."""

    def letters(text: Any) -> str:
        return re.sub(r"[\W_]", "", str(text)).casefold()

    def is_question(cell: Any) -> bool:
        return str(cell).endswith("?") and " " in str(cell)

    if len(columns[0]) <= 2 or len(header) <= 1:
        return False
    filled = [
        (label, column, cell)
        for label, column in zip(header, columns, strict=False)
        if isinstance(column, Ids) and (cell := cell_at(column, 0)) != ""
    ]
    if filled and all(key(cell) in _SUBHEADINGS for *_, cell in filled):
        return True
    spelled = (
        column
        for label, column, cell in filled
        if len(letters(label)) > len("second") and letters(cell) == letters(label)
    )
    asking = [column for _, column, cell in filled if is_question(cell)]
    return any((column.codes == column.codes[0]).sum() == 1 for column in spelled) or (
        len(asking) > 1 and all(matches(column, is_question).sum() == 1 for column in asking)
    )


def previews(keys: list[str], columns: Sequence[Column]) -> Bools:
    found = np.zeros(len(columns[0]), dtype=bool)
    keys = [each.replace("_", "") for each in keys]
    is_export = "responseid" in keys and "startdate" in keys
    for name, words in _PREVIEWS.items():
        if name in keys:
            column = columns[keys.index(name)]
            known = {word for word in words if is_export or not word.isdigit()}
            found |= _is_among(column, known)
    return found


def _is_among(column: Column, words: set[str]) -> Bools:
    if isinstance(column, Ids):
        return matches(column, lambda cell: key(cell) in words)
    return np.isin(column, [float(word) for word in words if word.isdigit()])
