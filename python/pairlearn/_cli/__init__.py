"""The `pairlearn` command: results on stdout, all else on stderr."""

import ast
import errno
import os
import re
import sys
import warnings
from collections.abc import Sequence

from ..errors import InputError, PairlearnError
from .arguments import build_parser
from .example import about_example
from .output import say


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(action="default"):
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {_with_flags(message)}")
        try:
            arguments = build_parser().parse_args(argv)
            if getattr(arguments, "text_model", None) and arguments.text is None:
                raise InputError("--text-model needs --text")
            if arguments.format == "csv" and hasattr(sys.stdout, "reconfigure"):
                sys.stdout.reconfigure(
                    encoding="utf-8", errors="backslashreplace"
                )  # data, not display
            status: int = arguments.run(arguments) or 0
            sys.stdout.flush()
            return status
        except (PairlearnError, OSError) as error:
            if _is_closed_pipe(error):
                # The reader has what it wanted. Python would complain again on flushing at exit.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                return 141
            say(f"pairlearn: {_with_flags(error)}{about_example(error)}")
            return 2
        except KeyboardInterrupt:
            return 130


def _is_closed_pipe(error: Exception) -> bool:
    """Windows says EINVAL. Errors about the user's files have a name, or are our own."""
    if isinstance(error, PairlearnError) or not isinstance(error, OSError):
        return False
    return isinstance(error, BrokenPipeError) or (
        error.errno == errno.EINVAL and not error.filename
    )


_OPTIONS = (
    "winner|loser|first_wins|first|second|outcome_means|outcome|weight|bundle_separator|chosen|group|"
    "attributes|categorical|separator|decimal|encoding|header_line|sheet|id|first_score|"
    "second_score|first_count|second_count|respondent|matrix|where|skip_invalid|"
    "task|worst|rank|none|item|by|text|price|people|covariates|neutral|time|cluster|"
    "min_votes|active_since|at|ranks|blank|design|outcome_range|one_per|cost"
)


def _with_flags(message: object) -> str:
    """A message from the library, with its keyword options spelled as flags."""

    def flag(match: re.Match[str]) -> str:
        name = "bundles" if match[1] == "bundle_separator" else match[1].replace("_", "-")
        value = (match[2] or "").removeprefix("True")
        if value.startswith("["):
            parts = (f'"{x}"' if "," in x else x for x in ast.literal_eval(value))
            value = f"'{','.join(parts)}'"
        value = value.strip("()").replace(", ", ",") if value.startswith("(") else value
        gap = "=" if value.lstrip("'").startswith("-") else " "  # or it would look like a flag
        return f"--{name}{gap}{value}".rstrip()

    return re.sub(
        rf"(?<= )({_OPTIONS})=('[^']*'|\([^)]*\)|\[(?:'(?:[^'\\]|\\\\)*'(?:, )?)+\]|\d+|True)?",
        flag,
        str(message),
    )
