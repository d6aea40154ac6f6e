"""Takes a document's pages apart by their `part`."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice

from ocrmill.ocr import Page


class _Packed:
    """Holds a part's pages, compressed, so that they can be walked more than once."""

    def __init__(self, pages: Iterable[Page]) -> None:
        self._pages = [zlib.compress(page.model_dump_json().encode(), 1) for page in pages]

    def __iter__(self) -> Iterator[Page]:
        return (Page.model_validate_json(zlib.decompress(page)) for page in self._pages)


@dataclass(frozen=True)
class Renumbered:
    """Yields a part's pages as a document of their own, which begins after `offset` pages."""

    pages: Iterable[Page]
    offset: int

    def __iter__(self) -> Iterator[Page]:
        return (page.model_copy(update={"number": page.number - self.offset}) for page in self.pages)


def has_parts(pages: Iterable[Page]) -> bool:
    return any(page.part for page in islice(pages, 1))


def by_part(pages: Iterable[Page]) -> Iterator[tuple[str | None, Iterable[Page]]]:
    """Yields each part's name and pages. Only one part is in memory at a time, and a document without any is not."""
    if not has_parts(pages):
        yield None, pages
        return
    for name, own in groupby(pages, lambda page: page.part):
        yield name, _Packed(own)
