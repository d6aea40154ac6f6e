"""An open PDF page, of which any text can be switched off."""

from collections.abc import Container, Iterator
from contextlib import closing, contextmanager
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ocrmill.ocr.decode.pdfs import render_pixels
from ocrmill.ocr.image import Pixels
from ocrmill.ocr.pdf_text.glyphs import Glyph, address_of, page_objects, read_glyphs, size_of

_TICK_BOX_POINTS = 5, 40
_MANY_PATH_SEGMENTS = 16  # A rule or a box has fewer, so such a path may be letters drawn as outlines.


class Drawing:
    """Draws an open page with any of its text left out."""

    def __init__(self, page: pdfium.PdfPage) -> None:
        self._page = page
        self._texts: dict[int, Any] = {}
        self.has_shapes = self.has_small_squares = self.may_show_letters = False
        for kind, drawn in page_objects(page):
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                self._texts[address_of(drawn)] = drawn
                self.may_show_letters |= raw.FPDFTextObj_GetTextRenderMode(drawn) == raw.FPDF_TEXTRENDERMODE_CLIP
            else:
                self.has_shapes = True
                self.has_small_squares = self.has_small_squares or _is_small_square(drawn)
                self.may_show_letters |= (
                    kind != raw.FPDF_PAGEOBJ_PATH or raw.FPDFPath_CountSegments(drawn) > _MANY_PATH_SEGMENTS
                )

    def pixels(self, scale: float, keep: Container[int] | None = None) -> Pixels:
        """Draws the page. `keep` has the addresses of the text objects to draw. By default, all are."""
        with self._only(self._texts if keep is None else keep):
            return render_pixels(self._page, scale)

    def glyphs(self, keep: Container[int]) -> list[Glyph]:
        with self._only(keep), closing(self._page.get_textpage()) as text:
            return read_glyphs(text)

    @contextmanager
    def _only(self, keep: Container[int]) -> Iterator[None]:
        left_out = [drawn for address, drawn in self._texts.items() if address not in keep]
        for drawn in left_out:
            raw.FPDFPageObj_SetIsActive(drawn, False)
        try:
            yield
        finally:
            for drawn in left_out:
                raw.FPDFPageObj_SetIsActive(drawn, True)


def _is_small_square(drawn: Any) -> bool:
    short, long = sorted(size_of(drawn))
    return _TICK_BOX_POINTS[0] < short and long < min(1.3 * short, _TICK_BOX_POINTS[1])
