"""Keeps what outlives a process, for a server's jobs and for runs alike. All SQL is in this package."""

from ocrmill.app.store.data_folder import DataFolder
from ocrmill.app.store.jobs import Job, JobFile, JobStatus, WebhookStatus
from ocrmill.app.store.outputs import Output
from ocrmill.app.store.store import Store
from ocrmill.app.store.stored_files import StoredFile, StoredFiles
