"""From a list or a space and a log to a running server."""

import asyncio
import gc
import signal
import sys
from collections.abc import Callable
from pathlib import Path

import uvicorn

from .._active.engines import make_engine
from .._base.validation import warn
from .._data.things import Things
from .._search.spaces import Space
from .._study.events import Served
from .._study.keys import Keys, add_keys, keys_path, read_keys
from .._study.log import open_log
from .._study.pool import Pool
from .._study.status import Status
from .._study.study import Study
from .._study.tables import has_tasks
from ..errors import InputError
from ..strategies import _Geometric
from .app import application
from .catalogue import Catalogue, Written
from .listener import BACKLOG, Listener
from .log_writer import LogWriter
from .owner_service import OwnerService
from .respondent_service import RespondentService
from .scheduler import scheduler_for
from .settings import Settings
from .worker import uncollected
from .worker_client import WorkerClient

# In seconds. People think between requests, and a shutdown need not wait for a fit.
_KEEP_ALIVE, _GRACE = 75, 2


def _keys_of(study: Study, log: Path) -> Keys:
    """The keys that the study had, or else new ones. Another study's never open it."""
    stored, served = read_keys(log), study.status.served
    if own := [stored[digest] for digest in served if digest in stored]:
        return own[-1]
    add_keys(log, keys := Keys())
    if served:
        warn(
            f"the keys of this study are not in {keys_path(log)}, so its links are new. For the "
            "old links, stop it and put its old key file there"
        )
    study.record(Served(study.next_id, keys.digest))
    return keys


class Server:
    def __init__(
        self,
        things: Things | Space,
        log: Path,
        seed: int,
        settings: Settings,
        listener: Listener,
        *,
        folder: Path,
        written: Written,
        hides_labels: bool,
    ) -> None:
        # Refuse before a log is made.
        make_engine(Pool().listing(things), settings.strategy, seed, settings.format)
        # The log lies beside its items, so any thing in common shows that they belong together.
        with uncollected():
            study, seed = open_log(log, things, seed, 1.0, private=True)
        if isinstance(settings.strategy, _Geometric) and has_tasks(study.status.counted):
            raise InputError(f"{log} has answers to tasks of several, which need a noisy strategy")
        self.keys = _keys_of(study, log)
        self._writer = LogWriter(study, seed)
        catalogue = Catalogue(folder, self.keys.owner_key, written, hides_labels=hides_labels)
        catalogue.follow(study.status)
        if hides_labels and not catalogue.can_hide_labels():
            warn("labels are shown after all, since there is nothing else to show of some things")
        self._scheduler = scheduler_for(self._writer, settings.strategy, things, settings.format)
        worker = WorkerClient(self._writer, (settings.strategy, seed, things, settings.format))
        self._owner_service = OwnerService(self._writer, worker, catalogue, settings)
        respondents = RespondentService(self._writer, self._scheduler, catalogue, settings)
        self._app = application(
            respondents, self._owner_service, catalogue, self.keys, settings, listener.is_crowded
        )
        self._listener = listener

    @property
    def status(self) -> Status:
        return self._writer.status

    def run(self, on_ready: Callable[[], object]) -> None:
        config = uvicorn.Config(
            self._app,
            access_log=False,
            log_level="warning",
            lifespan="off",
            ws="none",
            server_header=False,
            proxy_headers=False,
            backlog=BACKLOG,
            timeout_keep_alive=_KEEP_ALIVE,
            timeout_graceful_shutdown=_GRACE,
        )
        config.load()
        gc.freeze()  # or each full collection would walk all the answers so far
        # uvicorn stops and then passes the signal on, which by default would skip all clean-up.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        try:
            on_ready()
            asyncio.run(self._serve(uvicorn.Server(config)))
        finally:
            self._writer.journal.close()

    async def _serve(self, server: uvicorn.Server) -> None:
        scheduling = asyncio.create_task(self._scheduler.run())
        try:
            await server.serve([self._listener])
        finally:
            scheduling.cancel()
            await asyncio.gather(
                scheduling, self._owner_service.worker.stop(), return_exceptions=True
            )
