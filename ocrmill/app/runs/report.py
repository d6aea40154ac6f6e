"""What became of a file in a run."""

import json
import os
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from ocrmill.app.runs.input_file import InputFile
from ocrmill.app.runs.remedies import remedies_for
from ocrmill.app.service.parts import MEMBER_SKIPPED
from ocrmill.ocr import INCOMPLETE, READER_VERSION, Contents, Notice, OcrmillError, Page, Part
from ocrmill.ocr.languages import Recognisers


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
    parts: list[dict[str, Any]] = field(default_factory=list)
    # This has the file itself, or its members. It is None in the report of a release that read only images and PDFs.
    skipped: list[dict[str, Any]] | None = field(default_factory=list)

    @classmethod
    def of_failure(cls, file: InputFile, error: OcrmillError) -> Self:
        report = cls(file.path, "failed")
        report.fail(error)
        return report

    @classmethod
    def of_skipped(cls, file: InputFile, reason: str) -> Self:
        return cls(file.path, "skipped", skipped=[_skipped(file.name, None, reason)])

    @property
    def contents(self) -> Contents | None:
        """Gives the parts as far as the pages' numbers and names go, without their files."""
        parts = [
            Part(
                each["name"],
                each["page_count"],
                is_separator=each["is_separator"],
                error=("", "") if each["failed"] else None,
            )
            for each in self.parts
        ]
        parts += [Part(each["part"], 0, why_skipped=each["reason"]) for each in self.skipped or ()]
        return Contents(tuple(parts)) if self.parts else None

    def note_contents(self, contents: Contents | None) -> None:
        self.parts, self.skipped = [], []
        for part, offset in contents.with_offsets() if contents else ():
            if part.why_skipped:
                self.skipped.append(_skipped(part.name or "", part.name, part.why_skipped))
            else:
                facts = {"page_count": part.page_count, "is_separator": part.is_separator, "failed": bool(part.error)}
                self.parts.append({"name": part.name, "first_page": offset + 1, **facts})

    def places(self, incomplete: bool) -> set[tuple[str | None, int]]:
        """Names the whole or the incomplete pages by their part and their number in it, which never move."""
        contents, places = self.contents, set()
        for number in (int(number) for number, status in self.pages.items() if (status in INCOMPLETE) == incomplete):
            part, offset = contents.find(number) if contents else (Part(None), 0)
            places.add((part.name, number - offset))
        return places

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
            part = {"part": page.part} if page.part else {}
            self.errors.append({"page": page.number, **part, "code": error.code, "message": error.message})
        self.doubts += [{"page": page.number, **doubt.model_dump(mode="json")} for doubt in page.doubts]
        self.remedies = list(dict.fromkeys([*self.remedies, *remedies_for(page)]))
        for script, names in page.recognisers.items():  # Only those that every page in the script had are kept.
            self.recognisers[script] = [name for name in self.recognisers.get(script, names) if name in names]
        self.warn([warning for warning in page.warnings if warning.code != MEMBER_SKIPPED])

    def fail(self, error: OcrmillError, part: str | None = None) -> None:
        named = {"part": part, "message": f"{part}: {error.message}"} if part else {}
        self.errors.append({"page": None, "code": error.code, "message": error.message, **named})

    def warn(self, warnings: list[Notice]) -> None:
        self.warnings = list(dict.fromkeys([*self.warnings, *(warning.message for warning in warnings)]))


def _skipped(name: str, part: str | None, reason: str) -> dict[str, Any]:
    return {"part": part, "type": os.path.splitext(name)[1].lower()[:20] or "no extension", "reason": reason}
