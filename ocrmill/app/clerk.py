"""Native work that is not OCR: looking at files, and writing outputs. It never waits behind a page."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from ocrmill.app.engines import worker_limits
from ocrmill.app.settings import Settings
from ocrmill.ocr.decode.files import outline_file, warm_up
from ocrmill.ocr.formats.export import Export, write_files
from ocrmill.ocr.formats.names import Format
from ocrmill.ocr.tasks import Limits, Outline, Source
from ocrmill.ocr.workers.pool import WorkerPool
from ocrmill.ocr.workers.worker import Arguments, Returned, WorkerLimits
from ocrmill.timing.spans import span

_OUTLINE_SECONDS = 30  # headers take milliseconds, and every upload passes here
_EXPORT_SECONDS = 3600  # a whole document, not a page


class Clerk:
    def __init__(self, settings: Settings) -> None:
        self.limits = Limits(
            round(settings.max_file_mb * 2**20), round(settings.max_megapixels * 1e6), settings.max_pages
        )
        memory = worker_limits(settings).memory_bytes
        self._readers = WorkerPool(2, WorkerLimits(_OUTLINE_SECONDS, memory), warm_up)
        self._writers = WorkerPool(2, WorkerLimits(_EXPORT_SECONDS, memory))
        self._job_writers = WorkerPool(2, WorkerLimits(_EXPORT_SECONDS, memory))  # so that no upload waits for these

    async def start(self) -> None:
        await self._readers.start()

    async def close(self) -> None:
        await asyncio.gather(self._readers.close(), self._writers.close(), self._job_writers.close())

    async def outline(self, source: Source, bulk: bool = False) -> Outline:
        with span("inspect"):
            return await self._readers.call(outline_file, source, self.limits, bulk=bulk)

    async def write(self, export: Export, targets: dict[Format, Path], scratch: Path, for_job: bool = False) -> None:
        with span("export", formats=list(targets)):
            await (self._job_writers if for_job else self._writers).call(write_files, export, targets, scratch)

    async def call(self, function: Callable[[*Arguments], Returned], *arguments: *Arguments) -> Returned:
        return await self._writers.call(function, *arguments)
