"""The work on a file before and after its OCR. It has workers of its own, so it never waits behind a page."""

from collections.abc import AsyncIterable, Callable, Iterable
from dataclasses import replace
from pathlib import Path

from ocrmill.app.service.engines import worker_limits
from ocrmill.app.service.request import ReadRequest
from ocrmill.app.settings import Settings
from ocrmill.ocr import InspectedFile, Page, Source, select_pages, writing_to_disk
from ocrmill.ocr.decode.files import inspect_file
from ocrmill.ocr.decode.images import set_up_pillow
from ocrmill.ocr.formats.export import Export, PagesInFile, write_files
from ocrmill.ocr.formats.names import Format
from ocrmill.ocr.workers.pool import WorkerPool
from ocrmill.timing.spans import span

_INSPECT_SECONDS = 30  # Headers take milliseconds, and every upload passes here.
_EXPORT_SECONDS = 3600  # An export covers a whole document.


class FileInspector:
    """Reads a file's headers, to check it against the limits and to count its pages."""

    def __init__(self, settings: Settings) -> None:
        self._limits = settings.limits
        self.pool = WorkerPool(2, worker_limits(settings, _INSPECT_SECONDS), set_up_pillow)

    async def inspect(self, source: Source, bulk: bool = False) -> InspectedFile:
        with span("inspect"):
            return await self.pool.call(inspect_file, source, self._limits, bulk=bulk)

    async def select_pages(self, request: ReadRequest) -> ReadRequest:
        """Fills in the numbers of the pages asked for. A request that has them is not inspected again."""
        if request.numbers:
            return request
        file = await self.inspect(request.source, request.bulk)
        return replace(request, numbers=select_pages(request.pages, file.page_count), pixels=file.pixels)


class Exporter:
    """Writes results in their formats. Jobs have one of their own, so that no upload waits for them."""

    def __init__(self, settings: Settings) -> None:
        self._limits = settings.limits
        self.pool = WorkerPool(2, worker_limits(settings, _EXPORT_SECONDS))

    async def write(
        self, pages: Iterable[Page], request: ReadRequest, targets: dict[Format, Path], scratch: Path
    ) -> None:
        export = Export(pages, request.name, request.request_id, request.source, self._limits)
        with span("export", formats=list(targets)):
            await self.pool.call(write_files, export, targets, scratch)


async def spool_pages(pages: AsyncIterable[Page], path: Path, on_page: Callable[[Page], object]) -> PagesInFile:
    """Keeps the pages on disk until all are read, so that a long document is never in memory whole."""
    with writing_to_disk(), path.open("w", encoding="utf-8") as lines:
        async for page in pages:
            on_page(page)
            lines.write(page.model_dump_json() + "\n")
    return PagesInFile(path)
