"""An open PDF page, of which any text can be switched off."""

import math
from collections.abc import Container, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ocrmill.ocr import trace
from ocrmill.ocr.decode.pdfs import blacked_out, pixel_size, render_pixels, switched_off
from ocrmill.ocr.image import Pixels, as_pixels
from ocrmill.ocr.text.pdf_layer.actual_text import Span, apply_actual_text, take_spans, with_spans_joined
from ocrmill.ocr.text.pdf_layer.glyphs import (
    UNKNOWN,
    Glyph,
    address_of,
    bounds_of,
    is_blank,
    is_invisible,
    on_page_as_shown,
    page_objects,
    read_glyphs,
    read_raw_glyphs,
    size_of,
)
from ocrmill.ocr.text.pdf_layer.shaping import shaped_glyphs, with_blanks
from ocrmill.ocr.text.pdf_layer.spelling import is_shaped

_TICK_BOX_POINTS = 5, 40
_SIGN_POINTS = 2, 100  # What a form holds may be drawn at a fraction of its own size.
_MAX_GLYPH_SIZES = 4  # A glyph that is so many times its type's size is drawn smaller.
_SMALL_TYPE = 24  # In pixels.
_FAR_POINTS = 100_000
_MANY_PATH_SEGMENTS = 16  # A rule or a box has fewer, so such a path may be letters drawn as outlines.


class Drawing:
    """Draws and reads an open page with any of its text left out. The page loses its ActualText.

    A `keep` has the addresses of the text objects to draw or read. By default, all are.
    """

    def __init__(self, page: pdfium.PdfPage) -> None:
        self._page = page
        self._texts: dict[int, Any] = {}
        self._shapes: list[Any] = []
        self.has_small_shapes = self.has_small_squares = self.may_show_letters = False
        for kind, drawn in page_objects(page):
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                self._texts[address_of(drawn)] = drawn
                self.may_show_letters |= raw.FPDFTextObj_GetTextRenderMode(drawn) == raw.FPDF_TEXTRENDERMODE_CLIP
            else:
                self._shapes.append(drawn)
                self.has_small_shapes = self.has_small_shapes or _may_be_a_sign(drawn)
                self.has_small_squares = self.has_small_squares or _is_small_square(drawn)
                self.may_show_letters |= (
                    kind != raw.FPDF_PAGEOBJ_PATH or raw.FPDFPath_CountSegments(drawn) > _MANY_PATH_SEGMENTS
                )
        self.texts, self.has_shapes = set(self._texts), bool(self._shapes)
        self.order = {address: place for place, address in enumerate(self._texts)}
        self._inked: dict[tuple[int, int, float], bool] = {}
        self._backgrounds: dict[float, Pixels] = {}
        self._spans: dict[int, Span] = take_spans(self._texts.values())
        invisible = (("", bounds_of(drawn)) for drawn in self._texts.values() if is_invisible(drawn))
        trace.drop("Invisible text, such as that of an earlier OCR", invisible)
        self._is_shaped = any(is_shaped(span.text) for span in self._spans.values())

    def pixels(self, scale: float, keep: Container[int] | None = None) -> Pixels:
        with switched_off(self._others(keep)):
            return render_pixels(self._page, scale)

    def background(self, scale: float) -> Pixels:
        """Draws the page without any text, once for each scale."""
        if scale not in self._backgrounds:
            self._backgrounds[scale] = self.pixels(scale, keep=())
        return self._backgrounds[scale]

    def without_text(self, scale: float) -> Pixels:
        """Draws what OCR is to read besides the page's own text."""
        return blacked_out(self.background(scale), self._page, scale)

    def text_coverage(self, scale: float, keep: Container[int]) -> Pixels:
        """Gives the share of each pixel that the text covers, from 0 to 255, whatever its colour and its ground."""
        size = pixel_size(self._page, scale)
        with switched_off([*self._shapes, *self._others(keep)]):
            return self._coverage(size, (0, 0, *size))

    def close_ups(self, glyphs: list[Glyph], type_pixels: int) -> list[Pixels]:
        """Draws each glyph's ink upright and black on white, with its type so many pixels large."""
        with switched_off(self._shapes if glyphs else []):
            return [self._close_up(glyph, type_pixels) for glyph in glyphs]

    def _close_up(self, glyph: Glyph, type_pixels: int) -> Pixels:
        longest = max(glyph.ink[2] - glyph.ink[0], glyph.ink[3] - glyph.ink[1])
        size = pixel_size(self._page, type_pixels / max(glyph.style.size, longest / _MAX_GLYPH_SIZES, 1))
        left, top, right, bottom = on_page_as_shown([glyph.ink], self._page, size)[0]
        coverage = self._coverage(size, (math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)))
        return as_pixels(255 - np.rot90(coverage, self.turns_of(glyph)))

    def turns_of(self, glyph: Glyph) -> int:
        """Counts the quarter turns by which a glyph is turned clockwise on the page as shown."""
        return round(int(self._page.get_rotation()) / 90 - glyph.style.angle / (math.pi / 2)) % 4

    def _coverage(self, size: tuple[int, int], part: tuple[int, int, int, int]) -> Pixels:
        left, top, right, bottom = part
        width, height = max(1, right - left), max(1, bottom - top)
        with closing(pdfium.PdfBitmap.new_native(width, height, raw.FPDFBitmap_BGRA)) as bitmap:
            bitmap.fill_rect((0, 0, 0, 0), 0, 0, width, height)
            raw.FPDF_RenderPageBitmap(bitmap, self._page, -left, -top, *size, 0, 0)
            return as_pixels(bitmap.to_numpy()[..., 3].copy())

    def glyphs(self, keep: Container[int] | None = None) -> list[Glyph]:
        """Reads the glyphs as they are drawn, but for those that are set as invisible."""
        others = self._others(keep)
        with switched_off(others), _moved_away(others), closing(self._page.get_textpage()) as text:
            glyphs = [] if self._is_shaped else read_glyphs(text, self._draws_ink)
            self._is_shaped = self._is_shaped or is_shaped("".join(glyph.char for glyph in glyphs))
            if self._is_shaped:
                kept = [drawn for address, drawn in self._texts.items() if keep is None or address in keep]
                glyphs = with_blanks(read_raw_glyphs(text), kept, self._spans)
        return glyphs

    def _draws_ink(self, blank: Glyph) -> bool:
        """Looks once at each font's blank. Ink from a neighbour, as from an f, would not span its box."""
        key = blank.style.font_address, blank.code, round(blank.width, 1)
        if key not in self._inked:
            ink = self.close_ups([blank], _SMALL_TYPE)[0] < 200
            self._inked[key] = bool(ink.any()) and min(np.ptp(np.argwhere(ink), axis=0) + 4 - ink.shape) > 0
        return self._inked[key]

    def spelt(self, glyphs: list[Glyph], hidden: Iterable[int] = ()) -> list[Glyph]:
        """Applies ActualText, and the order of shaped scripts. A span with a `hidden` object would give that away."""
        spoilt = {self._spans.get(address) for address in hidden}
        spans = {address: span for address, span in self._spans.items() if span not in spoilt}
        if self._is_shaped:
            glyphs = with_spans_joined(glyphs, spans)
        elif spans:
            glyphs = apply_actual_text(glyphs, spans)
        glyphs = [glyph for glyph in glyphs if glyph.char != UNKNOWN or glyph.has_ink]
        return shaped_glyphs(glyphs) if self._is_shaped else glyphs

    def has_text_besides(self, known: Container[int]) -> bool:
        """Tells whether other objects draw something. PDFium reads no glyph of what it takes for a copy."""
        return any(not (is_blank(drawn) or is_invisible(drawn)) for drawn in self._others(known))

    def _others(self, keep: Container[int] | None) -> list[Any]:
        return [] if keep is None else [drawn for address, drawn in self._texts.items() if address not in keep]


@contextmanager
def _moved_away(objects: list[Any]) -> Iterator[None]:
    """PDFium would skip the copy of an object in the same place, even while that object is switched off."""
    places = [(drawn, raw.FS_MATRIX()) for drawn in objects]
    for drawn, matrix in places:
        raw.FPDFPageObj_GetMatrix(drawn, matrix)
        raw.FPDFPageObj_Transform(drawn, 1, 0, 0, 1, _FAR_POINTS, 0)
    try:
        yield
    finally:
        for drawn, matrix in places:
            raw.FPDFPageObj_SetMatrix(drawn, matrix)


def _may_be_a_sign(drawn: Any) -> bool:
    width, height = size_of(drawn)
    return _SIGN_POINTS[0] < max(width, height) < _SIGN_POINTS[1]


def _is_small_square(drawn: Any) -> bool:
    short, long = sorted(size_of(drawn))
    return _TICK_BOX_POINTS[0] < short and long < min(1.3 * short, _TICK_BOX_POINTS[1])
