"""What the owner can do: see the results, change who and what counts, and close the study."""

import asyncio
import warnings
from collections.abc import Hashable
from typing import Any

from .._base.names import distinct_names
from .._base.options import option
from .._base.text import name_of
from .._data.picks import PAIRS
from .._data.things import Ids, Table, Things
from .._io import read_items
from .._study.events import Added, Closed, Excluded, Included, Reopened, Retired
from .._study.pool import Pool
from .._study.region import Region
from ..errors import InputError
from .catalogue import Catalogue
from .downloads import Download
from .log_writer import LogWriter
from .results import Results, results
from .settings import Refusal, Settings
from .worker_client import WorkerClient


class OwnerService:
    def __init__(
        self, writer: LogWriter, worker: WorkerClient, catalogue: Catalogue, settings: Settings
    ) -> None:
        self._catalogue, self._settings = catalogue, settings
        self._writer, self.worker = writer, worker
        self._fitting, self._changing = asyncio.Lock(), asyncio.Lock()
        self._known: tuple[int, Results] | None = None

    async def results(self) -> Results:
        """They cover all that was acknowledged before the call."""
        wanted = self._writer.version
        async with self._fitting:
            if self._known is None or self._known[0] < wanted:
                version = self._writer.version
                self._known = version, (await self.worker.do(results))[0]
            return self._known[1]

    def state(self) -> dict[str, Any]:
        """What needs no fit."""
        status = self._writer.status
        found: dict[str, Any] = {"closed": status.is_closed, "items": None}
        if isinstance(pool := status.pool, Pool):
            labels = dict.fromkeys([*pool.listed, *pool.added])
            found["items"] = [
                {"label": name_of(each), "retired": each in pool.retired} for each in labels
            ]
            found["columns"] = list(map(str, pool.things._attributes.columns))
        return found

    async def answers_csv(self, *, with_excluded: bool) -> str:
        status = self._writer.status
        self._catalogue.follow(status)
        excluded = {name for name, person in status.people.items() if person.is_excluded}
        download = Download(
            list(status.answered if with_excluded else status.counted),
            status.pool,
            self._settings.format != PAIRS,
            {name: person.variables for name, person in status.people.items()},
            self._settings.variables,
            excluded if with_excluded else None,
            self._catalogue.written,
        )
        return await asyncio.to_thread(download.csv)

    async def set_aside(self, name: Any, is_excluded: bool) -> None:
        people = distinct_names(self._writer.status.people).items()
        if (found := next((label for label, each in people if each == name), None)) is None:
            raise Refusal(404, "there is no respondent of that name")
        await self._writer.commit(
            (Excluded if is_excluded else Included)(next(self._writer.ids), found)
        )

    async def set_closed(self, is_closed: bool) -> None:
        await self._writer.commit((Closed if is_closed else Reopened)(next(self._writer.ids)))

    def _pool(self) -> Pool:
        if isinstance(pool := self._writer.status.pool, Region):
            raise Refusal(409, "to change the elements or levels, edit their file and start again")
        return pool

    def _known_as(self, label: Any) -> Hashable:
        return next((each for each in self._pool().labels if name_of(each) == label), None)

    async def retire(self, label: Any) -> None:
        if (thing := self._known_as(label)) is None:
            raise Refusal(404, "there is no item with that label")
        if self._pool().offers(thing) and len(self._pool().rows) <= 2:
            raise Refusal(409, "a question needs two items: add another first, or close the study")
        await self._writer.commit(Retired(next(self._writer.ids), [thing]))

    async def add(self, label: Any, attributes: Any) -> None:
        """A known item comes back as it was."""
        if not isinstance(label, str) or not isinstance(attributes, dict | None):
            raise Refusal(400, "label must be text, and attributes {column: value}")
        if not label.strip():
            raise Refusal(400, "the label is blank")
        async with self._changing:
            pool, thing = self._pool(), self._known_as(label)
            try:
                is_back = thing is not None and not attributes
                things = (
                    pool.things[[pool.row_of[thing]]]
                    if is_back
                    else _item(pool, label, attributes or {})
                )
                pool.adding(things)
            except InputError as error:
                for_files = f": set {option('decimal', '.')} or {option('decimal', ',')}"
                cause = str(error).removeprefix("the DataFrame, row 0: ").removesuffix(for_files)
                raise Refusal(400, cause) from None
            written = {name: _text(cell) for name, cell in (attributes or {}).items()}
            await self._writer.commit(Added(next(self._writer.ids), things, written))


def _text(cell: Any) -> str:
    return str(cell).encode(errors="replace").decode().strip()


def _item(pool: Pool, label: str, attributes: dict[str, Any]) -> Things:
    """Read as a row of the items' file would be."""
    import pandas as pd

    known = pool.things._attributes.columns
    if attributes.keys() != set(map(str, known)):
        raise InputError(f"attributes must have exactly the columns {list(map(str, known))}")
    cells = [label, *(attributes[str(name)] for name in known)]
    if not all(isinstance(cell, str | int | float) for cell in cells):
        raise InputError("each attribute must be text or a number")
    texts = list(map(_text, cells))
    categories = [name for name, column in known.items() if isinstance(column, Ids)]
    row = pd.DataFrame([texts], columns=["(label)", *known])
    with warnings.catch_warnings(action="ignore"):  # they are about files
        frame = read_items(row, id="(label)", categorical=categories)
    table = Table.read(frame, "the item")
    for name, column in table.columns.items():
        if isinstance(column, Ids) and name not in categories:
            raise InputError(f"{name!r} must be a number")
    return table if known else table.index
