"""Background tasks that can be cancelled by their job's id."""

import asyncio
import contextvars
from collections.abc import Coroutine
from typing import Any


class JobTasks:
    """Holds one task for each job, until that task ends."""

    def __init__(self) -> None:
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def __len__(self) -> int:
        return len(self._tasks)

    def start(self, job_id: str, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        # An empty context keeps the task out of the trace of whoever started it.
        self._tasks[job_id] = task = asyncio.create_task(work, context=contextvars.Context())
        task.add_done_callback(lambda _: self._tasks.pop(job_id))
        return task

    async def cancel(self, job_id: str) -> bool:
        """Cancels the job's task and waits for its end. Tells whether there was one to cut short."""
        if not (task := self._tasks.get(job_id)):
            return False
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    async def cancel_all(self) -> None:
        await asyncio.gather(*map(self.cancel, self._tasks))
