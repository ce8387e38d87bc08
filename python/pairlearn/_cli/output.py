"""Printing results as a table, JSON or CSV."""

import csv
import inspect
import json
import math
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any

import wcwidth

from .._base.labels import in_order, plain
from .._base.text import inert, name_of, printable


def say(message: str = "") -> None:
    print(printable(message), file=sys.stderr, flush=True)


def options_for(reader: Callable[..., Any], arguments: Namespace) -> dict[str, Any]:
    """The arguments that are options of a reader."""
    names = inspect.signature(reader).parameters
    return {name: value for name, value in vars(arguments).items() if name in names}


def show(table: Any, form: str | None, name: str, summary: dict[str, Any] | None = None) -> None:
    """Print a DataFrame. In JSON it is a list of rows under `name`, beside the `summary`."""
    if form == "json":
        print(json.dumps(_jsonable({**(summary or {}), name: table.to_dict("records")}), indent=2))
        return
    rows = list(table.itertuples(index=False))
    if form == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows([map(csv_cell, row) for row in [table.columns, *rows]])
        return
    right = [dtype.kind in "if" for dtype in table.dtypes]
    for line in aligned(
        [[_text_cell(cell) for cell in row] for row in [table.columns, *rows]], right
    ):
        print(line)


def aligned(rows: list[list[str]], right: list[bool]) -> list[str]:
    widths = [max(map(wcwidth.width, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, to_right: bool) -> str:
        space = " " * (width - wcwidth.width(cell))
        return space + cell if to_right else cell + space

    return ["  ".join(map(padded, row, widths, right)).rstrip() for row in rows]


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def _text_cell(cell: Any) -> str:
    if isinstance(cell, float) and not _is_blank(cell):
        return f"{cell + 0.0:.3f}" if abs(cell) >= 0.01 or abs(cell) < 1e-12 else f"{cell:.2g}"
    return "" if _is_blank(cell) else printable(name_of(cell))


def csv_cell(cell: Any) -> Any:
    return (
        "" if _is_blank(cell) else cell if isinstance(cell, int | float) else inert(name_of(cell))
    )


def _jsonable(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, dict):
        return {str(key): _jsonable(part) for key, part in value.items()}
    if isinstance(value, frozenset | list | tuple):
        return [
            _jsonable(part) for part in (in_order(value) if isinstance(value, frozenset) else value)
        ]
    return (
        None if _is_blank(value) else value if isinstance(value, str | int | float) else str(value)
    )
