"""What a run does with each file, wherever its results go."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from ocrmill.app.readers.reader import Reader
from ocrmill.app.runs.plan import FileReport, Plan
from ocrmill.app.runs.progress import Progress
from ocrmill.app.runs.walk import InputFile
from ocrmill.app.service import Feeder, ReadRequest
from ocrmill.ocr import OcrmillError
from ocrmill.timing.spans import new_trace

# With one of these, every other file would meet the same fate.
_ENDS_THE_RUN = ("disk_full", "unauthorized", "forbidden_origin", "bad_settings", "engine_unavailable", "shutting_down")


class Run:
    def __init__(self, plan: Plan, reader: Reader, progress: Progress, scratch: Path) -> None:
        self._plan, self._reader, self._progress, self._scratch = plan, reader, progress, scratch
        self._feeder = Feeder(reader.files_at_once)

    async def _report_on(self, file: InputFile, read: Callable[[ReadRequest], Awaitable[FileReport]]) -> FileReport:
        """Selects the file's pages and has `read` read them, in a trace of their own. A bad file fails alone."""
        try:
            if not file.is_document():
                return FileReport(file.path, "skipped")
            request = self._plan.request(file)
            with new_trace("ocr_file", request.request_id, file=request.name):
                request = await self._reader.inspector.select_pages(request)
                self._progress.opened(file, len(request.numbers))
                return await read(request)
        except OcrmillError as error:
            if error.code in _ENDS_THE_RUN:
                raise
            return FileReport(
                file.path, "failed", errors=[{"page": None, "code": error.code, "message": error.message}]
            )
