"""What a reply says about a document whose pages have passed by and are no longer held."""

from collections.abc import Iterable
from typing import Any

from fastapi import Request

from ocrmill.ocr import SCHEMA_VERSION, Notice, OcrmillError, Page, document_status, without_places

_PAGES_IN_HEADER = 200


def warnings_header(warnings: Iterable[Notice]) -> dict[str, str]:
    codes = sorted({warning.code for warning in warnings})
    return {"X-OCR-Warnings": ",".join(codes)} if codes else {}


class DocumentSummary:
    def __init__(self, request: Request, file: str) -> None:
        self.file = file
        self.request_id: str = request.state.request_id
        self._timings: dict[str, float] = request.state.timings
        self._statuses: set[str] = set()
        self._count = self._unsure_words = 0
        self._errors: dict[int, Notice] = {}
        self._doubtful: list[int] = []
        self._warnings: dict[str, Notice] = {}

    def add(self, page: Page) -> Page:
        self._count += 1
        self._unsure_words += page.unsure_words
        self._statuses.add(page.status)
        self.warn(page.warnings)
        if page.status == "low_confidence":
            self._doubtful.append(page.number)
        if page.error:
            self._errors[page.number] = page.error
        for name, ms in (("queue", page.timing.queue_ms), ("process", page.timing.process_ms)):
            self._timings[name] = max(self._timings.get(name, 0), ms)
        return page

    def warn(self, warnings: Iterable[Notice]) -> None:
        self._warnings |= {warning.message: warning for warning in without_places(warnings)}

    def raise_if_all_failed(self) -> None:
        if document_status(self._statuses) == "failed":
            error = next(iter(self._errors.values()))
            raise OcrmillError(error.code, error.message)

    def headers(self, first_page: int = 1) -> dict[str, str]:
        """Gives the status as headers, for most formats have no place for it. Mistral's `first_page` is 0."""
        headers: dict[str, str] = {"X-OCR-Status": document_status(self._statuses)}
        for name, numbers in (("Failed", list(self._errors)), ("Low-Confidence", self._doubtful)):
            if numbers:
                headers[f"X-OCR-{name}-Pages"] = ",".join(str(n - 1 + first_page) for n in numbers[:_PAGES_IN_HEADER])
        if self._unsure_words:
            headers["X-OCR-Unsure-Words"] = str(self._unsure_words)
        return headers | warnings_header(self._warnings.values())

    def last_line(self) -> dict[str, Any]:
        return {
            "done": True,
            "schema_version": SCHEMA_VERSION,
            "request_id": self.request_id,
            "file": self.file,
            "status": document_status(self._statuses),
            "pages_total": self._count,
            "pages_failed": len(self._errors),
            "pages_low_confidence": len(self._doubtful),
            "unsure_words": self._unsure_words,
            "warnings": [warning.model_dump() for warning in self._warnings.values()],
        }
