"""A job as it is stored, and as it is shown."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ocrmill.ocr.formats.names import Format
from ocrmill.ocr.results import Notice
from ocrmill.ocr.tasks import Options, Outline, Source, select_pages


class JobFile(BaseModel):
    """A file that was refused has an `error` and no outline, and counts as one failed page."""

    name: str
    stored_as: str
    highres_stored_as: str | None = None
    outline: Outline | None = None
    error: Notice | None = None


class Job(BaseModel):
    """Its JSON is part of the store's format. The password is a file, so that it can really be deleted."""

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

    def reading(self, position: int) -> str:
        return f"{self.id}/{position}"

    def position(self, reading: str) -> int:
        return int(reading.rpartition("/")[2])

    def numbers(self, position: int) -> list[int]:
        outline = self.files[position].outline
        return select_pages(self.pages, outline.page_count) if outline else [1]

    def source(self, position: int, folder: Path, password: str | None = None) -> Source:
        file = self.files[position]
        return Source(
            folder / file.stored_as, folder / file.highres_stored_as if file.highres_stored_as else None, password
        )


class JobStatus(BaseModel):
    """`pages_done` counts every page that has a result, and `pages_failed` those failed or truncated."""

    id: str
    status: Literal["queued", "running", "done"]
    pages_total: int
    pages_done: int
    pages_failed: int
    files: int
    request_id: str
    created_at: float
    finished_at: float | None
