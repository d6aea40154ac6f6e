"""Durable jobs: accepting, running, following, retrying and deleting them."""

import asyncio
import json
import logging
import math
import shutil
import time
from collections.abc import AsyncGenerator
from functools import partial
from pathlib import Path
from typing import Any

from ocrmill.app.jobs.data_folder import DataFolder
from ocrmill.app.jobs.job import Job, JobStatus
from ocrmill.app.jobs.resume import read_missing_pages
from ocrmill.app.jobs.runner import Runner
from ocrmill.app.jobs.store import StoredPages, page_json
from ocrmill.app.order import Order
from ocrmill.app.service import Service
from ocrmill.ocr.errors import OcrmillError, disk_full
from ocrmill.ocr.formats.export import Export
from ocrmill.ocr.results import Page
from ocrmill.timing.spans import new_trace, parent_from

_PAGES_PER_QUERY = 50

log = logging.getLogger(__name__)


class IdempotencyConflict(OcrmillError):
    job_id = ""


class Jobs:
    def __init__(self, service: Service, data: DataFolder) -> None:
        self._service, self._data, self._store = service, data, data.store
        self.runner = Runner(service, self._read_file, self._finish)
        self._news: dict[str, asyncio.Event] = {}
        self._changing = asyncio.Lock()

    def resume(self) -> None:
        for (manifest,) in self._store.sql("SELECT manifest FROM jobs WHERE finished IS NULL ORDER BY created"):
            self.runner.add(Job.model_validate_json(manifest))

    def folder(self, job: Job) -> Path:
        return self._data.path / "jobs" / job.id

    async def accept(self, job: Job, spool: Path, password: str | None, idempotency_key: str | None) -> Job:
        """Returns once the job would survive a power cut. A repeated key returns the first job."""
        async with self._changing:
            query = "SELECT manifest FROM jobs WHERE tenant = ? AND idempotency_key = ?"
            for (manifest,) in await self._sql(query, job.tenant, idempotency_key):
                first = Job.model_validate_json(manifest)
                if first.fingerprint == job.fingerprint:
                    return first
                conflict = IdempotencyConflict(
                    "idempotency_conflict", "This Idempotency-Key was used for another request. Use a new one."
                )
                conflict.job_id = first.id
                raise conflict
            await asyncio.to_thread(self._keep, job, spool, password, idempotency_key)
            self.runner.add(job)
            return job

    def _keep(self, job: Job, spool: Path, password: str | None, idempotency_key: str | None) -> None:
        size = sum(path.stat().st_size for path in spool.iterdir())
        if size > self._data.room_bytes():
            raise self._data.no_room()
        try:
            for position, file in enumerate(job.files):
                if password and file.outline and file.outline.pixels is None:
                    _password_file(spool, position).write_text(password, "utf-8")
            self._data.keep(spool, "jobs", job.id)
            with self._store.durably():
                values = job.id, job.tenant, time.time(), size, idempotency_key, job.model_dump_json()
                self._store.sql("INSERT INTO jobs VALUES (?, ?, ?, NULL, ?, ?, ?)", *values)
        except (OSError, OcrmillError) as error:
            shutil.rmtree(self.folder(job), ignore_errors=True)
            raise error if isinstance(error, OcrmillError) else disk_full(error) from None

    async def knows(self, tenant: str, idempotency_key: str) -> bool:
        query = "SELECT 1 FROM jobs WHERE tenant = ? AND idempotency_key = ?"
        return bool(await self._sql(query, tenant, idempotency_key))

    async def find(self, job_id: str, tenant: str) -> Job:
        for (manifest,) in await self._sql("SELECT manifest FROM jobs WHERE id = ? AND tenant = ?", job_id, tenant):
            return Job.model_validate_json(manifest)
        raise _not_found()

    async def of_tenant(self, tenant: str, limit: int, offset: int) -> list[JobStatus]:
        return await self._statuses("tenant = ? ORDER BY created DESC LIMIT ? OFFSET ?", tenant, limit, offset)

    async def status(self, job_id: str, tenant: str) -> JobStatus:
        for status in await self._statuses("id = ? AND tenant = ?", job_id, tenant):
            return status
        raise _not_found()

    async def _statuses(self, condition: str, *values: object) -> list[JobStatus]:
        rows = await self._sql(
            f"""SELECT id, created, finished, json_extract(manifest, '$.pages_total'),
                   json_array_length(manifest, '$.files'), json_extract(manifest, '$.request_id'),
                   (SELECT count(*) FROM pages WHERE job = jobs.id),
                   (SELECT count(*) FROM pages WHERE job = jobs.id AND status IN ('failed', 'truncated'))
                FROM jobs WHERE {condition}""",
            *values,
        )
        return [
            JobStatus(
                id=id, status="done" if finished else "running" if done or self.runner.has_started(id) else "queued",
                pages_total=total, pages_done=done, pages_failed=failed, files=files, request_id=request_id,
                created_at=created, finished_at=finished,
            )
            for id, created, finished, total, files, request_id, done, failed in rows
        ]  # fmt: skip

    async def follow(self, job: Job, after: int) -> AsyncGenerator[bytes, None]:
        """A JSON line for each page, in the order in which they ended, until the job does."""
        query = "SELECT cursor, reading, result FROM pages WHERE job = ? AND cursor > ? ORDER BY cursor LIMIT ?"
        while True:
            news = self._news.setdefault(job.id, asyncio.Event())
            state = await self._sql("SELECT finished FROM jobs WHERE id = ?", job.id)
            rows = await self._sql(query, job.id, after, _PAGES_PER_QUERY)
            for after, reading, result in rows:
                position = job.position(reading)
                head = json.dumps({"cursor": after, "file": job.files[position].name, "file_index": position})
                yield head[:-1].encode() + b"," + page_json(result)[1:] + b"\n"
            if rows:
                continue
            if not state or state[0][0]:
                self._announce(job.id)
                if not state:
                    raise _not_found()
                return
            if self._service.is_draining and self._service.trouble:
                raise self._service.trouble
            await news.wait()

    def wake_followers(self) -> None:
        for job_id in list(self._news):
            self._announce(job_id)

    async def retry(self, job: Job) -> None:
        def reopen() -> None:
            with self._store.durably():
                for reading in readings:
                    self._store.sql("DELETE FROM pages WHERE reading = ? AND retryable", reading)
                self._store.sql("UPDATE jobs SET finished = NULL WHERE id = ?", job.id)

        async with self._changing:
            await self.find(job.id, job.tenant)
            rows = await self._sql("SELECT DISTINCT reading FROM pages WHERE job = ? AND retryable", job.id)
            readings = [reading for (reading,) in rows if not await self._is_locked(job, job.position(reading))]
            if rows and not readings:
                raise OcrmillError("password_required", "The job no longer keeps the password. Submit the PDF again.")
            await self.runner.cancel(job.id)
            try:
                await asyncio.to_thread(reopen)
            finally:
                self.runner.add(job)

    async def _is_locked(self, job: Job, position: int) -> bool:
        """Its pages could not be read again, so what they have must be kept."""
        if _password_file(self.folder(job), position).exists():
            return False
        try:
            await self._service.clerk.outline(job.source(position, self.folder(job)), bulk=True)
        except OcrmillError as error:
            return error.code == "password_required"
        return False

    async def delete(self, job_id: str) -> None:
        def remove() -> None:
            shutil.rmtree(self._data.path / "jobs" / job_id, ignore_errors=True)  # first, to make room on a full disk
            with self._store.durably():
                self._store.sql("DELETE FROM jobs WHERE id = ?", job_id)
                self._store.sql("DELETE FROM pages WHERE job = ?", job_id)

        async with self._changing:
            await self.runner.cancel(job_id)
            await asyncio.to_thread(remove)
        self._announce(job_id)

    async def expire(self, before: float) -> None:
        for (job_id,) in await self._sql("SELECT id FROM jobs WHERE finished < ?", before):
            await self.delete(job_id)

    def export(self, job: Job, position: int, password: str | None = None) -> Export:
        pages = StoredPages(self._store.path, job.reading(position), job.numbers(position))
        source = job.source(position, self.folder(job), password)
        return Export(pages, job.files[position].name, job.request_id, source, self._service.clerk.limits)

    def prepared_pdf(self, job: Job, position: int) -> Path:
        return self.folder(job) / f"{position}.pdf"

    async def _read_file(self, job: Job, position: int) -> None:
        file, reading = job.files[position], job.reading(position)
        if file.outline is None:
            page = Page(number=1, status="failed", engine=self._service.engine.page_engine, error=file.error)
            await asyncio.to_thread(self._store.save_page, reading, page, job.id)
            return self._announce(job.id)
        password_file = _password_file(self.folder(job), position)
        password = password_file.read_text("utf-8") if password_file.exists() else None
        order = Order(job.options, job.text_layer, bulk=True, tenant=job.tenant, request_id=job.request_id)
        source = job.source(position, self.folder(job), password)
        read = partial(self._service.read_patiently, source, file.outline, order=order, wait_seconds=math.inf)
        with new_trace(
            "job_file", job.request_id, link=parent_from(job.traceparent), job_id=job.id, file_index=position
        ):
            await read_missing_pages(
                self._store, reading, job.numbers(position), read, lambda _: self._announce(job.id), job.id
            )
            if password and job.format == "pdf":  # it cannot be made once the password is gone
                try:
                    targets: dict[Any, Path] = {"pdf": self.prepared_pdf(job, position)}
                    export = self.export(job, position, password)
                    await self._service.clerk.write(export, targets, self.folder(job), for_job=True)
                except OcrmillError as error:
                    if error.http_status >= 500:
                        raise
        password_file.unlink(missing_ok=True)
        return None

    async def _finish(self, job: Job) -> None:
        await self._sql("UPDATE jobs SET finished = ? WHERE id = ?", time.time(), job.id)
        log.info("Job %s is done: %d page(s)", job.id, job.pages_total)
        self._announce(job.id)

    def _announce(self, job_id: str) -> None:
        if news := self._news.pop(job_id, None):
            news.set()

    async def _sql(self, statement: str, *values: object) -> list[Any]:
        return await asyncio.to_thread(self._store.sql, statement, *values)


def _password_file(folder: Path, position: int) -> Path:
    return folder / f"{position}.password"


def _not_found() -> OcrmillError:
    return OcrmillError(
        "not_found", "There is no such job. It may have been deleted, or have passed --retention-hours."
    )
