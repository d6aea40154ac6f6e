"""Reads unfinished jobs to their end. A tenant's jobs share its places, and each has at least one."""

import asyncio
import logging
import math
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial

from ocrmill.app.jobs.disk_watch import DiskWatch
from ocrmill.app.jobs.folder import JobFolder, password_file
from ocrmill.app.jobs.followers import Followers
from ocrmill.app.jobs.outlook import Progress
from ocrmill.app.jobs.results import JobResults
from ocrmill.app.jobs.tasks import JobTasks
from ocrmill.app.jobs.webhooks import Webhooks
from ocrmill.app.service import Feeder, Service
from ocrmill.app.store import DataFolder, Job
from ocrmill.ocr import OcrmillError, Page
from ocrmill.timing.spans import current_trace_id, new_trace, parent_from

_RETRY_SECONDS = 5

log = logging.getLogger(__name__)


class Runner:
    def __init__(
        self, service: Service, data: DataFolder, results: JobResults, followers: Followers, webhooks: Webhooks
    ) -> None:
        self.tasks = JobTasks()
        self.progress: dict[str, Progress] = {}
        self.disk = DiskWatch(service, data)
        self._service, self._data = service, data
        self._results, self._followers, self._webhooks = results, followers, webhooks
        self._feeders: dict[str, dict[str, Feeder]] = defaultdict(dict)  # These are by tenant, and then by job.

    def add(self, job: Job) -> None:
        self.progress[job.id] = Progress(job.tenant, job.pages_total - self._data.store.pages.count_of_job(job.id))
        self._feeders[job.tenant][job.id] = Feeder(partial(self._places_for, job))
        task = self.tasks.start(job.id, self._run(job))
        task.add_done_callback(lambda _: self._forget(job))

    def _forget(self, job: Job) -> None:
        del self.progress[job.id], self._feeders[job.tenant][job.id]

    def _places_for(self, job: Job) -> int:
        """Gives a job an equal share of its tenant's open files, and what the other jobs leave of theirs."""
        places, feeders = self._service.files_at_once, self._feeders[job.tenant]
        if len(feeders) >= places:  # None is left over, and a long queue of jobs is not walked for each file.
            return 1
        taken = sum(feeder.open_count for other, feeder in feeders.items() if other != job.id)
        return max(math.ceil(places / len(feeders)), places - taken)

    async def _run(self, job: Job) -> None:
        feeder = self._feeders[job.tenant][job.id]
        async with asyncio.TaskGroup() as group:
            for position in range(len(job.files)):
                if self._service.is_draining:
                    break
                await feeder.start(group, partial(self._until_done, partial(self._read_file, job, position)))
        if not self._service.is_draining:
            await self._until_done(partial(self.disk.write, partial(self._data.store.jobs.finish, job.id)))
            log.info("Job %s is done: %d page(s)", job.id, job.pages_total)
            self._followers.wake(job.id)
            self._webhooks.announce(job)

    async def _read_file(self, job: Job, position: int) -> None:
        folder, pages, result_key = JobFolder(self._data, job), self._data.store.pages, job.result_key(position)
        request, on_saved = folder.request(position), partial(self._on_saved, job)
        if error := job.files[position].error:
            if not await asyncio.to_thread(pages.statuses, result_key):
                page = Page.failed(1, self._service.engine.page_engine, OcrmillError(error.code, error.message))
                await self.disk.write(partial(pages.save, result_key, page, job.id))
                on_saved()
            return
        read = partial(self._service.read_with_retry, wait_seconds=math.inf)
        with (
            new_trace(
                "job_file", job.request_id, link=parent_from(job.traceparent), job_id=job.id, file_index=position
            ),
            self._service.recorder.slow_requests.timing(job.request_id, current_trace_id()),
        ):
            await pages.read_missing(result_key, request, read, on_saved, job.id, self.disk.write)
            if request.source.password and job.format == "pdf":
                await self._results.prepare_pdf(job, position)
        password_file(folder.path, position).unlink(missing_ok=True)

    def _on_saved(self, job: Job) -> None:
        self.progress[job.id].pages_left -= 1
        self._followers.wake(job.id)

    async def _until_done(self, step: Callable[[], Awaitable[None]]) -> None:
        """Repeats a step that fails, for accepted work is never dropped."""
        while not self._service.is_draining:
            try:
                return await step()
            except Exception as error:
                if not self._service.is_draining:
                    log.error("A job is held up, and tries again in %d s: %s", _RETRY_SECONDS, error)
                    await asyncio.sleep(_RETRY_SECONDS)
