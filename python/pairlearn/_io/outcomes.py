"""Who won: a column that names the side, the winner itself, or a tie."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from .._base.options import option
from .._base.types import Floats
from .._data.things import Ids
from ..errors import InputError
from .cells import as_text, is_number, names, number_or_zero, numbers
from .columns import Column, cell_at, key
from .sheet import Sheet
from .spellings import SIDES, words_of

_TIES = re.compile(
    r"tied?|drawn?|equal|neither|both|same|no_?preference|1/2_1/2|½_½"
    r"|(tie_?)?\(?both_?(are_)?(bad|good)\)?"
)
_VOID = {"cancelled", "canceled", "postponed", "abandoned", "void", "no_result", "no_contest"}
_YES, _NO = ("1", "1.0", "true", "yes", "y"), ("0", "0.0", "false", "no", "n")
_BARE = {"_1", "0", "1", "2", "0.5", "0.0", "1.0", "2.0", "true", "false"}

FLAGS = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)
MARKS = FLAGS | {"": 0.0, "x": 1.0, "_1": -1.0, "_1.0": -1.0}
"""In a column for both the best and the worst, the worst is -1."""
# As in "2-1", "2:1 aet" or "(4) 1-1 (3)". What stands beside it, as penalties do, is not read.
_SCORE = re.compile(r"(?:\(\d+\) ?)?(\d{1,3}) ?[-\u2013\u2014:] ?(\d{1,3})(?: ?\(.*\)| ?[^\d(]*)")
# As in "1 - Strongly prefer A".
_LABELLED_GRADE = re.compile(r"([-+]?\d+) ?[-\u2013=:(] ?[^\W\d]\D*")


def bare_grades(column: Column) -> Column:
    if not isinstance(column, Ids):
        return column
    return column.relabelled(lambda x: m[1] if (m := _LABELLED_GRADE.fullmatch(str(x))) else x)


def translated(column: Ids, meaning: Callable[[str], float]) -> Floats:
    return np.array([meaning(key(cell)) for cell in column.labels])[column.codes]


def flags(column: Ids) -> Floats:
    """NaN for a cell that is not one."""
    return translated(column, lambda cell: FLAGS.get(cell, np.nan))


def is_tie(cell: str) -> bool:
    return bool(_TIES.fullmatch(cell))


def is_void(cell: Any) -> bool:
    return key(cell) in _VOID


def _side_words(headers: Sequence[Any]) -> dict[str, float]:
    """What the headers of the two sides let an outcome say."""
    pairs, marks = [*SIDES], [set(words_of(header)) for header in headers]
    if marks:
        pairs.append((key(headers[0]), key(headers[1])))
        own = [marks[0] - marks[1], marks[1] - marks[0]]
        if len(own[0]) == len(own[1]) == 1 and not any(map(str.isdigit, own[0] | own[1])):
            pairs.append((own[0].pop(), own[1].pop()))
    shares = {word: share for pair in pairs for word, share in zip(pair, (1.0, 0.0), strict=True)}
    if shares.keys() >= {"home", "away"}:
        shares |= {"h": shares["home"], "a": shares["away"], "d": 0.5, "b": np.nan}
    if shares.keys() >= {"white", "black"}:
        shares |= {"1_0": shares["white"], "0_1": shares["black"]}
    return shares


def _by_side(column: Ids, headers: Sequence[Any], endings: tuple[str, str] | None) -> Floats:
    shares = _side_words(headers)

    def meaning(cell: str) -> float:
        for ending, share in zip(endings or (), (1.0, 0.0), strict=False):
            if cell not in shares and re.fullmatch(rf"(.*_|\D*(?=\d))?{ending}", cell):
                return share
        return 0.5 if is_tie(cell) else shares.get(cell, np.nan)

    return translated(column, meaning)


def score_shares(column: Ids) -> Floats:
    """Of the side whose score is written first. NaN for a cell that holds no score."""
    scores = (_SCORE.fullmatch(str(cell)) for cell in column.labels)
    leads = np.array([int(each[1]) - int(each[2]) if each else np.nan for each in scores])
    return ((np.sign(leads) + 1) / 2)[column.codes]


def _remedy(words: set[str]) -> str:
    """For a column of numbers that name no side, the values for first, second and a tie."""
    words = {word.replace("_", "-").removesuffix(".0") for word in words}
    for values in [(1, 0, 0.5), (1, 2, 0), (1, -1, 0), (True, False)]:
        if words <= {str(value).casefold() for value in values}:
            used = values if str(values[-1]) in words else values[:2]
            return (
                f"set {option('outcome_means', used)}, if those stand for the first, the second "
                "and a tie"
            )
    grades = [number_or_zero(word) for word in words]
    ends = tuple(int(x) if x % 1 == 0 else x for x in (min(grades), max(grades)))
    return (
        f"for grades set {option('outcome_range', ends)}, if the first surely "
        "wins at the first of these and the second at the other"
    )


def _as_listed(column: Ids, means: Any) -> Floats:
    """Each outcome may have one word or several. Letter case counts only if it tells two apart."""
    is_list = isinstance(means, Sequence) and not isinstance(means, str) and len(means) in (2, 3)
    words = [
        (as_text(word), share)
        for each, share in zip(means if is_list else (), (1.0, 0.0, 0.5), strict=False)
        for word in (each if isinstance(each, Collection) and not isinstance(each, str) else [each])
    ]
    if (
        not words
        or len(exact := dict(words)) < len(set(words))
        or len({*exact.values()}) < len(means)
    ):
        raise InputError(
            f"outcome_means must be 'id', 'side' or two or three different values, not {means!r}"
        )
    loose = {word.casefold(): share for word, share in words}
    loose = loose if len(loose) == len(exact) else {}
    texts = map(as_text, column.labels)
    return np.array([exact.get(text, loose.get(text.casefold(), np.nan)) for text in texts])[
        column.codes
    ]


def first_wins(
    sheet: Sheet,
    index: int,
    means: Any,
    *,
    headers: Sequence[Any] = (),
    endings: tuple[str, str] | None = None,
    sides: Ids | None = None,
    same: Callable[[Any], Any] = lambda cell: cell,
) -> tuple[Floats, str]:
    """Shares from an outcome column, and what is wrong with the cells that are NaN among them.
    `sides` holds all first ids and then all second ones."""
    column = names(sheet, index, allow_blank=True)

    def refuse(rows: Any, problem: str) -> None:
        for row in np.flatnonzero(rows)[:1]:
            raise sheet.error(
                row, f"{sheet.header[index]!r} is {cell_at(column, row)!r}, {problem}"
            )

    if not (means is None or (isinstance(means, str) and means in ("id", "side"))):
        return _as_listed(column, means), "which outcome_means does not list"
    by_side, by_id = _by_side(column, headers, endings), np.full(len(column), np.nan)
    if sides is not None and means != "side":
        sides = sides.relabelled(same)
        code_of = {label: code for code, label in enumerate(sides.labels)}
        named = np.array([code_of.get(same(label), -1) for label in column.labels])
        by_id[by_side == 0.5] = 0.5
        if (named >= 0).any():
            is_first, is_second = sides.codes.reshape(2, -1) == named[column.codes]
            by_id = np.where(is_first | is_second, is_first, by_id)
    # Rows that say nothing either way have no part in telling what the column means.
    is_stated = translated(column, lambda cell: cell not in ("", "na")).astype(bool)
    bare = {cell for cell in map(key, column.labels) if cell not in ("", "na") and not is_tie(cell)}
    if (
        means is None
        and bare
        and bare <= _BARE
        and (sides is not None or np.isnan(by_side[is_stated]).any())
    ):
        refuse(
            is_stated & (by_side != 0.5),
            f"a bare number that could mean a side or an id: {_remedy(bare)}. For an id, set "
            f"{option('outcome_means', 'id')}",
        )
    is_read = ~(np.isnan(by_side) & np.isnan(by_id))
    side_fails, id_fails = (np.isnan(each[is_read]).any() for each in (by_side, by_id))
    if means == "id" or (side_fails and not id_fails):
        by_side = by_id
    elif id_fails and not side_fails:
        by_id = by_side
    refuse(
        np.abs(by_side - by_id) > 0,
        f"which names both a side and an id: set {option('outcome_means', 'id')} or "
        f"{option('outcome_means', 'side')}",
    )
    problem = (
        "which names neither side of its row, nor a tie. For other words, set "
        f"{option('outcome_means')}"
    )
    if bare and all(is_number(word.replace("_", "-")) for word in bare):
        problem = f"which names neither side of its row: {_remedy(bare)}"
    return np.where(np.isnan(by_id), by_side, by_id), problem


def as_flags(column: Ids | Floats) -> Floats | None:
    if isinstance(column, Ids) and all(key(cell) in FLAGS for cell in column.labels):
        return flags(column)
    return None


def counts(sheet: Sheet, index: int) -> Floats:
    """Flags count as 1 and 0."""
    if (found := as_flags(sheet.columns[index])) is not None:
        return found
    values = numbers(sheet, index)
    for row in np.flatnonzero(values < 0)[:1]:
        raise sheet.error(row, f"{sheet.header[index]!r} is negative")
    return values
