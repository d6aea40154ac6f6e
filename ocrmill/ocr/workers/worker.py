"""The parent's handle on one worker process. It replaces a process that dies, hangs or swells."""

import asyncio
import contextlib
import logging
import os
import pickle
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, TypeVarTuple, cast

import psutil

from ocrmill.ocr import EngineUnavailable, OcrmillError, shutting_down
from ocrmill.ocr.workers.child import HEADER_BYTES, encode_message
from ocrmill.timing.spans import record_stages
from ocrmill.timing.waits import note_wait

Arguments = TypeVarTuple("Arguments")
Returned = TypeVar("Returned")

_WATCH_SECONDS, _WATCH_PROGRAMS_SECONDS = 0.05, 0.25
_START_SECONDS = 300
_EXIT_SECONDS = 1
# Tesseract heeds only OpenMP's limit, which is read once, when the first library that uses OpenMP is loaded.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
# Left alone, glibc gives a page's arrays back to the system, and the next page faults them in again. These are the
# highest values that it would choose for itself.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20)}
# The networks sweep hundreds of megabytes. Many systems give huge pages only when asked, which glibc does from 2.35 on.
_HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
# ONNX Runtime reports its use to Microsoft from its import on, before any call can turn that off.
WORKER_ENVIRONMENT = _ONE_THREAD | _KEEP_FREED_MEMORY | _HUGE_PAGES | {"ORT_DISABLE_TELEMETRY": "1"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WorkerLimits:
    seconds: float = 600
    memory_bytes: int = 1400 * 2**20
    grace_seconds: float | None = None  # A call that is cancelled is killed after this, if it is set.
    starts_programs: bool = False  # They count towards its memory, and end with it. Looking for them takes time.


class _WorkerLost(OcrmillError):
    pass


def _crash(status: int | None) -> _WorkerLost:
    if status == -signal.SIGKILL:
        return _WorkerLost(
            "worker_crashed",
            "The worker process that read this was killed, as happens when the machine is out of memory. "
            "Lower --workers or add memory, and try again.",
        )
    return _WorkerLost(
        "worker_crashed",
        f"Reading this ended its worker process (status {status}). "
        "The file is probably damaged: export or scan it again.",
    )


async def start_process() -> asyncio.subprocess.Process:
    """Starts a worker process, which takes calls on its standard input and answers on its standard output."""
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "ocrmill.ocr.workers.child", str(os.getpid())),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env=os.environ | WORKER_ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        start_new_session=True,
        limit=2**22,
    )


class Worker:
    """Runs functions in a child process. `multiprocessing` would fork, or run the user's script again in each child."""

    def __init__(self, limits: WorkerLimits, warm_up: Callable[[], object]) -> None:
        self._limits, self._warm_up = limits, warm_up
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()
        self._closed = False

    async def start(self) -> None:
        await self.call(os.getpid)

    async def call(self, function: Callable[[*Arguments], Returned], *arguments: *Arguments) -> Returned:
        """Calls a function in the worker.

        Calls are served in order. One that is cancelled keeps the worker until it has ended or been killed.
        """
        asked_at = time.monotonic()
        async with self._turn:
            note_wait("worker", asked_at, time.monotonic())
            attempts = asyncio.ensure_future(self._call_twice_at_most(encode_message((function, arguments))))
            try:
                return cast(Returned, await asyncio.shield(attempts))
            except asyncio.CancelledError:
                ending = asyncio.ensure_future(self._end(attempts))
                while not ending.done():
                    with contextlib.suppress(asyncio.CancelledError):  # A deadline may follow a disconnect.
                        await asyncio.wait([ending])
                raise

    async def close(self) -> None:
        self._closed = True
        await self._kill()
        async with self._turn:
            await self._kill()

    async def _end(self, attempts: asyncio.Future[Any]) -> None:
        await asyncio.wait([attempts], timeout=self._limits.grace_seconds)
        if attempts.cancel():
            await asyncio.wait([attempts])
            await self._kill()
        _ = attempts.cancelled() or attempts.exception()  # Nobody is left to hear of it.

    async def _call_twice_at_most(self, request: bytes) -> Any:
        await self._ensure_running()
        try:
            return await self._exchange(request, self._limits.seconds)
        except _WorkerLost as lost:
            if lost.code == "page_timeout":  # A second try would double the limit.
                raise
            log.warning("A worker was lost (%s). Its page is tried once more in a new one", lost.code)
        await self._ensure_running()
        return await self._exchange(request, self._limits.seconds)

    async def _ensure_running(self) -> None:
        for attempts_left in (2, 1, 0):
            if self._closed:
                raise shutting_down()
            if self._process is not None and self._process.returncode is None:
                return
            self._process = await start_process()
            try:
                await self._exchange(encode_message((self._warm_up, ())), _START_SECONDS)
            except OcrmillError as error:
                await self._kill()
                if error.code == "bad_settings":
                    raise
                if not attempts_left:
                    raise EngineUnavailable.because(f"A worker process cannot start. {error}") from error
            else:
                return

    async def _exchange(self, request: bytes, seconds: float) -> Any:
        process = self._process
        assert process and process.stdin and process.stdout
        watchdog = _Watchdog(process, seconds, self._limits)
        try:
            process.stdin.write(request)
            size = int.from_bytes(await process.stdout.readexactly(HEADER_BYTES))
            answer, stages = pickle.loads(await process.stdout.readexactly(size))
        except (asyncio.IncompleteReadError, OSError, RuntimeError):  # The last is uvloop's closed pipe.
            with contextlib.suppress(TimeoutError):  # Our own kill would hide the status that it ends with.
                await asyncio.wait_for(process.wait(), _EXIT_SECONDS)
            await self._kill()
            raise shutting_down() if self._closed else (watchdog.verdict or _crash(process.returncode)) from None
        finally:
            watchdog.stop()
        record_stages(stages)
        if isinstance(answer, OcrmillError):
            for frames in getattr(answer, "__notes__", ()):
                log.error("A worker met a fault. Traceback (most recent call last):\n%s", frames)
            raise answer
        return answer

    async def _kill(self) -> None:
        if (process := self._process) is not None:
            with contextlib.suppress(ProcessLookupError):
                _kill_all(process, self._limits)
            await process.wait()


def _programs_of(process: asyncio.subprocess.Process, limits: WorkerLimits) -> list[psutil.Process]:
    with contextlib.suppress(psutil.Error):
        if limits.starts_programs and process.returncode is None:
            return psutil.Process(process.pid).children(recursive=True)
    return []


def _kill_all(process: asyncio.subprocess.Process, limits: WorkerLimits) -> None:
    programs = _programs_of(process, limits)
    process.kill()
    for program in programs:
        with contextlib.suppress(psutil.Error):
            program.kill()


class _Watchdog:
    """Kills a process that runs past its time or its memory, and remembers why."""

    def __init__(self, process: asyncio.subprocess.Process, seconds: float, limits: WorkerLimits) -> None:
        self.verdict: _WorkerLost | None = None
        self._process, self._seconds, self._limits = process, seconds, limits
        self._pause = _WATCH_PROGRAMS_SECONDS if limits.starts_programs else _WATCH_SECONDS
        self._loop = asyncio.get_running_loop()
        self._deadline = self._loop.time() + seconds
        self._timer = self._loop.call_later(self._pause, self._look)

    def stop(self) -> None:
        self._timer.cancel()

    @cached_property
    def _usage(self) -> psutil.Process:
        """Keeps the handle, which costs more to make than a look at the memory does."""
        return psutil.Process(self._process.pid)

    def _memory_bytes(self) -> int:
        total = 0
        for each in (self._usage, *_programs_of(self._process, self._limits)):
            with contextlib.suppress(psutil.Error):  # It has just ended.
                total += each.memory_info().rss
        return total

    def _look(self) -> None:
        with contextlib.suppress(psutil.Error, ProcessLookupError):
            if self._loop.time() > self._deadline:
                self.verdict = _WorkerLost(
                    "page_timeout", f"Reading this took over {self._seconds:g} s. Raise --page-timeout-seconds."
                )
            elif self._memory_bytes() > self._limits.memory_bytes:
                self.verdict = _WorkerLost(
                    "too_many_pixels",
                    f"Reading this needs over {self._limits.memory_bytes >> 20} MB. "
                    "Make it smaller, or raise --worker-memory-mb.",
                )
            if self.verdict:
                _kill_all(self._process, self._limits)
            else:
                self._timer = self._loop.call_later(self._pause, self._look)
