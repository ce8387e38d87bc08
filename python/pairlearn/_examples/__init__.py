"""The small files that the manual starts from. All are made up."""

from pathlib import Path

from .._base.validation import one_of

_FOLDER = Path(__file__).parent
NAMES = sorted(path.name for path in _FOLDER.glob("*.csv"))


def example(name: str) -> Path:
    """The path of one of the manual's files, such as "arena.csv"."""
    return _FOLDER / one_of(name, "name", NAMES)
