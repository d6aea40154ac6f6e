"""Keeps a document's pages on disk until all are read, so that a long one is never in memory whole."""

from collections.abc import AsyncIterable, Callable
from pathlib import Path

from ocrmill.ocr.errors import disk_full
from ocrmill.ocr.formats.export import PagesInFile
from ocrmill.ocr.results import Page


async def spool_pages(pages: AsyncIterable[Page], path: Path, on_page: Callable[[Page], object]) -> PagesInFile:
    try:
        with path.open("w", encoding="utf-8") as lines:
            async for page in pages:
                on_page(page)
                lines.write(page.model_dump_json() + "\n")
    except OSError as error:
        raise disk_full(error) from error
    return PagesInFile(path)
