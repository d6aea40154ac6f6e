"""What a run was asked to do."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from ocrmill.app.runs.input_file import InputFile, twin_of
from ocrmill.app.runs.walk import Walk
from ocrmill.app.service import ReadRequest
from ocrmill.ocr import Options, Source
from ocrmill.ocr.decode.sniff import PACKED_TYPES, file_type
from ocrmill.ocr.formats.names import Format, FormatOptions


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
        twin = twin_of(file, self.highres) if self.highres and file_type(path) not in ("PDF", *PACKED_TYPES) else None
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
