"""A run without --out: prints each file in turn, while the next ones are already being read."""

import asyncio
import io
import shutil
import sys
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import BinaryIO

from ocrmill.app.runs.input_file import InputFile
from ocrmill.app.runs.report import FileReport
from ocrmill.app.runs.run import Run
from ocrmill.app.service import ReadRequest, spool_pages
from ocrmill.ocr import Page, document_status
from ocrmill.ocr.formats.export import page_text
from ocrmill.ocr.formats.names import BINARY

_PAGES_AHEAD = 32  # A file whose turn has not come is read no further than this.


class PrintRun(Run):
    _last_printed: InputFile | None = None

    async def run(self) -> None:
        turn = asyncio.Event()
        turn.set()
        async with asyncio.TaskGroup() as group:
            async for file in self._plan.walk:
                next_turn = asyncio.Event()
                await self._feeder.start(group, partial(self._process, file, turn, next_turn))
                turn = next_turn

    async def _process(self, file: InputFile, turn: asyncio.Event, next_turn: asyncio.Event) -> None:
        report = await self._report_on(file, partial(self._read_and_print, turn))
        await turn.wait()
        self._progress.file_done(report)
        next_turn.set()

    async def _read_and_print(self, turn: asyncio.Event, file: InputFile, request: ReadRequest) -> FileReport:
        (format,) = self._plan.formats
        report, spool = FileReport(file.path, "ok"), self._scratch / request.request_id
        report.note_contents(request.source.contents)
        async with aclosing(self._in_turn(file, request, turn)) as pages:
            if format == "txt":
                async for page in pages:
                    if not report.pages:
                        self._progress.announce(file)
                    report.note(page)
                    self._print(file, io.BytesIO(page_text(page, is_first=not self._last_printed).encode()))
            else:
                spooled = await spool_pages(pages, spool, report.note)
                if format not in BINARY or document_status(report.pages.values()) != "failed":
                    report.warn(await self._reader.exporter.write(spooled, request, {format: spool}, self._scratch))
                    with spool.open("rb") as written:
                        self._print(file, written, b"\n" if self._last_printed and format == "md" else b"")
                spool.unlink()
        return replace(report, status=document_status(report.pages.values()))

    async def _in_turn(self, file: InputFile, request: ReadRequest, turn: asyncio.Event) -> AsyncGenerator[Page, None]:
        """Yields the pages in order, once the file before has been printed."""
        early: dict[int, Page] = {}
        due = list(reversed(request.numbers))
        async with aclosing(self._reader.read(request)) as pages:
            async for page in pages:
                self._progress.page_read(file)
                early[page.number] = page
                if len(early) >= min(_PAGES_AHEAD, len(due)):
                    await turn.wait()
                while due and due[-1] in early and turn.is_set():
                    yield early.pop(due.pop())

    def _can_start_over(self, file: InputFile) -> bool:
        return self._last_printed is not file

    def _print(self, file: InputFile, content: BinaryIO, separator: bytes = b"") -> None:
        self._last_printed = file
        with self._progress.out_of_the_way():
            sys.stdout.buffer.write(separator)
            shutil.copyfileobj(content, sys.stdout.buffer)
            sys.stdout.buffer.flush()
