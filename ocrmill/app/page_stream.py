"""One document's way through the batcher: a sliding window of its pages."""

import asyncio
import contextvars
from collections import deque
from collections.abc import Callable, Iterable
from typing import Self

from ocrmill.batcher.batcher import Batcher, Ticket
from ocrmill.batcher.slots import Slot
from ocrmill.ocr.errors import OcrmillError
from ocrmill.ocr.results import Page
from ocrmill.ocr.tasks import PageTask

PageTicket = Ticket[PageTask, Page]


class PageStream:
    """Few pages wait in the queue, any number run, and a reader who falls behind stops the flow.

    `window` gives how many may wait, and how many may be ahead of the reader in all.
    """

    def __init__(
        self,
        batcher: Batcher[PageTask, Page],
        numbers: Iterable[int],
        make_ticket: Callable[[int], PageTicket],
        finish: Callable[[PageTicket], Page],
        window: Callable[[], tuple[int, int]],
        in_order: bool,
    ) -> None:
        self.slot: Slot | None = None
        self.on_close: list[Callable[[], object]] = []
        self._batcher, self._make_ticket, self._finish, self._window = batcher, make_ticket, finish, window
        self._unsent = deque(numbers)
        self._in_order = in_order
        self._unread: dict[PageTicket, None] = {}
        self._error: OcrmillError | None = None
        self._changed = asyncio.Event()
        self._caller = contextvars.copy_context()  # so that every page joins the caller's trace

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
                    return self._finish(ticket)
                if self._in_order:
                    break
            self._changed.clear()
            await self._changed.wait()
        raise self._error

    def refill(self, refusable: bool = False) -> None:
        may_wait, may_be_ahead = self._window()
        waiting = sum(ticket.batch is None for ticket in self._unread)
        while self._unsent and waiting < may_wait and len(self._unread) < may_be_ahead:
            ticket = self._make_ticket(self._unsent.popleft())
            ticket.stream, ticket.on_leaving_queue = self, self._refill_soon
            self._batcher.put(ticket, refusable)
            ticket.outcome.add_done_callback(self._on_page_end)
            self._unread[ticket] = None
            waiting, refusable = waiting + 1, False
        self._note_idleness()

    def wind_down(self) -> None:
        """Ends after the pages that the engine has already begun."""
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
            if not ticket.outcome.cancel() and not ticket.outcome.cancelled():
                ticket.outcome.exception()  # seen, so that asyncio does not log it
        self._unread.clear()
        self._changed.set()
        while self.on_close:
            self.on_close.pop()()

    def _refill_soon(self) -> None:
        if self._unsent:
            asyncio.get_running_loop().call_soon(self.refill, context=self._caller)

    def _on_page_end(self, _: object) -> None:
        self._changed.set()
        self._note_idleness()

    def _note_idleness(self) -> None:
        if self.slot:
            self.slot.set_idle(all(ticket.outcome.done() for ticket in self._unread))
