"""Reads the bookmarks that lead to a PDF's page."""

from functools import lru_cache
from itertools import islice
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ocrmill.ocr import Source, stamp_of
from ocrmill.ocr.text.lines import Bookmark
from ocrmill.ocr.text.pdf_layer.structure_tree import text_of

_MAX_BOOKMARKS = 20_000


def bookmarks_to(page: pdfium.PdfPage, source: Source, number: int) -> list[Bookmark]:
    if not raw.FPDFBookmark_GetFirstChild(page.pdf, None):
        return []
    by_page = _known_bookmarks(source.path, stamp_of([source.path]))
    if not by_page:
        found: dict[int, list[Bookmark]] = {0: []}  # There is no page 0, but the file now counts as read.
        for entry in islice(page.pdf.get_toc(), _MAX_BOOKMARKS):
            if (target := entry.get_dest()) and (index := target.get_index()) is not None:
                title = text_of(raw.FPDFBookmark_GetTitle, entry)
                found.setdefault(index + 1, []).append(Bookmark(title, entry.level + 1))
        by_page |= found
    return by_page.get(number, [])


@lru_cache(maxsize=32)
def _known_bookmarks(path: Path, stamp: str | None) -> dict[int, list[Bookmark]]:
    """Keeps a file's bookmarks from one page to the next, since finding those of one page means reading them all."""
    return {}
