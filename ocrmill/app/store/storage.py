"""Where a server keeps jobs and stored files: a store, and a folder of files for each, such as `jobs/ID`."""

import asyncio
import hashlib
import os
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from ocrmill.app.settings import Settings
from ocrmill.app.store.quota import Quota
from ocrmill.app.store.spool import Spool
from ocrmill.app.store.store import Store
from ocrmill.app.teams import Teams
from ocrmill.app.threads import in_thread
from ocrmill.ocr import OcrmillError

Result = TypeVar("Result")

_RESERVE_BYTES = 64 * 2**20  # This much stays free, so that the results of accepted work can still be stored.
_SECOND_SWEEP_SECONDS = 1800


class Storage(ABC):
    """Keeps rows and their files in step.

    A file never changes under its name. Files come before their row, and go after it. Whatever has lost its row is
    listed in `leftovers` until it is gone, so a crash leaves nothing behind.
    """

    is_shared = False

    def __init__(self, store: Store, spool: Spool, root: Path, settings: Settings, teams: Teams) -> None:
        self.store, self.spool, self.root = store, spool, root
        self.quota = Quota(store, settings.disk_quota_mb, teams, self._database_bytes)
        self.on_change: Callable[[str, str | None], None] = lambda what, job_id: None  # Other replicas' changes.
        self._id = store.fact("id") or ""

    @property
    def replicas(self) -> int:
        return 1

    @property
    def outages(self) -> dict[str, OcrmillError | None]:
        """Gives each part that may be away, with the reason if it is."""
        return {}

    @abstractmethod
    def using(self, folder: str, names: Iterable[str], will_add: bool = False) -> AbstractAsyncContextManager[None]:
        """Has these files under `root / folder` meanwhile, if they exist. With `will_add`, others may be put there."""

    @abstractmethod
    async def add(self, folder: str, names: Iterable[str]) -> None:
        """Makes files last that were put under `root / folder`."""

    @abstractmethod
    async def remove(self, folder: str, names: Iterable[str] | None = None) -> None:
        """Deletes these files, or the whole folder."""

    @abstractmethod
    async def _put(self, spooled: Path, folder: str) -> int:
        """Makes a spool folder last under this name, and gives its size."""

    def _database_bytes(self) -> int:
        return 0

    def even_if_full(self, write: Callable[[], Result]) -> Result:
        """Makes a change to the store that will free room."""
        return write()

    def on_room(self) -> None:  # noqa: B027
        """Is told when a full disk has room again."""

    def new_id(self) -> str:
        """Makes an id that tells which store made it. It begins with the store's own, and ends with a checksum."""
        start = self._id + uuid.uuid4().hex[8:28]
        return start + _checksum(start)

    def check_id(self, id: str, what: str) -> None:
        """Raises if another server made this id. Call it once the id is not found, since data may have been moved."""
        id = id.replace("-", "")
        if not self.is_shared and id[28:] == _checksum(id[:28]) and not id.startswith(self._id):
            raise OcrmillError(
                "wrong_server",
                f"Another server made this {what}, and this one does not share its store. Behind a load balancer, give "
                "all replicas the same --database-url and --files-url. A single server must keep its --data-dir.",
            )

    async def check_room(self, tenant: str, wanted_bytes: int) -> None:
        """Raises if a new job or stored file of this size could not be kept, so that it need not be received."""
        if outage := next(filter(None, self.outages.values()), None):
            raise outage
        if not self.quota.fits(tenant, wanted_bytes):  # Another replica may have made room since it was measured.
            await asyncio.to_thread(self.quota.measure)
        self.quota.check(tenant, wanted_bytes)
        self.check_disk(wanted_bytes)

    def check_disk(self, wanted_bytes: int = 0) -> None:
        if self.spool.free_bytes() - wanted_bytes < _RESERVE_BYTES:
            raise OcrmillError("disk_full", "There is no room for this on the disk. Delete finished jobs.", 60)

    async def keep(self, spooled: Path, folder: str, tenant: str, add_rows: Callable[[int], None]) -> None:
        """Keeps a spool folder, and returns once that would survive a power cut. `add_rows` is given its size."""

        def commit(size: int) -> None:
            with self.store.transaction():
                add_rows(size)
                self.store.sql("DELETE FROM leftovers WHERE folder = ?", folder)
                self.quota.check_added(tenant, size)

        self.check_disk()
        size = await self._put(spooled, folder)
        try:
            await in_thread(partial(commit, size))
        except OcrmillError as error:
            if error.code != "store_unavailable":  # Then it may have been committed all the same.
                await self.remove(folder)
            raise

    async def discard(self, folder: str, delete_rows: Callable[[], None]) -> None:
        """Deletes the rows before the files, so that whoever finds a file gone can learn why."""

        def commit() -> None:
            with self.store.transaction():
                delete_rows()
                self.leave(folder, 0)

        try:
            await in_thread(partial(self.even_if_full, commit))
        except OcrmillError as error:
            if error.code != "disk_full":
                raise
            await self.remove(folder)  # Only the files can still make room.
            await in_thread(partial(self.even_if_full, commit))

    def leave(self, folder: str, seconds: float) -> None:
        """Has the folder, and the pages that are stored under its id, deleted after that time."""
        query = "INSERT INTO leftovers VALUES (?, ?) ON CONFLICT (folder) DO UPDATE SET due = excluded.due"
        self.store.sql(query, folder, time.time() + seconds)

    async def sweep(self) -> None:
        """Deletes the leftovers that are due. What cannot be deleted now stays listed."""
        due = await asyncio.to_thread(self.store.sql, "SELECT folder FROM leftovers WHERE due <= ?", time.time())
        for (folder,) in due:
            await self._delete(folder, partial(self.store.sql, "DELETE FROM leftovers WHERE folder = ?", folder))
        if due:
            await asyncio.to_thread(self._on_deleted)

    async def sweep_now(self, folder: str) -> None:
        """Deletes what was just discarded. It is swept once more, since a retry may have been adding to it."""
        await self._delete(folder, partial(self.leave, folder, _SECOND_SWEEP_SECONDS))
        with suppress(OcrmillError):
            await asyncio.to_thread(self._on_deleted)

    async def delete_pages(self, folder: str) -> None:
        delete_some = partial(self.store.pages.delete_some, folder.partition("/")[2])
        while await asyncio.to_thread(self.even_if_full, delete_some):
            pass

    async def _delete(self, folder: str, note_done: Callable[[], object]) -> None:
        with suppress(OcrmillError):
            try:
                await self.remove(folder)  # This comes first, since it makes room on a full disk.
            finally:
                await self.delete_pages(folder)
            await asyncio.to_thread(self.even_if_full, note_done)

    def _on_deleted(self) -> None:
        self.quota.measure()


def data_dir_of(settings: Settings) -> Path:
    return settings.data_dir or state_folder() / str(settings.port)


def state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")) / "ocrmill"


def files_under(folder: Path) -> list[str]:
    return [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()]


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:4]
