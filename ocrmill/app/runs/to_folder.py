"""A run with --out: reads what is missing into the store, and writes the outputs from there."""

import asyncio
import json
import shutil
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from ocrmill.app.jobs.resume import read_missing_pages
from ocrmill.app.jobs.store import Store, StoredPages
from ocrmill.app.runs.outputs import Output, Outputs, digest_of
from ocrmill.app.runs.plan import FileReport, Plan, display_name, ends_the_run
from ocrmill.app.runs.progress import Progress
from ocrmill.app.runs.readers import Reader
from ocrmill.app.runs.walk import Found
from ocrmill.ocr.errors import OcrmillError, disk_full
from ocrmill.ocr.formats.export import Export
from ocrmill.ocr.results import document_status
from ocrmill.ocr.tasks import select_pages
from ocrmill.timing.spans import new_trace

REPORT_NAME = "report.jsonl"

_FILES_BETWEEN_PAUSES = 64  # files with nothing to do never wait, and must not starve those being read


class FolderRun:
    def __init__(self, plan: Plan, folder: Path, store: Store, reader: Reader, progress: Progress) -> None:
        self._plan, self._store, self._reader, self._progress = plan, store, reader, progress
        self._outputs = Outputs(folder, store, plan, reader.model)
        self._scratch = store.folder / "scratch"
        self._locks: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()
        ((self._first_cursor,),) = store.sql("SELECT ifnull(max(cursor), 0) FROM pages")
        if plan.force:  # what a forced run has read stays read, if it is interrupted and repeated
            self._first_cursor = int(store.fact("forced_at") or self._first_cursor)
            store.set_fact("forced_at", str(self._first_cursor))

    async def run(self) -> None:
        open_files: set[asyncio.Task[None]] = set()
        with self._fresh_report() as report_file:
            async with asyncio.TaskGroup() as group:
                for count, found in enumerate(self._plan.walk):
                    if count % _FILES_BETWEEN_PAUSES == 0:
                        await asyncio.sleep(0)
                    work = self._triage(found)
                    if isinstance(work, FileReport):
                        self._report(report_file, work)
                        continue
                    open_files.add(task := group.create_task(self._file(found, *work, report_file)))
                    task.add_done_callback(open_files.discard)
                    while len(open_files) >= self._reader.files_at_once:
                        await asyncio.wait(open_files, return_when=asyncio.FIRST_COMPLETED)
        self._store.set_fact("forced_at", "")
        self._store.set_fact("model", self._reader.model)
        if self._progress.pages_read >= 10:
            self._store.set_fact("pages_per_second", str(self._progress.pages_per_second))

    @contextmanager
    def _fresh_report(self) -> Iterator[TextIO]:
        try:
            shutil.rmtree(self._scratch, ignore_errors=True)
            self._scratch.mkdir()
            with (self._store.folder / REPORT_NAME).open("w", encoding="utf-8") as report_file:
                yield report_file
        except* OSError as errors:
            raise disk_full(errors.exceptions[0]) from None

    def _triage(self, found: Found) -> FileReport | tuple[Output, str | None]:
        """Settles a file without reading it where that is possible. Otherwise claims its output's name."""
        output, stamp = self._outputs.find(found), self._outputs.stamp(found)
        if not found.is_litter and (earlier := self._outputs.finished_report(output, stamp)):
            return earlier
        try:
            if not found.is_document():
                return FileReport(found.path, "skipped")
        except OcrmillError as error:
            return self._refused(found, output, stamp, error)
        self._outputs.save(output)
        return output, stamp

    async def _file(self, found: Found, output: Output, stamp: str | None, report_file: TextIO) -> None:
        try:
            report = await self._read_and_write(found, output, stamp)
        except OcrmillError as error:
            if ends_the_run(error):
                raise
            report = self._refused(found, output, stamp, error)
        self._report(report_file, report)

    def _refused(self, found: Found, output: Output, stamp: str | None, error: OcrmillError) -> FileReport:
        if output.formats and stamp not in (None, output.stamp):
            self._outputs.remove_stale(output)
        return FileReport.refused(found, error)

    async def _read_and_write(self, found: Found, output: Output, stamp: str | None) -> FileReport:
        plan, clerk, order = self._plan, self._reader.clerk, self._plan.order()
        with new_trace("ocr_file", order.request_id, file=display_name(found.name)):
            source = plan.source(found)
            outline = await clerk.outline(source)
            numbers = select_pages(plan.pages, outline.page_count)
            digest = (
                output.digest if output.digest and output.stamp == stamp else await asyncio.to_thread(digest_of, source)
            )
            reading = self._outputs.reading(digest)
            self._progress.opened(found, len(numbers))
            async with self._locks.setdefault(reading, asyncio.Lock()):  # an identical file may be open too
                self._forget_what_is_to_be_redone(reading, numbers)
                read = partial(self._reader.read, source, outline, order=order)
                statuses = await read_missing_pages(
                    self._store, reading, numbers, read, partial(self._progress.page_read, found)
                )
            report = FileReport(found.path, document_status(statuses.values()), output.name)
            report.pages = {str(number): status for number, status in statuses.items()}
            for page in self._store.pages_with_notices(reading):
                if page.number in statuses:
                    report.note(page)

            pages = StoredPages(self._store.path, reading, numbers)
            export = Export(pages, display_name(found.name), order.request_id, source, clerk.limits)
            pages_changed = digest != output.digest or plan.force or plan.retry_failed
            await clerk.write(export, self._outputs.targets(output, report, pages_changed), self._scratch)
            output.stamp, output.digest = stamp, digest
            self._outputs.mark_written(output, report)
            return report

    def _forget_what_is_to_be_redone(self, reading: str, numbers: list[int]) -> None:
        if self._plan.force or self._plan.retry_failed:
            self._store.sql(
                "DELETE FROM pages WHERE reading = ? AND cursor <= ? AND (retryable OR ?) "
                "AND number IN (SELECT value FROM json_each(?))",
                *(reading, self._first_cursor, self._plan.force, json.dumps(numbers)),
            )

    def _report(self, report_file: TextIO, report: FileReport) -> None:
        report_file.write(json.dumps(vars(report)) + "\n")
        self._progress.file_done(report)
