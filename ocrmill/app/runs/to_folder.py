"""A run with --out: reads what is missing into the store, and writes the outputs from there."""

import asyncio
import logging
import shutil
import weakref
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ocrmill.app.readers.reader import Reader
from ocrmill.app.runs.digests import digest_of, is_known_to_differ
from ocrmill.app.runs.input_file import InputFile
from ocrmill.app.runs.kept_copies import KeptCopies
from ocrmill.app.runs.naming import Naming
from ocrmill.app.runs.out_folder import REPORT_NAME, OutFolder
from ocrmill.app.runs.outputs import Document, Outputs, blank, earlier_report, names_of, predates_containers
from ocrmill.app.runs.plan import Plan
from ocrmill.app.runs.progress import Progress
from ocrmill.app.runs.report import FileReport
from ocrmill.app.runs.run import Run
from ocrmill.app.service import ReadRequest
from ocrmill.app.store import Output
from ocrmill.app.threads import in_thread
from ocrmill.ocr import Contents, OcrmillError, Source, cannot_write, document_status, select_pages
from ocrmill.ocr.formats.names import Format, pictures_folder

_PERMANENT_ERRORS = ("empty_file", "unsupported_type", "unreadable", "not_supported")  # No setting mends these.
_EARLIER_OUTPUTS_KEPT = "The new reading lacks pages, so the earlier outputs are kept. Try --retry-failed."
_MIN_PAGES_FOR_A_RATE = 10  # The rate of a shorter run would mislead --dry-run.

log = logging.getLogger(__name__)


class FolderRun(Run):
    _report_mode = "w"

    def __init__(self, plan: Plan, out: OutFolder, reader: Reader, progress: Progress) -> None:
        super().__init__(plan, reader, progress, out.store.folder / "scratch", out.store.folder / "unpacked")
        self._out, self._store = out, out.store
        self._outputs = Outputs(out, plan, reader.model, reader.recognisers)
        self._naming, self._copies = Naming(out), KeptCopies(out.copies_folder)
        self._locks: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()
        self._first_cursor = self._store.pages.last_cursor()
        if plan.force:  # What a forced run has read stays read, if it is interrupted and repeated.
            self._first_cursor = int(self._store.fact("forced_at") or self._first_cursor)
            self._store.set_fact("forced_at", str(self._first_cursor))

    async def run(self) -> None:
        self._store.set_fact("model", self._reader.model)
        try:
            shutil.rmtree(self._scratch, ignore_errors=True)
            self._scratch.mkdir()
            with (self._store.folder / REPORT_NAME).open(self._report_mode, encoding="utf-8") as self._report_file:
                async with asyncio.TaskGroup() as group:
                    await self._feed(group)
        except* OSError as errors:
            first = errors.exceptions[0]
            raise (cannot_write(first) if isinstance(first, OSError) else first) from None
        await self._unpacked.clear()  # An interrupted run may have left a file that has changed since.
        self._store.set_fact("forced_at", "")
        if self._progress.pages_read >= _MIN_PAGES_FOR_A_RATE:
            self._store.set_fact("pages_per_second", str(self._progress.pages_per_second))

    async def _feed(self, group: asyncio.TaskGroup) -> None:
        if waiting := len(self._copies.left_over()):  # This run's options may keep too little of them.
            log.warning("%d file(s) that a watched run copied are still to be read. Start that run again.", waiting)
        async for file in self._plan.walk:
            if earlier := self._finished_report(file):
                self._report(earlier)
            else:
                await self._feeder.start(group, partial(self._process_and_report, file))

    def _finished_report(self, file: InputFile) -> FileReport | None:
        if file.is_litter:
            return None
        return self._outputs.finished_report(self._naming.find(file), self._outputs.stamp(file))

    async def _process_and_report(self, file: InputFile) -> None:
        self._report(await self._process(file))

    async def _process(self, file: InputFile) -> FileReport:
        output = self._naming.find(file)
        with suppress(OcrmillError):  # The report says why it is no document.
            if not file.is_litter and (file.is_object or file.is_document()):
                self._store.outputs.save(output)  # Names are claimed before any wait, and so in the walk's order.
        with self._naming.reading(file):
            stored = await self._request_without_the_file(file, output, self._outputs.stamp(file))
            return await self._report_on(file, self._read_and_write, stored)

    async def _on_unreadable(self, file: InputFile, report: FileReport) -> None:
        """Removes the outputs of other content. A missing password or a wrong option proves no such thing."""
        if file.is_litter or file.error:
            return
        output, stamp = self._naming.find(file), self._outputs.stamp(file)
        if stamp is None or (stamp == output.stamp and not predates_containers(output)):
            return
        if output.formats:
            if self._outputs.keeps_versions or not await asyncio.to_thread(is_known_to_differ, file.local_path, output):
                return
            await self._outputs.remove_stale(output)
        if file.is_object and all(error["code"] in _PERMANENT_ERRORS for error in report.errors):
            unread = replace(blank(output, output.version), stamp=stamp)
            await self._outputs.mark_written(unread, report)  # Then a rerun need not fetch it to find that out.

    async def _request_without_the_file(self, file: InputFile, output: Output, stamp: str | None) -> ReadRequest | None:
        """Spares an unchanged file its download or its conversion, if its pages are stored and no format needs it."""
        plan, earlier = self._plan, earlier_report(output)
        if plan.reads_again or output.stamp != stamp or not (output.digest and earlier and earlier.page_count):
            return None
        if not (file.is_object or earlier.parts) or self._outputs.may_open_more(earlier):
            return None
        is_split_anew = plan.format_options.split != bool(output.part_stems)
        formats = [*plan.formats, *self._outputs.outdated(output, pages_changed=is_split_anew)]
        if any(map(self._outputs.format_options(output).needs_original, formats)):
            return None
        contents = earlier.contents
        await self._out.restore_pages(key := self._outputs.result_key(output.digest, contents))
        with suppress(OcrmillError):
            numbers = select_pages(plan.pages, earlier.page_count, contents)
            if self._store.pages.statuses(key).keys() >= set(numbers):
                request, source = plan.request_for_stored(file), Source(Path(), contents=contents)
                return replace(request, source=source, numbers=numbers, page_count=earlier.page_count)
        return None

    async def _read_and_write(self, file: InputFile, request: ReadRequest) -> FileReport:
        plan, outputs, stamp = self._plan, self._outputs, self._outputs.stamp(file)
        digest = await asyncio.to_thread(digest_of, request.source, self._naming.find(file), stamp)
        output = self._naming.after_a_move(file, digest)
        if plan.watch and digest == output.digest and outputs.finished_report(output, output.stamp):
            await self._out.save(replace(output, stamp=stamp))  # It was only touched.
            return replace(FileReport.of_skipped(file, "It has been read, and has not changed."), output=output.stem)
        request, key = replace(request, digest=digest), outputs.result_key(digest, request.source.contents)
        report = await self._read(file, request, key, earlier_report(output) if digest == output.digest else None)
        await self._check_before_writing(file, request, report)
        output = await outputs.version_for(output, request.source.path, digest)
        report.output, is_new, is_other = output.stem, digest != output.digest, output.digest not in (None, digest)
        if not is_new and outputs.would_spoil(output, report):
            report.warnings.append(_EARLIER_OUTPUTS_KEPT)
            return report
        documents = outputs.documents(output, request, report)
        formats = await outputs.formats_to_write(output, report, documents, is_new)
        await outputs.mark_unfinished(output, formats, documents, is_new)
        try:
            request = replace(request, format_options=replace(outputs.format_options(output), split=False))
            for document in documents:
                await self._write(document, request, key, formats, report, is_new)
            await outputs.remove_others(output, documents, formats)
        except OcrmillError as error:
            if is_other and error.code == "unwritable":  # What could not be replaced is of the earlier content.
                await outputs.remove_stale(output)
            raise
        await outputs.mark_written(replace(output, stamp=stamp, digest=digest), report)
        return report

    async def _check_before_writing(self, file: InputFile, request: ReadRequest, report: FileReport) -> None:
        """Raises if the file's result is not to be written yet."""

    async def _read(self, file: InputFile, request: ReadRequest, key: str, earlier: FileReport | None) -> FileReport:
        plan, pages, on_saved = self._plan, self._store.pages, partial(self._progress.page_read, file)
        async with self._locks.setdefault(key, asyncio.Lock()):  # An identical file may be open too.
            await self._out.restore_pages(key)
            if plan.retry_failed:
                pages.make_retryable(key, pages.missing_a_recogniser(key, self._reader.recognisers))
            if plan.force or plan.retry_failed:
                pages.forget(key, request.numbers, self._first_cursor, only_retryable=not plan.force)
            if plan.reread_older:
                older = pages.of_older_readers(key).intersection(request.numbers)
                pages.forget(key, list(older), self._first_cursor, only_retryable=False)
            async with self._out.keeping_pages(key):
                if earlier and not (plan.force or plan.reread_older):
                    await self._take_over_pages(earlier.contents, request, key)
                statuses = await pages.read_missing(key, request, self._reader.read, on_saved)
        report = FileReport(file.path, document_status(statuses.values()), page_count=request.page_count)
        report.note_contents(request.source.contents)
        versions = pages.reader_versions(key)
        report.reader_versions = dict(Counter(str(versions[number]) for number in statuses))
        report.pages = {str(number): status for number, status in statuses.items()}
        for page in pages.with_notices(key):
            if page.number in statuses:
                report.note(page)
        unsure_words = pages.unsure_words(key)  # Most such pages have no notices.
        report.unsure_words = sum(unsure_words[number] for number in statuses)
        return report

    async def _take_over_pages(self, earlier: Contents | None, request: ReadRequest, key: str) -> None:
        """Keeps the other members' pages when one that failed can now be opened, which moves their numbers."""
        contents = request.source.contents
        if earlier and contents and (earlier_key := self._outputs.result_key(request.digest or "", earlier)) != key:
            await self._out.restore_pages(earlier_key)
            await in_thread(partial(self._store.pages.copy, earlier_key, key, earlier.numbers_in(contents)))

    async def _write(
        self,
        document: Document,
        request: ReadRequest,
        key: str,
        formats: list[Format],
        report: FileReport,
        is_new: bool,
    ) -> None:
        """Writes the formats. The PDF comes last and alone, so that one which cannot be made costs no other."""
        pages = self._store.pages.in_order(key, document.numbers, self._scratch)
        pictures = pictures_folder(document.stem)
        request, exporter = replace(request, numbers=document.numbers), self._reader.exporter

        async def write(formats: list[Format]) -> None:
            if names := names_of(document.stem, (each for each in formats if document.has_result or each == "json")):
                async with self._out.writing(names, pictures) as folder:
                    targets = {format: folder / name for format, name in names.items()}
                    report.warn(
                        await exporter.write(pages, request, targets, self._scratch, folder / pictures, document.part)
                    )

        await write([format for format in formats if format != "pdf"])
        try:
            await write([format for format in formats if format == "pdf"])
        except OcrmillError as error:
            if error.code not in ("not_supported", "unreadable"):
                raise
            report.status = "partial"
            report.fail(error, document.part)
            if is_new:
                await self._out.remove(list(names_of(document.stem, ["pdf"]).values()))

    def _report(self, report: FileReport) -> None:
        self._report_file.write(report.as_json() + "\n")
        self._progress.file_done(report)
