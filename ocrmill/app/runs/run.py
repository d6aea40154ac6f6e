"""What a run does with each file, wherever its results go."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from ocrmill.app.readers.reader import Reader, blaming_a_change
from ocrmill.app.runs.input_file import InputFile
from ocrmill.app.runs.plan import Plan
from ocrmill.app.runs.progress import Progress
from ocrmill.app.runs.report import FileReport
from ocrmill.app.runs.unpacked import Unpacked
from ocrmill.app.service import Feeder, ReadRequest
from ocrmill.ocr import OcrmillError
from ocrmill.timing.spans import new_trace

Read = Callable[[InputFile, ReadRequest], Awaitable[FileReport]]

# With one of these, every other file would meet the same fate.
_ENDS_THE_RUN = (
    "disk_full",
    "unauthorized",
    "forbidden_origin",
    "forbidden_key",
    "bad_settings",
    "engine_unavailable",
    "shutting_down",
    "store_unavailable",
    "wrong_server",
)
_PAUSES_FOR_A_WRITER = (0, 1, 3)  # In seconds, before each new reading of a file that keeps changing.

log = logging.getLogger(__name__)


class Run:
    def __init__(
        self, plan: Plan, reader: Reader, progress: Progress, scratch: Path, unpacked: Path | None = None
    ) -> None:
        self._plan, self._reader, self._progress, self._scratch = plan, reader, progress, scratch
        self._feeder = Feeder(reader.files_at_once)
        self._unpacked = Unpacked(unpacked or scratch / "unpacked", reader.inspector, reuses=not plan.reads_again)

    async def _report_on(self, file: InputFile, read: Read, stored: ReadRequest | None = None) -> FileReport:
        """Has `read` read the file, and again if it changes meanwhile. A bad file fails alone.

        With a request for pages that are all `stored`, the file itself is not touched.
        """
        for pause in (*_PAUSES_FOR_A_WRITER, None):
            try:
                return await (read(file, stored) if stored else self._read_once(file, read))
            except OcrmillError as error:
                if error.code in _ENDS_THE_RUN:
                    raise
                report = FileReport.of_failure(file, error)
                if error.code != "file_changed" or pause is None or not self._can_start_over(file):
                    break
            log.info("%s changed while it was read, and is read again", file.name)
            await asyncio.sleep(pause)
        return report

    async def _read_once(self, file: InputFile, read: Read) -> FileReport:
        """Selects the file's pages and reads them, in a trace of their own."""
        async with self._plan.walk.on_disk(file, self._scratch) as local:
            try:
                if not (reason := local.reason_to_skip()):
                    return await self._read_document(local, read)
            except OcrmillError as error:
                # Only opening a zip shows that it is a book, or holds no document.
                is_another_type = error.code == "unsupported_type" and not file.is_named and local.is_packed()
                if not is_another_type:
                    if error.code not in (*_ENDS_THE_RUN, "file_changed"):
                        await self._on_unreadable(local, FileReport.of_failure(file, error))
                    raise
                reason = error.message
            report = FileReport.of_skipped(file, reason)
            await self._on_unreadable(local, report)
            return report

    async def _read_document(self, file: InputFile, read: Read) -> FileReport:
        request = replace(self._plan.request(file), is_a_copy=bool(file.copy))
        with new_trace("ocr_file", request.request_id, file=request.name), blaming_a_change(request.source):
            async with self._unpacked.inspected(file, request) as request:
                self._progress.opened(file, len(request.numbers))
                return await read(file, request)

    async def _on_unreadable(self, file: InputFile, report: FileReport) -> None:
        """Is told of a file that gave no result, while its content is still at hand."""

    def _can_start_over(self, file: InputFile) -> bool:
        return True
