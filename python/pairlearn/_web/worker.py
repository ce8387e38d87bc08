"""A process that fits models for the server, whose requests then never wait for the GIL.

It is sent the log's new lines with each job, and ends when the server's pipe closes.
"""

import gc
import json
import os
import pickle
import signal
import struct
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from .replica import Replica

LENGTH = struct.Struct("<Q")


def framed(message: Any) -> bytes:
    content = pickle.dumps(message)
    return LENGTH.pack(len(content)) + content


@contextmanager
def uncollected() -> Iterator[None]:
    """For making events, which last. The collector would walk them all again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def main() -> None:
    import scipy.linalg  # noqa: F401 (so that the limit on threads finds its BLAS)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server ends it
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    jobs, replies, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    replica = None
    try:
        while head := jobs.read(LENGTH.size):
            setup, lines, job, arguments = pickle.loads(jobs.read(*LENGTH.unpack(head)))
            replica = replica or Replica(*setup)
            records = map(json.loads, filter(bytes.strip, dict.fromkeys(lines.splitlines())))
            with uncollected():
                replica.read(records)
            reply: tuple[Any, str | None]
            try:
                reply = job(replica, *arguments), None
            except Exception:
                reply = None, traceback.format_exc()
            replies.write(framed(reply))
            replies.flush()
    except (OSError, EOFError, pickle.UnpicklingError):  # the server was killed
        os._exit(0)
