"""The one service. HTTP, jobs, the command line and the Python API all read pages through it."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Hashable
from dataclasses import replace
from typing import Self

from ocrmill.app.service.admission import Admission
from ocrmill.app.service.engines import check_own_lang, make_engine
from ocrmill.app.service.files import Exporter, FileInspector
from ocrmill.app.service.page_stream import OpenStreams, PageStream
from ocrmill.app.service.request import ReadRequest
from ocrmill.app.settings import Settings
from ocrmill.app.teams import Teams
from ocrmill.batcher.batcher import Batcher
from ocrmill.batcher.scheduler import Scheduler
from ocrmill.ocr import EngineUnavailable, OcrmillError, Options, Page, PageTask, shutting_down
from ocrmill.ocr.engines.base import Engine
from ocrmill.ocr.engines.blame import Blame
from ocrmill.ocr.workers.pool import affordable_workers, start_all
from ocrmill.timing.recorder import Recorder
from ocrmill.timing.records import BatchRecord, Ending

_ENGINE_POLL_SECONDS = 0.25
_FEW_WORKERS = 4  # One inspector and one exporter keep up with so many. Each further one takes 0.5 s of CPU to start.


class Service:
    def __init__(self, settings: Settings, engine: Engine | None = None, has_one_caller: bool = False) -> None:
        self.settings = settings
        self.workers = settings.workers or affordable_workers()
        self.engine = engine or make_engine(settings, self.workers)
        is_lean = has_one_caller and settings.engine_name == "embedded" and self.workers <= _FEW_WORKERS
        self.inspector, self.exporter = FileInspector(settings, is_lean), Exporter(settings, is_lean)
        self.recorder = Recorder()
        self.teams = Teams(settings.teams_file, settings.api_key)  # Only a server loads them.
        scheduler = Scheduler(settings.max_batch_size, settings.max_queue_size, settings.bulk_share, self.teams.shares)
        self.batcher: Batcher[PageTask, Page] = Batcher(self.engine, scheduler, self._record, _describe)
        self.streams = OpenStreams(settings, self.engine, self.batcher)
        self.admission = Admission(self.streams, self.recorder)
        self.is_draining = False
        self.hold_reason: OcrmillError | None = None
        self.unread_job_pages: Callable[[], int] = lambda: 0  # A server's jobs put their own count here.
        self.engine.on_room = self.batcher.wake
        self._started_at = time.monotonic()

    async def __aenter__(self) -> Self:
        try:
            try:
                self.recorder.open_log(self.settings.batch_log)
            except OSError as error:
                raise OcrmillError("bad_settings", f"--batch-log: cannot write there ({error}).") from error
            await asyncio.to_thread(check_own_lang, self.engine, self.settings)
            await start_all(self.engine.start(), self.inspector.pool.start())
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self.abandon_all()
        await asyncio.gather(self.engine.close(), self.inspector.aclose(), self.exporter.aclose())
        await asyncio.gather(*(ticket.task for ticket in self.batcher.running if ticket.task), return_exceptions=True)
        self.recorder.close_log()

    async def read(self, request: ReadRequest, blame: Blame | None = None) -> PageStream:
        """Inspects the file, selects its pages, and starts reading them. Raises if it is refused."""
        await self.check_options(request.options)
        request = await self.inspector.select_pages(request)
        if self.unavailable_reason:
            raise self.unavailable_reason
        return self.admission.admit(request, blame or Blame())

    async def read_with_retry(self, request: ReadRequest, wait_seconds: float) -> AsyncGenerator[Page, None]:
        """Reads as bulk work, and waits out an engine that is down for up to `wait_seconds` without a page."""
        request = await self.inspector.select_pages(replace(request, bulk=True))
        unread, blame, give_up_at = dict.fromkeys(request.numbers), Blame(), None
        while unread:
            try:
                with await self.read(replace(request, numbers=list(unread)), blame) as stream:
                    async for page in stream:
                        del unread[page.number]
                        give_up_at = None
                        yield page
            except EngineUnavailable:
                give_up_at = give_up_at or time.monotonic() + wait_seconds
                if self.is_draining or time.monotonic() >= give_up_at:
                    raise
                await asyncio.sleep(_ENGINE_POLL_SECONDS)

    @property
    def unavailable_reason(self) -> OcrmillError | None:
        """Tells why no page can be read now, if none can."""
        if self.is_draining:
            return shutting_down()
        return EngineUnavailable.because(self.engine.unavailable_reason) if self.engine.unavailable_reason else None

    @property
    def unready_reason(self) -> OcrmillError | None:
        """Tells why /readyz fails. A shared store that is away does not count, or /ocr would lose all replicas."""
        is_own_trouble = self.hold_reason and self.hold_reason.code == "disk_full"
        return self.unavailable_reason or (self.hold_reason if is_own_trouble else None)

    @property
    def backlog_pages(self) -> int:
        """Counts the pages that were accepted and have no result yet, wherever they are."""
        outside_jobs = sum(stream.pages_left for stream in self.streams.all() if not stream.request.job_id)
        return self.unread_job_pages() + outside_jobs

    def jobs_in_engine(self) -> set[Hashable]:
        return {ticket.stream for ticket in self.batcher.running}

    def hold_bulk(self, reason: OcrmillError | None) -> None:
        """Keeps bulk work out of the engine, or with None lets it go on."""
        self.hold_reason = reason
        self.batcher.hold_bulk(reason is not None)

    @property
    def files_at_once(self) -> int:
        """Tells how many one-page files must be open to keep the engine and its next batches full."""
        return self.engine.capacity + self.settings.max_batch_size * (min(self.workers, 8) + 1)

    def check_accepting(self) -> None:
        """Raises if a new upload would be refused whatever it held, so that it need not be received."""
        if reason := self.unavailable_reason:
            raise reason
        if self.batcher.is_full:
            raise self.admission.queue_full()

    async def check_options(self, options: Options) -> None:
        """Raises if the engine cannot read a language that is asked for."""
        if options.lang not in (None, "auto"):
            await asyncio.to_thread(self.engine.check_lang, options.lang)

    async def wait_until_ready(self, seconds: float) -> None:
        """Waits for the engine until `seconds` after the service was made, for its start has waited already."""
        give_up_at = self._started_at + seconds
        while reason := self.unavailable_reason:
            if time.monotonic() >= give_up_at:
                raise reason
            await asyncio.sleep(_ENGINE_POLL_SECONDS)

    def drain(self) -> None:
        """Refuses new work. Uploads finish; bulk work stops after the pages in the engine."""
        self.is_draining = True
        for stream in self.streams.by_bulk[True]:
            stream.wind_down()
        self.batcher.drain()

    def abandon_all(self) -> None:
        """Refuses new work, and withdraws every page that has no result yet."""
        self.is_draining = True
        for stream in self.streams.all():
            stream.close(shutting_down())

    def _record(self, record: BatchRecord) -> None:
        record.engine_load = self.engine.load()
        self.recorder.add(record)


def _describe(page: Page) -> Ending:
    # Jaeger matches a tag's whole value, so each warning is a tag of its own.
    attributes = {"page_status": page.status} | {f"warning.{warning.code}": True for warning in page.warnings}
    return Ending(page.error.code if page.error else None, page.tokens, attributes, page.status)
