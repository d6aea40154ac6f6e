"""Looks at what a PDF page draws besides its text, which may hide that text or add to it."""

import ctypes
import math

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ocrmill.ocr.decode.pdfs import bounds_on_page

_MANY_PATH_SEGMENTS = 16  # A rule or a box has fewer, so such a path may be letters drawn as outlines.


def has_annotations(page: pdfium.PdfPage) -> bool:
    """Tells whether the page has annotations that show text: form fields, typed notes and stamps."""
    kinds = set()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kinds.add(raw.FPDFAnnot_GetSubtype(annotation))
        raw.FPDFPage_CloseAnnot(annotation)
    return bool(kinds & {raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_STAMP, raw.FPDF_ANNOT_INK})


def lies_under_a_scan(page: pdfium.PdfPage) -> bool:
    """Tells whether most of the text is covered by a picture of the page, as an earlier OCR layer may be."""
    text_count = covered_count = 0
    for drawn in page.get_objects(max_depth=6):
        if drawn.type == raw.FPDF_PAGEOBJ_TEXT:
            text_count += 1
        elif drawn.type == raw.FPDF_PAGEOBJ_IMAGE:
            left, bottom, right, top = bounds_on_page(drawn)
            if (right - left) * (top - bottom) > 0.7 * math.prod(page.get_size()):
                covered_count = text_count
    return covered_count > text_count / 2


def may_show_letters(drawn: ctypes.c_void_p) -> bool:
    kind = raw.FPDFPageObj_GetType(drawn)
    if kind == raw.FPDF_PAGEOBJ_PATH:
        return bool(raw.FPDFPath_CountSegments(drawn) > _MANY_PATH_SEGMENTS)
    return bool(kind != raw.FPDF_PAGEOBJ_TEXT)
