"""The work that is left, in small tasks that any server may claim.

An unfinished job has a round, and a retry begins a new one. A page is stored only while its round lasts.
Rows are locked in one order: the job, its round, and then its tasks.
"""

import json
import logging
import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ocrmill.app.store.database import Table, in_batches, marks
from ocrmill.app.store.job import Job

PAGES_PER_TASK = 8
_MAX_JOBS_LEFT_OUT = 800

# A job's first pages are claimed apart from the rest, so that a small job starts at once beside a large one.
Kind = Literal["first_pages", "pages", "webhook"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Task:
    """Names a few pages of one file, or a job's webhook. `unread` lacks the pages that an earlier owner stored."""

    id: int
    job_id: str
    round: str
    tenant: str
    kind: Kind
    position: int
    numbers: list[int]
    unread: list[int]


class Progress(NamedTuple):
    tenant: str
    pages_left: int


class TaskTable(Table):
    def plan(self, job: Job) -> None:
        """Begins a round for the pages that the job lacks. The caller's transaction holds the job's row."""
        pieces, round = list(self._pieces(job)), uuid.uuid4().hex
        self.clear(job.id)
        pages = sum(len(numbers) for _, numbers in pieces)
        self._db.sql("INSERT INTO rounds VALUES (?, ?, ?, ?)", round, job.id, job.tenant, pages)
        rows, turn = [], self._present_turn(job.tenant)
        for index, (position, numbers) in enumerate(pieces):
            turn += len(numbers)
            kind = "pages" if index else "first_pages"
            rows.append((job.id, round, job.tenant, kind, position, json.dumps(numbers), turn))
        self._db.insert_all("tasks (job, round, tenant, kind, position, numbers, turn)", rows)
        self._end_round_if_done(job.id, round)

    def clear(self, job_id: str) -> None:
        self._db.sql("DELETE FROM rounds WHERE job = ?", job_id)
        self._db.sql("DELETE FROM tasks WHERE job = ?", job_id)

    def claim_pages(self, tenant: str, only_first: bool, count: int, but_jobs: Sequence[str]) -> list[Task]:
        """Claims the tenant's next tasks, until they have so many pages or none is left."""
        but_jobs = but_jobs[:_MAX_JOBS_LEFT_OUT]
        others = f"AND job NOT IN ({marks(but_jobs)})" if but_jobs else ""
        kind = "kind = 'first_pages'" if only_first else "kind <> 'webhook'"
        return self._claim(f"{kind} AND tenant = ? {others} ORDER BY turn, id", count, tenant, *but_jobs)

    def claim_webhooks(self, count: int) -> list[Task]:
        return self._claim("kind = 'webhook' ORDER BY id", count)

    def finish(self, job_id: str, round: str, tasks: Collection[Task]) -> int | None:
        """Removes tasks that are done. Gives the pages that the round has left, or None once it is over."""
        with self._db.transaction(durable=False):
            self._db.sql("SELECT 1 FROM jobs WHERE id = ? FOR UPDATE", job_id)
            pages = sum(
                len(task.numbers) for task in tasks if self._db.changes("DELETE FROM tasks WHERE id = ?", task.id)
            )
            self._db.sql("UPDATE rounds SET pages_left = pages_left - ? WHERE id = ?", pages, round)
            self._end_round_if_done(job_id, round)
            return next((left for (left,) in self._db.sql("SELECT pages_left FROM rounds WHERE id = ?", round)), None)

    def owned(self) -> set[int]:
        return {id for (id,) in self._db.sql("SELECT id FROM tasks WHERE owner = ?", self._db.owner)}

    def owns(self, task: Task) -> bool:
        return bool(self._db.sql("SELECT 1 FROM tasks WHERE id = ? AND owner = ?", task.id, self._db.owner))

    def release(self, ids: Iterable[int]) -> None:
        for some in in_batches(list(ids)):
            query = f"UPDATE tasks SET owner = NULL WHERE owner = ? AND id IN ({marks(some)})"
            self._db.sql(query, self._db.owner, *some)

    def release_abandoned(self) -> None:
        """Frees the tasks of each server that has ended, or has lost its connection."""
        owners = "SELECT DISTINCT owner FROM tasks WHERE owner IS NOT NULL"
        query = f"SELECT owner FROM ({owners}) AS owners WHERE owner <> ? AND is_gone(owner)"
        for (owner,) in self._db.sql(query, self._db.owner):
            self._db.sql("UPDATE tasks SET owner = NULL WHERE owner = ?", owner)

    def progress(self, job_ids: Iterable[str] | None = None) -> dict[str, Progress]:
        """Gives what is left of the unfinished jobs, or of those among these."""
        query = "SELECT job, tenant, pages_left FROM rounds"
        if job_ids is None:
            rows = self._db.sql(query)
        else:
            batches = in_batches(list(job_ids))
            rows = [row for ids in batches for row in self._db.sql(f"{query} WHERE job IN ({marks(ids)})", *ids)]
        return {job_id: Progress(tenant, pages_left) for job_id, tenant, pages_left in rows}

    def add_webhook(self, job_id: str) -> None:
        self._db.sql(
            "INSERT INTO tasks (job, round, tenant, kind, position, numbers, turn) "
            "SELECT id, '', tenant, 'webhook', 0, '[]', 0 FROM jobs WHERE id = ? AND has_webhook",
            job_id,
        )

    def _pieces(self, job: Job) -> Iterator[tuple[int, list[int]]]:
        """Yields a position and numbers for each task. A file that only has its password to lose gets one too."""
        stored = set(self._db.sql("SELECT reading, number FROM pages WHERE job = ?", job.id))
        locked = {position for (position,) in self._db.sql("SELECT position FROM passwords WHERE job = ?", job.id)}
        for position in range(len(job.files)):
            key = job.result_key(position)
            missing = [number for number in job.numbers(position) if (key, number) not in stored]
            for start in range(0, max(len(missing), position in locked), PAGES_PER_TASK):
                yield position, missing[start : start + PAGES_PER_TASK]

    def _present_turn(self, tenant: str) -> int:
        """Gives the turn of the tenant's next task.

        A job numbers its tasks on from here, by their pages, so claims in that order go round the tenant's jobs.
        """
        for query in (
            "SELECT min(turn) FROM tasks WHERE owner IS NULL AND kind <> 'webhook' AND tenant = ?",
            "SELECT max(turn) FROM tasks WHERE owner IS NOT NULL AND tenant = ?",
        ):
            if (turn := self._db.sql(query, tenant)[0][0]) is not None:
                return int(turn)
        return 0

    def _claim(self, condition: str, pages: int, *values: object) -> list[Task]:
        tasks = []
        with self._db.transaction(durable=False):
            rows = self._db.sql(
                "SELECT id, job, round, tenant, kind, position, numbers, was_claimed FROM tasks "
                f"WHERE owner IS NULL AND {condition} LIMIT ? FOR UPDATE SKIP LOCKED",
                *(*values, pages),
            )
            for id, job_id, round, tenant, kind, position, listed, was_claimed in rows:
                numbers = json.loads(listed)
                unread = self._unread(f"{job_id}/{position}", numbers) if was_claimed and numbers else numbers
                tasks.append(Task(id, job_id, round, tenant, kind, position, numbers, unread))
                pages -= max(1, len(numbers))
                if pages <= 0:
                    break
            for ids in in_batches([task.id for task in tasks]):
                query = f"UPDATE tasks SET owner = ?, was_claimed = TRUE WHERE id IN ({marks(ids)})"
                self._db.sql(query, self._db.owner, *ids)
        return tasks

    def _unread(self, result_key: str, numbers: list[int]) -> list[int]:
        query = f"SELECT number FROM pages WHERE reading = ? AND number IN ({marks(numbers)})"
        stored = {number for (number,) in self._db.sql(query, result_key, *numbers)}
        return [number for number in numbers if number not in stored]

    def _end_round_if_done(self, job_id: str, round: str) -> None:
        query = "DELETE FROM rounds WHERE id = ? AND NOT EXISTS (SELECT 1 FROM tasks WHERE job = ?)"
        if not self._db.changes(query, round, job_id):
            return
        self._db.sql(
            "UPDATE jobs SET finished = ?, "
            "result_bytes = (SELECT coalesce(sum(length(result)), 0) FROM pages WHERE job = ?) WHERE id = ?",
            *(time.time(), job_id, job_id),
        )
        self.add_webhook(job_id)
        log.info("Job %s is done", job_id)
