"""Reads the glyphs of a page in a shaped script, with the ActualText that says what several of them mean together.

PDFium applies ActualText too, but it repeats it for each glyph that is drawn apart, and gives it the first one's box.
"""

import ctypes
import math
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ocrmill.ocr.image import enclosing
from ocrmill.ocr.pdf_text.glyphs import Glyph, address_of, page_objects, read_raw_glyphs, size_of

_MAX_BYTES = 4096


@dataclass(frozen=True)
class _Span:
    address: int
    text: str


def glyphs_as_drawn(page: pdfium.PdfPage) -> list[Glyph]:
    """Gives the glyphs in the order of the page's content, each span of ActualText as one. The page loses its spans."""
    objects = [drawn for kind, drawn in page_objects(page) if kind == raw.FPDF_PAGEOBJ_TEXT]
    marks = [_actual_text_of(drawn) for drawn in objects]
    spans = [mark and _Span(address_of(mark[0]), mark[1]) for mark in marks]
    for drawn, mark in zip(objects, marks, strict=True):
        if mark:
            raw.FPDFPageObj_RemoveMark(drawn, mark[0])
    own: dict[int, list[Glyph]] = {address_of(drawn): [] for drawn in objects}
    with closing(page.get_textpage()) as text:
        for glyph in read_raw_glyphs(text):
            own[glyph.style.address].append(glyph)
    glyphs: list[Glyph] = []
    for span, group in groupby(zip(spans, objects, strict=True), lambda pair: pair[0] or address_of(pair[1])):
        members = [drawn for _, drawn in group]
        found = [glyph for drawn in members for glyph in own[address_of(drawn)]]
        if found:
            glyphs += _joined(found, span.text) if isinstance(span, _Span) else found
        elif glyphs and _is_blank(members[0]):  # PDFium leaves out a space or a joiner that is drawn by itself.
            blank = span.text if isinstance(span, _Span) else " "
            start = _start_of(members[0], glyphs[-1].style.angle)
            if blank:
                glyphs.append(replace(glyphs[-1], char=blank, start=start, is_unplaced=True))
    return glyphs


def _joined(glyphs: list[Glyph], text: str) -> list[Glyph]:
    widest = max(glyphs, key=lambda glyph: glyph.box[2] - glyph.box[0])
    if any(abs(glyph.style.baseline - widest.style.baseline) > widest.style.size for glyph in glyphs):
        return glyphs  # A span over several lines has no one place.
    box, start = enclosing([glyph.box for glyph in glyphs]), min(glyph.start for glyph in glyphs)
    return [replace(widest, char=text, box=box, start=start, is_typed=True)] if text else []


def _actual_text_of(drawn: Any) -> tuple[Any, str] | None:
    value, size = ctypes.create_string_buffer(_MAX_BYTES), ctypes.c_ulong()
    for index in range(raw.FPDFPageObj_CountMarks(drawn)):
        mark, buffer = raw.FPDFPageObj_GetMark(drawn, index), ctypes.cast(value, ctypes.POINTER(ctypes.c_ubyte))
        if raw.FPDFPageObjMark_GetParamBlobValue(mark, b"ActualText", buffer, len(value), size):
            from pikepdf import String  # It knows the encodings of PDF's strings, and is slow to import.

            return (mark, str(String(value.raw[: size.value]))) if size.value <= len(value) else None
    return None


def _start_of(drawn: Any, angle: float) -> float:
    raw.FPDFPageObj_GetMatrix(drawn, matrix := raw.FS_MATRIX())
    return float(matrix.e * math.cos(angle) + matrix.f * math.sin(angle))


def _is_blank(drawn: Any) -> bool:
    return min(size_of(drawn)) < 0.01
