"""The one service. HTTP, jobs, the command line and the Python API all read pages through it."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncGenerator, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

from ocrmill.app.clerk import Clerk
from ocrmill.app.engines import make_engine
from ocrmill.app.order import Order
from ocrmill.app.page_stream import PageStream, PageTicket
from ocrmill.app.settings import Settings
from ocrmill.batcher.batcher import Batcher, QueueFull
from ocrmill.batcher.scheduler import Scheduler
from ocrmill.batcher.slots import Slots
from ocrmill.ocr.engines.base import Engine
from ocrmill.ocr.engines.blame import Blame
from ocrmill.ocr.errors import EngineUnavailable, OcrmillError
from ocrmill.ocr.results import Page, Timing
from ocrmill.ocr.tasks import Outline, PageTask, Source
from ocrmill.ocr.workers.pool import affordable_workers
from ocrmill.timing.recorder import Recorder
from ocrmill.timing.records import BatchRecord

_FULL_PAGE_PIXELS = 500_000
_CROP_PIXELS = 250_000
_FORECAST_LIFE_SECONDS = 30
_ENGINE_POLL_SECONDS = 0.25

log = logging.getLogger(__name__)


class Service:
    def __init__(self, settings: Settings, engine: Engine | None = None) -> None:
        self.settings = settings
        self.workers = settings.workers or affordable_workers()
        self.engine = engine or make_engine(settings, self.workers)
        self.clerk = Clerk(settings)
        self.recorder = Recorder()
        scheduler = Scheduler(settings.max_batch_size, settings.max_queue_size, settings.bulk_share)
        self.batcher: Batcher[PageTask, Page] = Batcher(self.engine, scheduler, self._record, _describe)
        self.slots = Slots(settings.max_documents, settings.idle_timeout_seconds)
        self.is_draining = False
        self._streams: dict[bool, set[PageStream]] = {False: set(), True: set()}
        self.engine.on_room = self.batcher.wake

    async def __aenter__(self) -> Self:
        try:
            try:
                self.recorder.open_log(self.settings.batch_log)
            except OSError as error:
                raise OcrmillError("bad_settings", f"--batch-log: cannot write there ({error}).") from error
            for outcome in await asyncio.gather(self.engine.start(), self.clerk.start(), return_exceptions=True):
                if outcome is not None:
                    raise outcome
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self.abandon_all()
        await asyncio.gather(self.engine.close(), self.clerk.close())
        await asyncio.gather(*(ticket.task for ticket in self.batcher.running if ticket.task), return_exceptions=True)
        self.recorder.close_log()

    @property
    def trouble(self) -> OcrmillError | None:
        if self.is_draining:
            return _shutting_down()
        return EngineUnavailable.because(self.engine.trouble) if self.engine.trouble else None

    @property
    def files_at_once(self) -> int:
        """How many one-page files must be open to keep the engine and its next batches full."""
        return self.engine.capacity + self.settings.max_batch_size * (min(self.workers, 8) + 1)

    def drain(self) -> None:
        """Refuses new work. Uploads finish; bulk work stops after the pages in the engine."""
        self.is_draining = True
        for stream in self._streams[True]:
            stream.wind_down()
        self.batcher.drain()

    def abandon_all(self) -> None:
        self.is_draining = True
        for stream in self._streams[False] | self._streams[True]:
            stream.close(_shutting_down())

    def check_door(self) -> None:
        """Raises if a new upload would be refused whatever it held, so that it need not be received."""
        if self.trouble:
            raise self.trouble
        if self.batcher.is_full:
            raise self._queue_full()

    def read(
        self, source: Source, outline: Outline, numbers: Sequence[int], order: Order, in_order: bool = True,
        setbacks: Blame | None = None,
    ) -> PageStream:  # fmt: skip
        """Admits a document, or refuses it at once. Bulk work is never refused for lack of room.

        `setbacks` counts how often the engine has broken down on each page, over several calls.
        """
        if self.trouble:
            raise self.trouble
        cost = _page_cost(outline)
        window_seconds = self._window_seconds(order, cost)
        options = order.options
        if options.recognize_math is None:
            options = replace(options, recognize_math=self.engine.math_by_default)
        use_text_layer = (order.text_layer or self.settings.text_layer) == "auto"

        def make_ticket(number: int) -> PageTicket:
            return PageTicket(
                item=PageTask(source, number, options, use_text_layer, order.bulk, self.clerk.limits),
                key=options, cost=cost, window=window_seconds, bulk=order.bulk, tenant=order.tenant,
                request_id=order.request_id, page=number,
            )  # fmt: skip

        finish = partial(self._finish, order, Blame() if setbacks is None else setbacks)
        stream = PageStream(self.batcher, numbers, make_ticket, finish, partial(self._window, order.bulk), in_order)
        if len(numbers) > 1 and not order.bulk:
            self._give_slot(stream)
        self._streams[order.bulk].add(stream)
        stream.on_close.append(partial(self._streams[order.bulk].discard, stream))
        try:
            stream.refill(refusable=not order.bulk)
        except QueueFull:
            stream.close()
            raise self._queue_full() from None
        self.recorder.count_request()
        return stream

    async def read_patiently(
        self, source: Source, outline: Outline, numbers: Sequence[int], order: Order, wait_seconds: float,
        in_order: bool = False,
    ) -> AsyncGenerator[Page, None]:  # fmt: skip
        """For bulk work: waits out an engine that is down, for up to `wait_seconds` without a page."""
        unread, setbacks = dict.fromkeys(numbers), Blame()
        give_up_at = None
        while unread:
            try:
                with self.read(source, outline, list(unread), order, in_order, setbacks) as stream:
                    async for page in stream:
                        del unread[page.number]
                        give_up_at = None
                        yield page
            except EngineUnavailable:
                give_up_at = give_up_at or time.monotonic() + wait_seconds
                if self.is_draining or time.monotonic() >= give_up_at:
                    raise
                await asyncio.sleep(_ENGINE_POLL_SECONDS)

    async def wait_until_ready(self, seconds: float) -> None:
        give_up_at = time.monotonic() + seconds
        while trouble := self.trouble:
            if time.monotonic() >= give_up_at:
                raise trouble
            await asyncio.sleep(_ENGINE_POLL_SECONDS)

    def overloaded(self, code: str, message: str) -> OcrmillError:
        self.recorder.count_refusal(code)
        return OcrmillError(code, message, max(1, math.ceil(self.batcher.seconds_until_started())))

    def _queue_full(self) -> OcrmillError:
        message = f"{self.settings.max_queue_size} pages are waiting (--max-queue-size). Retry later, or use /jobs."
        return self.overloaded("queue_full", message)

    def _give_slot(self, stream: PageStream) -> None:
        message = (
            f"Nothing was read for {self.slots.idle_seconds:g} s (--idle-timeout-seconds). "
            "Ask for the rest with `pages`."
        )
        stream.slot = self.slots.take(partial(stream.close, OcrmillError("idle_timeout", message)))
        if stream.slot is None:
            message = f"{self.slots.capacity} documents are being read (--max-documents). Retry later, or use /jobs."
            raise self.overloaded("too_many_documents", message)
        stream.on_close.append(stream.slot.release)

    def _window(self, bulk: bool) -> tuple[int, int]:
        """Documents share two batches' worth of places, and never more than half the queue."""
        batch = self.settings.max_batch_size
        documents = max(1, len(self._streams[True]) if bulk else len(self.slots.held))
        may_wait = max(1, min(batch, min(2 * batch, self.settings.max_queue_size // 2) // documents))
        return may_wait, 8 * self.engine.capacity + 2 * batch

    def _window_seconds(self, order: Order, cost: float) -> float:
        """The batch window, shortened to fit the latency asked for. Raises if nothing would fit."""
        window = self.settings.batch_wait_ms / 1000
        latency_ms = order.max_latency_ms or self.settings.max_latency_ms
        if order.bulk or latency_ms is None:
            return window
        forecast = self.batcher.forecast
        expected = self.batcher.seconds_until_started() + forecast.seconds(cost)
        # With nothing let in, a forecast that was too gloomy could never be corrected.
        is_stale = not self.batcher.running and time.monotonic() - forecast.learned_at > _FORECAST_LIFE_SECONDS
        if expected > latency_ms / 1000 and not is_stale:
            message = (
                f"This would take about {expected * 1000:.0f} ms, over max_latency_ms of {latency_ms:g}. "
                "Retry later, or allow more."
            )
            raise self.overloaded("latency_unreachable", message)
        return max(0.0, min(window, (latency_ms / 1000 - expected) / 2))

    def _finish(self, order: Order, setbacks: Blame, ticket: PageTicket) -> Page:
        try:
            page = _result_of(ticket)
        except EngineUnavailable as error:
            if isinstance(verdict := setbacks.for_breakdown(error, ticket.page), EngineUnavailable):
                raise
            page = Page.failed(ticket.page, self.engine.page_engine, verdict)
        if batch := ticket.batch:
            page.timing = Timing(
                queue_ms=round(ticket.queue_seconds * 1000, 1), process_ms=round(ticket.process_seconds * 1000, 1),
                batch_id=batch.batch_id, batch_size=batch.size, in_flight=batch.in_flight,
            )  # fmt: skip
        if order.options.recognize_math and not self.engine.reads_math:
            page.warn(
                "math_unavailable", "This engine reads formulas as plain text. For LaTeX, use --engine vllm or auto."
            )
        if not order.options.with_bboxes:
            page.drop_boxes()
        return page

    def _record(self, record: BatchRecord) -> None:
        record.engine_load = self.engine.load()
        self.recorder.add(record)


def _result_of(ticket: PageTicket) -> Page:
    try:
        return ticket.outcome.result()
    except OcrmillError:
        raise
    except Exception as error:
        log.exception("The engine raised on page %d", ticket.page)
        raise EngineUnavailable("engine_error", "The engine met a fault of its own. See the log.") from error


def _page_cost(outline: Outline) -> float:
    """A full page costs 1. Eight crops of a line or two fit in that, so they travel together."""
    pixels = outline.pixels or _FULL_PAGE_PIXELS
    return min(1.0, pixels / _FULL_PAGE_PIXELS if pixels > _CROP_PIXELS else pixels / _CROP_PIXELS / 4)


def _describe(page: Page) -> tuple[str | None, int]:
    return page.error.code if page.error else None, page.tokens


def _shutting_down() -> EngineUnavailable:
    return EngineUnavailable("shutting_down", "The server is shutting down. Try again shortly.", 5)
