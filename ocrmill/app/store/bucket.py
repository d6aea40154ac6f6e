"""The bucket that replicas share, and whether it is away."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from ocrmill.app.s3.client import S3
from ocrmill.app.store.database import store_unavailable
from ocrmill.app.threads import for_each
from ocrmill.ocr import EngineUnavailable, OcrmillError

_AT_ONCE = 16
_PROBE_SECONDS = 10

log = logging.getLogger(__name__)


class Bucket:
    """Holds objects under a prefix. One of them bears the store's id, and shows that the two belong together."""

    def __init__(self, s3: S3, url: str, store_id: str) -> None:
        self.outage: OcrmillError | None = None
        self._doubts_writes = False
        self._s3, self._prefix = s3, url.rstrip("/") + "/"
        self._marker = f"{self._prefix}stores/{store_id}"

    async def pair(self, was_paired: bool) -> None:
        """Raises unless the bucket can be used, and is the one that the store has had so far."""
        is_marked = await self._s3.has(self._marker)
        if was_paired and not is_marked:
            raise OcrmillError(
                "bad_settings",
                f"--files-url: {self._prefix} does not hold the files of this database. Give the URL that the other "
                "replicas have, or copy all that is under it here.",
            )
        if not is_marked:
            await self._s3.write(self._marker, b"")

    async def probe(self) -> None:
        """Notes whether the bucket is away. After a write has failed, it must take one to pass."""
        call = self._s3.write(self._marker, b"") if self._doubts_writes else self._s3.read(self._marker)
        try:
            await asyncio.wait_for(call, _PROBE_SECONDS)
        except (OcrmillError, TimeoutError) as error:
            if not self.outage:
                log.error("The bucket cannot be used: %s", str(error) or f"It gave no answer in {_PROBE_SECONDS} s.")
            self.outage = _away()
        else:
            if self.outage:
                log.warning("The bucket answers again")
            self.outage, self._doubts_writes = None, False

    async def put(self, folder: str, local: Path, names: Iterable[str]) -> None:
        async def upload(name: str) -> None:
            await self._s3.upload(local / name, f"{self._prefix}{folder}/{name}", "application/octet-stream")

        async with self._calling(is_a_write=True):
            await for_each(list(names), upload, _AT_ONCE)

    async def get(self, key: str, target: Path) -> bool:
        """Tells whether there is such an object."""
        async with self._calling():
            return await self._s3.save(self._prefix + key, target)

    async def delete(self, folder: str, names: Iterable[str] | None) -> None:
        prefix = f"{self._prefix}{folder}/"
        async with self._calling():
            if names is None:
                urls = [each.url async for _, objects in self._s3.listing(prefix, by_folder=False) for each in objects]
            else:
                urls = [prefix + name for name in names]
            await self._s3.delete(urls)

    @asynccontextmanager
    async def _calling(self, is_a_write: bool = False) -> AsyncIterator[None]:
        """Tells an outage from trouble with one object, which must not hold up other jobs."""
        if self.outage:
            raise _away()
        try:
            yield
        except OcrmillError as error:
            if error.code == "disk_full":
                raise
            log.warning("%s", error)
            self._doubts_writes |= is_a_write
            await self.probe()
            if self.outage:
                raise _away() from error
            if is_a_write and isinstance(error, EngineUnavailable):
                raise OcrmillError("store_unavailable", "The bucket failed to take a file. Try again.", 2) from error
            raise OcrmillError(
                "bad_store", "The bucket refuses this file. Check its storage class and the key's rights; see the log."
            ) from error


def _away() -> OcrmillError:
    return store_unavailable("The bucket of --files-url does not answer, or refuses. The log has the details.")
