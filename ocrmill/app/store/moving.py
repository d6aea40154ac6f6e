"""Copies a data folder's jobs and stored files into the shared store."""

import shutil
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ocrmill.app.store.bucket import Bucket
from ocrmill.app.store.data_folder import DataFolder
from ocrmill.app.store.database import marks
from ocrmill.app.store.job import Job
from ocrmill.app.store.passwords import SplitPassword
from ocrmill.app.store.postgres import PostgresStore
from ocrmill.app.store.storage import files_under
from ocrmill.app.store.stored_files import StoredFile
from ocrmill.app.threads import in_thread

_JOB_COLUMNS = (
    "id, tenant, created, finished, bytes, manifest, webhook, name, file_count, pages_total, request_id, result_bytes, "
    "search_text"
)
_PAGE_COLUMNS = "cursor, reading, number, job, status, result, reader_version, unsure_words, doubts"
_PAGE_FLAGS = "retryable, has_notices, corrected, checked"  # SQLite gives these as numbers.
_PAGES_AT_ONCE = 500


class Move:
    """Each job goes whole or not at all, and the folder keeps its copy. So a move that broke off can be repeated."""

    def __init__(self, folder: DataFolder, store: PostgresStore, bucket: Bucket) -> None:
        self.counts: Counter[str] = Counter()
        self._folder, self._old, self._new, self._bucket = folder, folder.store, store, bucket

    async def run(self) -> None:
        if secret := self._old.fact("signing_secret"):
            self._new.set_fact(f"signing_secret {secret[:8]}", secret)
        self._new.skip_cursors(self._old.pages.last_cursor())  # Pages keep theirs, so that a stream can resume.
        for id, tenant in self._old.sql("SELECT id, tenant FROM jobs ORDER BY created"):
            await self._once("jobs", id, partial(self._copy_job, self._old.jobs.find(id, tenant)))
        for row in self._old.sql("SELECT * FROM uploads ORDER BY created"):
            await self._once("uploads", row[0], partial(self._copy_file, StoredFile(*row)))

    async def _once(self, table: str, id: str, prepare: Callable[[Path], Callable[[], None]]) -> None:
        """`prepare` may put further files in a scratch folder, and gives the function that inserts the rows."""
        folder = f"{table}/{id}"
        if self._new.fact(f"moved {folder}"):  # It may have been deleted since, and must not come back.
            self.counts["there already"] += 1
            return
        insert = prepare(scratch := self._folder.spool.new())

        def commit() -> None:
            with self._new.transaction():
                insert()
                self._new.set_fact(f"moved {folder}", "yes")

        names = [name for name in files_under(self._folder.root / folder) if not name.endswith(".password")]
        await self._bucket.put(folder, self._folder.root / folder, names)
        await self._bucket.put(folder, scratch, files_under(scratch))
        shutil.rmtree(scratch)
        await in_thread(commit)
        self.counts[table] += 1

    def _copy_file(self, file: StoredFile, _: Path) -> Callable[[], None]:
        return partial(file.insert, self._new)

    def _copy_job(self, job: Job, scratch: Path) -> Callable[[], None]:
        """Splits each password anew, since an older store kept it whole."""
        kept = self._old.passwords.of_job(job.id).items()
        passwords = {position: split.read(self._folder.root / job.folder) for position, split in kept}
        split = {position: SplitPassword.write(text, scratch) for position, text in passwords.items() if text}
        return partial(self._insert_job, job, split)

    def _insert_job(self, job: Job, passwords: dict[int, SplitPassword]) -> None:
        ((key, *row),) = self._old.sql(f"SELECT idempotency_key, {_JOB_COLUMNS} FROM jobs WHERE id = ?", job.id)
        if self._new.jobs.with_key(job.tenant, key):  # Another folder has brought a job with that key.
            key = None
        query = f"INSERT INTO jobs (idempotency_key, has_webhook, {_JOB_COLUMNS}) VALUES (?, ?, {marks(row)})"
        self._new.sql(query, key, bool(job.webhook_url), *row)
        self._insert_pages(job)
        self._new.passwords.add(job.id, passwords)
        if not self._old.jobs.finished_at(job.id):
            self._new.tasks.plan(job)
        elif self._old.sql("SELECT 1 FROM tasks WHERE job = ? AND kind = 'webhook'", job.id):
            self._new.tasks.add_webhook(job.id)

    def _insert_pages(self, job: Job) -> None:
        columns, cursor = f"{_PAGE_COLUMNS}, {_PAGE_FLAGS}", 0
        query = f"SELECT {columns} FROM pages WHERE job = ? AND cursor > ? ORDER BY cursor LIMIT ?"
        while rows := self._old.sql(query, job.id, cursor, _PAGES_AT_ONCE):
            self._new.insert_all(f"pages ({columns})", [(*row[:-4], *map(bool, row[-4:])) for row in rows])
            self.counts["pages"] += len(rows)
            cursor = rows[-1][0]
