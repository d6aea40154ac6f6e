"""Feeds the files of unfinished jobs to the service. Tenants each have their own places; jobs take turns."""

import asyncio
import contextvars
import logging
from collections import Counter, deque
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from ocrmill.app.jobs.job import Job
from ocrmill.app.service import Service

_RETRY_SECONDS = 5

log = logging.getLogger(__name__)


@dataclass
class _Active:
    job: Job
    unstarted: deque[int]
    tasks: set[asyncio.Task[None]] = field(default_factory=set)
    has_started: bool = False


class Runner:
    def __init__(
        self,
        service: Service,
        read_file: Callable[[Job, int], Coroutine[Any, Any, None]],
        finish_job: Callable[[Job], Coroutine[Any, Any, None]],
    ) -> None:
        self._service, self._read_file, self._finish_job = service, read_file, finish_job
        self._active: dict[str, _Active] = {}
        self._turns: dict[str, deque[_Active]] = {}
        self._open_files: Counter[str] = Counter()

    def has_started(self, job_id: str) -> bool:
        return job_id in self._active and self._active[job_id].has_started

    @property
    def tasks(self) -> set[asyncio.Task[None]]:
        return {task for active in self._active.values() for task in active.tasks}

    def add(self, job: Job) -> None:
        self._active[job.id] = active = _Active(job, deque(range(len(job.files))))
        self._turns.setdefault(job.tenant, deque()).append(active)
        self.fill()

    async def cancel(self, job_id: str) -> None:
        if active := self._active.pop(job_id, None):
            active.unstarted.clear()
            for task in active.tasks:
                task.cancel()
            await asyncio.gather(*active.tasks, return_exceptions=True)

    def fill(self) -> None:
        for tenant, turns in self._turns.items():
            while turns and self._open_files[tenant] < self._service.files_at_once and not self._service.is_draining:
                active = turns.popleft()
                if active.unstarted:
                    self._start(active, active.unstarted.popleft())
                if active.unstarted:
                    turns.append(active)

    def _start(self, active: _Active, position: int) -> None:
        def on_end(task: asyncio.Task[None]) -> None:
            active.tasks.discard(task)
            self._open_files[active.job.tenant] -= 1
            if not (active.tasks or active.unstarted or task.cancelled() or self._service.is_draining):
                active.tasks.add(asyncio.create_task(self._finish(active)))
            self.fill()

        active.has_started = True
        self._open_files[active.job.tenant] += 1
        work = self._until_done(lambda: self._read_file(active.job, position))
        task = asyncio.create_task(work, context=contextvars.Context())  # not the trace of whoever woke us
        active.tasks.add(task)
        task.add_done_callback(on_end)

    async def _finish(self, active: _Active) -> None:
        await self._until_done(lambda: self._finish_job(active.job))
        if self._active.get(active.job.id) is active:
            del self._active[active.job.id]

    async def _until_done(self, step: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Accepted work is never dropped: a full disk, say, is waited out."""
        while True:
            try:
                return await step()
            except Exception as error:
                if self._service.is_draining:
                    return None
                log.error("A job is held up, and tries again in %d s: %s", _RETRY_SECONDS, error)
                await asyncio.sleep(_RETRY_SECONDS)
