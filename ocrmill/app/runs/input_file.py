"""A file that a run has found, on a disk or in a bucket."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.decode.sniff import IMAGE_SUFFIXES, LITTER, PACKED_TYPES, file_type, is_named_as_a_document

STATE_FOLDER, STANDARD_INPUT = ".ocrmill", "stdin"


@dataclass(frozen=True)
class InputFile:
    """Describes one input. `name` is its path under the input folder. Paths are text, as a million `Path`s are slow.

    A file that has a `stamp` is read from a `copy` of that state: an object, or a file that a scanner may overwrite.
    """

    path: str
    name: str
    is_named: bool = False  # The command names it, and it was not just found in a folder.
    is_litter: bool = False  # It is never opened, like Thumbs.db or a pipe.
    error: OcrmillError | None = None
    why_skipped: str | None = None
    size: int = 0
    stamp: str | None = None
    copy: str | None = None
    origin: str | None = None  # This tells the input folder from another that is later at the same path.
    is_standard_input: bool = False

    @property
    def is_object(self) -> bool:
        return is_url(self.path)

    @property
    def local_path(self) -> Path:
        return Path(self.copy or self.path)

    @property
    def should_be_document(self) -> bool:
        return self.is_named or is_named_as_a_document(self.name)

    def is_document(self) -> bool:
        return not self.reason_to_skip()

    def is_packed(self) -> bool:
        with suppress(OcrmillError):
            return not self.is_litter and file_type(self.local_path) in PACKED_TYPES
        return False

    def reason_to_skip(self) -> str | None:
        """Tells why the file is not to be read, if it is not. Raises for what should be a document, and is not."""
        if self.error:
            raise self.error
        if self.is_litter:
            return self.why_skipped or LITTER
        try:
            file_type(self.local_path)
        except OcrmillError as error:
            if error.code == "unreadable" or self.should_be_document:
                raise
            return error.message
        return None


def is_url(path: str) -> bool:
    return path.startswith("s3://")


def twin_of(file: InputFile, highres_folder: Path) -> Path:
    """Finds the file of the same name, under any image's extension."""
    same = highres_folder / file.name
    suffixes = sorted(IMAGE_SUFFIXES)
    for twin in (same, *(same.with_suffix(case(suffix)) for suffix in suffixes for case in (str.lower, str.upper))):
        if os.path.isfile(twin):
            return twin.absolute()
    raise OcrmillError("pair_mismatch", f"It has no twin in {highres_folder}. Add one, or leave it out with --exclude.")
