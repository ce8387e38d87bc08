"""`example`: the manual's files, in the current folder."""

from argparse import Namespace
from pathlib import Path

from .._base.files import replacing
from .._examples import NAMES, example
from ..errors import InputError


def about_example(error: Exception) -> str:
    """The end of a message, if a file is missing that the manual would have had copied."""
    cause = error.__cause__
    if isinstance(cause, FileNotFoundError) and str(cause.filename) in NAMES:
        return f". To use the manual's file, run: pairlearn example {cause.filename}"
    return ""


def copy_examples(arguments: Namespace) -> None:
    for name in arguments.names:
        content = example(name).read_bytes()
        if (path := Path(name)).exists() and not (path.is_file() and path.read_bytes() == content):
            raise InputError(f"{name} exists, and will not be replaced: move it first")
        with replacing(path) as file:
            file.write(content)
