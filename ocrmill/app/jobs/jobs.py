"""Accepts, retries and deletes jobs."""

import asyncio
import shutil
import time
from collections.abc import AsyncIterator, Callable, Container, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from ocrmill.app.jobs.dispatcher import Dispatcher
from ocrmill.app.jobs.followers import Followers
from ocrmill.app.jobs.holds import Holds
from ocrmill.app.jobs.inspection import inspected
from ocrmill.app.jobs.outlook import Outlook
from ocrmill.app.jobs.results import JobResults
from ocrmill.app.jobs.retry import reopen
from ocrmill.app.jobs.runner import Runner
from ocrmill.app.jobs.webhooks import Webhooks
from ocrmill.app.service import Service
from ocrmill.app.store import Job, JobFile, JobStatus, Storage
from ocrmill.app.store.passwords import SplitPassword
from ocrmill.app.threads import for_each, in_background, in_thread
from ocrmill.ocr import Notice, OcrmillError, Page, Source, writing_to_disk
from ocrmill.ocr.formats.names import Format
from ocrmill.ocr.structure.review import Edit, apply_edit


class Jobs:
    def __init__(self, service: Service, storage: Storage) -> None:
        self._service, self._storage, self._table = service, storage, storage.store.jobs
        self._results, self.followers = JobResults(service.settings, storage), Followers(service, storage.store)
        self.holds = Holds(service, storage)
        runner = Runner(service, storage, self._results, self.holds)
        webhooks = Webhooks(service, storage.store, self.holds)
        self.dispatcher = Dispatcher(service, storage, runner, webhooks, self.followers, self.holds)
        self._retrying: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._rows_to_delete: set[str] = set()  # A full disk kept these jobs' rows when their files went.
        service.unread_job_pages = lambda: sum(job.pages_left for job in self.dispatcher.progress().values())
        storage.on_change = self._on_change

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            await self.dispatcher.step()
            async with in_background(self.dispatcher.run(), self.holds.run()):
                yield
        finally:
            await self.dispatcher.close()
            await self._results.exporter.aclose()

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
        passwords = await in_thread(partial(_split_passwords, job, password, spool)) if password else {}
        job.may_have_passwords = bool(passwords)
        add_rows = partial(self._table.add, job, idempotency_key, passwords)
        try:
            await self._storage.keep(spool, job.folder, job.tenant, add_rows)
        except OcrmillError as error:
            if error.code == "idempotency_conflict" and (first := await self.with_key(job.tenant, idempotency_key)):
                return first
            raise
        await self.dispatcher.catch_up(job.id)
        return job

    async def with_key(self, tenant: str, idempotency_key: str | None) -> Job | None:
        return await asyncio.to_thread(self._table.with_key, tenant, idempotency_key) if idempotency_key else None

    async def find(self, job_id: str, tenant: str) -> Job:
        with self._explaining_absence(job_id):
            return await asyncio.to_thread(self._table.find, job_id, tenant)

    async def status(self, job_id: str, tenant: str) -> JobStatus:
        with self._explaining_absence(job_id):
            return (await self._live_statuses(lambda started: [self._table.status(job_id, tenant, started)]))[0]

    async def receipt(self, job: Job) -> JobStatus:
        """Gives the status of a job that was just accepted. If it is gone already, that is the one it began with."""
        try:
            return await self.status(job.id, job.tenant)
        except OcrmillError as error:
            if error.code != "not_found":
                raise
        return JobStatus(
            id=job.id,
            status="queued",
            pages_total=job.pages_total,
            pages_done=0,
            pages_failed=0,
            files=len(job.files),
            name=job.files[0].name,
            request_id=job.request_id,
            created_at=time.time(),
            finished_at=None,
        )

    async def of_tenant(self, tenant: str, limit: int, offset: int, search: str) -> list[JobStatus]:
        return await self._live_statuses(partial(self._table.of_tenant, tenant, limit, offset, search))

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
        async with self._retrying.setdefault(job_id, asyncio.Lock()):  # Two would unpack into one folder.
            try:
                while not await reopen(self._service, self._storage, await self.find(job_id, tenant), password):
                    pass
            except OcrmillError:
                await self.find(job_id, tenant)  # If it was deleted meanwhile, that is the cause.
                raise
        await self.dispatcher.catch_up(job_id)

    async def edit(self, job: Job, position: int, number: int, edit: Edit, size: tuple[int, int] | None) -> Page:
        """Applies the edit to the page as it is stored, anew if another has come in between."""
        pages, key = self._storage.store.pages, job.result_key(position)
        while True:
            page, version = await asyncio.to_thread(pages.find_with_version, key, number)
            page = await self._service.exporter.call(apply_edit, page, edit, size, tenant=job.tenant)
            if await in_thread(partial(pages.replace, key, page, version)):
                return page

    async def delete(self, job_id: str, finished_before: float | None = None) -> None:
        folder = f"jobs/{job_id}"
        try:
            await self._storage.discard(folder, partial(self._table.delete, job_id, finished_before))
        except OcrmillError as error:
            if error.code == "disk_full":
                self._rows_to_delete.add(job_id)
            raise
        self._rows_to_delete.discard(job_id)
        await self.dispatcher.catch_up(job_id)
        await self._storage.sweep_now(folder)
        self.holds.look()

    async def expire(self, before: float) -> None:
        for job_id in list(self._rows_to_delete):
            await self.delete(job_id)
        for job_id in await asyncio.to_thread(self._table.finished_before, before):
            with suppress(OcrmillError):  # It was retried just now, or is left for the next time.
                await self.delete(job_id, before)

    def _on_change(self, what: str, job_id: str | None) -> None:
        if what == "job":
            self.dispatcher.note_change(job_id)
        if job_id is None:
            self.followers.wake_all()
        else:
            self.followers.wake(job_id)

    @contextmanager
    def _explaining_absence(self, job_id: str) -> Iterator[None]:
        try:
            yield
        except OcrmillError as error:
            if error.code == "not_found":
                self._storage.check_id(job_id, "job")
            raise

    async def _live_statuses(self, query: Callable[[Container[object] | None], list[JobStatus]]) -> list[JobStatus]:
        """Runs the query, and adds what the store cannot know: each job's expiry, hold and expected end.

        The pace is this replica's, and the others are taken to keep the same.
        """
        service, clocks, storage = self._service, self._service.batcher.clocks, self._storage
        statuses = await asyncio.to_thread(query, None if storage.is_shared else service.jobs_in_engine())
        progress = self.dispatcher.progress() if any(status.status != "done" for status in statuses) else {}
        outlook = Outlook(progress.values(), service.teams.shares)
        for status in statuses:
            if status.finished_at:
                status.expires_at = status.finished_at + service.settings.retention_hours * 3600
            elif reason := self._hold_reason() or self.dispatcher.troubles.get(status.id):
                status.held = Notice(code=reason.code, message=reason.message)
            elif (job := progress.get(status.id)) and (seconds := clocks.bulk_pace.seconds or clocks.pace.seconds):
                pages = outlook.pages_until_done(job) / storage.replicas
                status.expected_finish_at = round(time.time() + seconds * pages, 1)
        return statuses

    def _hold_reason(self) -> OcrmillError | None:
        """A replica that is stopping holds up no job, while there are others."""
        if self._service.is_draining and self._storage.replicas > 1:
            return self._service.hold_reason
        return self._service.unavailable_reason or self._service.hold_reason

    async def _check_unchanged(self, job: Job, state: JobStatus) -> None:
        """Raises if the job was deleted or retried since it had this state.

        A job's row changes before any of its pages or files does, so an unchanged row proves that they are too.
        """
        if await asyncio.to_thread(self._table.finished_at, job.id) != state.finished_at:
            raise OcrmillError("job_not_done", "The job was retried while its result was written. Ask again.", 2)


def _split_passwords(job: Job, password: str, folder: Path) -> dict[int, SplitPassword]:
    """Gives the password to each file that may need it."""
    with writing_to_disk():
        return {
            position: SplitPassword.write(password, folder)
            for position, file in enumerate(job.files)
            if file.outline and file.outline.pixels is None
        }
