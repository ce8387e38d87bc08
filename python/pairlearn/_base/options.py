"""How a message names an option: as a keyword in Python, and as a flag in the command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

Spelling = Callable[[str, Any], str]


def _as_keyword(name: str, value: Any) -> str:
    return f"{name}=" if value is None else f"{name}={value!r}"


_SPELLING: ContextVar[Spelling] = ContextVar("spelling", default=_as_keyword)


def option(name: str, value: Any = None) -> str:
    """An option, with any value to give it, as the user would write it.

    Call it when the message is made, and not on import, when the caller is not yet known.
    """
    return _SPELLING.get()(name, value)


@contextmanager
def options_spelled(spelling: Spelling) -> Iterator[None]:
    token = _SPELLING.set(spelling)
    try:
        yield
    finally:
        _SPELLING.reset(token)
