"""What a PDF says of its own structure: its bookmarks, and the tags of its text."""

import ctypes
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ocrmill.ocr import Source, stamp_of
from ocrmill.ocr.text.lines import Bookmark

_TAGS = {"Title", "H", "H1", "H2", "H3", "H4", "H5", "H6", "Code", "Note", "FENote", "Caption"}
_MAX_BOOKMARKS, _MAX_DEPTH = 20_000, 30
_MAX_CHILDREN = 10_000  # PDFium lists those of all pages for each page, so a flatter tree than this is passed over.


def tags_on(page: pdfium.PdfPage) -> dict[int, str]:
    """Gives the role of each piece of marked content that has one of interest."""
    if not raw.FPDFCatalog_IsTagged(page.pdf) or not (tree := raw.FPDF_StructTree_GetForPage(page)):
        return {}
    tags: dict[int, str] = {}
    try:
        for index in range(raw.FPDF_StructTree_CountChildren(tree)):
            _collect(raw.FPDF_StructTree_GetChildAtIndex(tree, index), "", tags, 0)
    finally:
        raw.FPDF_StructTree_Close(tree)
    return tags


def _collect(element: Any, tag: str, tags: dict[int, str], depth: int) -> None:
    if not element or depth > _MAX_DEPTH:
        return
    kind, count = _text_of(raw.FPDF_StructElement_GetType, element), raw.FPDF_StructElement_CountChildren(element)
    tag = tag or (kind if kind in _TAGS else "")
    for index in range(count if count <= _MAX_CHILDREN else 0):
        if tag and (content_id := raw.FPDF_StructElement_GetChildMarkedContentID(element, index)) >= 0:
            tags[content_id] = tag
        _collect(raw.FPDF_StructElement_GetChildAtIndex(element, index), tag, tags, depth + 1)


def _text_of(getter: Callable[..., int], handle: Any) -> str:
    buffer = ctypes.create_string_buffer(max(2, getter(handle, None, 0)))
    getter(handle, buffer, len(buffer))
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")


def bookmarks_to(page: pdfium.PdfPage, source: Source, number: int) -> list[Bookmark]:
    if not raw.FPDFBookmark_GetFirstChild(page.pdf, None):
        return []
    by_page = _known_bookmarks(source.path, stamp_of([source.path]))
    if not by_page:
        found: dict[int, list[Bookmark]] = {0: []}  # There is no page 0, but the file now counts as read.
        for entry in islice(page.pdf.get_toc(), _MAX_BOOKMARKS):
            if (target := entry.get_dest()) and (index := target.get_index()) is not None:
                title = _text_of(raw.FPDFBookmark_GetTitle, entry)
                found.setdefault(index + 1, []).append(Bookmark(title, entry.level + 1))
        by_page |= found
    return by_page.get(number, [])


@lru_cache(maxsize=32)
def _known_bookmarks(path: Path, stamp: str | None) -> dict[int, list[Bookmark]]:
    """Keeps a file's bookmarks from one page to the next, since finding those of one page means reading them all."""
    return {}
