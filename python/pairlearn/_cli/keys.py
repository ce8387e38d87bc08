"""Single keys from a terminal, without waiting for Enter."""

import asyncio
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prompt_toolkit.input import Input, create_input
from prompt_toolkit.keys import Keys

END = "end"
"""In place of a key, once the input is closed."""


@contextmanager
def keyboard() -> Iterator[Callable[[], str]]:
    """Yield a function that waits for the next key. Piped input gives one key a character."""
    if not sys.stdin.isatty():
        yield lambda: sys.stdin.buffer.read(1).decode("latin-1") or END
        return
    terminal, typed = create_input(), list[str]()

    def next_key() -> str:
        while not typed:
            typed.extend(asyncio.run(_burst(terminal)))
        if (key := typed.pop(0)) == Keys.ControlC:
            raise KeyboardInterrupt
        return END if key == Keys.ControlD else key

    with terminal.raw_mode():
        yield next_key


async def _burst(terminal: Input) -> list[str]:
    """The keys that arrive together, with arrows as "left" and "right"."""
    ready = asyncio.Event()
    with terminal.attach(ready.set):
        await ready.wait()
        keys = [press.key for press in terminal.read_keys()]
    if terminal.closed:
        keys.append(END)
    # The digits of an escape sequence that has no name must not count as answers.
    if Keys.Escape in keys:
        del keys[keys.index(Keys.Escape) :]
    return [key.value if isinstance(key, Keys) else key for key in keys]
