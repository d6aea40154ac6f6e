"""Accepts, retries and deletes jobs."""

import asyncio
import shutil
from pathlib import Path

from ocrmill.app.jobs.folder import JobFolder, password_file
from ocrmill.app.jobs.followers import Followers
from ocrmill.app.jobs.results import JobResults
from ocrmill.app.jobs.runner import Runner
from ocrmill.app.service import Service
from ocrmill.app.store import DataFolder, Job, JobFile, JobStatus
from ocrmill.ocr import EngineUnavailable, Notice, OcrmillError, Source, disk_full, select_pages


class Jobs:
    def __init__(self, service: Service, data: DataFolder) -> None:
        self._service, self._data, self._table = service, data, data.store.jobs
        self.results, self.followers = JobResults(service.settings, data), Followers(service, data.store)
        self.runner = Runner(service, data, self.results, self.followers)
        self._changing = asyncio.Lock()
        for job in self._table.unfinished():
            self.runner.add(job)

    async def close(self) -> None:
        await asyncio.gather(*map(self.runner.cancel, self.runner.tasks))
        await self.results.exporter.pool.close()

    async def inspect(self, name: str, source: Source, pages: str | None) -> JobFile:
        """Describes an uploaded file for its job, with the reason if it cannot be read."""
        twin = source.highres_path.name if source.highres_path else None
        file = JobFile(name=name, stored_as=source.path.name, highres_stored_as=twin)
        try:
            inspected = await self._service.inspector.inspect(source, bulk=True)
            select_pages(pages, inspected.page_count)
            file.outline = inspected
        except EngineUnavailable:
            raise
        except OcrmillError as error:
            file.error = Notice(code=error.code, message=error.message)
        return file

    async def accept(self, job: Job, spool: Path, password: str | None, idempotency_key: str | None) -> Job:
        """Returns once the job would survive a power cut. A key that is known returns the job that has it."""
        async with self._changing:
            if first := await asyncio.to_thread(self._table.with_key, job.tenant, idempotency_key):
                return first
            await asyncio.to_thread(self._keep, job, spool, password, idempotency_key)
            self.runner.add(job)
            return job

    async def find(self, job_id: str, tenant: str) -> Job:
        return await asyncio.to_thread(self._table.find, job_id, tenant)

    async def status(self, job_id: str, tenant: str) -> JobStatus:
        return await asyncio.to_thread(self._table.status, job_id, tenant, self.runner.started)

    async def retry(self, job_id: str, tenant: str) -> None:
        async with self._changing:
            job = await self.find(job_id, tenant)
            retryable = await asyncio.to_thread(self._data.store.pages.retryable_keys, job.id)
            unlocked = [key for key in retryable if not await self._is_locked(job, job.position(key))]
            if retryable and not unlocked:
                raise OcrmillError("password_required", "The job no longer keeps the password. Submit the PDF again.")
            await self.runner.cancel(job.id)
            try:
                await asyncio.to_thread(self._table.reopen, job.id, unlocked)
            finally:
                self.runner.add(job)

    async def delete(self, job_id: str) -> None:
        async with self._changing:
            await self.runner.cancel(job_id)
            # The files go first, to make room for the transaction on a full disk.
            await asyncio.to_thread(shutil.rmtree, self._data.path / "jobs" / job_id, ignore_errors=True)
            await asyncio.to_thread(self._table.delete, job_id)
        self.followers.wake(job_id)

    async def expire(self, before: float) -> None:
        for job_id in await asyncio.to_thread(self._table.finished_before, before):
            await self.delete(job_id)

    def _keep(self, job: Job, spool: Path, password: str | None, idempotency_key: str | None) -> None:
        size = sum(path.stat().st_size for path in spool.iterdir())
        if size > self._data.room_bytes():
            raise self._data.no_room()
        try:
            for position, file in enumerate(job.files):
                if password and file.outline and file.outline.pixels is None:
                    password_file(spool, position).write_text(password, "utf-8")
            self._data.keep(spool, "jobs", job.id)
            self._table.add(job, size, idempotency_key)
        except (OSError, OcrmillError) as error:
            shutil.rmtree(JobFolder(self._data, job).path, ignore_errors=True)
            raise error if isinstance(error, OcrmillError) else disk_full(error) from None

    async def _is_locked(self, job: Job, position: int) -> bool:
        """Tells whether a file's password is gone. Its pages cannot be read again, so they keep what they have."""
        file = await self.inspect(job.files[position].name, JobFolder(self._data, job).request(position).source, None)
        return file.error is not None and file.error.code == "password_required"
