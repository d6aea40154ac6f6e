"""A prefix of a bucket as --out. It holds all that a run must remember, and the local store is only a copy."""

import asyncio
import gzip
import logging
import os
import shutil
import tempfile
import zlib
from collections.abc import AsyncIterator, Coroutine, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import filelock

from ocrmill.app.runs.input_file import STATE_FOLDER
from ocrmill.app.runs.out_folder import REPORT_NAME, OutFolder
from ocrmill.app.runs.s3.journal import Journal, as_key
from ocrmill.app.s3.client import S3, split_url
from ocrmill.app.store import Output, SqliteStore
from ocrmill.app.store.keys import sha256
from ocrmill.app.store.listing import Listing
from ocrmill.app.store.storage import state_folder
from ocrmill.ocr import OcrmillError, Page
from ocrmill.ocr.formats.export import PICTURE_NAMES
from ocrmill.ocr.formats.names import MEDIA_TYPES, Format

_JOURNAL, _PAGES = f"{STATE_FOLDER}/journal/", f"{STATE_FOLDER}/pages/"
_CHECKPOINT_SECONDS = 5
_LAST_TRY_SECONDS = 5  # A run that is stopped spends no longer on saving what it has.
_MAX_KEY_BYTES = 1024

log = logging.getLogger(__name__)


class OutBucket(OutFolder):
    def __init__(self, s3: S3, url: str, store: SqliteStore, report_name: str) -> None:
        super().__init__(store.folder, store)
        self.report_place = f"{url}/{STATE_FOLDER}/{report_name}"
        self.copies_folder = state_folder() / f"arrivals-{sha256(url)[:16]}"  # The store's folder ends with the run.
        self._s3, self._prefix = s3, f"{url}/"
        self._listing, self._journal = Listing(store), Journal(s3, self._prefix + _JOURNAL, store)

    async def load(self) -> None:
        async for _, objects in self._s3.listing(self._prefix, by_folder=False):
            self._listing.add([each.url.removeprefix(self._prefix) for each in objects])
        await self._journal.replay([name.removeprefix(_JOURNAL) for name in self._listing.under(_JOURNAL)])

    async def claim(self) -> None:
        """Writes at once, so that a key without that right stops the run before any page is read."""
        await self._s3.write(self.report_place, b"")

    async def finish(self) -> None:
        await self._journal.finish()
        if (report := self.store.folder / REPORT_NAME).exists():
            await self._s3.upload(report, self.report_place, MEDIA_TYPES["chunks"])

    def has(self, name: str) -> bool:
        return self._listing.has(name)

    def storable(self, name: str) -> str:
        return as_key(name)

    async def remove(self, names: Sequence[str], pictures: str | None = None) -> None:
        keys = [name for name in names if self.has(name)]
        await self._delete(keys + (self._pictures_in(pictures) if pictures else []))

    @asynccontextmanager
    async def writing(self, names: Mapping[Format, str], pictures: str) -> AsyncIterator[Path]:
        for name in names.values():  # A path of any depth could not be staged either.
            _check_length(self._prefix + name)
        with tempfile.TemporaryDirectory(dir=self.store.folder) as staging:
            folder = Path(staging)
            yield folder
            new_pictures = [f"{pictures}/{path.name}" for path in (folder / pictures).glob("*")]
            for name in new_pictures:  # These go first, so that no Markdown links to a picture that is not there.
                await self._upload(folder, name, "image/jpeg")
            for format, name in names.items():
                await self._upload(folder, name, MEDIA_TYPES[format])
            if "md" in names:
                await self._delete(sorted(set(self._pictures_in(pictures)) - set(new_pictures)))

    async def save(self, output: Output) -> None:
        await self._journal.add(replace(output))
        await super().save(output)

    async def restore_pages(self, result_key: str) -> None:
        for part in reversed(self._listing.under(_PAGES + result_key)):  # Of a page read twice, the later one holds.
            content = await self._s3.read(self._prefix + part)
            try:
                pages = list(map(Page.model_validate_json, gzip.decompress(content).splitlines()))
            except (OSError, EOFError, ValueError, zlib.error):
                log.warning("%s is damaged, so its pages are read again", self._prefix + part)
                continue
            for page in pages:
                self.store.pages.restore(result_key, page)

    @asynccontextmanager
    async def keeping_pages(self, result_key: str) -> AsyncIterator[None]:
        sent_up_to = self.store.pages.last_cursor()

        async def send() -> None:
            nonlocal sent_up_to
            if rows := self.store.pages.since(result_key, sent_up_to):
                part = f"{_PAGES}{result_key}-{len(self._listing.under(_PAGES + result_key)):06}.jsonl.gz"
                await self._s3.write(self._prefix + part, gzip.compress(b"\n".join(page for _, page in rows), 6))
                self._listing.add([part])
                sent_up_to = rows[-1][0]

        async def send_now_and_then() -> None:
            while True:
                await asyncio.sleep(_CHECKPOINT_SECONDS)
                with suppress(OcrmillError):  # The last sending raises, if the trouble lasts.
                    await send()

        checkpoints = asyncio.create_task(send_now_and_then())
        try:
            try:
                yield
            finally:
                checkpoints.cancel()
        except BaseException:
            await _last_try(send())
            raise
        await send()

    async def _upload(self, folder: Path, name: str, media_type: str) -> None:
        _check_length(url := self._prefix + name)
        await self._s3.upload(folder / name, url, media_type)
        self._listing.add([name])

    def _pictures_in(self, pictures: str) -> list[str]:
        folder = f"{pictures}/"
        return [key for key in self._listing.under(folder) if fnmatchcase(key.removeprefix(folder), PICTURE_NAMES)]

    async def _delete(self, keys: list[str]) -> None:
        await self._s3.delete([self._prefix + key for key in keys])
        self._listing.remove(keys)


def _check_length(url: str) -> None:
    if len(split_url(url)["Key"].encode()) > _MAX_KEY_BYTES:
        raise OcrmillError(
            "unwritable", f"Its output's key would be over {_MAX_KEY_BYTES} bytes. Choose a shorter --out."
        )


@asynccontextmanager
async def opened_bucket(s3: S3, url: str, is_dry_run: bool, is_watched: bool) -> AsyncIterator[OutBucket]:
    # An object cannot be appended to, so each start of a watched run has a report of its own.
    report_name = f"report-{datetime.now(UTC):%Y%m%dT%H%M%S}.jsonl" if is_watched else REPORT_NAME
    with _local_folder(url) as folder, closing(SqliteStore(folder)) as store:
        out = OutBucket(s3, url, store, report_name)
        await out.load()
        if is_dry_run:
            yield out
            return
        await out.claim()
        try:
            yield out
        except BaseException:
            await _last_try(out.finish())
            raise
        await out.finish()


@contextmanager
def _local_folder(url: str) -> Iterator[Path]:
    """Keeps a second run on this machine out, and removes what a killed one left here.

    A lock in the bucket would outlive a killed run. Runs on two machines do work twice, but spoil nothing.
    """
    temporary, name = Path(tempfile.gettempdir()), f"ocrmill-{os.getuid()}-{sha256(url)[:16]}"
    try:
        lock = filelock.FileLock(temporary / f"{name}.lock").acquire(timeout=0)
    except filelock.Timeout:
        raise OcrmillError(
            "bad_store", f"Another ocrmill is using {url}. Wait for it to end, or choose another --out."
        ) from None
    with lock:
        for left in temporary.glob(f"{name}-*"):
            shutil.rmtree(left, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=f"{name}-") as folder:
            yield Path(folder)


async def _last_try(saving: Coroutine[Any, Any, None]) -> None:
    """Saves in a task of its own, since aiohttp cancels the calls of one whose task group has failed."""
    task = asyncio.create_task(saving)
    await asyncio.wait([task], timeout=_LAST_TRY_SECONDS)
    if not task.cancel():
        task.exception()  # The error that stopped the run matters more.
