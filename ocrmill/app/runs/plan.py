"""What a run was asked to do, and what became of each file."""

import json
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from ocrmill.app.runs.input_file import InputFile, twin_of
from ocrmill.app.runs.remedies import remedies_for
from ocrmill.app.runs.walk import Walk
from ocrmill.app.service import ReadRequest
from ocrmill.ocr import READER_VERSION, Notice, OcrmillError, Options, Page, Source
from ocrmill.ocr.decode.sniff import file_type
from ocrmill.ocr.formats.names import Format, FormatOptions
from ocrmill.ocr.languages import Recognisers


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
    reread_older: bool = False
    force: bool = False
    fail_on: str = "failed"
    format_options: FormatOptions = FormatOptions()
    watch: bool = False
    settle_seconds: float = 0

    @property
    def reads_again(self) -> bool:
        """Tells whether stored pages may be given up."""
        return self.force or self.retry_failed or self.reread_older

    def request(self, file: InputFile) -> ReadRequest:
        path = file.local_path
        twin = twin_of(file, self.highres) if self.highres and file_type(path) != "PDF" else None
        return replace(self.request_for_stored(file), source=Source(path, twin, self.password).stamped())

    def request_for_stored(self, file: InputFile) -> ReadRequest:
        """Makes a request that names no file, and so serves only to write pages that the store has."""
        name = os.fsencode(file.name).decode(errors="backslashreplace")  # JSON and hOCR hold only Unicode.
        return ReadRequest(
            Source(Path()),
            self.options,
            self.pages,
            self.text_layer,
            bulk=True,
            in_order=False,
            name=name,
            format_options=self.format_options,
        )


@dataclass
class FileReport:
    """A line of the report. `pages` is each page's status, by its number."""

    file: str
    status: Literal["ok", "partial", "failed", "skipped"]
    output: str | None = None
    pages: dict[str, str] = field(default_factory=dict)
    errors: list[dict[str, str | int | None]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    doubts: list[dict[str, Any]] = field(default_factory=list)
    unsure_words: int | None = 0  # It is None in the report of a release that did not count them.
    remedies: list[str] = field(default_factory=list)
    recognisers: Recognisers = field(default_factory=dict)
    page_count: int | None = None
    reader_versions: dict[str, int] = field(default_factory=dict)  # These count the pages that each version read.

    @classmethod
    def of_failure(cls, file: InputFile, error: OcrmillError) -> Self:
        report = cls(file.path, "failed")
        report.fail(error)
        return report

    @property
    def older_pages(self) -> int:
        current = sum(count for version, count in self.reader_versions.items() if int(version) >= READER_VERSION)
        return len(self.pages) - current

    @property
    def doubtful_pages(self) -> list[str]:
        return [number for number, status in self.pages.items() if status == "low_confidence"]

    def as_json(self) -> str:
        return json.dumps(vars(self) | {"pages_low_confidence": len(self.doubtful_pages)})

    def note(self, page: Page) -> None:
        self.pages[str(page.number)] = page.status
        self.unsure_words = (self.unsure_words or 0) + page.unsure_words
        if error := page.error:
            self.errors.append({"page": page.number, "code": error.code, "message": error.message})
        self.doubts += [{"page": page.number, **doubt.model_dump(mode="json")} for doubt in page.doubts]
        self.remedies = list(dict.fromkeys([*self.remedies, *remedies_for(page)]))
        for script, names in page.recognisers.items():  # Only those that every page in the script had are kept.
            self.recognisers[script] = [name for name in self.recognisers.get(script, names) if name in names]
        self.warn(page.warnings)

    def fail(self, error: OcrmillError) -> None:
        self.errors.append({"page": None, "code": error.code, "message": error.message})

    def warn(self, warnings: list[Notice]) -> None:
        self.warnings = list(dict.fromkeys([*self.warnings, *(warning.message for warning in warnings)]))
