"""A job as it is stored, and as it is shown."""

from typing import Literal

from pydantic import BaseModel, Field

from ocrmill.ocr import Contents, InspectedFile, Notice, Options, select_pages
from ocrmill.ocr.formats.names import Format, FormatOptions


class JobFile(BaseModel):
    """Describes a job's file. One that was refused has an `error` and no outline, and counts as one failed page."""

    name: str
    stored_as: str
    highres_stored_as: str | None = None
    outline: InspectedFile | None = None
    contents: Contents | None = None
    error: Notice | None = None
    retries: int = 0

    @property
    def is_locked(self) -> bool:
        """Tells whether it, or a member of it, was not read for lack of a password."""
        errors = [part.error[0] for part in self.contents.parts if part.error] if self.contents else []
        return "password_required" in (*errors, self.error and self.error.code)


class Job(BaseModel):
    """Describes a job.

    Its JSON is part of the store's format. The row has the true `tenant`, since a team may have taken the job over.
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
    may_have_passwords: bool = True
    password: str | None = Field(default=None, exclude=True, repr=False)  # A caller may bring it for one request.
    other_passwords: list[str] = Field(default=[], exclude=True, repr=False)  # Its files may each have their own.

    @property
    def folder(self) -> str:
        return f"jobs/{self.id}"

    @property
    def search_text(self) -> str:
        return "\n".join([self.id, self.request_id, *(file.name for file in self.files)]).casefold()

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
    pages_checked: int = 0
    unsure_words: int = 0
    doubts_left: int = Field(default=0, description="Words, places and failed pages that nobody has settled.")
    files: int
    name: str = Field(default="", description="Of its first file.")
    request_id: str
    created_at: float
    finished_at: float | None
    expires_at: float | None = Field(default=None, description="When it is deleted, once it is done.")
    expected_finish_at: float | None = Field(default=None, description="At the present pace, once that is known.")
    held: Notice | None = Field(default=None, description="Why none of its pages is being read, if that is so.")
    webhook: WebhookStatus | None = Field(default=None, description="If the job has a `webhook_url`.")
