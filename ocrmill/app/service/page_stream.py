"""One document's way through the batcher: a sliding window of its pages."""

import asyncio
import contextvars
import logging
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Self

from ocrmill.app.service.parts import known_page, needs_no_engine, place_in
from ocrmill.app.service.request import ReadRequest
from ocrmill.app.settings import Settings
from ocrmill.batcher.batcher import Batcher, Ticket
from ocrmill.batcher.slots import Slot, Slots
from ocrmill.ocr import READER_VERSION, EngineUnavailable, OcrmillError, Page, PageTask, Timing
from ocrmill.ocr.engines.base import Engine
from ocrmill.ocr.engines.blame import Blame

PageTicket = Ticket[PageTask, Page]

log = logging.getLogger(__name__)


class OpenStreams:
    """Holds the documents that are being read, which share one batcher and the places in its queue."""

    def __init__(self, settings: Settings, engine: Engine, batcher: Batcher[PageTask, Page]) -> None:
        self.settings, self.engine, self.batcher = settings, engine, batcher
        self.slots = Slots(settings.max_documents, settings.idle_timeout_seconds)
        self.by_bulk: dict[bool, set[PageStream]] = {False: set(), True: set()}

    def all(self) -> "set[PageStream]":
        return self.by_bulk[False] | self.by_bulk[True]

    def window(self, bulk: bool) -> tuple[int, int]:
        """Gives how many of a document's pages may wait, and how many may be ahead of its reader in all.

        Documents share two batches' worth of places, and never more than half the queue.
        """
        batch = self.settings.max_batch_size
        documents = max(1, len(self.by_bulk[True] if bulk else self.slots.held))
        shared_places = min(2 * batch, self.settings.max_queue_size // 2)
        may_wait = max(1, min(batch, shared_places // documents))
        may_be_ahead = 8 * self.engine.capacity + 2 * batch
        return may_wait, may_be_ahead


class PageStream:
    """Yields a document's results. Few pages wait, any number run, and a reader who falls behind stops the flow."""

    def __init__(self, request: ReadRequest, streams: OpenStreams, batch_wait: float, blame: Blame) -> None:
        self.request = request
        self.slot: Slot | None = None
        self.on_close: list[Callable[[], object]] = [partial(streams.by_bulk[request.bulk].discard, self)]
        self._streams, self._batch_wait, self._blame = streams, batch_wait, blame
        self._unsent = deque(request.numbers)
        self._unread: dict[PageTicket, None] = {}
        self._error: OcrmillError | None = None
        self._changed = asyncio.Event()
        self._caller = contextvars.copy_context()  # Every page joins the caller's trace through this.
        streams.by_bulk[request.bulk].add(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Page:
        while not self._error:
            if not self._unread and not self._unsent:
                raise StopAsyncIteration
            for ticket in self._unread:
                if ticket.outcome.done():
                    del self._unread[ticket]
                    self.refill()
                    return self._finished(ticket)
                if self.request.in_order:
                    break
            self._changed.clear()
            await self._changed.wait()
        raise self._error

    @property
    def pages_left(self) -> int:
        return len(self._unsent) + sum(not ticket.outcome.done() for ticket in self._unread)

    def refill(self, refusable: bool = False) -> None:
        """Queues as many more pages as the window allows. With `refusable`, a full queue refuses the first."""
        may_wait, may_be_ahead = self._streams.window(self.request.bulk)
        waiting = sum(ticket.batch is None for ticket in self._unread)
        while self._unsent and waiting < may_wait and len(self._unread) < may_be_ahead:
            ticket = self._ticket(self._unsent.popleft())
            if needs_no_engine(source := self.request.source, ticket.page):
                known = asyncio.to_thread(known_page, source, ticket.page, self._streams.engine.page_engine)
                ticket.outcome = asyncio.ensure_future(known)
            else:
                ticket.item = ticket.item.located()
                self._streams.batcher.put(ticket, refusable)
            ticket.outcome.add_done_callback(self._on_page_end)
            self._unread[ticket] = None
            waiting, refusable = waiting + 1, False
        self._note_idleness()

    def wind_down(self) -> None:
        """Ends the stream after the pages that the engine has already begun."""
        self._unsent.clear()
        for ticket in [ticket for ticket in self._unread if ticket.batch is None]:
            del self._unread[ticket]
            ticket.outcome.cancel()
        self._changed.set()

    def close(self, error: OcrmillError | None = None) -> None:
        """Withdraws all that is left. A reader who comes back is told `error`."""
        self._error = self._error or error
        self._unsent.clear()
        for ticket in self._unread:
            ticket.outcome.cancel()
            if ticket.outcome.done() and not ticket.outcome.cancelled():
                ticket.outcome.exception()  # Asyncio would log an exception that nobody has looked at.
        self._unread.clear()
        self._changed.set()
        while self.on_close:
            self.on_close.pop()()

    def _ticket(self, number: int) -> PageTicket:
        request, settings, options = self.request, self._streams.settings, self.request.options
        if options.recognize_math is None:
            options = replace(options, recognize_math=self._streams.engine.math_by_default)
        verify = options.verify or settings.verify or "full"
        return PageTicket(
            item=PageTask(
                request.source,
                number,
                replace(options, verify=verify, lang=options.lang or settings.lang),
                (request.text_layer or settings.text_layer) == "auto",
                request.bulk,
                settings.limits,
                request.trace_folder,
            ),
            key=options.batch_key,
            cost=request.page_cost,
            window=self._batch_wait,
            bulk=request.bulk,
            tenant=request.tenant,
            stream=request.job_id or self,
            on_leaving_queue=self._refill_soon,
            request_id=request.request_id,
            page=number,
        )

    def _finished(self, ticket: PageTicket) -> Page:
        engine, options = self._streams.engine, self.request.options
        try:
            page = _result_of(ticket)
        except EngineUnavailable as error:
            verdict = self._blame.for_breakdown(error, ticket.page)
            if isinstance(verdict, EngineUnavailable):
                raise
            page = Page.failed(ticket.page, engine.page_engine, verdict)
        if contents := self.request.source.contents:
            place_in(contents, page, ticket.page)
        page.reader_version = READER_VERSION
        page.count_unsure_words()  # The check may have changed their confidences.
        if batch := ticket.batch:
            page.timing = Timing(
                queue_ms=round(ticket.queue_seconds * 1000, 1),
                process_ms=round(ticket.process_seconds * 1000, 1),
                batch_id=batch.batch_id,
                batch_size=batch.size,
                in_flight=batch.in_flight,
            )
        if options.recognize_math and not engine.reads_math:
            page.warn(
                "math_unavailable", "This engine reads formulas as plain text. For LaTeX, use --engine vllm or auto."
            )
        if not options.with_bboxes:
            page.drop_boxes()
        return page

    def _refill_soon(self) -> None:
        if self._unsent:
            asyncio.get_running_loop().call_soon(self.refill, context=self._caller)

    def _on_page_end(self, _: object) -> None:
        self._changed.set()
        self._note_idleness()

    def _note_idleness(self) -> None:
        if self.slot:
            self.slot.set_idle(all(ticket.outcome.done() for ticket in self._unread))


def _result_of(ticket: PageTicket) -> Page:
    try:
        return ticket.outcome.result()
    except OcrmillError:
        raise
    except Exception as error:
        log.exception("The engine raised on page %d", ticket.page)
        raise EngineUnavailable("engine_error", "The engine met a fault of its own. See the log.") from error
