"""A self-hosted OCR batch server. These names are its Python API; all else in the package is internal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ocrmill.app.api import Client, Mill, ReadOptions, read
    from ocrmill.app.client_jobs import Job, JobOptions, ResultOptions
    from ocrmill.app.readers.remote import JobPage
    from ocrmill.app.store.job import WebhookStatus
    from ocrmill.ocr.errors import EngineUnavailable, OcrmillError, OcrmillWarning
    from ocrmill.ocr.results import Block, Cell, Document, Line, Notice, Page, Timing, Word

__version__ = "0.2.0"

__all__ = [
    "Block",
    "Cell",
    "Client",
    "Document",
    "EngineUnavailable",
    "Job",
    "JobOptions",
    "JobPage",
    "Line",
    "Mill",
    "Notice",
    "OcrmillError",
    "OcrmillWarning",
    "Page",
    "ReadOptions",
    "ResultOptions",
    "Timing",
    "WebhookStatus",
    "Word",
    "read",
]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command and the workers load only what they need."""
    if name in __all__:
        for module in ("ocr.errors", "ocr.results", "app.api", "app.client_jobs", "app.store.job"):
            if found := getattr(import_module(f"ocrmill.{module}"), name, None):
                return found
    raise AttributeError(f"module 'ocrmill' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
