"""What a run does with each file, wherever its results go."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from pathlib import Path

from ocrmill.app.readers.reader import Reader, blaming_a_change
from ocrmill.app.runs.plan import FileReport, Plan
from ocrmill.app.runs.progress import Progress
from ocrmill.app.runs.walk import InputFile
from ocrmill.app.service import Feeder, ReadRequest
from ocrmill.ocr import OcrmillError
from ocrmill.timing.spans import new_trace

# With one of these, every other file would meet the same fate.
_ENDS_THE_RUN = ("disk_full", "unauthorized", "forbidden_origin", "bad_settings", "engine_unavailable", "shutting_down")
_PAUSES_FOR_A_WRITER = (0, 1, 3)  # In seconds, before each new reading of a file that keeps changing.

log = logging.getLogger(__name__)


class Run:
    def __init__(self, plan: Plan, reader: Reader, progress: Progress, scratch: Path) -> None:
        self._plan, self._reader, self._progress, self._scratch = plan, reader, progress, scratch
        self._feeder = Feeder(reader.files_at_once)

    async def _report_on(self, file: InputFile, read: Callable[[ReadRequest], Awaitable[FileReport]]) -> FileReport:
        """Has `read` read the file, and again if it changes meanwhile. A bad file fails alone."""
        for pause in (*_PAUSES_FOR_A_WRITER, None):
            try:
                return await self._read_once(file, read) if file.is_document() else FileReport(file.path, "skipped")
            except OcrmillError as error:
                if error.code in _ENDS_THE_RUN:
                    raise
                notice: dict[str, str | int | None] = {"page": None, "code": error.code, "message": error.message}
            if notice["code"] != "file_changed" or pause is None or not self._can_start_over(file):
                break
            log.info("%s changed while it was read, and is read again", file.name)
            await asyncio.sleep(pause)
        return FileReport(file.path, "failed", errors=[notice])

    async def _read_once(self, file: InputFile, read: Callable[[ReadRequest], Awaitable[FileReport]]) -> FileReport:
        """Selects the file's pages and reads them, in a trace of their own."""
        request = self._plan.request(file)
        with new_trace("ocr_file", request.request_id, file=request.name), blaming_a_change(request.source):
            request = await self._reader.inspector.select_pages(request)
            self._progress.opened(file, len(request.numbers))
            return await read(request)

    def _can_start_over(self, file: InputFile) -> bool:
        return True
