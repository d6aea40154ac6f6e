"""A run with --watch: walks its inputs again and again, and reads what has arrived.

It looks for itself because a network share sends no events, and because it thus catches up after any pause.
"""

import asyncio
import logging
import os
import time
from dataclasses import replace
from functools import partial

from ocrmill.app.readers.reader import Reader
from ocrmill.app.runs.arrivals import Arrival, being_written, has_a_temporary_name, has_only_grown
from ocrmill.app.runs.input_file import InputFile
from ocrmill.app.runs.out_folder import OutFolder
from ocrmill.app.runs.outputs import earlier_report
from ocrmill.app.runs.plan import FileReport, Plan
from ocrmill.app.runs.progress import Progress
from ocrmill.app.runs.to_folder import FolderRun
from ocrmill.app.service import ReadRequest
from ocrmill.app.store import Output
from ocrmill.ocr import EngineUnavailable, OcrmillError, stamp_of
from ocrmill.ocr.decode.pdfs import is_cut_short
from ocrmill.ocr.decode.sniff import file_type

# These are multiples of --settle-seconds: how long a file is left alone that looks cut short, or that is held open.
_WAIT_IF_DAMAGED, _WAIT_IF_OPEN = 6, 120
_RETRY_SECONDS = 30
_PAUSE_PER_WALK = 4  # So walking a large folder takes at most a fifth of the time.
_MIN_PAUSE_SECONDS = 0.1
_LOOKS_CUT_SHORT = ("unreadable", "empty_file", "unsupported_type")

log = logging.getLogger(__name__)


class _NotWholeYet(Exception):
    pass


class WatchRun(FolderRun):
    _report_mode = "a"  # Only the report tells which result is of which arrival.

    def __init__(self, plan: Plan, out: OutFolder, reader: Reader, progress: Progress) -> None:
        super().__init__(plan, out, reader, progress)
        self._arrivals: dict[str, Arrival] = {}
        self._open: dict[str, Arrival] = {}
        self._writers: tuple[float, set[str]] = 0.0, set()

    async def _feed(self, group: asyncio.TaskGroup) -> None:
        log.info("Watching %s", ", ".join(map(str, self._plan.walk.paths)))
        while True:
            walking_seconds = await self._walk_once(group)
            await asyncio.sleep(
                max(self._plan.settle_seconds / 4, _PAUSE_PER_WALK * walking_seconds, _MIN_PAUSE_SECONDS)
            )

    async def _walk_once(self, group: asyncio.TaskGroup) -> float:
        """Returns the time that it took, less its waits for the engine. Only unfinished files are remembered."""
        started, arrivals = time.monotonic(), {}
        async for file in self._plan.walk:
            if has_a_temporary_name(file) or self._finished_report(file):
                continue
            arrivals[file.path] = arrival = self._arrival_of(file)
            if file.path not in self._open and await self._is_ready(file, arrival):
                waiting_since, self._open[file.path] = time.monotonic(), arrival
                await self._feeder.start(group, partial(self._take, file, arrival))
                started += time.monotonic() - waiting_since
        self._arrivals = arrivals
        return time.monotonic() - started

    def _arrival_of(self, file: InputFile) -> Arrival:
        stamp, known = None if file.is_litter else self._outputs.stamp(file), self._arrivals.get(file.path)
        if known and known.stamp == stamp:
            return known
        return Arrival(stamp, time.monotonic() + self._plan.settle_seconds * (not file.is_object))

    async def _is_ready(self, file: InputFile, arrival: Arrival) -> bool:
        if arrival.is_taken or time.monotonic() < arrival.due:
            return False
        if file.is_object or arrival.age > _WAIT_IF_OPEN * self._plan.settle_seconds:
            return True
        if self._writers[0] < max(arrival.due, time.monotonic() - self._plan.settle_seconds):
            self._writers = time.monotonic(), await asyncio.to_thread(being_written)
        return os.path.realpath(file.path) not in self._writers[1]

    async def _take(self, file: InputFile, arrival: Arrival) -> None:
        try:
            if not (file.is_object or file.is_litter or file.error):
                file = replace(file, stamp=stamp_of([file.path]))
                if self._outputs.stamp(file) != arrival.stamp:  # It has changed while it waited for its place.
                    return
            report = await self._do(file)
            self._check_whole(file, report)
            if any(error["code"] == "unwritable" for error in report.errors):
                raise OcrmillError("unwritable", str(report.errors[0]["message"]))
            arrival.is_taken = True
            self._report(report)
        except _NotWholeYet:
            arrival.due = arrival.since + _WAIT_IF_DAMAGED * self._plan.settle_seconds
        except OcrmillError as error:
            if not isinstance(error, EngineUnavailable) and error.code not in ("disk_full", "unwritable"):
                raise
            log.warning("%s is tried again in %d s: %s", file.name, _RETRY_SECONDS, error)
            arrival.is_taken, arrival.due = False, time.monotonic() + _RETRY_SECONDS
        finally:
            del self._open[file.path]

    def _check_whole(self, file: InputFile, report: FileReport, lacks_its_end: bool = False) -> None:
        codes = {error["code"] for error in report.errors}
        is_young = self._open[file.path].age < _WAIT_IF_DAMAGED * self._plan.settle_seconds and not file.is_object
        if "file_changed" in codes or (is_young and (lacks_its_end or codes.intersection(_LOOKS_CUT_SHORT))):
            raise _NotWholeYet

    def _can_start_over(self, file: InputFile) -> bool:
        return False  # The next walk finds its new state.

    async def _output_for(self, file: InputFile, output: Output, request: ReadRequest, report: FileReport) -> Output:
        """Scanners reuse names, so other content under an old name is another document."""
        path, earlier = request.source.path, earlier_report(output)
        self._check_whole(file, report, not file.is_object and file_type(path) == "PDF" and is_cut_short(path))
        if not (earlier and earlier.status != "failed" and output.stamp and output.digest):
            return output
        if output.digest == request.digest or await asyncio.to_thread(
            has_only_grown, path, output.stamp, output.digest
        ):
            return output
        return self._outputs.next_version(output)

    async def _on_unreadable(self, file: InputFile, output: Output, report: FileReport) -> None:
        """Leaves the results of the name's earlier content alone."""

    def _report(self, report: FileReport) -> None:
        super()._report(report)
        self._report_file.flush()
        if report.errors:
            log.warning("%s: %s: %s", report.file, report.status, report.errors[0]["message"])
        elif report.output:
            log.info("%s: %d page(s), written as %s", report.file, len(report.pages), report.output)
        for warning in report.warnings:
            log.warning("%s: %s", report.file, warning)
