"""`example`: the manual's files, in the current folder."""

from argparse import Namespace
from pathlib import Path

from .._base.files import replacing
from .._examples import example
from ..errors import InputError


def copy_examples(arguments: Namespace) -> None:
    for name in arguments.names:
        content = example(name).read_bytes()
        if (path := Path(name)).exists() and not (path.is_file() and path.read_bytes() == content):
            raise InputError(f"{name} exists, and will not be replaced: move it first")
        with replacing(path) as file:
            file.write(content)
