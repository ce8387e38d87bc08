"""From a list or a space and a log to a running server."""

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import Callable
from pathlib import Path

import uvicorn

from .._active.engines import make_engine
from .._base.validation import warn
from .._data.things import Things
from .._search.spaces import Bundles
from .._study.events import Served
from .._study.log import open_log
from .._study.pool import Pool
from ..errors import InputError
from .app import application
from .catalogue import Catalogue
from .log_writer import LogWriter
from .owner_service import OwnerService
from .respondent_service import RespondentService, new_secret
from .scheduler import scheduler_for
from .settings import Settings
from .worker import uncollected
from .worker_client import WorkerClient

# A whole lecture hall may connect in the same moment.
_BACKLOG = 2048
# In seconds. People think between requests, and a shutdown need not wait for a fit.
_KEEP_ALIVE, _GRACE = 75, 2


def listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}, port {port}: {error.strerror or error}"
        ) from None
    # Connections inherit this. Without it a reply's body can wait 40 ms behind its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server:
    def __init__(
        self,
        things: Things | Bundles,
        log: Path,
        seed: int,
        settings: Settings,
        *,
        folder: Path,
        hides_labels: bool,
    ) -> None:
        make_engine(Pool().listing(things), settings.strategy, seed)  # refuse before a log is made
        # The log lies beside its items, so any thing in common shows that they belong together.
        with uncollected():
            study, seed = open_log(log, things, seed, 1.0)
        assert study.journal is not None
        study.journal.keep_private()
        if study.status.served is None:
            study.record(Served(study.next_id, new_secret(), new_secret()))
        assert study.status.served is not None
        self.keys, self._writer = study.status.served, LogWriter(study, seed)
        catalogue = Catalogue(folder, self.keys.owner_key, hides_labels=hides_labels)
        catalogue.follow(study.status.pool)
        if hides_labels and not catalogue.can_hide_labels():
            warn("labels are shown after all, since there is nothing else to show of some things")
        self._scheduler = scheduler_for(self._writer, settings.strategy, things)
        self._owner_service = OwnerService(
            self._writer, WorkerClient(self._writer, (settings.strategy, seed, things))
        )
        respondents = RespondentService(self._writer, self._scheduler, catalogue, settings)
        self._app = application(respondents, self._owner_service, catalogue, self.keys)

    @property
    def n_answers(self) -> int:
        return len(self._writer.status.answered)

    def run(self, listener: socket.socket, on_ready: Callable[[], object]) -> None:
        config = uvicorn.Config(
            self._app,
            access_log=False,
            log_level="warning",
            lifespan="off",
            ws="none",
            server_header=False,
            proxy_headers=False,
            backlog=_BACKLOG,
            timeout_keep_alive=_KEEP_ALIVE,
            timeout_graceful_shutdown=_GRACE,
        )
        config.load()
        gc.freeze()  # or each full collection would walk all the answers so far
        # uvicorn stops and then passes the signal on, which by default would skip all clean-up.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        try:
            on_ready()
            asyncio.run(self._serve(uvicorn.Server(config), listener))
        finally:
            self._writer.journal.close()

    async def _serve(self, server: uvicorn.Server, listener: socket.socket) -> None:
        scheduling = asyncio.create_task(self._scheduler.run())
        try:
            await server.serve([listener])
        finally:
            scheduling.cancel()
            await asyncio.gather(
                scheduling, self._owner_service.worker.stop(), return_exceptions=True
            )
