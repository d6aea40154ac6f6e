"""Reads what a store still lacks of a file. This is what lets jobs and runs carry on at the page."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing

from ocrmill.app.jobs.store import Store
from ocrmill.ocr.results import Page


async def read_missing_pages(
    store: Store,
    reading: str,
    numbers: Sequence[int],
    read: Callable[[list[int]], AsyncGenerator[Page, None]],
    on_saved: Callable[[Page], None],
    job: str | None = None,
) -> dict[int, str]:
    """Returns the status of each of `numbers`."""
    statuses = await asyncio.to_thread(store.statuses, reading)
    if missing := [number for number in numbers if number not in statuses]:
        async with aclosing(read(missing)) as pages:
            async for page in pages:
                # Shielded, so that a page that has been read is kept even if the run is interrupted now.
                await asyncio.shield(asyncio.to_thread(store.save_page, reading, page, job))
                statuses[page.number] = page.status
                on_saved(page)
    return {number: statuses[number] for number in numbers}
