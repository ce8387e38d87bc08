"""Single keys from a terminal, without waiting for Enter."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

END = "end"
"""In place of a key, once the input is closed."""

if sys.platform == "win32":
    import msvcrt

    @contextmanager
    def _unbuffered() -> Iterator[None]:
        yield

    def _read_terminal() -> str:
        key = msvcrt.getwch()
        if key == "\x03":
            raise KeyboardInterrupt
        return {"K": "left", "M": "right"}.get(msvcrt.getwch(), "") if key in "\0\xe0" else key

else:
    import select
    import termios
    import tty

    @contextmanager
    def _unbuffered() -> Iterator[None]:
        saved = termios.tcgetattr(sys.stdin)
        try:
            tty.setcbreak(sys.stdin, termios.TCSANOW)
            yield
        finally:
            with suppress(termios.error):  # the terminal may have gone
                termios.tcsetattr(sys.stdin, termios.TCSANOW, saved)

    def _read_terminal() -> str:
        key = os.read(sys.stdin.fileno(), 1)
        # An escape sequence is read to its end: the digits in F5's must not count as answers.
        while key.startswith(b"\x1b") and select.select([sys.stdin], [], [], 0.05)[0]:
            key += (following := os.read(sys.stdin.fileno(), 1))
            if not following or (len(key) > 2 and following >= b"@"):
                return {b"D": "left", b"C": "right"}.get(following, "")
        return END if key in (b"", b"\x04") else key.decode("latin-1")


@contextmanager
def keyboard() -> Iterator[Callable[[], str]]:
    """Yield a function that waits for the next key. Piped input gives one key a character."""
    if not sys.stdin.isatty():
        yield lambda: sys.stdin.buffer.read(1).decode("latin-1") or END
        return
    with _unbuffered():
        yield _read_terminal
