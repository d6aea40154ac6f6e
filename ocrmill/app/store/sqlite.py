"""The SQLite file: its lock, its migrations and its transactions."""

import errno
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from ocrmill.app.store.job import Job
from ocrmill.app.store.outputs import OutputTable
from ocrmill.app.store.pages import page_of
from ocrmill.app.store.store import Store
from ocrmill.ocr import OcrmillError, disk_full

# Step N takes a store from version N to N + 1. Released steps never change: add one, here and for PostgreSQL.
MIGRATIONS = [
    """
    -- `reading` holds the result key: `JOB/POSITION` for a job's file, and a digest for a run's.
    CREATE TABLE pages (
        cursor INTEGER PRIMARY KEY AUTOINCREMENT, reading TEXT NOT NULL, number INTEGER NOT NULL,
        job TEXT, status TEXT NOT NULL, retryable INTEGER NOT NULL, has_notices INTEGER NOT NULL,
        result BLOB NOT NULL,
        UNIQUE (reading, number));
    CREATE INDEX pages_of_job ON pages (job, cursor, status) WHERE job IS NOT NULL;
    CREATE TABLE jobs (
        id TEXT PRIMARY KEY, tenant TEXT NOT NULL, created REAL NOT NULL, finished REAL,
        bytes INTEGER NOT NULL, idempotency_key TEXT, manifest TEXT NOT NULL,
        UNIQUE (tenant, idempotency_key));
    CREATE TABLE uploads (
        id TEXT PRIMARY KEY, tenant TEXT NOT NULL, created REAL NOT NULL, bytes INTEGER NOT NULL,
        name TEXT NOT NULL, purpose TEXT NOT NULL);
    CREATE TABLE outputs (
        name BLOB PRIMARY KEY, input BLOB NOT NULL, stamp TEXT, digest TEXT, made_with TEXT,
        formats TEXT, report TEXT) WITHOUT ROWID;
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    """,
    """
    ALTER TABLE outputs ADD COLUMN version INTEGER NOT NULL DEFAULT 1;
    ALTER TABLE outputs ADD COLUMN format_options TEXT;
    ALTER TABLE jobs ADD COLUMN webhook TEXT;
    ALTER TABLE pages ADD COLUMN corrected INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX corrected_pages ON pages (job) WHERE corrected;
    """,
    """
    ALTER TABLE pages ADD COLUMN reader_version INTEGER NOT NULL DEFAULT 1;
    ALTER TABLE outputs ADD COLUMN origin TEXT;
    -- Store 1's pages do not name the script that they lacked, so a retry reads them again.
    UPDATE pages SET retryable = NOT corrected
        WHERE has_notices AND instr(decompressed(result), 'a script that the embedded model lacks');
    -- Its reports have the reasons for doubt only among their warnings.
    UPDATE outputs SET report = json_set(report, '$.doubts', json((
            SELECT json_group_array(json_object('page', NULL, 'code', 'low_confidence', 'message', value, 'bbox', NULL))
            FROM json_each(report, '$.warnings'))))
        WHERE json_type(report, '$.doubts') IS NULL AND instr(json_extract(report, '$.pages'), 'low_confidence');
    """,
    """
    -- A run's pages stay NULL, and are counted when they are asked for, since an archive may have millions.
    ALTER TABLE pages ADD COLUMN unsure_words INTEGER;
    UPDATE pages SET unsure_words = count_unsure_words(result) WHERE job IS NOT NULL;
    CREATE INDEX unsure_pages ON pages (job, unsure_words) WHERE job IS NOT NULL AND unsure_words;
    """,
    "ALTER TABLE outputs ADD COLUMN part_stems TEXT;",
    """
    INSERT INTO facts VALUES ('id', lower(hex(randomblob(4))));
    DROP INDEX unsure_pages;
    CREATE INDEX unsure_pages ON pages (job, unsure_words) WHERE job IS NOT NULL AND unsure_words > 0;
    ALTER TABLE pages ADD COLUMN checked INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE pages ADD COLUMN doubts INTEGER NOT NULL DEFAULT 0;
    UPDATE pages SET doubts = count_doubts(result) WHERE job IS NOT NULL AND (unsure_words > 0 OR has_notices);
    CREATE INDEX reviewed_pages ON pages (job, doubts, checked, reading) WHERE doubts > 0 OR checked;
    ALTER TABLE jobs ADD COLUMN name TEXT;
    ALTER TABLE jobs ADD COLUMN file_count INTEGER;
    ALTER TABLE jobs ADD COLUMN pages_total INTEGER;
    ALTER TABLE jobs ADD COLUMN request_id TEXT;
    ALTER TABLE jobs ADD COLUMN has_webhook INTEGER;
    ALTER TABLE jobs ADD COLUMN result_bytes INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE jobs ADD COLUMN search_text TEXT;
    UPDATE jobs SET
        search_text = search_text(manifest),
        name = json_extract(manifest, '$.files[0].name'), file_count = json_array_length(manifest, '$.files'),
        pages_total = json_extract(manifest, '$.pages_total'), request_id = json_extract(manifest, '$.request_id'),
        has_webhook = json_extract(manifest, '$.webhook_url') IS NOT NULL,
        result_bytes = (SELECT ifnull(sum(length(result)), 0) FROM pages WHERE job = jobs.id);
    CREATE INDEX jobs_of_tenant ON jobs (tenant, created, bytes, result_bytes);
    CREATE INDEX uploads_of_tenant ON uploads (tenant, created, bytes);
    CREATE TABLE rounds (
        id TEXT PRIMARY KEY, job TEXT NOT NULL UNIQUE, tenant TEXT NOT NULL, pages_left INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE tasks (
        id INTEGER PRIMARY KEY AUTOINCREMENT, job TEXT NOT NULL, round TEXT NOT NULL, tenant TEXT NOT NULL,
        kind TEXT NOT NULL, position INTEGER NOT NULL, numbers TEXT NOT NULL, turn INTEGER NOT NULL, owner INTEGER,
        was_claimed INTEGER NOT NULL DEFAULT 0);
    CREATE INDEX tasks_of_job ON tasks (job, owner);
    CREATE INDEX owned_tasks ON tasks (owner) WHERE owner IS NOT NULL;
    CREATE INDEX waiting_pages ON tasks (tenant, turn, id) WHERE owner IS NULL AND kind <> 'webhook';
    CREATE INDEX waiting_first_pages ON tasks (tenant, turn, id) WHERE owner IS NULL AND kind = 'first_pages';
    CREATE INDEX waiting_webhooks ON tasks (id) WHERE owner IS NULL AND kind = 'webhook';
    INSERT INTO tasks (job, round, tenant, kind, position, numbers, turn)
        SELECT id, '', tenant, 'webhook', 0, '[]', 0 FROM jobs
        WHERE finished AND has_webhook AND ifnull(json_extract(webhook, '$.status'), 'pending') = 'pending';
    CREATE TABLE passwords (
        job TEXT NOT NULL, position INTEGER NOT NULL, file TEXT NOT NULL, pad BLOB NOT NULL,
        PRIMARY KEY (job, position)) WITHOUT ROWID;
    INSERT INTO passwords SELECT jobs.id, key, key || '.password', x'' FROM jobs, json_each(manifest, '$.files')
        WHERE has_file('jobs/' || jobs.id || '/' || key || '.password');
    CREATE TABLE leftovers (folder TEXT PRIMARY KEY, due REAL NOT NULL) WITHOUT ROWID;
    INSERT INTO leftovers SELECT 'jobs/' || job, 0
        FROM (SELECT DISTINCT job FROM pages WHERE job IS NOT NULL EXCEPT SELECT id FROM jobs);
    """,
]

_DISK_ERRORS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)


class SqliteStore(Store):
    """One process owns a folder at a time."""

    def __init__(self, folder: Path, is_exclusive: bool = False) -> None:
        """Locks the folder, and opens its store.

        An exclusive store opens without any room on the disk, but workers cannot read it by themselves.
        """
        super().__init__()
        self.outputs = OutputTable(self)
        self.folder, self.path, self._is_exclusive = folder, folder / "store.sqlite", is_exclusive
        self.readable_path = None if is_exclusive else self.path
        self._turn = threading.RLock()
        self._lock = lock_folder(folder)
        try:
            self._db = sqlite3.connect(self.path, check_same_thread=False, isolation_level=None)
            try:
                self._migrate()
            except BaseException:
                self._db.close()
                raise
        except (sqlite3.Error, OcrmillError) as error:
            self._lock.release()
            if isinstance(error, OcrmillError):
                raise
            raise OcrmillError(
                "bad_store",
                f"{self.path} cannot be opened ({error}). Restore it, or move it away to start afresh.",
            ) from error

    def close(self) -> None:
        with self._turn:
            self._db.close()
        self._lock.release()

    def sql(self, statement: str, *values: object) -> list[Any]:
        with self._turn, _explaining_a_full_disk():
            return self._db.execute(statement.replace(" SKIP LOCKED", "").replace(" FOR UPDATE", ""), values).fetchall()

    def changes(self, statement: str, *values: object) -> int:
        with self._turn:
            before = self._db.total_changes
            self.sql(statement, *values)
            return self._db.total_changes - before

    @contextmanager
    def transaction(self, durable: bool = True) -> Iterator[None]:
        with self._turn:
            if durable:
                self.sql("PRAGMA synchronous = FULL")
            try:
                self.sql("BEGIN")
                yield
                self.sql("COMMIT")
            finally:
                if self._db.in_transaction:
                    self._db.rollback()
                if durable:
                    self.sql("PRAGMA synchronous = NORMAL")

    def empty_log(self) -> None:
        """Frees the room of the write-ahead log, if it can."""
        with suppress(OcrmillError):
            self.sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def _migrate(self) -> None:
        if self._is_exclusive:
            self.sql("PRAGMA locking_mode = EXCLUSIVE")
        ((version,),) = self.sql("PRAGMA user_version")
        if version > len(MIGRATIONS):
            raise OcrmillError(
                "bad_store",
                f"{self.path} was written by a newer ocrmill (store version {version}; this one knows "
                f"{len(MIGRATIONS)}). Upgrade ocrmill, or choose another folder.",
            )
        if not version:  # Setting this writes to the disk, even if it is set already.
            self.sql("PRAGMA auto_vacuum = FULL")
        for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "journal_size_limit = 4194304"):
            self.sql(f"PRAGMA {pragma}")
        self._db.create_function("decompressed", 1, lambda result: zlib.decompress(result).decode())
        self._db.create_function("count_unsure_words", 1, lambda result: page_of(result).unsure_words)
        self._db.create_function("count_doubts", 1, lambda result: page_of(result).doubts_left)
        self._db.create_function("search_text", 1, lambda manifest: Job.model_validate_json(manifest).search_text)
        self._db.create_function("has_file", 1, lambda name: (self.folder / name).exists())
        self._db.create_function("is_gone", 1, lambda owner: True)  # The folder's lock proves it of any other.
        for number, step in enumerate(MIGRATIONS[version:], start=version + 1):
            with _explaining_a_full_disk():
                self._db.executescript(f"BEGIN; {step} PRAGMA user_version = {number}; COMMIT;")


def lock_folder(folder: Path) -> filelock.BaseFileLock:
    """Makes the folder, and keeps any other ocrmill out of it until the lock is released."""
    lock = filelock.FileLock(folder / "lock", blocking=False, thread_local=False)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise OcrmillError(
            "bad_store", f"Another ocrmill is using {folder}. Wait for it to end, or choose another folder."
        ) from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise disk_full(error) from error
        raise OcrmillError("bad_store", f"Cannot use {folder} ({error.strerror}). Choose another folder.") from error
    return lock


@contextmanager
def _explaining_a_full_disk() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF in _DISK_ERRORS:
            raise disk_full(error) from error
        raise
