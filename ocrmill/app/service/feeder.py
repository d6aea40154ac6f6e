"""Keeps as many files open as fill the engine, and no more."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any


class Feeder:
    """Starts files as places come free. Callers that share a feeder take turns, a file each."""

    def __init__(self, files_at_once: Callable[[], int]) -> None:
        self._files_at_once = files_at_once
        self._open: set[asyncio.Task[None]] = set()
        self._turn = asyncio.Lock()

    async def start(self, group: asyncio.TaskGroup, read_file: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Waits for a free place, and starts the file there."""
        async with self._turn:
            while len(self._open) >= self._files_at_once():
                await asyncio.wait(self._open, return_when=asyncio.FIRST_COMPLETED)
            task = group.create_task(read_file())
            self._open.add(task)
            task.add_done_callback(self._open.discard)
