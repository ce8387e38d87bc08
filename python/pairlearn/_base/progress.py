"""Progress bars for long work."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(label: str, total: int | None) -> Iterator[Callable[[int], object]]:
    """Yield a function to call with the steps done. Shows on a terminal, after a second."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda done: None
        return
    from tqdm import tqdm

    with tqdm(desc=label, total=total, delay=1, leave=False) as bar:
        yield lambda done: bar.update(done - bar.n)
