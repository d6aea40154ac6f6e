"""Keeps what outlives a process, for a server's jobs and for runs alike. All SQL is in this package."""

from ocrmill.app.store.job import Job, JobFile, JobStatus, WebhookStatus
from ocrmill.app.store.outputs import Output
from ocrmill.app.store.sqlite import SqliteStore
from ocrmill.app.store.storage import Storage
from ocrmill.app.store.store import Store
from ocrmill.app.store.stored_files import StoredFile, StoredFiles
