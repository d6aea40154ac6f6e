"""Work in threads or in several tasks, which must not be left running when its caller is cancelled."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

Item = TypeVar("Item")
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


async def for_each(items: list[Item], work: Callable[[Item], Awaitable[Result]], at_once: int) -> list[Result]:
    """Does the work for each item, a few at once. The first error ends it all, and is raised as it is."""
    results: dict[int, Result] = {}
    waiting = enumerate(items)

    async def work_through() -> None:
        for index, item in waiting:
            results[index] = await work(item)

    tasks = [asyncio.create_task(work_through()) for _ in range(min(at_once, len(items)))]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    return [results[index] for index in range(len(items))]


@asynccontextmanager
async def in_background(*chores: Coroutine[Any, Any, object]) -> AsyncIterator[None]:
    """Runs chores that never end by themselves, for as long as the block does."""
    tasks = [asyncio.create_task(chore) for chore in chores]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
