"""Opens and renders PDF pages with PDFium."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ocrmill.ocr import Notice, OcrmillError, Source, stamp_of
from ocrmill.ocr.image import PageImage, Pixels, as_pixels, without_unused_colour
from ocrmill.ocr.workers import kept_open

RENDER_DPI = 200
NEAR_BLACK = 56  # In grey levels. CMYK's black is 35, and the grey of a web page's text 51.
_MIN_REDACTION_POINTS = 4
_MAX_SCAN_DPI = 600
_MIN_LEGIBLE_DPI = 72
_MAX_RENDER_PIXELS = 24_000_000
_MIN_RENDER_PIXELS = 250_000
_MAX_SIDE = 30_000
_KEPT_BYTES = 8 * 2**20
_PAGES_PER_USE = 100  # So the cost of opening, for each page read, is that of a file of this length.
_TAIL_BYTES = 2048  # Viewers accept about half this much after the mark that ends a PDF.


@contextmanager
def opened_pdf(source: Source) -> Iterator[pdfium.PdfDocument]:
    with closing(_open(source)) as document:
        yield document


def _open(source: Source) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(source.path, password=source.password)
    except pdfium.PdfiumError as error:
        if error.err_code != raw.FPDF_ERR_PASSWORD:
            raise OcrmillError(
                "unreadable", "The PDF is damaged or cut short. Save or copy it again, or repair it with qpdf."
            ) from error
        return _opened_without_password(source.path, bool(source.password))


def _opened_without_password(path: Path, one_was_given: bool) -> pdfium.PdfDocument:
    """Tries without the password.

    One password is given for a whole folder, where other files may only restrict editing.
    """
    try:
        return pdfium.PdfDocument(path)
    except pdfium.PdfiumError as error:
        cause = ", and the one given is wrong" if one_was_given else ""
        raise OcrmillError(
            "password_required",
            f"The PDF needs a password to open{cause}. Give it as --password or the `password` field.",
        ) from error


class _LongPdf:
    """Opening a PDF and finding a page cost more the longer it is, so a long one serves several pages in a row."""

    def __init__(self, source: Source) -> None:
        self.document = _open(source)
        self.annotated: set[int] = set()  # Reading such a page may have changed it in memory.
        page_count = len(self.document)
        # PDFium holds on to each object that it has read.
        affordable = _KEPT_BYTES * page_count // max(1, source.path.stat().st_size)
        self.uses_left = min(affordable, page_count // _PAGES_PER_USE)

    def close(self) -> None:
        self.document.close()


@contextmanager
def opened_page(source: Source, number: int) -> Iterator[pdfium.PdfPage]:
    key = source.path, source.password, stamp_of([source.path])
    pdf: _LongPdf | None = kept_open.take(key)
    if pdf and number in pdf.annotated:
        pdf.close()
        pdf = None
    pdf = pdf or _LongPdf(source)
    uses_left, pdf.uses_left = pdf.uses_left, 0
    try:
        pdf.document.init_forms()  # Without this, the values of form fields are not drawn.
        with closing(pdf.document[number - 1]) as page:
            pdf.annotated |= {number} if raw.FPDFPage_GetAnnotCount(page) else set()
            yield page
        pdf.uses_left = uses_left - 1
    except pdfium.PdfiumError as error:
        raise damaged_page(number, str(error).rstrip(".")) from error
    finally:
        if pdf.uses_left > 0:
            kept_open.keep(key, pdf)
        else:
            pdf.close()


def is_cut_short(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        return b"%%EOF" not in file.read()


def refuse_dynamic_form(document: pdfium.PdfDocument) -> None:
    """A dynamic XFA form is laid out by its viewer. Its one PDF page only tells other viewers so."""
    if document.get_formtype() == raw.FORMTYPE_XFA_FULL and len(document) == 1:
        raise OcrmillError(
            "not_supported",
            "This PDF is a dynamic XFA form, and its page is only a placeholder. "
            "Open it in Adobe Acrobat Reader or Firefox, print it to a new PDF, and send that.",
        )


def damaged_page(number: int, cause: str) -> OcrmillError:
    return OcrmillError("unreadable", f"Page {number} of the PDF is damaged ({cause}). Export or scan it again.")


def render_scale(page: pdfium.PdfPage, at_scan_resolution: bool) -> float:
    """Chooses the pixels per point: 200 dpi or the scan's own, within bounds for stamps and posters."""
    width, height = page.get_size()
    area = max(1.0, width * height)
    scale = max(RENDER_DPI / 72, math.sqrt(_MIN_RENDER_PIXELS / area))
    if scan_scale := _scan_scale(page, area):
        # A scan saved with a wrong dpi makes a tiny or a huge page, and its pixels are the truth.
        letter_scale = RENDER_DPI / 72 * math.sqrt(612 * 792 / area)
        ceiling = max(_MAX_SCAN_DPI / 72, letter_scale) if at_scan_resolution else max(scale, letter_scale)
        scale = min(max(scan_scale, min(scale, letter_scale)), ceiling)
    return float(min(scale, math.sqrt(_MAX_RENDER_PIXELS / area), _MAX_SIDE / max(width, height, 1)))


def _scan_scale(page: pdfium.PdfPage, page_area: float) -> float:
    """Gives the pixels per point of the finest picture that covers most of the page, or 0."""
    finest = 0.0
    for picture in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE], max_depth=3):
        left, bottom, right, top = bounds_on_page(picture)
        area = (right - left) * (top - bottom)
        if area > 0.7 * page_area:
            finest = max(finest, math.sqrt(math.prod(picture.get_px_size()) / area))
    return finest


def bounds_on_page(drawn: pdfium.PdfObject) -> tuple[float, float, float, float]:
    """Gives an object's bounds on the page.

    PDFium gives the bounds of an object inside a form in that form's own space.
    """
    bounds: tuple[float, float, float, float] = drawn.get_bounds()
    while drawn := drawn.container:
        bounds = drawn.get_matrix().on_rect(*bounds)
    return bounds


def pixel_size(page: pdfium.PdfPage, scale: float) -> tuple[int, int]:
    width, height = page.get_size()
    return max(1, round(width * scale)), max(1, round(height * scale))


def render_pixels(page: pdfium.PdfPage, scale: float) -> Pixels:
    width, height = pixel_size(page, scale)
    with closing(pdfium.PdfBitmap.new_native(width, height, raw.FPDFBitmap_BGR)) as bitmap:
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
        placement = bitmap, page, 0, 0, width, height, 0, raw.FPDF_ANNOT | raw.FPDF_REVERSE_BYTE_ORDER
        raw.FPDF_RenderPageBitmap(*placement)
        if page.formenv:
            raw.FPDF_SetFormFieldHighlightAlpha(page.formenv, 0)
            raw.FPDF_FFLDraw(page.formenv, *placement)
        return without_unused_colour(bitmap.to_numpy())  # The buffer is Python's, so it outlasts the bitmap.


@contextmanager
def switched_off(objects: list[Any]) -> Iterator[None]:
    for drawn in objects:
        raw.FPDFPageObj_SetIsActive(drawn, False)
    try:
        yield
    finally:
        for drawn in objects:
            raw.FPDFPageObj_SetIsActive(drawn, True)


def blacked_out(pixels: Pixels, page: pdfium.PdfPage, scale: float) -> Pixels:
    """Evens out each dark area that a dark shape or annotation makes. OCR would read what shows faintly in it."""
    if not (raw.FPDFPage_GetAnnotCount(page) or any(page.get_objects(filter=[raw.FPDF_PAGEOBJ_PATH]))):
        return pixels
    side = 2 * math.ceil(_MIN_REDACTION_POINTS * scale / 2) + 1
    areas = cv2.morphologyEx(_is_dark(pixels), cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    if not areas.any():
        return pixels
    with switched_off([each.raw for each in page.get_objects(filter=[raw.FPDF_PAGEOBJ_TEXT, raw.FPDF_PAGEOBJ_IMAGE])]):
        shapes = render_pixels(page, scale)
    is_covered = as_pixels(areas) & _is_dark(shapes)
    if shapes.ndim != pixels.ndim:
        shapes = as_pixels(cv2.cvtColor(shapes, cv2.COLOR_GRAY2RGB)) if shapes.ndim == 2 else shapes[..., 0].copy()
    return as_pixels(cv2.copyTo(shapes, is_covered, pixels.copy()))


def _is_dark(pixels: Pixels) -> Pixels:
    channels = pixels[0, 0].size
    return as_pixels(cv2.inRange(pixels, np.zeros(channels), np.full(channels, float(NEAR_BLACK))))


def render_page(page: pdfium.PdfPage, at_scan_resolution: bool) -> PageImage:
    scale = render_scale(page, at_scan_resolution)
    pixels = blacked_out(render_pixels(page, scale), page, scale)
    image = PageImage(pixels, *pixel_size(page, scale), dpi=round(scale * 72, 1))
    if scale * 72 < _MIN_LEGIBLE_DPI and not _scan_scale(page, math.prod(page.get_size())):
        message = "This page is so large that its small print may be lost in drawing it. Split it into smaller pages."
        image.warnings.append(Notice(code="scaled_down", message=message))
    return image
