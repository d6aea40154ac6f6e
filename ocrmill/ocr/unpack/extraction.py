"""What is extracted from one file: its own pages, and members that are to be opened in turn."""

import io
import re
import shutil
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from ocrmill.ocr import Block, Limits, OcrmillError, Part, check_page_count
from ocrmill.ocr.contents import Problem
from ocrmill.ocr.decode.sniff import HEAD_BYTES, is_named_as_a_document, type_of_head
from ocrmill.ocr.decode.typeset import Grid, typeset

_MAX_NAME = 1024
_NO_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class PastLimit(OcrmillError):
    """The whole container is refused, and not just the member in which this showed."""


@dataclass(frozen=True)
class Member:
    name: str
    file: str


@dataclass
class Extraction:
    """Collects a file's parts and members in order. The two counts begin with what its container has used."""

    folder: Path
    limits: Limits
    member_count: int = 0
    unpacked_bytes: int = 0
    items: list[Part | Member] = field(default_factory=list)
    _last_suffixes: dict[str, int] = field(default_factory=dict)  # These are by the names that are taken.

    def new_path(self) -> Path:
        """Names a new file. No member's own name ever reaches the disk."""
        return self.folder / uuid.uuid4().hex

    def check_room(self, members: int, size: int) -> None:
        if self.member_count + members > self.limits.members:
            raise PastLimit(
                "too_many_members",
                f"The file holds more than {self.limits.members} members. Split it, or raise --max-members.",
            )
        if self.unpacked_bytes + size > self.limits.unpacked_bytes:
            raise PastLimit(
                "file_too_large",
                f"The file unpacks to more than {self.limits.unpacked_bytes / 2**20:g} MB. "
                "Split it, or raise --max-unpacked-mb.",
            )

    def count(self, members: int, size: int) -> None:
        self.check_room(members, size)
        self.member_count, self.unpacked_bytes = self.member_count + members, self.unpacked_bytes + size

    def unique(self, name: str) -> str:
        """Gives a member's name as text, with ~2 or the like if an earlier member has it."""
        name = wanted = _NO_TEXT.sub("_", name)[-_MAX_NAME:].strip() or "unnamed"
        while name in self._last_suffixes:
            self._last_suffixes[wanted] += 1
            name = f"{wanted}~{self._last_suffixes[wanted]}"
        self._last_suffixes[name] = 1
        return name

    def add_bytes(self, name: str, content: bytes) -> None:
        self.count(1, len(content))
        self.add_stream(name, io.BytesIO(content))

    def add_stream(self, name: str, content: IO[bytes]) -> None:
        """Writes a member down, unless its first bytes show that it cannot be read. The caller has counted it."""
        try:
            type_of_head(head := content.read(HEAD_BYTES))
        except OcrmillError as error:
            self.add_failure(name, error)
            return
        with (path := self.new_path()).open("wb") as file:
            file.write(head)
            shutil.copyfileobj(content, file)
        self.items.append(Member(self.unique(name), path.name))

    def add_failure(self, name: str, error: OcrmillError) -> None:
        self.items.append(unread_part(self.unique(name), error, is_named_as_a_document(name)))

    def add_text(
        self, name: str | None, sections: Iterable[Iterable[Block | Grid]], warnings: Iterable[Problem] = ()
    ) -> None:
        path, page_count = self.new_path(), 0
        for page_count in typeset(sections, path):
            check_page_count(page_count, self.limits)
        self.items.append(Part(name, page_count, path.name, is_typeset=True, warnings=tuple(warnings)))


def unread_part(name: str, error: OcrmillError, should_be_document: bool) -> Part:
    """Has a member fail, unless it is of another type and does not claim to be a document."""
    if error.code in ("unsupported_type", "empty_file") and not should_be_document:
        return Part(name, 0, why_skipped=error.message)
    return Part(name, error=(error.code, error.message))


def too_deep(limits: Limits) -> OcrmillError:
    return OcrmillError(
        "too_deep", f"It lies within more than {limits.depth} containers. Unpack it, or raise --max-depth."
    )
