"""A run with --watch: walks its inputs again and again, and reads what has arrived.

It looks for itself because a network share sends no events, and because it thus catches up after any pause.
"""

import asyncio
import logging
import os
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import partial

from ocrmill.app.readers.reader import Reader
from ocrmill.app.runs.arrivals import Arrival, being_written, has_a_temporary_name
from ocrmill.app.runs.input_file import InputFile
from ocrmill.app.runs.out_folder import OutFolder
from ocrmill.app.runs.plan import FileReport, Plan
from ocrmill.app.runs.progress import Progress
from ocrmill.app.runs.to_folder import FolderRun
from ocrmill.app.service import ReadRequest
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
    """The file may still be arriving, so it is tried again later and nothing is reported."""


class WatchRun(FolderRun):
    _report_mode = "a"  # Only the report tells which result is of which arrival.

    def __init__(self, plan: Plan, out: OutFolder, reader: Reader, progress: Progress) -> None:
        super().__init__(plan, out, reader, progress)
        self._arrivals: dict[str, Arrival] = {}
        self._being_read: dict[str, Arrival] = {}
        self._store.set_fact("watched", "yes")
        self._open_for_writing: set[str] = set()
        self._writers_listed_at = 0.0

    async def _feed(self, group: asyncio.TaskGroup) -> None:
        log.info("Watching %s", ", ".join(map(str, self._plan.walk.paths)))
        while True:
            self._check_store()
            walking_seconds = await self._walk_once(group)
            await asyncio.sleep(
                max(self._plan.settle_seconds / 4, _PAUSE_PER_WALK * walking_seconds, _MIN_PAUSE_SECONDS)
            )

    async def _walk_once(self, group: asyncio.TaskGroup) -> float:
        """Starts each file that is ready, and remembers only the unfinished ones.

        Returns the time that the walk took, less its waits for the engine.
        """
        started, arrivals = time.monotonic(), {}
        async for file in self._plan.walk:
            if has_a_temporary_name(file) or self._finished_report(file):
                continue
            arrivals[file.path] = arrival = self._arrival_of(file)
            if await self._is_ready(file, arrival):
                waiting_since, arrival.is_taken = time.monotonic(), True
                await self._feeder.start(group, partial(self._take, file, arrival))
                started += time.monotonic() - waiting_since
        self._arrivals = arrivals
        return time.monotonic() - started

    def _arrival_of(self, file: InputFile) -> Arrival:
        stamp, known = None if file.is_litter else self._outputs.stamp(file), self._arrivals.get(file.path)
        if known and known.stamp == stamp:
            return known
        settle_seconds = 0 if file.is_object else self._plan.settle_seconds  # An object appears only when it is whole.
        return Arrival(stamp, time.monotonic() + settle_seconds)

    async def _is_ready(self, file: InputFile, arrival: Arrival) -> bool:
        if arrival.is_taken or time.monotonic() < arrival.due:
            return False
        if file.is_object or arrival.age > _WAIT_IF_OPEN * self._plan.settle_seconds:
            return True
        if self._writers_listed_at < max(arrival.due, time.monotonic() - self._plan.settle_seconds):
            self._writers_listed_at = time.monotonic()
            self._open_for_writing = await asyncio.to_thread(being_written)
        return os.path.realpath(file.path) not in self._open_for_writing

    async def _take(self, file: InputFile, arrival: Arrival) -> None:
        if not (file.is_object or file.is_litter or file.error):
            file = replace(file, stamp=stamp_of([file.path]))
            if self._outputs.stamp(file) != arrival.stamp:  # It has changed while it waited for its place.
                return
        try:
            await self._copy_and_process(file, arrival)
        except _NotWholeYet:
            arrival.is_taken, arrival.due = False, arrival.since + _WAIT_IF_DAMAGED * self._plan.settle_seconds
        except OcrmillError as error:
            if not isinstance(error, EngineUnavailable) and error.code not in ("disk_full", "unwritable"):
                raise
            log.warning("%s is tried again in %d s: %s", file.name, _RETRY_SECONDS, error)
            arrival.is_taken, arrival.due = False, time.monotonic() + _RETRY_SECONDS

    async def _copy_and_process(self, file: InputFile, arrival: Arrival) -> None:
        """Copies the file at once, even if the document before it under that name is still being read."""
        async with AsyncExitStack() as stack:
            with suppress(OcrmillError):  # Reading it meets the same error, and reports it.
                file = await stack.enter_async_context(self._plan.walk.on_disk(file, self._scratch))
            await stack.enter_async_context(self._locks.setdefault(file.path, asyncio.Lock()))
            self._being_read[file.path] = arrival
            stack.callback(self._being_read.pop, file.path)
            report = await self._process(file)
            self._check_store()
            self._check_whole(file, report)
        if unwritable := [error for error in report.errors if error["code"] == "unwritable"]:
            raise OcrmillError("unwritable", str(unwritable[0]["message"]))
        self._report(report)

    def _check_store(self) -> None:
        if not self._scratch.is_dir():
            raise OcrmillError("bad_store", f"{self._store.folder} has been moved or deleted. Start the run again.")

    def _check_before_writing(self, file: InputFile, request: ReadRequest, report: FileReport) -> None:
        path = request.source.path
        self._check_whole(file, report, lacks_its_end=file_type(path) == "PDF" and is_cut_short(path))

    def _check_whole(self, file: InputFile, report: FileReport, lacks_its_end: bool = False) -> None:
        codes = {error["code"] for error in report.errors}
        is_young = self._being_read[file.path].age < _WAIT_IF_DAMAGED * self._plan.settle_seconds and not file.is_object
        looks_cut_short = lacks_its_end or not codes.isdisjoint(_LOOKS_CUT_SHORT)
        if "file_changed" in codes or (is_young and looks_cut_short):
            raise _NotWholeYet

    def _can_start_over(self, file: InputFile) -> bool:
        return False  # The next walk finds its new state.

    def _report(self, report: FileReport) -> None:
        super()._report(report)
        self._report_file.flush()
        if report.errors:
            log.warning("%s: %s: %s", report.file, report.status, report.errors[0]["message"])
        elif report.pages:
            log.info("%s: %d page(s), written as %s", report.file, len(report.pages), report.output)
        for warning in report.warnings:
            log.warning("%s: %s", report.file, warning)
