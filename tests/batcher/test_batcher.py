import asyncio
import logging
import math

import pytest

from ocrmill.batcher.batcher import Batcher, QueueFull, Ticket
from ocrmill.batcher.forecast import Forecast
from ocrmill.batcher.scheduler import Scheduler
from ocrmill.batcher.slots import Slots
from ocrmill.timing.requests import SlowRequests
from tests.support.running import until


class Seats:
    def __init__(self, count):
        self.count, self.running = count, {}

    def room(self):
        return self.count - len(self.running), math.inf

    def run(self, batch):
        self.running |= {item: asyncio.Future() for item in batch}
        return {item: self._work(item) for item in reversed(batch)}

    async def _work(self, item):
        try:
            return await self.running[item]
        finally:
            del self.running[item]


def put(batcher, *items, refusable=False):
    tickets = [Ticket(item=item, key="k", request_id=item) for item in items]
    for ticket in tickets:
        batcher.put(ticket, refusable)
    return tickets


async def test_each_caller_is_answered_and_its_seat_refilled_without_waiting_for_batch_mates():
    engine = Seats(2)
    slow, quick, waiting = put(Batcher(engine, Scheduler(8, 8)), "slow", "quick", "waiting")
    await until(lambda: engine.running)
    engine.running["quick"].set_result("QUICK")
    assert await quick.outcome == "QUICK"
    await until(lambda: "waiting" in engine.running)
    assert not slow.outcome.done() and quick.batch is slow.batch is not waiting.batch


async def test_one_error_does_not_fail_its_neighbours():
    engine = Seats(2)
    bad, good = put(Batcher(engine, Scheduler(8, 8)), "bad", "good")
    await until(lambda: engine.running)
    engine.running["bad"].set_exception(ValueError("bad"))
    engine.running["good"].set_result("GOOD")
    with pytest.raises(ValueError, match="bad"):
        await bad.outcome
    assert await good.outcome == "GOOD"


async def test_a_page_on_which_the_engine_raises_counts_once_in_its_request():
    engine, slow_requests = Seats(1), SlowRequests()
    with slow_requests.timing("request", None):
        (bad,) = put(Batcher(engine, Scheduler(8, 8)), "bad")
        await until(lambda: engine.running)
        engine.running["bad"].set_exception(ValueError("bad"))
        with pytest.raises(ValueError, match="bad"):
            await bad.outcome
    assert [times.pages for times in slow_requests.of("")] == [1]


async def test_a_full_queue_refuses_newcomers_and_keeps_its_places_for_those_who_wait():
    engine = Seats(0)
    batcher = Batcher(engine, Scheduler(8, 1))
    first, held_back = put(batcher, "first", "held back")
    first.outcome.cancel()
    await until(lambda: held_back in batcher.scheduler)
    with pytest.raises(QueueFull):
        put(batcher, "new", refusable=True)


@pytest.mark.parametrize("turns_of_the_loop", range(5))
async def test_cancelling_at_any_moment_gives_the_room_back(turns_of_the_loop):
    engine = Seats(1)
    leaver, _ = put(Batcher(engine, Scheduler(1, 8)), "leaver", "next")
    for _ in range(turns_of_the_loop):
        await asyncio.sleep(0)
    leaver.outcome.cancel()
    await until(lambda: list(engine.running) == ["next"])


@pytest.mark.parametrize(
    "method, fault", [("run", lambda batch: 1 / 0), ("run", lambda batch: {}), ("room", lambda: 1 / 0)]
)
async def test_a_broken_engine_fails_its_pages_and_the_batcher_goes_on(method, fault):
    engine = Seats(1)
    batcher = Batcher(engine, Scheduler(8, 8))
    setattr(engine, method, fault)
    with pytest.raises((ZeroDivisionError, LookupError)):
        await put(batcher, "lost")[0].outcome
    delattr(engine, method)
    (ticket,) = put(batcher, "fine")
    await until(lambda: engine.running)
    engine.running["fine"].set_result("FINE")
    assert await ticket.outcome == "FINE"


async def test_broken_observers_logs_and_exporters_stop_nothing(spans, monkeypatch):
    def broken(*_):
        raise OSError("disk full")

    monkeypatch.setattr(spans, "export", broken)
    monkeypatch.setattr(logging.Logger, "handle", broken)
    engine = Seats(1)
    for ticket in put(Batcher(engine, Scheduler(1, 8), broken, broken), "a", "b"):
        await until(lambda: ticket.item in engine.running)  # noqa: B023
        engine.running[ticket.item].set_result(1)
        assert await ticket.outcome == 1


def test_the_forecast_divides_a_backlog_by_the_pages_in_flight():
    forecast = Forecast()
    forecast.learn(cost=1, seconds=2, started_at=0)
    assert forecast.seconds(0.25) == 0.5
    assert forecast.seconds_to_clear([1] * 7, [1] * 4) == 4


async def test_only_idle_slots_are_reclaimed_and_a_stale_release_frees_nothing():
    slots, reclaimed = Slots(2, idle_seconds=0), asyncio.Event()
    busy = slots.take(pytest.fail)
    busy.set_idle(False)
    idle = slots.take(reclaimed.set)
    assert slots.take(print) is None
    await reclaimed.wait()
    newer = slots.take(print)
    idle.release()
    assert slots.held == {busy, newer} and slots.free == 0
