"""Accepts, retries and deletes jobs."""

import asyncio
import shutil
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from ocrmill.app.jobs.folder import JobFolder, password_file
from ocrmill.app.jobs.followers import Followers
from ocrmill.app.jobs.inspection import inspected, inspected_again
from ocrmill.app.jobs.outlook import Outlook
from ocrmill.app.jobs.results import JobResults
from ocrmill.app.jobs.runner import Runner
from ocrmill.app.jobs.webhooks import Webhooks
from ocrmill.app.service import Service
from ocrmill.app.store import DataFolder, Job, JobFile, JobStatus
from ocrmill.app.store.data_folder import flush_all
from ocrmill.app.threads import for_each, in_thread
from ocrmill.ocr import Notice, OcrmillError, Page, Source, writing_to_disk
from ocrmill.ocr.formats.names import Format
from ocrmill.ocr.structure.corrections import Correction, corrected


class Jobs:
    def __init__(self, service: Service, data: DataFolder) -> None:
        self._service, self._data, self._table = service, data, data.store.jobs
        self._results, self.followers = JobResults(service.settings, data), Followers(service, data.store)
        self._webhooks = Webhooks(service.settings, data.store)
        self.runner = Runner(service, data, self._results, self.followers, self._webhooks)
        self._accepting = asyncio.Lock()
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._rows_to_delete: set[str] = set()  # A full disk kept these jobs' rows when their files went.
        self._pages_to_delete = set(data.store.pages.deleted_jobs())
        service.unread_job_pages = lambda: sum(job.pages_left for job in self.runner.progress.values())
        for job in self._table.unfinished():
            self.runner.add(job)
        for job in self._table.unannounced():
            self._webhooks.announce(job)

    async def close(self) -> None:
        await self.runner.tasks.cancel_all()
        await asyncio.gather(self._webhooks.deliveries.cancel_all(), self._results.exporter.aclose())

    async def inspect_all(
        self, sources: list[tuple[str, Source]], pages: str | None, separator: str | None
    ) -> list[JobFile]:
        """Describes the uploaded files, which have their names. Several are converted at once."""
        at_once = self._service.inspector.unpacker.pool.size
        return await for_each(sources, lambda file: inspected(self._service, *file, pages, separator), at_once)

    async def accept(self, job: Job, spool: Path, password: str | None, idempotency_key: str | None) -> Job:
        """Stores and starts the job, and returns once it would survive a power cut.

        For a key that is known, it returns the job that has that key.
        """
        async with self._accepting, self._lock_of(job.id):
            if first := await asyncio.to_thread(self._table.with_key, job.tenant, idempotency_key):
                return first
            await asyncio.to_thread(self._keep, job, spool, password, idempotency_key)
            self.runner.add(job)
            return job

    async def find(self, job_id: str, tenant: str) -> Job:
        return await asyncio.to_thread(self._table.find, job_id, tenant)

    async def status(self, job_id: str, tenant: str) -> JobStatus:
        return (await self._live_statuses(lambda started: [self._table.status(job_id, tenant, started)]))[0]

    async def of_tenant(self, tenant: str, limit: int, offset: int) -> list[JobStatus]:
        return await self._live_statuses(partial(self._table.of_tenant, tenant, limit, offset))

    async def write_result(self, job: Job, state: JobStatus, format: Format) -> tuple[Path, list[Notice]]:
        """Writes the result of a job that is done, and raises if it is deleted or retried meanwhile."""
        try:
            result, warnings = await self._results.write(job, format)
        except OcrmillError:
            await self._check_unchanged(job, state)
            raise
        try:
            await self._check_unchanged(job, state)
        except BaseException:
            shutil.rmtree(result.parent, ignore_errors=True)
            raise
        return result, warnings

    async def retry(self, job_id: str, tenant: str, password: str | None = None) -> None:
        async with self._lock_of(job_id):
            job = await self.find(job_id, tenant)
            is_unfinished = await self.runner.tasks.cancel(job.id)
            try:
                job = await self._reopened(job, password)
                is_unfinished = True
                await self._webhooks.deliveries.cancel(job.id)  # The job will end once more, and say so then.
            finally:
                if is_unfinished:
                    self.runner.add(job)

    async def correct(self, job: Job, position: int, number: int, correction: Correction) -> Page:
        pages, key = self._data.store.pages, job.result_key(position)
        async with self._lock_of(job.id):
            page = await asyncio.to_thread(pages.find, key, number)
            page = await self._service.exporter.call(corrected, page, correction, tenant=job.tenant)
            await in_thread(partial(pages.replace, key, page))
        return page

    async def delete(self, job_id: str, finished_before: float | None = None) -> None:
        async with self._lock_of(job_id):
            if finished_before and not await asyncio.to_thread(self._table.finished_before, finished_before, job_id):
                return  # It was retried just as it was to expire.
            await self.runner.tasks.cancel(job_id)
            await self._webhooks.deliveries.cancel(job_id)
            self._rows_to_delete.add(job_id)
            try:
                await asyncio.to_thread(self._data.discard, "jobs", job_id)
                self._rows_to_delete.discard(job_id)
            finally:
                self.followers.wake(job_id)
        self._pages_to_delete.add(job_id)
        await self._delete_pages()

    async def expire(self, before: float) -> None:
        for job_id in list(self._rows_to_delete):
            await self.delete(job_id)
        for job_id in await asyncio.to_thread(self._table.finished_before, before):
            await self.delete(job_id, before)
        await self._delete_pages()

    def _lock_of(self, job_id: str) -> asyncio.Lock:
        return self._locks.setdefault(job_id, asyncio.Lock())

    async def _live_statuses(self, query: Callable[[set[Hashable]], list[JobStatus]]) -> list[JobStatus]:
        """Runs the query, and adds what the store cannot know: each job's expiry, hold and expected end."""
        service, clocks = self._service, self._service.batcher.clocks
        statuses = await asyncio.to_thread(query, service.jobs_in_engine())
        outlook = Outlook(self.runner.progress.values())
        for status in statuses:
            if status.finished_at:
                status.expires_at = status.finished_at + service.settings.retention_hours * 3600
            if status.status != "done" and (job := self.runner.progress.get(status.id)):
                if reason := service.unready_reason:
                    status.held = Notice(code=reason.code, message=reason.message)
                elif seconds := clocks.bulk_pace.seconds or clocks.pace.seconds:
                    pages = outlook.pages_until_done(job)
                    status.expected_finish_at = round(time.time() + seconds * pages, 1)
        return statuses

    async def _check_unchanged(self, job: Job, state: JobStatus) -> None:
        """Raises if the job was deleted or retried since it had this state.

        A job's row changes before any of its pages or files does, so an unchanged row proves that they are too.
        """
        async with self._lock_of(job.id):
            if (await self.status(job.id, job.tenant)).finished_at != state.finished_at:
                raise OcrmillError("job_not_done", "The job was retried while its result was written. Ask again.", 2)

    async def _delete_pages(self) -> None:
        """Deletes the pages of deleted jobs. What a full disk keeps it from is left for the next call."""
        for job_id in list(self._pages_to_delete):
            with suppress(OcrmillError):
                delete_some = partial(self._data.store.pages.delete_some, job_id)
                while await asyncio.to_thread(self._data.even_if_full, delete_some):
                    pass
                self._pages_to_delete.discard(job_id)
        if self._service.hold_reason:
            await asyncio.to_thread(self._data.store.empty_log)
            self.runner.disk.look()

    def _keep(self, job: Job, spool: Path, password: str | None, idempotency_key: str | None) -> None:
        with writing_to_disk():
            for position, file in enumerate(job.files):
                may_need_it = file.outline is not None and file.outline.pixels is None
                if password and may_need_it:
                    password_file(spool, position).write_text(password, "utf-8")
        self._data.keep(spool, "jobs", job.id, partial(self._table.add, job, idempotency_key))

    def _retryable_keys(self, job: Job) -> list[str]:
        pages, installed = self._data.store.pages, self._service.engine.recognisers()
        for key in map(job.result_key, range(len(job.files))):
            pages.make_retryable(key, pages.missing_a_recogniser(key, installed))
        return pages.retryable_keys(job.id)

    async def _reopened(self, job: Job, password: str | None) -> Job:
        """Forgets the job's retryable pages, and returns the job as it is then stored.

        A file whose password is gone cannot be read again, so its pages keep what they have.
        """
        job, earlier = job.model_copy(deep=True), job
        retryable = await asyncio.to_thread(self._retryable_keys, job)
        readable: list[int] = []
        new_passwords: dict[int, str] = {}
        for position in map(job.position, retryable):
            source = JobFolder(self._data, job).request(position).source
            file, is_unlocked = await inspected_again(self._service, job, position, source, password)
            if file:
                readable.append(position)
                job.files[position] = file
            if password and is_unlocked:
                new_passwords[position] = password
        if (retryable and not readable) or (password and not new_passwords):
            cause = "That password is wrong for each locked file" if password else "The job keeps no password"
            raise OcrmillError("password_required", f"{cause}. Send the right one in the header X-PDF-Password.")
        await asyncio.to_thread(self._reopen, job, earlier, readable, new_passwords)
        return job

    def _reopen(self, job: Job, earlier: Job, positions: list[int], passwords: dict[int, str]) -> None:
        folder, new_numbers = JobFolder(self._data, job), {}
        with writing_to_disk():
            for position, password in passwords.items():
                password_file(folder.path, position).write_text(password, "utf-8")
            flush_all(folder.path)
        for position in positions:
            folder.prepared_pdf(position).unlink(missing_ok=True)
            old, new = earlier.files[position].contents, job.files[position].contents
            new_numbers[job.result_key(position)] = old.numbers_in(new) if old and new and old != new else None
        job.count_pages()
        self._table.reopen(job, new_numbers)
