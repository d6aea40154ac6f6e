"""Work on the disk that must not be left running when its caller is cancelled."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

Result = TypeVar("Result")


async def in_thread(work: Callable[[], Result]) -> Result:
    """Runs work in a thread. A cancellation waits for it to end, for whoever cancelled may next undo it."""
    running = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        while not running.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([running])
        _ = running.cancelled() or running.exception()  # Nobody is left to hear of it.
        raise
