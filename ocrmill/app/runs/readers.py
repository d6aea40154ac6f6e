"""Where a run's pages are read: in this process or on a server. `cluster` adds Ray."""

import asyncio
import hashlib
import math
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Protocol

from ocrmill.app.clerk import Clerk
from ocrmill.app.order import Order
from ocrmill.app.service import Service
from ocrmill.app.settings import Settings
from ocrmill.ocr.errors import EngineUnavailable, OcrmillError
from ocrmill.ocr.results import Page
from ocrmill.ocr.tasks import Outline, Source

_RESTART_SECONDS = 120  # once a run is under way, its server or its vLLM may restart


class Reader(Protocol):
    clerk: Clerk

    @property
    def model(self) -> str: ...

    @property
    def files_at_once(self) -> int: ...

    def read(self, source: Source, outline: Outline, numbers: list[int], order: Order) -> AsyncGenerator[Page, None]:
        """In any order."""


class LocalReader:
    def __init__(self, service: Service) -> None:
        self.clerk, self.service = service.clerk, service

    @property
    def model(self) -> str:
        return self.service.engine.model

    @property
    def files_at_once(self) -> int:
        return self.service.files_at_once

    def read(self, source: Source, outline: Outline, numbers: list[int], order: Order) -> AsyncGenerator[Page, None]:
        settings = self.service.settings
        restarts_vllm = settings.engine_name == "vllm" and not settings.vllm_url
        wait = max(settings.engine_wait_seconds, 5 * _RESTART_SECONDS if restarts_vllm else 0)
        return self.service.read_patiently(source, outline, numbers, order, wait)


@asynccontextmanager
async def local_reader(settings: Settings) -> AsyncIterator[LocalReader]:
    async with Service(settings) as service:
        await service.wait_until_ready(settings.engine_wait_seconds)
        yield LocalReader(service)


class ServerReader:
    """Each file is a job, under a key that lets an interrupted run find it again."""

    def __init__(self, settings: Settings, url: str, api_key: str | None) -> None:
        from ocrmill.app.remote import RemoteServer  # its HTTP client is slow to import

        self.clerk = Clerk(settings)
        self.server = RemoteServer(url, api_key, settings.engine_wait_seconds, busy_seconds=math.inf)
        self.model, self.files_at_once = "", 1
        self._wait_seconds = max(settings.engine_wait_seconds, _RESTART_SECONDS)

    async def start(self) -> None:
        await self.server.get("/readyz")
        await self._look()
        self.server.wait_seconds = self._wait_seconds

    async def watch(self) -> None:
        """Jobs wait out an engine that is down, for ever. A run must not."""
        ready_at = time.monotonic()
        while time.monotonic() - ready_at < self._wait_seconds:
            await asyncio.sleep(2)
            if (reason := await self._look()) is None:
                ready_at = time.monotonic()
        raise EngineUnavailable.because(reason or "")

    async def _look(self) -> str | None:
        stats = await self.server.get("/stats")
        self.model = self.model or stats["model"]
        self.files_at_once = min(200, stats["capacity"] + 2 * stats["settings"]["max_batch_size"])
        return None if stats["ready"] else str(stats["bottleneck"])

    async def read(
        self, source: Source, outline: Outline, numbers: list[int], order: Order
    ) -> AsyncGenerator[Page, None]:
        from ocrmill.app.remote import Submission, page_ranges

        status = source.path.stat()
        version = status.st_ino, status.st_size, status.st_ctime_ns
        identity = source.path, source.highres_path, version, order.options, order.text_layer
        key = hashlib.sha256(ascii(identity).encode()).hexdigest()
        unread = dict.fromkeys(numbers)
        while unread:  # a job that an earlier run left may be for other pages
            submission = Submission(source, source.path.name, order, page_ranges(list(unread)))
            try:
                async with aclosing(self.server.job(submission, key)) as pages:
                    async for page in pages:
                        if unread.pop(page.number, True) is None:
                            yield page
            except OcrmillError as error:
                if error.code != "not_found":  # the server has lost the job, so it is sent again
                    raise


@asynccontextmanager
async def server_reader(settings: Settings, url: str, api_key: str | None) -> AsyncIterator[ServerReader]:
    reader = ServerReader(settings, url, api_key)
    try:
        await reader.start()
        async with asyncio.TaskGroup() as group:
            watcher = group.create_task(reader.watch())
            yield reader
            watcher.cancel()
    finally:
        await asyncio.gather(reader.server.close(), reader.clerk.close())
