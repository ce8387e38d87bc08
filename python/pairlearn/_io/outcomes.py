"""Who won: a column that names the side, the winner itself, or a tie."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._base.types import Floats
from .._data.things import Ids
from ..errors import InputError
from .cells import names
from .sheet import Sheet, key

SIDE_NAMES = [("first", "second"), ("left", "right"), ("a", "b"), ("model_a", "model_b")]
_TIES = ("tie", "tied", "draw", "equal", "tie_(bothbad)")
_YES, _NO = ("1", "1.0", "true", "yes", "y"), ("0", "0.0", "false", "no", "n")
_HOW = "outcome_means='id', or the values for first, second and tie as in outcome_means=(1, 2, 0)"

FLAGS = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)


def translated(column: Ids, meaning: Callable[[str], float]) -> Floats:
    return np.array([meaning(key(cell)) for cell in column.labels])[column.codes]


def _by_side(
    column: Ids, words: Sequence[tuple[Any, Any]], endings: tuple[str, str] | None
) -> Floats:
    shares = {
        key(word): share
        for pair in [*SIDE_NAMES, *words]
        for word, share in zip(pair, (1.0, 0.0), strict=True)
    }
    shares |= dict.fromkeys(_TIES, 0.5)

    def meaning(cell: str) -> float:
        for ending, share in zip(endings or (), (1.0, 0.0), strict=False):
            if cell not in shares and re.fullmatch(rf"(.*_|\D*(?=\d))?{ending}", cell):
                return share
        return shares.get(cell, np.nan)

    return translated(column, meaning)


def first_wins(
    sheet: Sheet,
    index: int,
    means: Any,
    *,
    headers: Sequence[tuple[Any, Any]] = (),
    endings: tuple[str, str] | None = None,
    sides: Ids | None = None,
    same: Callable[[Any], Any] = lambda cell: cell,
) -> Floats:
    """Shares from an outcome column. `sides` holds all first ids and then all second ones."""
    column = names(sheet, index)

    def refuse(rows: Any, problem: str) -> None:
        for row in np.flatnonzero(rows)[:1]:
            raise sheet.error(
                row, f"{sheet.header[index]!r} is {column.labels[column.codes[row]]!r}, {problem}"
            )

    if means not in (None, "id", "side"):
        if (
            isinstance(means, str)
            or not isinstance(means, Sequence)
            or len({*map(str, means)}) not in {len(means)} & {2, 3}
        ):
            raise InputError(
                "outcome_means must be 'id', 'side' or two or three different values, not "
                f"{means!r}"
            )
        given = dict(zip(map(str, means), (1.0, 0.0, 0.5), strict=False))
        shares = np.array([given.get(str(cell), np.nan) for cell in column.labels])[column.codes]
        refuse(np.isnan(shares), "which outcome_means does not list")
        return shares
    by_side, by_id = _by_side(column, headers, endings), np.full(len(column), np.nan)
    if sides is not None and means != "side":
        codes = Ids.joined(sides.relabelled(same), column.relabelled(same)).codes.reshape(3, -1)
        by_id = np.select(
            [codes[2] == codes[0], codes[2] == codes[1], by_side == 0.5], [1.0, 0.0, 0.5], np.nan
        )
    bare = {key(cell) for cell in column.labels} - {*_TIES}
    could_be_sides = bare <= {
        "-1",
        "_1",
        "0",
        "1",
        "2",
        "0.5",
        "0.0",
        "1.0",
        "2.0",
        "true",
        "false",
    }
    if means is None and bare and could_be_sides and (sides is not None or np.isnan(by_side).any()):
        refuse(by_side != 0.5, f"a bare number that could mean a side or an id: set {_HOW}")
    if means == "id" or (np.isnan(by_side).any() and not np.isnan(by_id).any()):
        by_side = by_id
    elif not np.isnan(by_side).any() and np.isnan(by_id).any():
        by_id = by_side
    refuse(
        np.abs(by_side - by_id) > 0,
        "which names both a side and an id: set outcome_means='id' or outcome_means='side'",
    )
    shares = np.where(np.isnan(by_id), by_side, by_id)
    refuse(
        np.isnan(shares),
        "which names neither side of its row, nor a tie. For other words, set outcome_means=",
    )
    return shares
