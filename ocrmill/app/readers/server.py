"""Reads on a running ocrmill: as uploads for `Client`, and as jobs for `ocr --server`."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from itertools import groupby

from ocrmill.app.examples import EXAMPLES
from ocrmill.app.readers.reader import RESTART_SECONDS, Reader
from ocrmill.app.readers.remote import RemoteServer
from ocrmill.app.service import Exporter, FileInspector, ReadRequest
from ocrmill.app.settings import Settings
from ocrmill.app.store.keys import server_job_key
from ocrmill.ocr import EngineUnavailable, OcrmillError, Options, Page, Source

_WAITING_FILES = 16  # These are two batches of the usual size.


class UploadReader(Reader):
    def __init__(self, settings: Settings, server: RemoteServer) -> None:
        super().__init__(FileInspector(settings), Exporter(settings))
        self.server = server

    def _read(self, request: ReadRequest) -> AsyncGenerator[Page, None]:
        return self.server.ocr(request)

    async def aclose(self) -> None:
        await asyncio.gather(self.server.close(), super().aclose())


class JobReader(UploadReader):
    """Sends each file as a job, under a key that lets an interrupted run find it again."""

    async def watch(self) -> None:
        """Raises once the server's engine has been down for too long. Its jobs would wait for ever."""
        ready_at = time.monotonic()
        while time.monotonic() - ready_at < self.server.wait_seconds:
            await asyncio.sleep(2)
            if (reason := await self.refresh()) is None:
                ready_at = time.monotonic()
        raise EngineUnavailable.because(reason or "")

    async def refresh(self) -> str | None:
        """Notes the server's model and size, and returns why it is not ready, if it is not."""
        stats = await self.server.call("GET", "/stats")
        self.model = self.model or stats["model"]
        self.recognisers = stats.get("recognisers", {})
        self.capacity = min(200, (stats["capacity"] + _WAITING_FILES) * stats.get("replicas", 1))
        return None if stats["ready"] else str(stats["bottleneck"])

    async def check_lang(self, lang: str) -> None:
        """Sends one line, so that a language which the server lacks stops the run, and does not fail each file."""
        request = ReadRequest(Source(EXAMPLES / "line.png"), Options(lang=lang))
        try:
            async with aclosing(self.server.ocr(request)) as pages:
                await anext(pages, None)
        except OcrmillError as error:
            if error.http_status == 422:
                raise OcrmillError("bad_settings", f"On the server, {error.message}") from None

    async def _read(self, request: ReadRequest) -> AsyncGenerator[Page, None]:
        key = server_job_key(
            request.source, request.options, request.text_layer, request.digest if request.is_a_copy else None
        )
        unread = dict.fromkeys(request.numbers)
        while unread:  # A job that an earlier run left may be for other pages.
            try:
                async with aclosing(self.server.job(replace(request, pages=_page_ranges(unread)), key)) as pages:
                    async for page in pages:
                        if page.number in unread:
                            del unread[page.number]
                            yield page
            except OcrmillError as error:
                if error.code != "not_found":  # A job that the server has lost is sent again.
                    raise


@asynccontextmanager
async def upload_reader(url: str, api_key: str | None, retry_seconds: float) -> AsyncIterator[Reader]:
    server = RemoteServer(url, api_key, wait_seconds=min(5, retry_seconds), busy_seconds=retry_seconds)
    async with aclosing(UploadReader(Settings.model_construct(), server)) as reader:
        yield reader


@asynccontextmanager
async def job_reader(settings: Settings, url: str, api_key: str | None) -> AsyncIterator[Reader]:
    server = RemoteServer(url, api_key, settings.engine_wait_seconds, busy_seconds=math.inf)
    async with aclosing(JobReader(settings, server)) as reader:
        await server.wait_until_ready()
        await reader.refresh()
        if settings.lang != "auto":
            await reader.check_lang(settings.lang)
        server.wait_seconds = max(settings.engine_wait_seconds, RESTART_SECONDS)
        async with asyncio.TaskGroup() as group:
            watcher = group.create_task(reader.watch())
            yield reader
            watcher.cancel()


def _page_ranges(numbers: Iterable[int]) -> str:
    """Writes rising numbers as ranges: 1, 2, 3, 7 becomes `1-3,7-7`."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0]}-{run[-1]}" for run in runs)
