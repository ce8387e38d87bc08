"""`read_comparisons`."""

import copy
import os
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from .._base.files import as_path
from .._base.validation import flag
from .._data.choices import Choices
from .._data.circumstances import Circumstances
from .._data.comparisons import Comparisons, table_of_pairs
from .._data.reading import Reading
from .._data.task_pairs import grouped
from .._data.things import Ids, Table, Things
from ..errors import InputError
from . import cells, frames, logs, preflib, sources, spellings
from .columns import key
from .context import ContextColumns, covariate_columns
from .delimited import Expected
from .guesses import drop_wrong_guesses
from .leaks import warn_of_leaks
from .long import build_long
from .matrix import build_matrix, labelled
from .opening import Dialect, open_sheet
from .options import COLUMN_ROLES, Options
from .pairs import Built, build_pairs
from .roles import decide, note_roles
from .rows import parts
from .sheet import Sheet, names_in
from .variables import variables_in

# Roles whose cells are names, however much they look like numbers.
_TEXT = ("winner", "loser", "first", "second", "outcome", "chosen", "respondent", "ties")


def read_comparisons(
    source: Any,
    *,
    winner: Hashable | Sequence[Hashable] = None,
    loser: Hashable | Sequence[Hashable] = None,
    first: Hashable | Sequence[Hashable] = None,
    second: Hashable | Sequence[Hashable] = None,
    outcome: Hashable = None,
    outcome_means: str | Sequence[Any] | None = None,
    outcome_range: tuple[float, float] | None = None,
    first_wins: Hashable = None,
    first_score: Hashable = None,
    second_score: Hashable = None,
    first_count: Hashable = None,
    second_count: Hashable = None,
    weight: Hashable = None,
    sample_weight: Hashable = None,
    respondent: Hashable = None,
    covariates: Sequence[Hashable] | None = None,
    neutral: Any = None,
    time: Hashable = None,
    cluster: Hashable = None,
    matrix: bool = False,
    where: Mapping[Any, Any] | None = None,
    skip_invalid: bool = False,
    ties: bool | None = None,
    bundle_separator: str | None = None,
    chosen: Hashable = None,
    group: Sequence[Hashable] | None = None,
    attributes: Sequence[Hashable] | None = None,
    categorical: Sequence[Hashable] | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
) -> Comparisons:
    """Read comparisons from CSV, TSV, xlsx, JSON Lines, Parquet, PrefLib, a log or a DataFrame.

    The layout is found from the header. Options are needed only for other column names, or where
    an error says that the file is ambiguous. The result's `reading` says how it was read.

    Args:
        source: A path or a DataFrame.
        winner, loser: Columns of a file that lists the winner first.
        first, second: Columns of a file with two fixed sides. Here and above, a list of columns
            holds the members of a team.
        outcome: The column that names the winning side, the winning id or a tie, or has a score
            such as 2-1.
        outcome_means: "id", "side", or that column's values for first, second and perhaps a tie.
            Each may be a list of values.
        outcome_range: For graded outcomes, the number at which the first surely wins, and that at
            which the second does.
        first_wins: A column of shares from 0 to 1, in place of `outcome`.
        first_score, second_score: Columns of a game's scores. The higher wins.
        first_count, second_count: Columns of how often each side won.
        weight: The column of how many answers a row counts as. If it is not in whole numbers, it
            is taken for `sample_weight`.
        sample_weight: The column of how many of the population a row stands for.
        respondent: The column of who answered.
        covariates: Columns of what else may have swayed an answer, each the first side's value
            less the second's. "chars" also finds a pair such as left_chars and right_chars.
        neutral: The column that flags games on neutral ground, or `{column: value}`.
        time: The column of dates, or of numbers that put the answers in order.
        cluster: The column, such as a prompt, within which answers may err together.
        matrix: The file is a square table of how often, or with what share, a row beat a column.
        where: `{column: value}`, or a list of values, for the rows to keep.
        skip_invalid: Leave out, with a warning, rows such as unplayed games and self-pairs.
        ties: Whether 0.5 is a tie, as in `Comparisons`.
        bundle_separator: Splits each name into the elements of a set.
        chosen: The 0/1 column of a file with one row for each profile.
        group: The columns that identify one choice there. By default rows go two by two.
        attributes: The attributes to use. By default, all that differ within a choice.
        categorical: Attributes that are categories although they look like numbers.
        separator, decimal, encoding: The file's cell separator, decimal mark and text encoding.
        header_line: The header's line, from 1. With 0 the columns are column1, column2 and so on.
        sheet: The name of a workbook's sheet.
    """
    given = locals()
    options = Options(**{field.name: given[field.name] for field in fields(Options)})
    dialect = Dialect(separator, decimal, encoding, header_line, sheet)
    ties = None if ties is None else flag(ties, "ties")
    opened = open_source(source, options, dialect, ties)
    if isinstance(opened, Choices):
        raise InputError(f"{source} holds answers to tasks of several: use read_choices")
    return comparisons_in(opened, options, ties)[None] if isinstance(opened, Sheet) else opened


def open_source(
    source: Any,
    options: Options,
    dialect: Dialect,
    ties: bool | None,
    is_other_header: Callable[[list[str]], bool] = lambda _: False,
) -> Comparisons | Choices | Sheet:
    """A format with a fixed layout is read at once."""
    content = None
    if isinstance(source, str | os.PathLike):
        path = as_path(source)
        if path.suffix.lower() in preflib.SUFFIXES:
            _check_fixed_layout(path, "a PrefLib file", options, dialect, "encoding")
            return preflib.read_preflib(path, dialect.encoding)
        if logs.OPENING.match(content := sources.read_bytes(path)):
            _check_fixed_layout(path, "a log", options, dialect)
            return logs.read_log(content, path, ties)
    return _open(source, options, dialect, content, is_other_header)


def comparisons_in(
    sheet: Sheet, options: Options, ties: bool | None
) -> dict[Hashable, Comparisons]:
    """By the name of each part: see `rows.parts`."""
    found, all_roles, halves = {}, dict[str, str](), frames.halves_are_ties(sheet)
    for name, part, built, roles, respondents, context in _build(sheet, options, need_outcome=True):
        if isinstance(built.first, Table) and isinstance(built.second, Table):
            warn_of_leaks(sheet.name, built.first, built.second, built.first_wins)
        if built.weights is not None:
            context = replace(context, weights=built.weights)
        given = ties, built.ties, halves
        table = table_of_pairs(
            built.first,
            built.second,
            built.first_wins,
            respondents,
            context,
            ties=next((each for each in given if each is not None), None),
        )
        frames.note_own_roles(roles)
        variables = {} if respondents is None else variables_in(part, roles)
        reading = Reading(sheet.n_rows, all_roles, sheet.skipped)
        table = replace(table, variables=variables, reading=reading)
        tasks = frames.tasks_in(part) if built.rows is None else built.tasks
        if tasks is None:
            found[name] = Comparisons._of(table)
        else:
            found[name] = Comparisons._of(*grouped(table, tasks[0], tasks[1:]))
        note_roles(all_roles, roles)
    return found


def read_pairs(
    source: Any, options: Options, dialect: Dialect
) -> tuple[Things, Things, Ids | None, Circumstances]:
    """The two sides of a file that need not say who won, who is to answer, and the context."""
    sheet = _open(source, options, dialect, None, lambda _: False)
    *_, built, _, respondents, context = next(_build(sheet, options, need_outcome=False))
    return built.first, built.second, respondents, context


def _check_fixed_layout(
    path: Path, kind: str, options: Options, dialect: Dialect, *used: str
) -> None:
    options.uses_only((), path, kind)
    dialect.uses_only(*used, name=path, kind=kind)


def _open(
    source: Any,
    options: Options,
    dialect: Dialect,
    content: bytes | None,
    is_other_header: Callable[[list[str]], bool],
) -> Sheet:
    named = [getattr(options, option) for option in options.given & COLUMN_ROLES.keys()]
    has_layout = bool(options.given & {*COLUMN_ROLES} - {"weight", "respondent"})

    def is_header(row: list[str]) -> bool:
        keys = set(map(key, row))
        return not options.matrix and (
            all(key(each) in keys or {*map(key, names_in(each))} <= keys for each in named)
            if has_layout
            else spellings.is_header(row) or is_other_header(row)
        )

    source = labelled(source) if options.matrix else source
    return open_sheet(source, dialect, Expected(is_header, may_use_spaces=True), content)


def _build(
    sheet: Sheet, options: Options, *, need_outcome: bool
) -> Iterator[tuple[Hashable, Sheet, Built, dict[str, str], Ids | None, Circumstances]]:
    """For each part its name, rows and pairs, the columns' roles, who answered, and the context."""
    if options.matrix:
        options.uses_only(("matrix", "bundle_separator"), sheet.name, "a matrix")
        yield None, sheet, *build_matrix(sheet, options), None, Circumstances()
        return
    options = frames.with_covariates(sheet, options)
    columns = ContextColumns(sheet, options, covariate_columns(sheet, options.covariates))
    decided = decide(sheet, options, columns.reserved, need_outcome=need_outcome)
    texts = [index for option, index in decided.columns.items() if option in _TEXT]
    texts += [index for members in decided.teams for index in members]
    sheet.load([*texts, *decided.tasks, *decided.categorical, *decided.filters, *columns.texts])
    drop_wrong_guesses(sheet, decided, options)
    if "weight" in decided.columns and columns.take_if_sampling(decided.columns["weight"]):
        decided.reserved.add(decided.columns.pop("weight"))
    for name, part in parts(sheet, options.where or {}):
        roles, respondents = copy.deepcopy(decided), None
        columns.drop_gaps(part)
        if roles.layout == "long":
            built = build_long(part, roles, options)
        else:
            built = build_pairs(part, roles, options, need_outcome=need_outcome)
        if (index := roles.columns.get("respondent")) is not None:
            respondents = cells.names(part, index, allow_blank=True)
            respondents = respondents if built.rows is None else respondents[built.rows]
        by_name, rows = (
            roles.by_column(part),
            np.arange(len(part)) if built.rows is None else built.rows,
        )
        context = columns.read(part, by_name)[rows]
        if options.covariates is not None:
            if built.tasks is not None:
                raise InputError(
                    f"{sheet.name}: for covariates in choices of several, use read_choices"
                )
            is_turned = bool(roles.sides) and spellings.side_of(part.header[roles.sides[0]]) == 1
            context = replace(
                context, **columns.leads(part, rows, built.others, is_turned=is_turned)
            )
        yield name, part, built, by_name, respondents, context
