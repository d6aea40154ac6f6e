"""Acts on the scheduler's decisions: starts batches, and answers each caller as its own item ends."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count, takewhile
from typing import Any, Generic, Protocol, TypeVar, cast

from ocrmill.batcher.clocks import Clocks, Snapshot
from ocrmill.batcher.forecast import Forecast
from ocrmill.batcher.held_back import HeldBack
from ocrmill.batcher.scheduler import Departure, Entry, Room, Scheduler
from ocrmill.timing.depths import Depths
from ocrmill.timing.records import BatchRecord, Ending, Member, class_name, options_name
from ocrmill.timing.safely import never_raises
from ocrmill.timing.spans import BatchSpan, PageSpans

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Produced = TypeVar("Produced", covariant=True)


class Engine(Protocol[Item, Produced]):
    def room(self) -> tuple[int, float]:
        """Tells how many items, of what total cost, the next batch may hold."""

    def run(self, batch: Sequence[Item]) -> Mapping[Item, Awaitable[Produced]]:
        """Takes the room at once. Each item's awaitable is started, and frees its room as it ends."""


class QueueFull(Exception):
    pass


@dataclass(eq=False, kw_only=True)
class Ticket(Entry, Generic[Item, Outcome]):
    """A caller's claim on one item. Cancelling `outcome` withdraws it, wherever it is."""

    item: Item
    request_id: str = ""
    page: int = 1
    outcome: asyncio.Future[Outcome] = field(default_factory=asyncio.Future)
    on_leaving_queue: Callable[[], object] = lambda: None
    batch: BatchRecord | None = None
    process_seconds: float = 0.0
    spans: PageSpans = field(init=False)
    clocks_on_arrival: Snapshot = field(init=False)
    clocks_when_queued: Snapshot | None = None  # It is None while the ticket is held back.
    task: asyncio.Task[Outcome] | None = None

    @property
    def queue_seconds(self) -> float:
        return self.batch.left_at - self.arrived if self.batch else 0.0


class Batcher(Generic[Item, Outcome]):
    """Queues items for an engine.

    There is no loop that could die: each event (a put, an end, a timer) dispatches what it can.
    """

    def __init__(
        self,
        engine: Engine[Item, Outcome],
        scheduler: Scheduler,
        on_batch: Callable[[BatchRecord], None] = lambda record: None,
        describe: Callable[[Outcome], Ending] = lambda outcome: Ending(),
    ) -> None:
        self.scheduler = scheduler
        self.forecast, self.clocks, self.depths = Forecast(), Clocks(), Depths()
        self.one_at_a_time = False  # This turns batching off, for a benchmark to compare with.
        self.running: set[Ticket[Item, Outcome]] = set()
        self._engine = engine
        self._on_batch = never_raises(on_batch)
        self._describe = never_raises(describe)
        self._held_back: dict[bool, HeldBack[Ticket[Item, Outcome]]] = {
            bulk: HeldBack(scheduler.shares) for bulk in (False, True)
        }
        self._batch_ids = count(1)
        self._timer: asyncio.Handle | None = None

    @property
    def waiting(self) -> int:
        return sum(self.scheduler.waiting(bulk) + len(held) for bulk, held in self._held_back.items())

    @property
    def is_full(self) -> bool:
        return self.scheduler.waiting(bulk=False) >= self.scheduler.max_queue_size

    def put(self, ticket: Ticket[Item, Outcome], refusable: bool = False) -> None:
        """Queues a ticket.

        A full queue refuses a `refusable` ticket. Any other waits for a place, ahead of new ones.
        """
        ticket.spans = PageSpans(ticket.request_id, ticket.page)
        ticket.arrived = time.monotonic()
        ticket.clocks_on_arrival = self.clocks.snapshot(ticket.arrived)
        if self.scheduler.add(ticket):
            ticket.clocks_when_queued = ticket.clocks_on_arrival
            ticket.spans.queued()
        elif refusable:
            ticket.spans.answered("queue_full")
            raise QueueFull
        else:
            self._held_back[ticket.bulk].add(ticket)
        ticket.outcome.add_done_callback(partial(self._withdraw_if_cancelled, ticket))
        self.wake()

    def wake(self) -> None:
        """Dispatches on the next turn of the loop, so that all which arrives in this turn goes together."""
        if self._timer is not None:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_soon(self._dispatch)

    def drain(self) -> None:
        """Stops waiting for fuller batches."""
        self.scheduler.draining = True
        self.wake()

    def hold_bulk(self, is_held: bool) -> None:
        self.scheduler.holds_bulk = is_held
        self.wake()

    def seconds_until_started(self) -> float:
        """Estimates how long a new interactive item would wait for the engine."""
        ahead = [entry.cost for entry in self.scheduler.entries(bulk=False)]
        if not ahead and self._engine.room()[0] > 0:
            return 0.0
        return self.forecast.seconds_to_clear(ahead, [ticket.cost for ticket in self.running])

    def _dispatch(self) -> None:
        self._timer = None
        try:
            while departure := self.scheduler.next_batch(time.monotonic(), room := self._room()):
                self._start(departure)
        except Exception as error:  # An engine that cannot even tell its room must not strand callers.
            self._fail_all_queued(error)
            return
        self._set_clocks(is_full=room.items < 1)
        self.depths.note(self.waiting, len(self.running))
        if self._timer is None and room.items > 0 and (due := self.scheduler.next_due()) is not None:
            # Some loops round timers to the millisecond, and an early one would spin.
            delay = max(due - time.monotonic(), 0.001)
            self._timer = asyncio.get_running_loop().call_later(delay, self._dispatch)

    def _set_clocks(self, is_full: bool) -> None:
        now, clocks, is_held = time.monotonic(), self.clocks, self.scheduler.holds_bulk
        clocks.full.set(is_full, now)
        clocks.held.set(is_held, now)
        clocks.pace.busy.set(bool(self.running), now)
        has_bulk = clocks.started[True] > clocks.ended[True] or (self.scheduler.waiting(bulk=True) > 0 and not is_held)
        clocks.bulk_pace.busy.set(has_bulk, now)

    def _explain_wait(self, ticket: Ticket[Item, Outcome], now: float) -> None:
        """Notes what the ticket waited for. /stats/requests needs the seconds, and only a trace the pages ahead."""
        waits, queued = ticket.spans.waits.seconds, ticket.clocks_when_queued
        waits["queue_place"] = (queued.now if queued else now) - ticket.arrived
        if queued:
            waits.update(self.clocks.waits_since(queued, now, ticket.window, ticket.bulk))
        if ticket.spans.is_recording:
            ahead = self.clocks.ahead_since(ticket.clocks_on_arrival, now)
            ticket.spans.note({"class": class_name(ticket.bulk), "options": options_name(ticket.key)})
            ticket.spans.note({f"pages_ahead.{class_name(bulk)}": ahead[bulk] for bulk in (False, True)})

    def _room(self) -> Room:
        room = Room(*self._engine.room())
        return Room(min(room.items, 1 - len(self.running))) if self.one_at_a_time else room

    def _queue_held_back(self) -> None:
        for held in self._held_back.values():
            for ticket in takewhile(self.scheduler.add, held.in_turn()):
                held.take(ticket)
                ticket.clocks_when_queued = self.clocks.snapshot(time.monotonic())
                ticket.spans.queued()

    def _start(self, departure: Departure) -> None:
        tickets = cast(list[Ticket[Item, Outcome]], departure.entries)
        self._queue_held_back()
        now = time.monotonic()
        record = BatchRecord(
            batch_id=next(self._batch_ids),
            options=tickets[0].key,
            reason=departure.reason,
            bulk=tickets[0].bulk,
            left_at=now,
            in_flight=len(self.running) + len(tickets),
            waiting=self.waiting,
            members=[
                Member(ticket.request_id, ticket.page, now - ticket.arrived, ticket.spans.team) for ticket in tickets
            ],
        )
        for ticket in tickets:
            ticket.batch = record
            ticket.on_leaving_queue()
            self._explain_wait(ticket, now)
        self.clocks.started[record.bulk] += len(tickets)
        span = BatchSpan(record, [ticket.spans for ticket in tickets])
        work: Mapping[Item, Awaitable[Outcome]] = {}
        error: Exception = LookupError("the engine left this item out of its batch")
        try:
            work = self._engine.run([ticket.item for ticket in tickets])
        except Exception as raised:
            error = raised
        for ticket, member in zip(tickets, record.members, strict=True):
            self.running.add(ticket)
            ticket.task = asyncio.create_task(self._process(ticket, work.get(ticket.item) or _raise(error)))
            ticket.task.add_done_callback(partial(self._finish, ticket, member, span))

    async def _process(self, ticket: Ticket[Item, Outcome], work: Awaitable[Outcome]) -> Outcome:
        with ticket.spans.as_parent():
            return await work

    def _finish(
        self, ticket: Ticket[Item, Outcome], member: Member, span: BatchSpan, task: asyncio.Task[Outcome]
    ) -> None:
        self.running.remove(ticket)
        self.clocks.ended[ticket.bulk] += 1
        self.wake()
        record = span.record
        member.process_seconds = ticket.process_seconds = time.monotonic() - record.left_at
        if task.cancelled():
            member.error = "cancelled"
            ticket.outcome.cancel()
        elif error := task.exception():
            member.error = _code_of(error)
            if not ticket.outcome.done():
                ticket.outcome.set_exception(error)
        else:
            member.error, member.tokens, attributes, member.status = self._describe(task.result()) or Ending()
            ticket.spans.note(attributes or {})
            self.clocks.pace.count(time.monotonic())
            if ticket.bulk:
                self.clocks.bulk_pace.count(time.monotonic())
            if member.error is None:
                self.forecast.learn(ticket.cost, ticket.process_seconds, record.left_at)
            if not ticket.outcome.done():
                ticket.outcome.set_result(task.result())
        ticket.spans.answered(member.error)
        if all(member.process_seconds is not None for member in record.members):
            span.end()
            self._on_batch(record)

    def _fail_all_queued(self, error: Exception) -> None:
        queued = [*self.scheduler.entries(bulk=False), *self.scheduler.entries(bulk=True)]
        for ticket in cast(list[Ticket[Item, Outcome]], queued):
            self.scheduler.remove(ticket)
            ticket.spans.answered(_code_of(error))
            if not ticket.outcome.done():
                ticket.outcome.set_exception(error)
        self._queue_held_back()
        if self.waiting:
            self.wake()

    def _withdraw_if_cancelled(self, ticket: Ticket[Item, Outcome], outcome: asyncio.Future[Any]) -> None:
        if not outcome.cancelled():
            return
        if ticket.task is not None:
            # After the task's first step, or the engine's own clean-up would never run.
            asyncio.get_running_loop().call_soon(ticket.task.cancel)
            return
        if ticket in self._held_back[ticket.bulk]:
            self._held_back[ticket.bulk].remove(ticket)
        elif ticket in self.scheduler:
            self.scheduler.remove(ticket)
            self._queue_held_back()
            self.wake()
        self._explain_wait(ticket, time.monotonic())
        ticket.spans.answered("cancelled")


async def _raise(error: Exception) -> Any:
    raise error


def _code_of(error: BaseException) -> str:
    return str(getattr(error, "code", "internal_error"))
