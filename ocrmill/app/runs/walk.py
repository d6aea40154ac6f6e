"""Walks the input paths lazily, in a stable order."""

import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from ocrmill.ocr import OcrmillError, cannot_open
from ocrmill.ocr.decode.sniff import DOCUMENT_SUFFIXES, file_type

STATE_FOLDER = ".ocrmill"

_LITTER = frozenset(("thumbs.db", "desktop.ini", ".ds_store", "__macosx", "@eadir", ".git"))


@dataclass(frozen=True)
class InputFile:
    """A file that the walk found.

    `name` is its path under the input folder. Paths are text, as a million `Path`s are slow.
    """

    path: str
    name: str
    is_direct: bool = False
    is_litter: bool = False
    error: OcrmillError | None = None

    def is_document(self) -> bool:
        """Returns False for what is to be skipped. Raises for what should be a document, and is not."""
        if self.error:
            raise self.error
        if self.is_litter:
            return False
        try:
            file_type(Path(self.path))
        except OcrmillError as error:
            if error.code == "unreadable" or _should_be_document(self):
                raise
            return False
        return True


@dataclass(frozen=True)
class Walk:
    paths: Sequence[Path]
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    avoid: Sequence[Path] = ()  # These are the output and high-resolution folders, which may lie inside an input.
    standard_input: Path | None = None

    def __iter__(self) -> Iterator[InputFile]:
        avoided = {_identity(os.stat(folder)) for folder in self.avoid if folder.exists()}
        for path in dict.fromkeys(self.paths):
            if str(path) == "-":
                yield InputFile(str(self.standard_input), "stdin", is_direct=True)
            elif os.path.isdir(path):
                yield from self._folder(os.path.abspath(path), "", avoided | {_identity(os.stat(path))})
            else:
                yield _checked(InputFile(os.path.abspath(path), path.name, is_direct=True))

    def _folder(self, folder: str, prefix: str, closed: set[tuple[int, int]]) -> Iterator[InputFile]:
        """Walks one folder.

        `closed` holds those above it, so that a link to one of them does not lead round in circles.
        """
        try:
            names = sorted(os.listdir(folder))
        except OSError as error:
            yield InputFile(folder, prefix.rstrip("/") or os.path.basename(folder), error=cannot_open(error))
            return
        for base in names:
            path, name = f"{folder}/{base}", prefix + base
            if base == STATE_FOLDER or _matches(name, self.exclude):
                continue
            if base.startswith("._") or base.lower() in _LITTER:
                yield InputFile(path, name, is_litter=True)
            elif os.path.isdir(path):
                if (identity := _identity(os.stat(path))) not in closed:
                    yield from self._folder(path, f"{name}/", closed | {identity})
            elif not self.include or _matches(name, self.include):
                yield _checked(InputFile(path, name))


def _checked(file: InputFile) -> InputFile:
    """Marks what is no regular file. A pipe or a device could block for ever, and a broken link has nothing to read."""
    try:
        if stat.S_ISREG(os.stat(file.path).st_mode):
            return file
        error = OcrmillError("unreadable", "This is not a regular file. To read from a pipe, name `-`.")
    except OSError as raised:
        error = cannot_open(raised)
    return InputFile(file.path, file.name, is_litter=True, error=error if _should_be_document(file) else None)


def twin_of(file: InputFile, highres_folder: Path) -> Path:
    """Finds the file of the same name, under any image's extension."""
    same = highres_folder / file.name
    suffixes = sorted(DOCUMENT_SUFFIXES - {".pdf"})
    for twin in (same, *(same.with_suffix(case(suffix)) for suffix in suffixes for case in (str.lower, str.upper))):
        if os.path.isfile(twin):
            return twin.absolute()
    raise OcrmillError("pair_mismatch", f"It has no twin in {highres_folder}. Add one, or leave it out with --exclude.")


def _should_be_document(file: InputFile) -> bool:
    return file.is_direct or os.path.splitext(file.name)[1].lower() in DOCUMENT_SUFFIXES


def _matches(name: str, patterns: Sequence[str]) -> bool:
    candidates = name.lower(), name.rpartition("/")[2].lower()
    return any(
        fnmatchcase(text, pattern.lower().removeprefix("./").rstrip("/")) for pattern in patterns for text in candidates
    )


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino
