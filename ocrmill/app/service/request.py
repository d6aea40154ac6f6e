"""What a caller asks for, whichever way it came in."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ocrmill.ocr import Options, Source
from ocrmill.ocr.formats.names import FormatOptions

_FULL_PAGE_PIXELS = 500_000
_CROP_PIXELS = 250_000
_LARGEST_CROP_COST = 0.25


def new_id() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True)
class ReadRequest:
    """Names one file, and how to read it. A field that is None takes the service's setting."""

    source: Source
    options: Options = Options()
    pages: str | None = None
    text_layer: str | None = None
    max_latency_ms: float | None = None
    bulk: bool = False
    in_order: bool = True
    tenant: str = ""
    name: str = "upload"
    format_options: FormatOptions = FormatOptions()
    request_id: str = field(default_factory=new_id)
    job_id: str | None = None  # All the files of a job share one turn.
    is_continued: bool = False  # Other pages of the file have been admitted, so it is not counted again.
    is_a_copy: bool = False  # Its path is a passing one, which only this machine sees.
    digest: str | None = None  # Of the content, where a run has worked it out.
    trace_folder: Path | None = None
    unpack_to: Path | None = None  # A container's members are put in this folder, which the caller removes.
    # Inspection fills in these: the pages to read, how many the file has, and an image's size.
    numbers: Sequence[int] = ()
    page_count: int | None = None
    pixels: int | None = None

    @property
    def page_cost(self) -> float:
        """Weighs a page for the batcher.

        A full page costs 1. Eight crops of a line or two fit in that, so they travel together.
        """
        pixels = self.pixels or _FULL_PAGE_PIXELS
        if pixels <= _CROP_PIXELS:
            return _LARGEST_CROP_COST * pixels / _CROP_PIXELS
        return min(1.0, pixels / _FULL_PAGE_PIXELS)
