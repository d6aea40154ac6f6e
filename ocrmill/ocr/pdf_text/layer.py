"""Takes the text of a born-digital PDF page from the file itself, where it can be trusted."""

import math
from collections import Counter
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ocrmill.ocr import Page, PageTask
from ocrmill.ocr.decode import pdfs
from ocrmill.ocr.decode.sniff import file_type
from ocrmill.ocr.image import Frame, Ink, Pixels, Rect, paper_colour
from ocrmill.ocr.layout.blocks import lay_out
from ocrmill.ocr.layout.lines import TextLine
from ocrmill.ocr.pdf_text.lines import into_lines
from ocrmill.ocr.pdf_text.objects import has_annotations, lies_under_a_scan, may_show_letters
from ocrmill.ocr.pdf_text.words import UntrustedLayer, read_words
from ocrmill.timing.stages import stage

_CHECK_PIXELS = 900_000


@dataclass
class TextLayer:
    """Holds a page's own text. `is_complete` is false where more text seems to be in pictures or outlines."""

    lines: list[TextLine]
    frame: Frame
    dpi: float
    shown_rects: list[Rect]
    is_complete: bool = True
    drawing: Pixels | None = None  # This is a small rendering, if the page has more than text.

    def result(self, number: int) -> Page:
        width, height = self.frame.shown
        page = Page(
            number=number,
            status="ok",
            engine="text_layer",
            width=width,
            height=height,
            rotation=self.frame.rotation,
            dpi=self.dpi,
        )
        with stage("layout"):
            page.set_blocks(lay_out(self.lines, self.frame, self.drawing))
        return page

    def erased(self, pixels: Pixels) -> Pixels:
        pixels, paper = pixels.copy(), paper_colour(pixels)
        scale = pixels.shape[1] / self.frame.size[0]
        rects = (np.array(self.shown_rects) * scale + [-1, 0, 2, 1]).clip(0).astype(int)
        for left, top, right, bottom in rects.tolist():
            pixels[top:bottom, left:right] = paper
        return pixels


def read_text_layer(task: PageTask) -> TextLayer | None:
    """Returns None if the file is no PDF, or the page has no text that can be trusted."""
    if file_type(task.source.path) != "PDF":
        return None
    with stage("text_layer"), pdfs.opened_page(task.source, task.number) as page:
        try:
            return _layer_with_annotations(page, task.number) if has_annotations(page) else _layer_of(page)
        except UntrustedLayer:
            return None


def _layer_with_annotations(page: pdfium.PdfPage, number: int) -> TextLayer | None:
    """Flattens the page in memory, which makes the values of form fields and typed notes its own text."""
    box = page.get_bbox()
    if raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) == raw.FLATTEN_FAIL:
        raise UntrustedLayer
    with closing(page.pdf[number - 1]) as flattened:
        if flattened.get_bbox() != box:
            raise UntrustedLayer
        return _layer_of(flattened)


def _layer_of(page: pdfium.PdfPage) -> TextLayer | None:
    with closing(page.get_textpage()) as text:
        if text.count_chars() <= 0:
            return None
        scale = pdfs.render_scale(page, at_scan_resolution=True)
        size = pdfs.pixel_size(page, scale)
        words = read_words(page, text, size)
    if not words:
        return None
    objects = [raw.FPDFPage_GetObject(page, index) for index in range(raw.FPDFPage_CountObjects(page))]
    may_hide_text = any(map(may_show_letters, objects))
    if may_hide_text and lies_under_a_scan(page):
        raise UntrustedLayer
    letters: Counter[int] = Counter()
    for word in words:
        letters[word.turns] += len(word.text)
    turns = letters.most_common(1)[0][0]
    frame = Frame(size, size, turns * math.pi / 2)
    lines = into_lines(words, frame, turns)
    layer = TextLayer(lines, frame, round(scale * 72, 1), [word.rect for word in words])
    if any(raw.FPDFPageObj_GetType(drawn) != raw.FPDF_PAGEOBJ_TEXT for drawn in objects):
        layer.drawing = pdfs.render_pixels(page, scale * min(1, math.sqrt(_CHECK_PIXELS / math.prod(size))))
        layer.is_complete = not (may_hide_text and _shows_text(layer.erased(layer.drawing)))
    return layer


def _shows_text(pixels: Pixels) -> bool:
    ink = Ink.of(pixels)
    return len(ink.glyphs) > 30 or bool(ink.rows())
