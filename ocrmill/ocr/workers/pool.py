"""A set of workers, lent one at a time."""

import asyncio
import math
import os
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import psutil

from ocrmill.ocr.workers.worker import Arguments, Returned, Worker, WorkerLimits
from ocrmill.timing.waits import waiting_for

_MEMORY_PER_WORKER = 800 * 2**20
_BULK_TURN = 10  # With both classes waiting, every tenth call is bulk work's.


class WorkerPool:
    """Lends workers. A worker's process starts on its first call, or on `start`."""

    def __init__(self, size: int, limits: WorkerLimits, warm_up: Callable[[], object] = os.getpid) -> None:
        self._workers = [Worker(limits, warm_up) for _ in range(size)]
        self._idle = self._workers[::-1]
        self._waiters: dict[bool, deque[asyncio.Future[Worker]]] = {False: deque(), True: deque()}
        self._handovers = 0

    @property
    def size(self) -> int:
        return len(self._workers)

    @property
    def idle(self) -> int:
        return len(self._idle)

    @property
    def waiting(self) -> int:
        return sum(map(len, self._waiters.values()))

    async def start(self) -> None:
        await start_all(*(worker.start() for worker in self._workers))

    async def close(self) -> None:
        await asyncio.gather(*(worker.close() for worker in self._workers))

    def take(self) -> Worker:
        """Takes an idle worker, which there must be. It is the one used last, for that is sure to be running."""
        return self._idle.pop()

    def give_back(self, worker: Worker) -> None:
        self._handovers += 1
        bulk_first = self._handovers % _BULK_TURN == 0
        for waiters in (self._waiters[bulk_first], self._waiters[not bulk_first]):
            while waiters:
                if not (waiter := waiters.popleft()).done():
                    waiter.set_result(worker)
                    return
        self._idle.append(worker)

    async def call(
        self, function: Callable[[*Arguments], Returned], *arguments: *Arguments, bulk: bool = False
    ) -> Returned:
        worker = self.take() if self._idle else await self._wait_for_one(bulk)
        try:
            return await worker.call(function, *arguments)
        finally:
            self.give_back(worker)

    async def _wait_for_one(self, bulk: bool) -> Worker:
        waiter: asyncio.Future[Worker] = asyncio.Future()
        self._waiters[bulk].append(waiter)
        try:
            with waiting_for("worker"):
                return await waiter
        except asyncio.CancelledError:
            if not waiter.cancelled():  # It was handed over just as the caller left.
                self.give_back(waiter.result())
            raise


async def start_all(*starts: Awaitable[None]) -> None:
    """Raises the first failure, but only once all have ended, so that each can then be closed."""
    for failure in filter(None, await asyncio.gather(*starts, return_exceptions=True)):
        raise failure


def affordable_workers(cgroups: Path = Path("/sys/fs/cgroup")) -> int:
    """Counts the workers that the cores and the memory allow, a container's limits included."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    memory = psutil.virtual_memory().total
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # The file is absent, or says "max".
            quota, period = map(int, " ".join((cgroups / name).read_text() for name in files).split())
            cores = min(cores, math.ceil(quota / period)) if quota > 0 else cores
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            memory = min(memory, int((cgroups / name).read_text()))
    return max(1, min(cores, int(memory // _MEMORY_PER_WORKER) - 1))  # One share is the parent's.
