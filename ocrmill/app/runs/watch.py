"""A run with --watch: walks its inputs again and again, copies what has arrived, and reads the copies in turn.

It looks for itself because a network share sends no events, and because it thus catches up after any pause.
"""

import asyncio
import logging
import os
import time
from collections import defaultdict, deque
from dataclasses import replace
from functools import partial

from ocrmill.app.readers.reader import Reader
from ocrmill.app.runs.arrivals import Arrival, being_written, has_a_temporary_name
from ocrmill.app.runs.digests import starts_with
from ocrmill.app.runs.input_file import InputFile
from ocrmill.app.runs.out_folder import OutFolder
from ocrmill.app.runs.plan import Plan
from ocrmill.app.runs.progress import Progress, older_pages_note
from ocrmill.app.runs.report import FileReport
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


class _OnlyItsStart(Exception):
    """The copy was made while its writer paused. The whole file follows, so nothing is reported."""


class WatchRun(FolderRun):
    _report_mode = "a"  # Only the report tells which result is of which arrival.

    def __init__(self, plan: Plan, out: OutFolder, reader: Reader, progress: Progress) -> None:
        super().__init__(plan, out, reader, progress)
        self._arrivals: dict[str, Arrival] = {}
        self._taken: dict[str, deque[InputFile]] = defaultdict(deque)  # The contents of each path are read in order.
        self._turns: asyncio.Queue[str] = asyncio.Queue()  # A path is here once at most, and not while it is read.
        self._store.set_fact("watched", "yes")
        self._open_for_writing: set[str] = set()
        self._writers_listed_at = 0.0
        self._is_first_walk, self._was_full = True, False

    async def _feed(self, group: asyncio.TaskGroup) -> None:
        log.info("Watching %s", ", ".join(map(str, self._plan.walk.paths)))
        for file in self._copies.left_over():
            self._arrivals[file.path] = Arrival(self._outputs.stamp(file), 0, is_taken=True)
            self._queue(file)
        group.create_task(self._read_in_turn(group))
        while True:
            self._check_store()
            walking_seconds = await self._walk_once()
            await asyncio.sleep(
                max(self._plan.settle_seconds / 4, _PAUSE_PER_WALK * walking_seconds, _MIN_PAUSE_SECONDS)
            )

    async def _walk_once(self) -> float:
        """Takes each file that is ready, and remembers only the unfinished ones.

        Returns the time that the walk took, less that of its copying.
        """
        started, arrivals, older_pages = time.monotonic(), {}, 0
        async for file in self._plan.walk:
            if has_a_temporary_name(file):
                continue
            if file.path not in self._taken and (report := self._finished_report(file)):
                older_pages += report.older_pages
                continue
            arrivals[file.path] = self._arrivals[file.path] = arrival = self._arrival_of(file)
            if await self._is_ready(file, arrival):
                copying_since = time.monotonic()
                await self._take(file, arrival)
                started += time.monotonic() - copying_since
        if self._is_first_walk and older_pages:
            log.warning("%s", older_pages_note(older_pages))
        self._arrivals, self._is_first_walk = arrivals, False
        return time.monotonic() - started

    def _arrival_of(self, file: InputFile) -> Arrival:
        stamp, known = None if file.is_litter else self._outputs.stamp(file), self._arrivals.get(file.path)
        if known and known.stamp == stamp:
            return known
        settle_seconds = 0 if file.is_object else self._plan.settle_seconds  # An object appears only when it is whole.
        return Arrival(stamp, time.monotonic() + settle_seconds, is_backlog=self._is_first_walk)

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
        """Copies the file at once, however much is waiting, since a scanner may overwrite it."""
        if not (file.is_litter or file.error):
            file = replace(file, stamp=file.stamp or stamp_of([file.path]))
            if not file.stamp or self._outputs.stamp(file) != arrival.stamp:  # The next walk finds its new state.
                return
            try:
                if not self._has_room_for(file, arrival):
                    return
                file = await self._copies.add(file, self._plan.walk)
                arrival.stamp = self._outputs.stamp(file)
            except OcrmillError as error:
                if error.code == "file_changed":
                    return
                if _may_pass(error):
                    log.warning("%s is tried again in %d s: %s", file.name, _RETRY_SECONDS, error)
                    arrival.due = time.monotonic() + _RETRY_SECONDS
                    return
                # Otherwise it goes on without a copy. Reading it meets the same error, and reports it.
        arrival.is_taken = True
        self._queue(file)

    def _has_room_for(self, file: InputFile, arrival: Arrival) -> bool:
        has_room = self._copies.has_room_for(file, arrival.is_backlog)
        if not arrival.is_backlog:
            if not (has_room or self._was_full):
                log.warning("Too many copies are waiting. A file that is overwritten before there is room is missed.")
            self._was_full = not has_room
        return has_room

    def _queue(self, file: InputFile) -> None:
        self._taken[file.path].append(file)
        if len(self._taken[file.path]) == 1:
            self._turns.put_nowait(file.path)

    async def _read_in_turn(self, group: asyncio.TaskGroup) -> None:
        while True:
            await self._feeder.start(group, partial(self._read_oldest, await self._turns.get()))

    async def _read_oldest(self, path: str) -> None:
        """Reads the first waiting content of a path. One that must wait keeps its copy, and gives up its place."""
        file, call_later = self._taken[path][0], asyncio.get_running_loop().call_later
        try:
            self._report(await self._process_whole(file))
        except _OnlyItsStart:
            pass
        except _NotWholeYet:
            call_later(max(self._plan.settle_seconds, _MIN_PAUSE_SECONDS), self._turns.put_nowait, path)
            return
        except OcrmillError as error:
            if not _may_pass(error):
                raise
            log.warning("%s is tried again in %d s: %s", file.name, _RETRY_SECONDS, error)
            call_later(_RETRY_SECONDS, self._turns.put_nowait, path)
            return
        self._copies.remove(self._taken[path].popleft())
        if self._taken[path]:
            self._turns.put_nowait(path)
        else:
            del self._taken[path]

    async def _process_whole(self, file: InputFile) -> FileReport:
        report = await self._process(file)
        self._check_store()
        if unwritable := [error for error in report.errors if error["code"] == "unwritable"]:
            raise OcrmillError("unwritable", str(unwritable[0]["message"]))
        if not report.pages:
            await self._check_whole(file, report)
        return report

    def _check_store(self) -> None:
        if not self._scratch.is_dir():
            raise OcrmillError("bad_store", f"{self._store.folder} has been moved or deleted. Start the run again.")

    async def _check_before_writing(self, file: InputFile, request: ReadRequest, report: FileReport) -> None:
        path = request.source.path  # It names no file if all the pages were stored.
        await self._check_whole(file, report, path.is_file() and file_type(path) == "PDF" and is_cut_short(path))

    async def _check_whole(self, file: InputFile, report: FileReport, lacks_its_end: bool = False) -> None:
        """Raises if the file looks cut short, and its writer has gone on with it or still may."""
        codes = {error["code"] for error in report.errors}
        if report.parts and file.is_packed():  # It was whole enough to unpack, and a member's damage is its own.
            return
        if "file_changed" in codes:  # It has no copy, or its twin changed. The next walk finds its new state.
            raise _OnlyItsStart
        if file.is_object or not (lacks_its_end or not codes.isdisjoint(_LOOKS_CUT_SHORT)):
            return
        waiting, arrival = self._taken[file.path], self._arrivals.get(file.path)
        if len(waiting) > 1:
            has_grown = await asyncio.to_thread(starts_with, waiting[1].local_path, file.local_path)
            if has_grown:
                raise _OnlyItsStart
        elif arrival and not (arrival.is_taken and arrival.age > _WAIT_IF_DAMAGED * self._plan.settle_seconds):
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
        for skipped in report.skipped or ():
            log.info("%s: skipped: %s", "/".join(filter(None, (report.file, skipped["part"]))), skipped["reason"])
        for warning in report.warnings:
            log.warning("%s: %s", report.file, warning)


def _may_pass(error: OcrmillError) -> bool:
    return isinstance(error, EngineUnavailable) or error.code in ("disk_full", "unwritable")
