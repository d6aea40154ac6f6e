"""The work on a file before and after its OCR. It has workers of its own, so it never waits behind a page."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterable, Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from ocrmill.app.service.engines import worker_limits
from ocrmill.app.service.request import ReadRequest
from ocrmill.app.service.unpacker import Unpacker
from ocrmill.app.settings import Settings
from ocrmill.ocr import InspectedFile, Notice, OcrmillError, Page, Source, select_pages, writing_to_disk
from ocrmill.ocr.formats.export import Export, PagesInFile, write_files
from ocrmill.ocr.formats.names import Format
from ocrmill.ocr.unpack.calls import inspect_file, warm_up
from ocrmill.ocr.workers.pool import WorkerPool
from ocrmill.ocr.workers.worker import Arguments, Returned
from ocrmill.timing.spans import span

QUICK_PAGES, QUICK_BYTES = 50, 8 * 2**20  # Up to these, all but a searchable PDF takes about a second.

_INSPECT_SECONDS = 30  # Headers take milliseconds, and every upload passes here.
_EXPORT_SECONDS = 3600  # An export covers a whole document.
_GRACE_SECONDS = 0.5  # A new worker takes about as long to start.
_WORKERS_PER_TENANT = 2


class FileInspector:
    """Reads a file's headers, to check it against the limits and to count its pages. It unpacks what needs that."""

    def __init__(self, settings: Settings, is_lean: bool = False) -> None:
        self._limits, self.unpacker = settings.limits, Unpacker(settings)
        self.pool = WorkerPool(1 if is_lean else 2, worker_limits(settings, _INSPECT_SECONDS), warm_up)

    async def aclose(self) -> None:
        await asyncio.gather(self.pool.close(), self.unpacker.pool.close())

    async def headers(self, source: Source, bulk: bool = False) -> InspectedFile | None:
        """Gives None for a file that must be unpacked."""
        with span("inspect"):
            return await self.pool.call(inspect_file, source, self._limits, bulk=bulk)

    async def inspect(
        self, source: Source, folder: Path | None, separator: str | None = None, bulk: bool = False
    ) -> tuple[Source, InspectedFile]:
        """Gives the source, with its contents if it was unpacked into the folder, and its outline."""
        file = None if source.contents else await self.headers(source, bulk)
        if file and not separator:
            return source, file
        if not source.contents:
            if folder is None:
                raise OcrmillError("not_supported", "Only images and PDFs can be used here. Convert it to PDF.")
            with span("unpack"):
                source = await self.unpacker.unpack(source, folder, separator, bulk)
        assert source.contents
        return source, InspectedFile(source.contents.page_count, file.pixels if file else None)

    async def select_pages(self, request: ReadRequest) -> ReadRequest:
        """Fills in the numbers of the pages asked for. A request that has them is not inspected again."""
        if request.numbers:
            return request
        source, file = await self.inspect(request.source, request.unpack_to, request.options.separator, request.bulk)
        numbers = select_pages(request.pages, file.page_count, source.contents)
        return replace(request, source=source, numbers=numbers, page_count=file.page_count, pixels=file.pixels)


class Exporter:
    """Writes results in their formats. Jobs have one of their own, so that no upload waits for them.

    Slow work has workers apart from quick work, and no tenant holds all of either.
    """

    def __init__(self, settings: Settings, is_lean: bool = False) -> None:
        self._limits = settings.limits
        limits = replace(worker_limits(settings, _EXPORT_SECONDS), grace_seconds=_GRACE_SECONDS)
        size = _WORKERS_PER_TENANT + 1
        self._pools = {False: WorkerPool(1 if is_lean else size, limits), True: WorkerPool(size, limits)}
        self._shares: dict[tuple[str, bool], asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_WORKERS_PER_TENANT)
        )

    async def aclose(self) -> None:
        await asyncio.gather(*(pool.close() for pool in self._pools.values()))

    async def call(
        self, function: Callable[[*Arguments], Returned], *arguments: *Arguments, tenant: str = "", slow: bool = False
    ) -> Returned:
        async with self._shares[tenant, slow]:
            return await self._pools[slow].call(function, *arguments)

    async def write(
        self,
        pages: Iterable[Page],
        request: ReadRequest,
        targets: dict[Format, Path],
        scratch: Path,
        pictures: Path | None = None,
        part: str | None = None,
    ) -> list[Notice]:
        """Writes the pages in each format. Returns warnings on the files, such as that a PDF lost its signature.

        With `part`, the request's pages are those of that part, which is written as a document of its own.
        """
        export = Export(
            pages,
            request.name,
            request.request_id,
            request.source,
            self._limits,
            request.page_count,
            request.format_options,
        )
        export = export.of_part(part, pages, request.numbers[0]) if part else export
        slow = any(map(request.format_options.needs_original, targets)) or len(request.numbers) > QUICK_PAGES
        with span("export", formats=list(targets)):
            return await self.call(write_files, export, targets, scratch, pictures, tenant=request.tenant, slow=slow)

    async def convert(
        self,
        export: Export,
        format: Format,
        target: Path,
        inspector: FileInspector,
        tenant: str = "",
        slow: bool = False,
    ) -> list[Notice]:
        """Writes a result that a caller brought, and whose original may therefore be another file."""
        export = replace(export, limits=self._limits)
        with span("export", formats=[format]):
            if export.options.needs_original(format):
                from ocrmill.ocr.verify.original_check import check_original  # It brings in the decoders.

                source, file = await inspector.inspect(export.source, target.with_name("unpacked"))
                export, slow = replace(export, source=source), True
                check = partial(check_original, export.pages, export.page_count, source, file.page_count, self._limits)
                await self.call(check, tenant=tenant, slow=True)
            return await self.call(write_files, export, {format: target}, target.parent, tenant=tenant, slow=slow)


async def spool_pages(pages: AsyncIterable[Page], path: Path, on_page: Callable[[Page], object]) -> PagesInFile:
    """Keeps the pages on disk until all are read, so that a long document is never in memory whole."""
    with writing_to_disk(), path.open("w", encoding="utf-8") as lines:
        async for page in pages:
            on_page(page)
            lines.write(page.model_dump_json() + "\n")
    return PagesInFile(path)
