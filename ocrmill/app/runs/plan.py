"""What a run was asked to do, and what became of each file."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ocrmill.app.order import Order
from ocrmill.app.runs.walk import Found, Walk, twin_of
from ocrmill.ocr.decode.sniff import file_type
from ocrmill.ocr.errors import OcrmillError
from ocrmill.ocr.formats.names import Format
from ocrmill.ocr.results import Page
from ocrmill.ocr.tasks import Options, Source


@dataclass(frozen=True)
class Plan:
    walk: Walk
    formats: list[Format]
    options: Options = Options()
    text_layer: str = "auto"
    pages: str | None = None
    password: str | None = field(default=None, repr=False)
    highres: Path | None = None
    retry_failed: bool = False
    force: bool = False

    def source(self, found: Found) -> Source:
        path = Path(found.path)
        has_twin = self.highres is not None and file_type(path) != "PDF"
        return Source(path, twin_of(found, self.highres) if self.highres and has_twin else None, self.password)

    def order(self) -> Order:
        return Order(self.options, self.text_layer, bulk=True)


@dataclass
class FileReport:
    """A line of the report. `pages` is each page's status, by its number."""

    file: str
    status: Literal["ok", "partial", "failed", "skipped"]
    output: str | None = None
    pages: dict[str, str] = field(default_factory=dict)
    errors: list[dict[str, str | int | None]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def refused(cls, found: Found, error: OcrmillError) -> "FileReport":
        return cls(found.path, "failed", errors=[{"page": None, "code": error.code, "message": error.message}])

    def note(self, page: Page) -> None:
        self.pages[str(page.number)] = page.status
        if error := page.error:
            self.errors.append({"page": page.number, "code": error.code, "message": error.message})
        self.warnings += [warning.message for warning in page.warnings if warning.message not in self.warnings]


def display_name(name: str) -> str:
    """For JSON and hOCR, which cannot hold a name that is not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def ends_the_run(error: OcrmillError) -> bool:
    """Whether every other file would meet the same fate."""
    is_about_setup = error.code in ("disk_full", "unauthorized", "forbidden_origin", "bad_settings")
    return is_about_setup or error.code in ("engine_unavailable", "shutting_down")
