"""A job as it is stored, and as it is shown, and the table of jobs."""

import time
from collections.abc import Container, Mapping
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field

from ocrmill.app.store.database import Table
from ocrmill.app.store.pages import PageTable
from ocrmill.ocr import INCOMPLETE, Contents, InspectedFile, Notice, OcrmillError, Options, select_pages
from ocrmill.ocr.formats.names import Format, FormatOptions

Row = TypeVar("Row")

_HAS_WEBHOOK = "json_extract(manifest, '$.webhook_url') IS NOT NULL"


class JobFile(BaseModel):
    """Describes a job's file. One that was refused has an `error` and no outline, and counts as one failed page."""

    name: str
    stored_as: str
    highres_stored_as: str | None = None
    outline: InspectedFile | None = None
    contents: Contents | None = None
    error: Notice | None = None


class Job(BaseModel):
    """Describes a job.

    Its JSON is part of the store's format. The password is a file, so that it can really be deleted.
    """

    id: str
    tenant: str
    request_id: str
    traceparent: dict[str, str] = {}
    fingerprint: str
    options: Options
    text_layer: str | None
    pages: str | None
    format: Format
    files: list[JobFile]
    pages_total: int = 0
    format_options: FormatOptions = FormatOptions()
    webhook_url: str | None = None
    password: str | None = Field(default=None, exclude=True, repr=False)  # A caller may bring it for one request.

    def result_key(self, position: int) -> str:
        return f"{self.id}/{position}"

    def position(self, result_key: str) -> int:
        return int(result_key.rpartition("/")[2])

    def numbers(self, position: int) -> list[int]:
        file = self.files[position]
        return select_pages(self.pages, file.outline.page_count, file.contents) if file.outline else [1]

    def count_pages(self) -> None:
        self.pages_total = sum(len(self.numbers(position)) for position in range(len(self.files)))


class WebhookStatus(BaseModel):
    """It is `waiting` until the job is done, and `pending` until the receiver takes it. Its JSON is stored."""

    status: Literal["waiting", "pending", "delivered", "failed"]
    attempts: int = 0
    error: str | None = Field(default=None, description="Why the last attempt failed.")
    next_attempt_at: float | None = None
    delivered_at: float | None = None


class JobStatus(BaseModel):
    """`pages_done` counts every page that has a result, and `pages_failed` those failed or truncated."""

    id: str
    status: Literal["queued", "running", "done"]
    pages_total: int
    pages_done: int
    pages_failed: int
    pages_low_confidence: int = 0
    pages_corrected: int = 0
    unsure_words: int = 0
    files: int
    name: str = Field(default="", description="Of its first file.")
    request_id: str
    created_at: float
    finished_at: float | None
    expires_at: float | None = Field(default=None, description="When it is deleted, once it is done.")
    expected_finish_at: float | None = Field(default=None, description="At the present pace, once that is known.")
    held: Notice | None = Field(default=None, description="Why none of its pages is being read, if that is so.")
    webhook: WebhookStatus | None = Field(default=None, description="If the job has a `webhook_url`.")


class JobTable(Table):
    def add(self, job: Job, idempotency_key: str | None, size: int) -> None:
        values = job.id, job.tenant, time.time(), size, idempotency_key, job.model_dump_json()
        self._db.sql_durably("INSERT INTO jobs VALUES (?, ?, ?, NULL, ?, ?, ?, NULL)", *values)

    def find(self, job_id: str, tenant: str) -> Job:
        return _only(self._jobs("id = ? AND tenant = ?", job_id, tenant))

    def with_key(self, tenant: str, idempotency_key: str | None) -> Job | None:
        return next(iter(self._jobs("tenant = ? AND idempotency_key = ?", tenant, idempotency_key)), None)

    def unfinished(self) -> list[Job]:
        return self._jobs("finished IS NULL ORDER BY created")

    def unannounced(self) -> list[Job]:
        """Lists the finished jobs whose webhook is still to be delivered."""
        is_pending = "ifnull(json_extract(webhook, '$.status'), 'pending') = 'pending'"
        return self._jobs(f"finished IS NOT NULL AND {_HAS_WEBHOOK} AND {is_pending}")

    def set_webhook(self, job_id: str, finished_at: float, state: WebhookStatus) -> None:
        """Stores the webhook's state, unless the job has been retried since it finished at that time."""
        values = state.model_dump_json(), job_id, finished_at
        self._db.sql("UPDATE jobs SET webhook = ? WHERE id = ? AND finished = ?", *values)

    def finished_before(self, moment: float, only: str | None = None) -> list[str]:
        condition, values = ("AND id = ?", [only]) if only else ("", [])
        return [id for (id,) in self._db.sql(f"SELECT id FROM jobs WHERE finished < ? {condition}", moment, *values)]

    def is_finished(self, job_id: str) -> bool:
        return bool(_only(self._db.sql("SELECT finished FROM jobs WHERE id = ?", job_id))[0])

    def status(self, job_id: str, tenant: str, started: Container[object]) -> JobStatus:
        return _only(self._statuses(started, "id = ? AND tenant = ?", job_id, tenant))

    def of_tenant(self, tenant: str, limit: int, offset: int, started: Container[object]) -> list[JobStatus]:
        return self._statuses(started, "tenant = ? ORDER BY created DESC LIMIT ? OFFSET ?", tenant, limit, offset)

    def finish(self, job_id: str) -> None:
        self._db.sql("UPDATE jobs SET finished = ? WHERE id = ?", time.time(), job_id)

    def reopen(self, job: Job, new_numbers: Mapping[str, dict[int, int] | None]) -> None:
        """Marks the job as unfinished. Under these result keys, it forgets retryable pages and moves the others."""
        with self._db.durably():
            for key, numbers in new_numbers.items():
                self._db.sql("DELETE FROM pages WHERE reading = ? AND retryable", key)
                if numbers is not None:
                    PageTable(self._db).renumber(key, numbers)
            query = "UPDATE jobs SET finished = NULL, webhook = NULL, manifest = ? WHERE id = ?"
            self._db.sql(query, job.model_dump_json(), job.id)

    def _jobs(self, condition: str, *values: object) -> list[Job]:
        rows = self._db.sql(f"SELECT manifest FROM jobs WHERE {condition}", *values)
        return [Job.model_validate_json(manifest) for (manifest,) in rows]

    def _statuses(self, started: Container[object], condition: str, *values: object) -> list[JobStatus]:
        """Counts the pages of the jobs that match.

        `started` holds the jobs that are being read, which may have no page to show for it yet.
        """
        rows = self._db.sql(
            f"""SELECT id, created, finished, json_extract(manifest, '$.pages_total'),
                   json_array_length(manifest, '$.files'), json_extract(manifest, '$.request_id'),
                   (SELECT count(*) FROM pages WHERE job = jobs.id),
                   (SELECT count(*) FROM pages WHERE job = jobs.id AND status IN {INCOMPLETE}),
                   (SELECT count(*) FROM pages WHERE job = jobs.id AND status = 'low_confidence'),
                   (SELECT count(*) FROM pages WHERE job = jobs.id AND corrected),
                   (SELECT ifnull(sum(unsure_words), 0) FROM pages WHERE job = jobs.id AND unsure_words),
                   json_extract(manifest, '$.files[0].name'), {_HAS_WEBHOOK}, webhook
                FROM jobs WHERE {condition}""",
            *values,
        )
        return [_status(row, started) for row in rows]


def _status(row: tuple[Any, ...], started: Container[object]) -> JobStatus:
    id, created, finished, total, files, request_id, *counts, name, has_webhook, webhook = row
    done, failed, doubtful, corrected, unsure_words = counts
    return JobStatus(
        id=id,
        status="done" if finished else "running" if done or id in started else "queued",
        pages_total=total,
        pages_done=done,
        pages_failed=failed,
        pages_low_confidence=doubtful,
        pages_corrected=corrected,
        unsure_words=unsure_words,
        files=files,
        name=name,
        request_id=request_id,
        created_at=created,
        finished_at=finished,
        webhook=_webhook_status(webhook, finished) if has_webhook else None,
    )


def _webhook_status(stored: str | None, finished_at: float | None) -> WebhookStatus:
    """Gives the webhook's state.

    Nothing is stored before the first attempt, so the one write that finishes a job also makes its webhook due.
    """
    if stored:
        return WebhookStatus.model_validate_json(stored)
    return WebhookStatus(status="pending" if finished_at else "waiting")


def _only(rows: list[Row]) -> Row:
    if not rows:
        raise OcrmillError(
            "not_found", "There is no such job. It may have been deleted, or have passed --retention-hours."
        )
    return rows[0]
