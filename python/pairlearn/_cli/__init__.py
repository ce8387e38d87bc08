"""The `pairlearn` command: results on stdout, all else on stderr."""

import os
import re
import sys
import warnings
from collections.abc import Sequence

from ..errors import PairlearnError
from .arguments import build_parser
from .output import say


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(action="default"):
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {_with_flags(message)}")
        try:
            arguments = build_parser().parse_args(argv)
            status: int = arguments.run(arguments) or 0
            sys.stdout.flush()
            return status
        except BrokenPipeError:
            # The reader has what it wanted. Python would complain again on flushing at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        except (PairlearnError, OSError) as error:
            say(f"pairlearn: {_with_flags(error)}")
            return 2
        except KeyboardInterrupt:
            return 130


_OPTIONS = (
    "winner|loser|first_wins|first|second|outcome_means|outcome|weight|bundle_separator|chosen|group|"
    "attributes|categorical|separator|decimal|encoding|header_line|sheet|id"
)


def _with_flags(message: object) -> str:
    """A message from the library, with its keyword options spelled as flags."""

    def flag(match: re.Match[str]) -> str:
        name = "bundles" if match[1] == "bundle_separator" else match[1].replace("_", "-")
        value = (match[2] or "").strip("()").replace(", ", ",")
        return f"--{name} {value}".rstrip()

    return re.sub(rf"(?<= )({_OPTIONS})=('[^']*'|\([^)]*\)|\d+)?", flag, str(message))
