"""Reads unfinished jobs to their end. Each tenant has its own places, in which its jobs take turns."""

import asyncio
import contextvars
import logging
import math
from collections import defaultdict
from collections.abc import Callable, Coroutine
from functools import partial
from itertools import takewhile
from typing import Any

from ocrmill.app.jobs.folder import JobFolder, password_file
from ocrmill.app.jobs.followers import Followers
from ocrmill.app.jobs.results import JobResults
from ocrmill.app.service import Feeder, Service
from ocrmill.app.store import DataFolder, Job
from ocrmill.ocr import OcrmillError, Page
from ocrmill.timing.spans import new_trace, parent_from

_RETRY_SECONDS = 5

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, service: Service, data: DataFolder, results: JobResults, followers: Followers) -> None:
        self.tasks: dict[str, asyncio.Task[None]] = {}
        self.started: set[str] = set()
        self._service, self._data, self._results, self._followers = service, data, results, followers
        self._feeders: dict[str, Feeder] = defaultdict(lambda: Feeder(lambda: service.files_at_once))

    def add(self, job: Job) -> None:
        # An empty context keeps the job out of the trace of whoever added it.
        self.tasks[job.id] = task = asyncio.create_task(self._run(job), context=contextvars.Context())
        task.add_done_callback(lambda _: self.tasks.pop(job.id))
        task.add_done_callback(lambda _: self.started.discard(job.id))

    async def cancel(self, job_id: str) -> None:
        if task := self.tasks.get(job_id):
            task.cancel()
            await asyncio.wait([task])

    async def _run(self, job: Job) -> None:
        async with asyncio.TaskGroup() as group:
            for position in takewhile(lambda _: not self._service.is_draining, range(len(job.files))):
                read_file = partial(self._until_done, partial(self._read_file, job, position))
                await self._feeders[job.tenant].start(group, read_file)
                self.started.add(job.id)
        if not self._service.is_draining:
            await self._until_done(partial(asyncio.to_thread, self._data.store.jobs.finish, job.id))
            log.info("Job %s is done: %d page(s)", job.id, job.pages_total)
            self._followers.wake(job.id)

    async def _read_file(self, job: Job, position: int) -> None:
        folder, pages, result_key = JobFolder(self._data, job), self._data.store.pages, job.result_key(position)
        request, on_saved = folder.request(position), partial(self._followers.wake, job.id)
        if error := job.files[position].error:
            page = Page(number=1, status="failed", engine=self._service.engine.page_engine, error=error)
            await asyncio.to_thread(pages.save, result_key, page, job.id)
            return on_saved()
        read = partial(self._service.read_with_retry, wait_seconds=math.inf)
        with new_trace(
            "job_file", job.request_id, link=parent_from(job.traceparent), job_id=job.id, file_index=position
        ):
            await pages.read_missing(result_key, request, read, on_saved, job.id)
            if request.source.password and job.format == "pdf":  # It cannot be made once the password is gone.
                try:
                    await self._results.export(job, position, "pdf", folder.prepared_pdf(position))
                except OcrmillError as raised:
                    if raised.http_status >= 500:
                        raise
        return password_file(folder.path, position).unlink(missing_ok=True)

    async def _until_done(self, step: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Repeats a step that fails, for accepted work is never dropped: a full disk, say, is waited out."""
        while not self._service.is_draining:
            try:
                return await step()
            except Exception as error:
                if not self._service.is_draining:
                    log.error("A job is held up, and tries again in %d s: %s", _RETRY_SECONDS, error)
                    await asyncio.sleep(_RETRY_SECONDS)
