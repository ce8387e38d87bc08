"""The `pairlearn` command: results on stdout, all else on stderr."""

import errno
import os
import sys
import warnings
from collections.abc import Sequence

from .._base.options import options_spelled
from ..errors import InputError, PairlearnError
from .arguments import build_parser
from .example import about_example
from .file_flags import as_flag
from .output import say


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(action="default"), options_spelled(as_flag):
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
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
            say(f"pairlearn: {error}{about_example(error)}")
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
