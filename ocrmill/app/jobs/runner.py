"""Reads the pages of one task, and stores them."""

import asyncio
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, aclosing, contextmanager, suppress
from contextvars import Context
from dataclasses import replace
from functools import partial

from ocrmill.app.jobs.folder import FileGone, JobFolder
from ocrmill.app.jobs.holds import Holds
from ocrmill.app.jobs.results import JobResults
from ocrmill.app.service import Service
from ocrmill.app.store import Job, Storage
from ocrmill.app.store.tasks import Task
from ocrmill.app.teams import team_of
from ocrmill.ocr import OcrmillError, Page
from ocrmill.timing.spans import as_team, current_trace_id, new_trace, parent_from


class Runner:
    def __init__(self, service: Service, storage: Storage, results: JobResults, holds: Holds) -> None:
        self._service, self._storage, self._store = service, storage, storage.store
        self._results, self._holds = results, holds
        self._jobs: dict[str, tuple[tuple[str, str], Job]] = {}  # Each has the round and the tenant it was loaded for.
        self._loading = asyncio.Lock()
        self._traces: dict[tuple[str, int], tuple[Context, ExitStack]] = {}
        self._tasks_in_trace: Counter[tuple[str, int]] = Counter()

    def forget(self, job_id: str) -> None:
        self._jobs.pop(job_id, None)

    async def read(self, task: Task, unread: list[int], on_saved: Callable[[], None]) -> bool:
        """Takes each page out of `unread` as it is stored. Returns False if the job is gone."""
        if not (job := await self._job_of(task)):
            return False

        async def save(page: Page) -> None:
            key = job.result_key(task.position)
            await self._holds.write(partial(self._store.pages.save_in_round, key, page, task.round))
            unread.remove(page.number)
            on_saved()

        async def fail_all(error: OcrmillError) -> None:
            for number in list(unread):
                await save(Page.failed(number, self._service.engine.page_engine, error))

        if error := job.files[task.position].error:
            await fail_all(OcrmillError(error.code, error.message))
            return True

        async def read_pages() -> None:
            try:
                if unread:
                    await self._read_pages(job, task.position, list(unread), not is_first, save)
            except FileGone as error:
                await fail_all(error)
            await self._forget_password_if_read(job, task.position)

        is_first = (task.round, task.position) not in self._traces
        with self._trace_of(job, task) as context:
            await asyncio.create_task(read_pages(), context=context.copy())
        return True

    async def _read_pages(
        self, job: Job, position: int, numbers: list[int], is_continued: bool, save: Callable[[Page], Awaitable[None]]
    ) -> None:
        async with JobFolder(self._storage, job).opened(position, numbers) as request:
            request = replace(request, in_order=False, is_continued=is_continued)
            async with aclosing(self._service.read_with_retry(request, math.inf)) as pages:
                async for page in pages:
                    await save(page)

    async def _job_of(self, task: Task) -> Job | None:
        """Loads a job once for each round, since its manifest may describe thousands of files."""
        async with self._loading:
            loaded_for, job = self._jobs.get(task.job_id, (None, None))
            if loaded_for == (task.round, task.tenant):
                return job
            if job := await asyncio.to_thread(self._store.jobs.with_id, task.job_id):
                self._jobs[job.id] = (task.round, task.tenant), job
            return job

    @contextmanager
    def _trace_of(self, job: Job, task: Task) -> Iterator[Context]:
        """Gives the context of the file's trace, which stays open while this server has any task of the file."""
        key = task.round, task.position
        if key not in self._traces:
            context, stack = self._traces[key] = Context(), ExitStack()
            context.run(stack.enter_context, self._tracing(job, task.position))
        context, stack = self._traces[key]
        self._tasks_in_trace[key] += 1
        try:
            yield context
        finally:
            self._tasks_in_trace[key] -= 1
            if not self._tasks_in_trace[key]:
                del self._traces[key], self._tasks_in_trace[key]
                context.run(stack.close)

    @contextmanager
    def _tracing(self, job: Job, position: int) -> Iterator[None]:
        link = parent_from(job.traceparent)
        with (
            as_team(team_of(job.tenant)),
            new_trace("job_file", job.request_id, link=link, job_id=job.id, file_index=position),
            self._service.recorder.slow_requests.timing(job.request_id, current_trace_id()),
        ):
            yield

    async def _forget_password_if_read(self, job: Job, position: int) -> None:
        """Each task asks once its own pages are stored, so at least the last one finds them all."""
        if not (split := await JobFolder(self._storage, job).kept_password(position)):
            return
        if await asyncio.to_thread(self._store.pages.count, job.result_key(position)) < len(job.numbers(position)):
            return
        if job.format == "pdf":
            await self._results.prepare_pdf(job, position)
        await self._holds.write(partial(self._store.passwords.forget, job.id, position, split))
        with suppress(OcrmillError):  # It tells nothing without its pad, and goes with the job.
            await self._storage.remove(job.folder, [split.file])
