"""Finds a TIFF's pages, and opens one by its offset. Pillow would parse every directory before the one wanted."""

import io
import struct
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ocrmill.ocr import stamp_of

_SUBFILE_TYPE, _WIDTH = 254, 256
_INTEGERS = {3: "H", 4: "I", 16: "Q"}  # These are the codes of TIFF's SHORT, LONG and LONG8.
_FIRST_TAGS = 4  # Tags are sorted, and the two that matter here have the lowest numbers.


class _Layout(NamedTuple):
    """Gives the struct formats of a file's header and directories, which differ by byte order and in BigTIFF."""

    order: str
    header: str
    entry_count: str
    entry: str
    offset: str

    @classmethod
    def of(cls, head: bytes) -> "_Layout":
        order = "<" if head.startswith(b"II") else ">"
        return cls(order, "8sQ", "Q", "HHQ8s", "Q") if b"+" in head[2:4] else cls(order, "4sI", "H", "HHI4s", "I")

    def read(self, file: BinaryIO, fields: str) -> tuple[int, ...]:
        return struct.unpack(self.order + fields, file.read(self.size(fields)))

    def size(self, fields: str) -> int:
        return struct.calcsize(self.order + fields)


def page_offsets(path: Path, max_pages: int) -> list[int]:
    """Lists where each page's directory starts. A thumbnail is no page."""
    return _page_offsets(path, max_pages, stamp_of([path]))


@lru_cache(maxsize=64)
def _page_offsets(path: Path, max_pages: int, stamp: str | None) -> list[int]:
    pages: list[int] = []
    first_width = 0
    with path.open("rb", buffering=512) as file:
        for _, (offset, tags) in zip(range(2 * max_pages + 2), _directories(file), strict=False):
            first_width = first_width or tags.get(_WIDTH, 0)
            if not (tags.get(_SUBFILE_TYPE, 0) & 1 and tags.get(_WIDTH, 0) < first_width):
                pages.append(offset)
    return pages


def _directories(file: BinaryIO) -> Iterator[tuple[int, dict[int, int]]]:
    layout, seen = _Layout.of(file.read(4)), set()
    file.seek(0)
    _, offset = layout.read(file, layout.header)
    while offset and offset not in seen:
        seen.add(offset)
        try:
            tags, next_offset = _directory(file, layout, offset)
        except (struct.error, OSError, OverflowError, ValueError):
            tags, next_offset = {}, 0  # A broken directory is a page that fails, not one that vanishes.
        yield offset, tags
        offset = next_offset


def _directory(file: BinaryIO, layout: _Layout, offset: int) -> tuple[dict[int, int], int]:
    file.seek(offset)
    (count,) = layout.read(file, layout.entry_count)
    entries = struct.iter_unpack(
        layout.order + layout.entry, file.read(min(count, _FIRST_TAGS) * layout.size(layout.entry))
    )
    tags = {
        tag: struct.unpack_from(layout.order + _INTEGERS[kind], value.ljust(8))[0]
        for tag, kind, _, value in entries
        if kind in _INTEGERS
    }
    file.seek(offset + layout.size(layout.entry_count) + count * layout.size(layout.entry))
    return tags, layout.read(file, layout.offset)[0]


class TiffFromPage(io.BufferedReader):
    """Reads as the file does, except that its header names another page as the first."""

    def __init__(self, path: Path, offset: int) -> None:
        super().__init__(io.FileIO(path))
        head = self.peek(16)
        layout = _Layout.of(head)
        self._header = struct.pack(layout.order + layout.header, head, offset)

    def read(self, size: int | None = -1) -> bytes:
        start = self.tell()
        data = super().read(size)
        patch = self._header[start : start + len(data)]
        return patch + data[len(patch) :] if patch else data
