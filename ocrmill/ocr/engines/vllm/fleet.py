"""The replicas together: which gets a request, what is retried, and which are healthy."""

import asyncio
import logging
import random
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import aiohttp

from ocrmill.ocr import EngineUnavailable, OcrmillError
from ocrmill.ocr.engines.blame import Blame
from ocrmill.ocr.engines.vllm.replica import PROBE_SECONDS, TURNED_AWAY, Replica, Unreachable, is_about_context
from ocrmill.ocr.engines.vllm.request_body import SpooledPrompt
from ocrmill.ocr.engines.vllm.served_model import ServedModel
from ocrmill.ocr.engines.vllm.stream import Refusal
from ocrmill.ocr.families.family import Reply
from ocrmill.timing.waits import waiting_for

_ATTEMPTS = 5
_MAX_BACKOFF_SECONDS = 10
_MEASURE_SECONDS = 0.25
_MIN_FIRST_PROBE_SECONDS = 3  # Even a run that will not wait must give a healthy server the time to answer.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FleetConfig:
    urls: tuple[str, ...] = ()
    api_key: str | None = field(default=None, repr=False)
    model: str | None = None
    max_in_flight: int | None = None
    stall_seconds: float = 300
    wait_seconds: float = PROBE_SECONDS  # The start is not held up for longer by a server that is silent.
    probe_seconds: float = 1.0
    backoff_seconds: float = 0.25


class Fleet:
    """Spreads requests over the replicas, and watches their health and load.

    `accept` raises for a model that cannot be used. `on_change` hears of new limits and health.
    `is_full` tells whether the engine has as many pages as its limits allow.
    """

    def __init__(
        self,
        config: FleetConfig,
        accept: Callable[[ServedModel], None],
        on_change: Callable[[], None],
        is_full: Callable[[], bool],
    ) -> None:
        self._config, self._accept, self._on_change, self._is_full = config, accept, on_change, is_full
        self._session = aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {config.api_key}"} if config.api_key else {},
            # Below uvicorn's 5 s, so that a request never meets a connection as vLLM closes it.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=3),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=10),
        )
        self.replicas = [Replica(url, self._session, config.max_in_flight) for url in config.urls]
        self._seat_waiters: dict[asyncio.Future[None], bool] = {}
        self._watchers: list[asyncio.Task[None]] = []
        self._blame = Blame()

    async def start(self) -> None:
        await self.check(min(PROBE_SECONDS, max(_MIN_FIRST_PROBE_SECONDS, self._config.wait_seconds)))
        watches = (self._watch_health, self._watch_load)
        self._watchers = [asyncio.create_task(watch(replica)) for replica in self.replicas for watch in watches]

    async def check(self, seconds: float = PROBE_SECONDS) -> bool:
        """Tells whether any replica is ready. One that is down may come up later; one that is up and wrong raises."""
        for error in await asyncio.gather(*(self._probe(replica, seconds) for replica in self.replicas)):
            if isinstance(error, OcrmillError):
                raise error
        return bool(self.healthy)

    async def close(self) -> None:
        for watcher in self._watchers:
            watcher.cancel()
        await asyncio.gather(*self._watchers, return_exceptions=True)
        await self._session.close()

    @property
    def healthy(self) -> list[Replica]:
        return [replica for replica in self.replicas if replica.unavailable_reason is None]

    @property
    def unavailable_reason(self) -> str | None:
        return None if self.healthy else " ".join(replica.unavailable_reason or "" for replica in self.replicas)

    async def generate(self, prompt: SpooledPrompt, fields: dict[str, Any], bulk: bool, patience: int) -> Reply:
        """Gets one reply, and retries on another replica or after a pause. For `patience`, see `is_looping`."""
        failed_on: set[Replica] = set()
        attempt = 0
        while attempt < _ATTEMPTS:
            refusal = None
            async with self._seat(bulk, failed_on) as replica:
                if replica:
                    try:
                        reply = await replica.generate(prompt, fields, bulk, patience)
                        self._blame.refusals_in_a_row = 0
                        replica.limit.answered()
                        return reply
                    except Unreachable as error:
                        self._set_unavailable(replica, str(error))
                    except Refusal as raised:
                        _raise_if_final(raised)
                        refusal = raised
                        if refusal.status in TURNED_AWAY and replica.open_requests:
                            # It is full of our own pages, so this one waits for a seat, and that is no failure.
                            replica.limit.turned_away(accepted=replica.open_requests)
                            continue
                        failed_on.add(replica)
                        replica.is_suspect |= refusal.status != 429
            has_untried_replica = any(other not in failed_on for other in self.healthy)
            if attempt < _ATTEMPTS - 1 and not has_untried_replica:
                backoff = self._config.backoff_seconds * 2**attempt * random.uniform(0.8, 1.2)
                await asyncio.sleep(min(max(backoff, refusal.retry_after if refusal else 0), _MAX_BACKOFF_SECONDS))
            attempt += 1
        if replica is None or refusal is None or await self._probe(replica):
            raise EngineUnavailable.because(self.unavailable_reason or "vLLM keeps dropping out. See its log.")
        message = f"vLLM at {replica.name} failed {_ATTEMPTS} times ({refusal}). See its log."
        raise await self._blame.for_refusal(message, refusal.status in TURNED_AWAY, replica.reads_images)

    @asynccontextmanager
    async def _seat(self, bulk: bool, failed_on: set[Replica]) -> AsyncIterator[Replica | None]:
        """Takes a seat on the least loaded healthy replica. Yields None if there is no healthy one."""
        while self.healthy and not (free := [r for r in self.healthy if r.seats_taken < r.limit.value]):
            waiter: asyncio.Future[None] = asyncio.Future()
            self._seat_waiters[waiter] = bulk
            with waiting_for("slot"):
                await waiter
        if not self.healthy:
            yield None
            return
        replica = min(free, key=lambda r: (r in failed_on, r.seats_taken / r.limit.value))
        replica.seats_taken += 1
        try:
            yield replica
        finally:
            replica.seats_taken -= 1
            self._wake_seat_waiters()

    def _wake_seat_waiters(self) -> None:
        waiters, self._seat_waiters = self._seat_waiters, {}
        for waiter in sorted(waiters, key=waiters.__getitem__):  # Interactive work is woken first.
            if not waiter.done():
                waiter.set_result(None)

    async def _probe(self, replica: Replica, seconds: float = PROBE_SECONDS) -> Exception | None:
        """Updates a replica's health, and returns what is wrong with it, if anything."""
        try:
            await replica.probe(self._config.model, self._accept, seconds)
        except (Unreachable, OcrmillError) as error:
            self._set_unavailable(replica, str(error))
            return error
        self._set_unavailable(replica, None)
        return None

    def _set_unavailable(self, replica: Replica, unavailable_reason: str | None) -> None:
        if unavailable_reason != replica.unavailable_reason and self._watchers:
            log.warning("%s", unavailable_reason or f"vLLM at {replica.name} is ready.")
        replica.unavailable_reason = unavailable_reason
        self._wake_seat_waiters()
        self._on_change()

    async def _watch_health(self, replica: Replica) -> None:
        while True:
            await asyncio.sleep(self._config.probe_seconds)
            await self._probe(replica)

    async def _watch_load(self, replica: Replica) -> None:
        while True:
            await asyncio.sleep(min(_MEASURE_SECONDS, self._config.probe_seconds))
            if not replica.seats_taken:
                replica.gauges = dict.fromkeys(replica.gauges, 0)
            elif time.monotonic() - replica.heard_at > self._config.stall_seconds:
                self._abort_stalled(replica)
            else:
                await replica.measure_load(self._is_full() or bool(self._seat_waiters))  # A page may need many seats.
                self._wake_seat_waiters()
                self._on_change()

    def _abort_stalled(self, replica: Replica) -> None:
        replica.is_suspect = True
        self._set_unavailable(
            replica, f"vLLM at {replica.name} has generated nothing for {self._config.stall_seconds:g} s. See its log."
        )
        replica.abort_requests()


def _raise_if_final(refusal: Refusal) -> None:
    """Raises if it is the request that is wrong, for no retry would mend that."""
    if is_about_context(refusal):
        raise OcrmillError(
            "context_too_short",
            f"The page does not fit vLLM's context. Start it with a larger --max-model-len. It said: {refusal}",
        )
    if refusal.status in (400, 413, 422):
        raise OcrmillError("engine_error", f"vLLM refused the page ({refusal}).")
