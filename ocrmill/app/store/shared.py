"""The storage of replicas: PostgreSQL and a bucket. The data folder holds only the spool, and copies of files."""

import asyncio
import logging
import shutil
from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

from ocrmill.app.s3.client import connected
from ocrmill.app.settings import Settings
from ocrmill.app.store.bucket import Bucket
from ocrmill.app.store.copies import Copies
from ocrmill.app.store.postgres import PostgresStore, database_away
from ocrmill.app.store.presence import Presence
from ocrmill.app.store.spool import Spool
from ocrmill.app.store.sqlite import lock_folder
from ocrmill.app.store.storage import Storage, data_dir_of, files_under
from ocrmill.app.teams import Teams
from ocrmill.app.threads import in_background, in_thread
from ocrmill.ocr import OcrmillError, writing_to_disk

_UPLOAD_SECONDS = 24 * 3600  # Files that have no row after this long are of an upload that broke off.
_RETRY_SECONDS = 6  # Beyond this, a bucket that fails is away.
_PROBE_SECONDS = 3
_DELETE_SECONDS = 5

log = logging.getLogger(__name__)


class SharedStorage(Storage):
    is_shared = True
    store: PostgresStore

    def __init__(self, store: PostgresStore, bucket: Bucket, settings: Settings, teams: Teams) -> None:
        path = data_dir_of(settings)
        super().__init__(store, Spool(path), path / "ocrmill-copies", settings, teams)
        self.presence = Presence(store, lambda what, job_id: self.on_change(what, job_id))
        self._bucket, self._copies = bucket, Copies(self.root, bucket, self.spool)

    @property
    def replicas(self) -> int:
        return self.presence.replicas

    @property
    def outages(self) -> dict[str, OcrmillError | None]:
        return {"database": database_away() if self.presence.is_away() else None, "bucket": self._bucket.outage}

    def using(self, folder: str, names: Iterable[str], will_add: bool = False) -> AbstractAsyncContextManager[None]:
        return self._copies.using(folder, names, will_add)

    async def add(self, folder: str, names: Iterable[str]) -> None:
        await self._bucket.put(folder, self.root / folder, names)

    async def remove(self, folder: str, names: Iterable[str] | None = None) -> None:
        if names is None:
            await in_thread(partial(shutil.rmtree, self.root / folder, ignore_errors=True))
        await self._bucket.delete(folder, names)

    async def tend(self) -> NoReturn:
        while True:
            await asyncio.sleep(_PROBE_SECONDS / 3 if self._bucket.outage else _PROBE_SECONDS)
            await asyncio.gather(self._bucket.probe(), self._copies.drop_unused())

    async def sweep_now(self, folder: str) -> None:
        """Leaves the rest of a large job for the next sweep, so that its caller need not wait."""
        with suppress(TimeoutError):
            await asyncio.wait_for(super().sweep_now(folder), _DELETE_SECONDS)

    def empty_folder(self) -> None:
        self.spool.empty()
        shutil.rmtree(self.root, ignore_errors=True)

    async def _put(self, spooled: Path, folder: str) -> int:
        names = await asyncio.to_thread(files_under, spooled)
        await in_thread(partial(self.leave, folder, _UPLOAD_SECONDS))
        await self._bucket.put(folder, spooled, names)
        with writing_to_disk():
            size = await asyncio.to_thread(sum, ((spooled / name).stat().st_size for name in names))
            (self.root / folder).parent.mkdir(parents=True, exist_ok=True)
            spooled.rename(self.root / folder)  # This replica will probably read the first pages.
        return size


@asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[tuple[PostgresStore, Bucket]]:
    """Raises unless both can be used, and belong together."""
    assert settings.database_url and settings.files_url
    async with connected(_RETRY_SECONDS, _RETRY_SECONDS) as s3:
        with closing(await asyncio.to_thread(PostgresStore, settings.database_url)) as store:
            bucket = Bucket(s3, settings.files_url, store.fact("id") or "")
            await bucket.pair(was_paired=bool(store.fact("paired")))
            store.set_fact("paired", "yes")
            yield store, bucket


@asynccontextmanager
async def shared_storage(settings: Settings, teams: Teams) -> AsyncIterator[Storage]:
    path = data_dir_of(settings)
    async with AsyncExitStack() as stack:
        stack.callback(lock_folder(path).release)
        if any(path.glob("jobs/*")) or any(path.glob("uploads/*")):
            log.warning("%s has jobs or files of its own. Replicas serve them only after `ocrmill move-data`", path)
        storage = SharedStorage(*await stack.enter_async_context(connect(settings)), settings, teams)
        storage.empty_folder()
        stack.callback(storage.empty_folder)
        session = await storage.presence.join()
        await stack.enter_async_context(
            in_background(storage.presence.run(session), storage.presence.watch(), storage.tend())
        )
        stack.callback(storage.presence.leave)
        yield storage
