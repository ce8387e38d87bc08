"""The flags that say how to read a file."""

import argparse
from collections.abc import Collection
from typing import Any

from .._io.sheet import names_in


def _range(text: str) -> list[float]:
    try:
        first, second = map(float, names_in(text))
    except ValueError:
        raise argparse.ArgumentTypeError(f"needs two numbers, such as 1,5, not {text!r}") from None
    return [first, second]


def _outcome_means(text: str) -> str | list[list[str]]:
    return [words.split("|") for words in names_in(text)] if "," in text else text


def _neutral(text: str) -> str | dict[str, str]:
    column, sign, value = text.partition("=")
    return {column: value} if sign else column


class _Where(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, text: Any, option_string: Any = None) -> None:
        column, sign, value = text.partition("=")
        if not sign:
            parser.error(f"--where needs COLUMN=VALUE, not {text!r}")
        namespace.where = namespace.where or {}
        namespace.where.setdefault(column, []).append(value)


_COLUMNS = {
    "id": "the items' ids",
    "winner": "the winners",
    "loser": "the losers",
    "first": "the first sides, or A,B for a team",
    "second": "the second sides, or A,B for a team",
    "outcome": "the winning side or id, or a score such as 2-1",
    "first-wins": "the first side's share, from 0 to 1",
    "first-score": "the first side's score in a game",
    "second-score": "the second side's score",
    "first-count": "how often the first side won",
    "second-count": "how often the second side won",
    "respondent": "who answered",
    "weight": "how many answers a row counts as",
    "sample-weight": "how many of the population a row stands for, which adds no evidence",
    "chosen": "which alternative was picked, or A,B with one for each task",
    "worst": "which was picked as the worst",
    "rank": "each alternative's rank, from 1, or A,B with those of one ranking",
    "none": "flags for 'none of these'",
    "item": "the alternatives' names",
    "time": "dates, or numbers that put the answers in order",
    "cluster": "what answers may err together by, such as a prompt",
}
_LISTS = {
    "task": "what, with the respondent, identifies a task",
    "group": "what identifies one choice among profiles, to be read as pairs",
    "attributes": "the attributes to use",
    "covariates": "what else may have swayed an answer, such as its length",
    "categorical": "attributes that only look like numbers",
}
_FLAGS: dict[str, dict[str, Any]] = {
    **{name: {"metavar": "COLUMN", "help": meaning} for name, meaning in _COLUMNS.items()},
    **{
        name: {"type": names_in, "metavar": "A,B", "help": meaning}
        for name, meaning in _LISTS.items()
    },
    "outcome-means": {
        "type": _outcome_means,
        "metavar": "HOW",
        "help": "id, side, or values for first, second and tie, such as H,A,D or 1,2,tie|both",
    },
    "outcome-range": {
        "type": _range,
        "metavar": "A,B",
        "help": "graded outcomes: A if the first surely wins, B if the second; write =-3,3",
    },
    "ranks": {
        "choices": ["items", "places"],
        "help": "a row is a ranking, with a column for each item or for each place",
    },
    "blank": {"type": names_in, "metavar": "A,B", "help": "words that mean an empty cell"},
    "design": {"metavar": "FILE", "help": "what each version of the survey showed"},
    "neutral": {
        "type": _neutral,
        "metavar": "COLUMN[=VALUE]",
        "help": "flags for neutral ground, or the value that means it",
    },
    "matrix": {"action": "store_true", "help": "each cell is how often its row beat its column"},
    "where": {
        "action": _Where,
        "metavar": "COLUMN=VALUE",
        "help": "keep only such rows; may be repeated",
    },
    "skip-invalid": {
        "action": "store_true",
        "help": "leave out and report unplayed games and the like",
    },
    "bundles": {
        "dest": "bundle_separator",
        "metavar": "SEP",
        "help": "split names into bundles at this, such as +",
    },
    "separator": {
        "type": lambda text: text.replace("\\t", "\t"),
        "metavar": "CHAR",
        "help": "between cells",
    },
    "decimal": {"metavar": "MARK", "help": ". or ,"},
    "encoding": {"metavar": "NAME", "help": "such as cp1250"},
    "header-line": {"type": int, "metavar": "N", "help": "the header's line, or 0 for none"},
    "sheet": {"metavar": "NAME", "help": "of a workbook"},
}

DIALECT = {"separator", "decimal", "encoding", "header-line", "sheet"}
ITEMS = DIALECT | {"id", "attributes", "categorical"}
_ONLY_CHOICES = {"task", "worst", "rank", "none", "item", "ranks", "blank", "design"}
CHOICES = (
    DIALECT
    | _ONLY_CHOICES
    | {"respondent", "chosen", "where", "skip-invalid", "bundles", "outcome-means"}
    | {"covariates", "time", "cluster"}
)
PAIRS = _FLAGS.keys() - _ONLY_CHOICES - {"id"}


def as_flag(name: str, value: Any) -> str:
    """An option of the library, as it is typed in a shell."""
    name = "bundles" if name == "bundle_separator" else name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"--no-{name}" if value is False else f"--{name}"
    parts = value if isinstance(value, list | tuple) else [value]
    text = ",".join(map(str if isinstance(value, str) else _in_list, parts))
    gap = "=" if text.startswith("-") else " "  # or the value would look like a flag
    if any(isinstance(part, str) for part in parts):
        text = "'" + text.replace("'", "'\\''") + "'"
    return f"--{name}{gap}{text}"


def _in_list(part: object) -> str:
    """Quoted as in CSV, where `names_in` needs that."""
    text = str(part)
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text


def add_file_flags(parser: argparse.ArgumentParser, wanted: Collection[str]) -> None:
    group = parser.add_argument_group(
        "reading the file (needed only for other column names, or when an error says so)"
    )
    for name, options in _FLAGS.items():
        if name in wanted:
            group.add_argument(f"--{name}", **options)
