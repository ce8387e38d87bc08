"""The server's end of a worker process."""

import asyncio
import contextlib
import logging
import pickle
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from .log_writer import LogWriter
from .settings import Refusal
from .worker import LENGTH, framed

T = TypeVar("T")

_COMMAND = "from pairlearn._web.worker import main; main()"


class WorkerClient:
    """Does one job at a time, on a `Replica` of all that is in the log by then."""

    def __init__(self, writer: LogWriter, setup: tuple[Any, ...]) -> None:
        self._writer, self._setup, self._lock = writer, setup, asyncio.Lock()
        self._process: asyncio.subprocess.Process | None = None
        self._n_sent, self._is_closed = 0, False

    async def do(self, job: Callable[..., T], *arguments: Any) -> tuple[T, int]:
        """Also how many of the study's events it knew of."""
        await self._lock.acquire()
        if self._is_closed:
            self._lock.release()
            raise Refusal(503, "the server is stopping")
        # Once begun it is finished even if nobody waits, or its reply would go to the next job.
        task = asyncio.ensure_future(self._exchange(job, arguments))
        task.add_done_callback(self._release)
        return await asyncio.shield(task)

    def _release(self, task: asyncio.Future[Any]) -> None:
        self._lock.release()
        task.cancelled() or task.exception()  # marks it as seen

    async def _exchange(self, job: Callable[..., T], arguments: Any) -> tuple[T, int]:
        try:
            process = await self._running()
            assert process.stdin is not None and process.stdout is not None
            lines, n_events = (
                self._writer.journal.since(self._n_sent),
                len(self._writer.study.events),
            )
            setup, self._n_sent = () if self._n_sent else self._setup, self._n_sent + len(lines)
            process.stdin.write(framed((setup, lines, job, arguments)))
            await process.stdin.drain()
            size = LENGTH.unpack(await process.stdout.readexactly(LENGTH.size))
            result, failure = pickle.loads(await process.stdout.readexactly(*size))
        except (OSError, asyncio.IncompleteReadError) as error:
            await self._end_process()
            failure = f"its process ended ({error!r})"
        if failure is not None:
            if not self._is_closed:
                logging.getLogger("pairlearn").error("a fit failed: %s", failure)
            raise Refusal(503, "the model could not be fitted, but the answers are safe")
        return result, n_events

    async def _running(self) -> asyncio.subprocess.Process:
        if self._process is None or self._process.returncode is not None:
            pipe, self._n_sent = asyncio.subprocess.PIPE, 0
            # -P keeps the items' folder out of the path for imports.
            command = sys.executable, "-P", "-c", _COMMAND
            self._process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe)
        return self._process

    async def stop(self) -> None:
        """Jobs that still wait are refused, so that none starts another process."""
        self._is_closed = True
        await self._end_process()

    async def _end_process(self) -> None:
        if (process := self._process) is not None:
            self._process = None
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()
