"""A run without --out: prints each file in turn, while the next ones are already being read."""

import asyncio
import sys
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path

from ocrmill.app.runs.plan import FileReport, Plan, display_name, ends_the_run
from ocrmill.app.runs.progress import Progress
from ocrmill.app.runs.readers import Reader
from ocrmill.app.runs.walk import Found
from ocrmill.ocr.errors import OcrmillError
from ocrmill.ocr.formats.export import Export, PagesInFile, page_text
from ocrmill.ocr.results import Page, document_status
from ocrmill.ocr.tasks import select_pages
from ocrmill.timing.spans import new_trace

_PAGES_AHEAD = 32  # of a file whose turn has not come


class PrintRun:
    def __init__(self, plan: Plan, reader: Reader, progress: Progress, scratch: Path) -> None:
        self._plan, self._reader, self._progress, self._scratch = plan, reader, progress, scratch
        (self._format,) = plan.formats
        self._has_printed = False

    async def run(self) -> None:
        open_files: list[asyncio.Task[None]] = []
        async with asyncio.TaskGroup() as group:
            for found in self._plan.walk:
                open_files.append(group.create_task(self._file(found, open_files[-1] if open_files else None)))
                while len(open_files) > self._reader.files_at_once:
                    await open_files.pop(0)

    async def _file(self, found: Found, previous: asyncio.Task[None] | None) -> None:
        try:
            report = (
                await self._read_and_print(found, previous)
                if found.is_document()
                else FileReport(found.path, "skipped")
            )
        except OcrmillError as error:
            if ends_the_run(error):
                raise
            report = FileReport.refused(found, error)
        if previous:
            await previous
        self._progress.file_done(report)

    async def _read_and_print(self, found: Found, previous: asyncio.Task[None] | None) -> FileReport:
        clerk, order, report = self._reader.clerk, self._plan.order(), FileReport(found.path, "ok")
        with new_trace("ocr_file", order.request_id, file=display_name(found.name)):
            source = self._plan.source(found)
            outline = await clerk.outline(source)
            numbers = select_pages(self._plan.pages, outline.page_count)
            self._progress.opened(found, len(numbers))
            spool = self._scratch / order.request_id
            async with aclosing(
                self._in_turn(found, self._reader.read(source, outline, numbers, order), numbers, previous)
            ) as pages:
                async for page in pages:
                    report.note(page)
                    if self._format == "txt":
                        self._print(page_text(page, is_first=not self._has_printed).encode())
                    else:
                        with spool.open("a", encoding="utf-8") as lines:
                            lines.write(page.model_dump_json() + "\n")
            report.status = document_status(report.pages.values())
            if self._format != "txt":
                export = Export(PagesInFile(spool), display_name(found.name), order.request_id, source, clerk.limits)
                await clerk.write(export, {self._format: spool}, self._scratch)
                self._print(b"\n" * (self._has_printed and self._format == "md") + spool.read_bytes())
                spool.unlink()
            return report

    async def _in_turn(
        self, found: Found, pages: AsyncGenerator[Page, None], numbers: list[int], previous: asyncio.Task[None] | None
    ) -> AsyncGenerator[Page, None]:
        """The pages in order, once the file before has been printed."""
        early: dict[int, Page] = {}
        due = numbers[::-1]
        async with aclosing(pages):
            async for page in pages:
                self._progress.page_read(found, page)
                early[page.number] = page
                if previous and len(early) >= min(_PAGES_AHEAD, len(due)):
                    await previous
                while due and due[-1] in early and (previous is None or previous.done()):
                    if len(due) == len(numbers) and self._format == "txt":
                        self._progress.announce(found)
                    yield early.pop(due.pop())

    def _print(self, data: bytes) -> None:
        self._has_printed = True
        with self._progress.out_of_the_way():
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
