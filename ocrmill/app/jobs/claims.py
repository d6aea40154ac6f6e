"""The tasks that this server has claimed, and how many pages of each are still to be read."""

import asyncio
import contextvars
from collections import Counter
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass, field
from typing import Any

from ocrmill.app.store.tasks import Task

# Each tenant has places of its own, so that the batcher can let them take turns. A few more are for first pages.
Places = tuple[str, bool]


@dataclass(eq=False)
class Claim:
    task: Task
    places: Places
    pages_left: int
    work: asyncio.Task[bool] = field(init=False)  # It tells whether the task was done to its end.


class Claims:
    def __init__(self, on_progress: Callable[[], None]) -> None:
        self.running: dict[int, Claim] = {}
        self.done: dict[int, Task] = {}  # The store does not know that yet.
        self.pages_held: Counter[Places] = Counter()
        self._on_progress = on_progress

    def start(self, task: Task, places: Places, work: Callable[[Claim], Coroutine[Any, Any, bool]]) -> None:
        if task.id in self.running or task.id in self.done:  # It was lost in an outage, and has been claimed again.
            return
        self.running[task.id] = claim = Claim(task, places, len(task.unread))
        self.pages_held[places] += claim.pages_left
        # An empty context keeps the task out of the trace of whoever started it.
        claim.work = asyncio.create_task(work(claim), context=contextvars.Context())
        claim.work.add_done_callback(lambda _: self._end(claim))

    def count_page(self, claim: Claim) -> None:
        claim.pages_left -= 1
        self.pages_held[claim.places] -= 1
        self._on_progress()

    def pages_read(self) -> Counter[str]:
        """Counts, by job, the pages that are stored though their tasks are not yet removed."""
        counts: Counter[str] = Counter()
        for claim in self.running.values():
            counts[claim.task.job_id] += len(claim.task.numbers) - claim.pages_left
        for task in self.done.values():
            counts[task.job_id] += len(task.numbers)
        return counts

    async def cancel(self, ids: Iterable[int]) -> None:
        works = [self.running[id].work for id in ids]
        for work in works:
            work.cancel()
        await asyncio.gather(*works, return_exceptions=True)

    def _end(self, claim: Claim) -> None:
        del self.running[claim.task.id]
        self.pages_held[claim.places] -= claim.pages_left
        if not claim.work.cancelled() and claim.work.result():
            self.done[claim.task.id] = claim.task
        self._on_progress()
