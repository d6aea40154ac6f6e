"""Keeps a reader open on a loop in a thread of its own, so that scripts, notebooks and async code are served alike."""

import asyncio
import atexit
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, AsyncExitStack, contextmanager, suppress
from typing import Any, TypeVar

from ocrmill.app.readers.reader import Reader

Result = TypeVar("Result")


class BackgroundReader:
    """Opens its reader on first use, and again if it is used after `close`."""

    def __init__(self, open_reader: Callable[[], AbstractAsyncContextManager[Reader]]) -> None:
        self._open_reader, self._open = open_reader, AsyncExitStack()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()

    async def reader(self) -> Reader:
        return await asyncio.shield(asyncio.wrap_future(self._opening))

    def run(self, work: Coroutine[Any, Any, Result]) -> Future[Result]:
        return asyncio.run_coroutine_threadsafe(work, self._started_loop())

    def wait_for(self, work: Coroutine[Any, Any, Result]) -> Result:
        future = self.run(work)
        try:
            return future.result()
        finally:
            future.cancel()  # Ctrl-C ends the wait, and must end the work too.

    def iterate(self, pages: AsyncGenerator[Result, None]) -> Iterator[Result]:
        with self.closing(pages):
            while page := self.wait_for(next_of(pages)):
                yield page

    @contextmanager
    def closing(self, pages: AsyncGenerator[Result, None]) -> Iterator[None]:
        """Has the generator closed on its own loop once the caller leaves it."""

        async def close() -> None:
            with suppress(RuntimeError):  # It is still running, and the cancelled wait for its next page ends it.
                await pages.aclose()

        loop = self._started_loop()
        try:
            yield
        finally:
            if not loop.is_closed():
                asyncio.run_coroutine_threadsafe(close(), loop)

    def close(self) -> None:
        with self._lock:
            loop, self._loop = self._loop, None
        if loop is not None:
            atexit.unregister(self.close)
            try:
                self._opening.cancel()
                asyncio.run_coroutine_threadsafe(self._open.aclose(), loop).result()
            finally:
                loop.call_soon_threadsafe(self._closing.set)
                self._thread.join()

    def _started_loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                self._loop, self._closing = asyncio.new_event_loop(), asyncio.Event()
                self._opening = asyncio.run_coroutine_threadsafe(
                    self._open.enter_async_context(self._open_reader()), self._loop
                )
                self._thread = threading.Thread(target=self._run_loop, args=[self._loop], name="ocrmill", daemon=True)
                self._thread.start()
                atexit.register(self.close)
            return self._loop

    def _run_loop(self, loop: asyncio.AbstractEventLoop) -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(self._closing.wait())


async def next_of(pages: AsyncGenerator[Result, None]) -> Result | None:
    return await anext(pages, None)
