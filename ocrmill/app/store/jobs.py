"""The table of jobs."""

import re
import time
from collections.abc import Container, Mapping
from typing import Any, TypeVar

from ocrmill.app.store.database import Table
from ocrmill.app.store.job import Job, JobStatus, WebhookStatus
from ocrmill.app.store.pages import PageTable
from ocrmill.app.store.passwords import PasswordTable, SplitPassword
from ocrmill.app.store.tasks import TaskTable
from ocrmill.ocr import INCOMPLETE, OcrmillError

Row = TypeVar("Row")

_STATUS = f"""
    SELECT id, created, finished, pages_total, file_count, request_id, name, has_webhook, webhook,
        (SELECT count(*) FROM pages WHERE job = jobs.id),
        (SELECT count(*) FROM pages WHERE job = jobs.id AND status IN {INCOMPLETE}),
        (SELECT count(*) FROM pages WHERE job = jobs.id AND status = 'low_confidence'),
        (SELECT count(*) FROM pages WHERE job = jobs.id AND corrected),
        (SELECT coalesce(sum(unsure_words), 0) FROM pages WHERE job = jobs.id AND unsure_words > 0),
        (SELECT count(*) FROM pages WHERE job = jobs.id AND (doubts > 0 OR checked) AND checked),
        (SELECT coalesce(sum(doubts), 0) FROM pages WHERE job = jobs.id AND (doubts > 0 OR checked)),
        EXISTS (SELECT 1 FROM tasks WHERE job = jobs.id AND owner IS NOT NULL)
    FROM jobs"""


class JobTable(Table):
    def add(self, job: Job, idempotency_key: str | None, passwords: Mapping[int, SplitPassword], size: int) -> None:
        """Adds the job and its tasks, in the caller's transaction. Raises if another has that key."""
        is_added = self._db.changes(
            "INSERT INTO jobs (id, tenant, created, bytes, idempotency_key, manifest, name, file_count, pages_total, "
            "request_id, has_webhook, search_text) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            *(job.id, job.tenant, time.time(), size, idempotency_key, job.model_dump_json(), job.files[0].name),
            *(len(job.files), job.pages_total, job.request_id, bool(job.webhook_url), job.search_text),
        )
        if not is_added:
            raise OcrmillError("idempotency_conflict", "Another request has just used this Idempotency-Key.")
        PasswordTable(self._db).add(job.id, passwords)
        TaskTable(self._db).plan(job)

    def find(self, job_id: str, tenant: str) -> Job:
        return _only(self._jobs("id = ? AND tenant = ?", job_id, tenant))

    def with_id(self, job_id: str) -> Job | None:
        return next(iter(self._jobs("id = ?", job_id)), None)

    def with_key(self, tenant: str, idempotency_key: str | None) -> Job | None:
        return next(iter(self._jobs("tenant = ? AND idempotency_key = ?", tenant, idempotency_key)), None)

    def plan_missing(self) -> None:
        """Makes tasks for the unfinished jobs of a store that had none."""
        for job in self._jobs("finished IS NULL AND id NOT IN (SELECT job FROM rounds) ORDER BY created"):
            with self._db.transaction():
                TaskTable(self._db).plan(job)

    def set_webhook(self, job_id: str, finished_at: float, state: WebhookStatus) -> None:
        """Stores the webhook's state, unless the job has been retried since it finished at that time."""
        values = state.model_dump_json(), job_id, finished_at
        self._db.sql("UPDATE jobs SET webhook = ? WHERE id = ? AND finished = ?", *values)

    def finished_before(self, moment: float) -> list[str]:
        return [id for (id,) in self._db.sql("SELECT id FROM jobs WHERE finished < ?", moment)]

    def finished_at(self, job_id: str) -> float | None:
        moment: float | None = _only(self._db.sql("SELECT finished FROM jobs WHERE id = ?", job_id))[0]
        return moment

    def status(self, job_id: str, tenant: str, started: Container[object] | None = None) -> JobStatus:
        return _only(self._statuses(started, "id = ? AND tenant = ?", job_id, tenant))

    def of_tenant(
        self, tenant: str, limit: int, offset: int, search: str, started: Container[object] | None
    ) -> list[JobStatus]:
        """Lists the newest of the jobs whose id, request id or any file's name has the text `search`."""
        pattern = ["%" + re.sub("[!%_]", r"!\g<0>", search.casefold()) + "%"] if search else []
        condition = "tenant = ? AND search_text LIKE ? ESCAPE '!'" if search else "tenant = ?"
        return self._statuses(
            started, f"{condition} ORDER BY created DESC LIMIT ? OFFSET ?", tenant, *pattern, limit, offset
        )

    def reopen(
        self,
        job: Job,
        earlier: Job,
        new_numbers: Mapping[str, dict[int, int] | None],
        passwords: Mapping[int, SplitPassword],
    ) -> bool:
        """Begins a new round. Under these result keys, it forgets retryable pages and moves the others.

        Returns False, and does nothing, if the job is no longer as in `earlier`.
        """
        with self._db.transaction():
            if _only(self._jobs("id = ? FOR UPDATE", job.id)).model_dump() != earlier.model_dump():
                return False
            TaskTable(self._db).clear(job.id)  # From here on, no page of the last round can be stored.
            for key, numbers in new_numbers.items():
                self._db.sql("DELETE FROM pages WHERE reading = ? AND retryable", key)
                if numbers is not None:
                    PageTable(self._db).renumber(key, numbers)
            query = "UPDATE jobs SET finished = NULL, webhook = NULL, manifest = ?, pages_total = ? WHERE id = ?"
            self._db.sql(query, job.model_dump_json(), job.pages_total, job.id)
            PasswordTable(self._db).add(job.id, passwords)
            TaskTable(self._db).plan(job)
            return True

    def delete(self, job_id: str, finished_before: float | None) -> None:
        """Deletes all but its pages, in the caller's transaction. Raises if it was retried just as it was to expire."""
        for (finished,) in self._db.sql("SELECT finished FROM jobs WHERE id = ? FOR UPDATE", job_id):
            if finished_before and not (finished and finished < finished_before):
                raise OcrmillError("job_not_done", "The job has been retried.")
        self._db.sql("DELETE FROM jobs WHERE id = ?", job_id)
        TaskTable(self._db).clear(job_id)
        self._db.sql("DELETE FROM passwords WHERE job = ?", job_id)

    def _jobs(self, condition: str, *values: object) -> list[Job]:
        rows = self._db.sql(f"SELECT manifest, tenant FROM jobs WHERE {condition}", *values)
        return [Job.model_validate_json(manifest).model_copy(update={"tenant": tenant}) for manifest, tenant in rows]

    def _statuses(self, started: Container[object] | None, condition: str, *values: object) -> list[JobStatus]:
        """Counts the pages of the jobs that match.

        `started` holds the jobs that are being read, which may have no page to show for it yet. Without it, those are
        the jobs of which some server has claimed a task.
        """
        return [_status(row, started) for row in self._db.sql(f"{_STATUS} WHERE {condition}", *values)]


def _status(row: tuple[Any, ...], started: Container[object] | None) -> JobStatus:
    id, created, finished, total, files, request_id, name, has_webhook, webhook, *counts, is_claimed = row
    done, failed, doubtful, corrected, unsure_words, checked, doubts_left = counts
    is_started = is_claimed if started is None else id in started
    return JobStatus(
        id=id,
        status="done" if finished else "running" if done or is_started else "queued",
        pages_total=total,
        pages_done=done,
        pages_failed=failed,
        pages_low_confidence=doubtful,
        pages_corrected=corrected,
        unsure_words=unsure_words,
        pages_checked=checked,
        doubts_left=doubts_left,
        files=files,
        name=name,
        request_id=request_id,
        created_at=created,
        finished_at=finished,
        webhook=_webhook_status(webhook, finished) if has_webhook else None,
    )


def _webhook_status(stored: str | None, finished_at: float | None) -> WebhookStatus:
    """Gives the webhook's state. Nothing is stored before the first attempt."""
    if stored:
        return WebhookStatus.model_validate_json(stored)
    return WebhookStatus(status="pending" if finished_at else "waiting")


def _only(rows: list[Row]) -> Row:
    if not rows:
        raise OcrmillError(
            "not_found", "There is no such job. It may have been deleted, or have passed --retention-hours."
        )
    return rows[0]
