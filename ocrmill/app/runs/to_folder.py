"""A run with --out: reads what is missing into the store, and writes the outputs from there."""

import asyncio
import shutil
import weakref
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ocrmill.app.readers.reader import Reader
from ocrmill.app.runs.outputs import Outputs, digest_of
from ocrmill.app.runs.plan import FileReport, Plan
from ocrmill.app.runs.progress import Progress
from ocrmill.app.runs.run import Run
from ocrmill.app.runs.walk import InputFile
from ocrmill.app.service import ReadRequest
from ocrmill.app.store import Output, Store
from ocrmill.ocr import OcrmillError, disk_full, document_status

REPORT_NAME = "report.jsonl"

_FILES_BETWEEN_PAUSES = 64  # Files with nothing to do never wait, and must not starve those being read.


class FolderRun(Run):
    def __init__(self, plan: Plan, folder: Path, store: Store, reader: Reader, progress: Progress) -> None:
        super().__init__(plan, reader, progress, store.folder / "scratch")
        self._store, self._outputs = store, Outputs(folder, store, plan, reader.model, reader.recognisers)
        self._locks: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()
        self._first_cursor = store.pages.last_cursor()
        if plan.force:  # What a forced run has read stays read, if it is interrupted and repeated.
            self._first_cursor = int(store.fact("forced_at") or self._first_cursor)
            store.set_fact("forced_at", str(self._first_cursor))

    async def run(self) -> None:
        try:
            shutil.rmtree(self._scratch, ignore_errors=True)
            self._scratch.mkdir()
            with (self._store.folder / REPORT_NAME).open("w", encoding="utf-8") as self._report_file:
                await self._feed()
        except* OSError as errors:
            raise disk_full(errors.exceptions[0]) from None
        self._store.set_fact("forced_at", "")
        self._store.set_fact("model", self._reader.model)
        if self._progress.pages_read >= 10:
            self._store.set_fact("pages_per_second", str(self._progress.pages_per_second))

    async def _feed(self) -> None:
        async with asyncio.TaskGroup() as group:
            for count, file in enumerate(self._plan.walk):
                if count % _FILES_BETWEEN_PAUSES == 0:
                    await asyncio.sleep(0)
                stamp = self._outputs.stamp(file)
                if not file.is_litter and (earlier := self._outputs.finished_report(self._outputs.find(file), stamp)):
                    self._report(earlier)
                else:
                    await self._feeder.start(group, partial(self._file, file, stamp))

    async def _file(self, file: InputFile, stamp: str | None) -> None:
        output = self._outputs.find(file)
        with suppress(OcrmillError):  # The report says why it is no document.
            if file.is_document():
                self._store.outputs.save(output)  # Names are claimed before any wait, and so in the walk's order.
        report = await self._report_on(file, partial(self._read_and_write, file, output))
        if report.errors and not report.pages and output.formats and stamp not in (None, output.stamp):
            self._outputs.remove_stale(output)
        self._report(report)

    async def _read_and_write(self, file: InputFile, output: Output, request: ReadRequest) -> FileReport:
        plan, pages, stamp = self._plan, self._store.pages, self._outputs.stamp(file)
        digest = await asyncio.to_thread(digest_of, request.source, output, stamp)
        key = self._outputs.result_key(digest)
        async with self._locks.setdefault(key, asyncio.Lock()):  # An identical file may be open too.
            if plan.retry_failed:
                pages.make_retryable(key, pages.lacking(key, self._reader.recognisers))
            if plan.force or plan.retry_failed:
                pages.forget(key, request.numbers, self._first_cursor, only_retryable=not plan.force)
            statuses = await pages.read_missing(
                key, request, self._reader.read, partial(self._progress.page_read, file)
            )
        report = FileReport(file.path, document_status(statuses.values()), output.name)
        report.pages = {str(number): status for number, status in statuses.items()}
        for page in pages.with_notices(key):
            if page.number in statuses:
                report.note(page)
        targets = self._outputs.targets(output, report, digest != output.digest or plan.force or plan.retry_failed)
        if digest != output.digest:  # From here on the outputs may be of either content, if the run ends too soon.
            output.formats = " ".join({*(output.formats or "").split(), *targets})
            output.digest = output.stamp = None
            self._store.outputs.save(output)
        stored, pictures = pages.in_order(key, request.numbers), self._outputs.pictures(output)
        report.warn(await self._reader.exporter.write(stored, request, targets, self._scratch, pictures))
        self._outputs.mark_written(replace(output, stamp=stamp, digest=digest), report)
        return report

    def _report(self, report: FileReport) -> None:
        self._report_file.write(report.as_json() + "\n")
        self._progress.file_done(report)
