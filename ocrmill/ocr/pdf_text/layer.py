"""Takes the text of a born-digital PDF page from the file itself, as far as it shows on the page."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import numpy as np
import pypdfium2 as pdfium

from ocrmill.ocr import Page, PageTask
from ocrmill.ocr.decode.pdfs import opened_page, pixel_size, render_pixels, render_scale
from ocrmill.ocr.decode.sniff import file_type
from ocrmill.ocr.image import Frame, Pixels, Rect, bounds, corners, overlap, painted_over, scaled
from ocrmill.ocr.image.tick_boxes import TickBox, find_tick_boxes
from ocrmill.ocr.layout.blocks import lay_out
from ocrmill.ocr.layout.headings import Bookmark
from ocrmill.ocr.layout.lines import TextLine, TextWord, with_word
from ocrmill.ocr.pdf_text.drawing import Drawing
from ocrmill.ocr.pdf_text.fields import Fields, flattened, shown_fields
from ocrmill.ocr.pdf_text.glyphs import UNKNOWN, Glyph, on_page_as_shown
from ocrmill.ocr.pdf_text.lines import into_lines
from ocrmill.ocr.pdf_text.roles import bookmarks_to, tags_on
from ocrmill.ocr.pdf_text.visibility import visible_glyphs
from ocrmill.ocr.pdf_text.word import PdfWord
from ocrmill.ocr.pdf_text.words import into_words
from ocrmill.timing.stages import stage

_MAX_UNKNOWN_SHARE = 0.02  # Bullets, large brackets and ligatures without Unicode do not spoil a page.
_MIN_PICTURE_CONTRAST = 8  # In grey levels. Under this, the place of a word is bare on the page as shown.
_TICKS = frozenset("Xx✓✔✗✘×●•■" + UNKNOWN)


@dataclass
class TextLayer:
    """Holds a page's own words. It draws from the open page, so it lasts only as long as `opened_text_layer`."""

    words: list[PdfWord]
    tick_boxes: list[TickBox]
    frame: Frame
    scale: float  # This is the pixels per point of the page as shown.
    drawing: Drawing
    picture: Pixels  # This and `background`, which lacks the text, are small drawings.
    background: Pixels
    tags: dict[int, str]
    bookmarks: Sequence[Bookmark] = ()

    @property
    def lines(self) -> list[TextLine]:
        turns = self.frame.rotation // 90
        lines = into_lines(self.words, self.frame, turns, self.scale, self.tags) if self.words else []
        for box in self.tick_boxes:
            lines = with_word(lines, TextWord(box.text, bounds(self.frame.to_upright(corners(box.rect)))))
        return lines

    @cached_property
    def fine_picture(self) -> Pixels:
        return self.drawing.pixels(self.scale)

    def remainder(self, fine: bool) -> Pixels:
        """Draws what the layer does not account for: pictures, and letters drawn as outlines."""
        pixels = self.drawing.without_text(self.scale) if fine else self.background
        factor = pixels.shape[1] / self.frame.size[0]
        return painted_over(pixels, [scaled(box.rect, factor) for box in self.tick_boxes])

    def result(self, number: int) -> Page:
        width, height = self.frame.shown
        page = Page(
            number=number,
            status="ok",
            engine="text_layer",
            width=width,
            height=height,
            rotation=self.frame.rotation,
            dpi=round(self.scale * 72, 1),
        )
        with stage("layout"):
            pixels = self.background if self.drawing.has_shapes else None
            page.set_blocks(lay_out(self.lines, self.frame, pixels, self.bookmarks))
        return page


@contextmanager
def opened_text_layer(task: PageTask) -> Iterator[TextLayer | None]:
    """Yields None if the file is no PDF, or if the page shows no text of its own that has a meaning in Unicode."""
    with ExitStack() as opened:
        layer = None
        if file_type(task.source.path) == "PDF":
            with stage("text_layer"):
                page = opened.enter_context(opened_page(task.source, task.number))
                fields = shown_fields(page)
                if not fields.has_text:
                    layer = _layer_of(page, task, fields)
                else:
                    as_shown = render_pixels(page, render_scale(page, at_scan_resolution=False) / 2)
                    flat = opened.enter_context(flattened(page, task.number))
                    layer = flat and _layer_of(flat, task, fields, as_shown)
                if layer:
                    layer.bookmarks = bookmarks_to(page, task.source, task.number)
        yield layer


def _layer_of(page: pdfium.PdfPage, task: PageTask, fields: Fields, as_shown: Pixels | None = None) -> TextLayer | None:
    drawing = Drawing(page)
    if not (glyphs := drawing.glyphs()):
        return None
    scale = render_scale(page, at_scan_resolution=True)
    size = pixel_size(page, scale)
    glyphs, hidden, picture, background = visible_glyphs(glyphs, page, drawing)
    # A browser draws text that is filled with a gradient as a mask, and the text itself as transparent.
    drawing.may_show_letters |= bool(hidden) and drawing.has_shapes
    if any(glyph.char == UNKNOWN for glyph in glyphs):
        from ocrmill.ocr.pdf_text.glyph_names import spell_by_names  # It brings in pikepdf, which is slow to import.

        spell_by_names(glyphs, task.source, task.number)
    glyphs = drawing.spelt(glyphs, hidden)
    for place, _ in fields.ticks:
        glyphs = [glyph for glyph in glyphs if not _holds(place, glyph)]
    characters = len(glyphs) + sum(bool(glyph.space_before) for glyph in glyphs)
    if sum(glyph.char == UNKNOWN for glyph in glyphs) > _MAX_UNKNOWN_SHARE * characters:
        return None
    words = into_words(glyphs, page, size)
    if as_shown is not None:  # Flattening also draws the annotations of a layer that is switched off.
        words = [word for word in words if _contrast(as_shown, word.rect, size) > _MIN_PICTURE_CONTRAST]
    if not words:
        return None
    places = on_page_as_shown([box for box, _ in fields.ticks], page, size).tolist()
    boxes = [TickBox(tuple(rect), is_on) for rect, (_, is_on) in zip(places, fields.ticks, strict=True)]
    if drawing.has_small_squares:
        bare = painted_over(drawing.pixels(scale, keep=()), [box.rect for box in boxes])
        words, drawn = _with_drawn_tick_boxes(words, bare)
        boxes += [box for box in drawn if not any(overlap(box.rect, field.rect) for field in boxes)]
    letters: Counter[int] = Counter()
    for word in words:
        letters[word.turns] += len(word.text)
    frame = Frame(size, size, max(letters, key=letters.__getitem__, default=0) * math.pi / 2)
    return TextLayer(words, boxes, frame, scale, drawing, picture, background, tags_on(page))


def _holds(box: Rect, glyph: Glyph) -> bool:
    left, bottom, right, top = glyph.box
    return box[0] < (left + right) / 2 < box[2] and box[1] < (bottom + top) / 2 < box[3]


def _contrast(pixels: Pixels, rect: Rect, size: tuple[int, int]) -> int:
    left, top, right, bottom = (max(0, int(edge)) for edge in scaled(rect, pixels.shape[1] / size[0]))
    piece = pixels[top : bottom + 1, left : right + 1]
    return int(np.ptp(piece, axis=(0, 1)).max()) if piece.size else 0


def _with_drawn_tick_boxes(words: list[PdfWord], background: Pixels) -> tuple[list[PdfWord], list[TickBox]]:
    """Finds the boxes of a form that was printed to PDF. A typed X ticks one, and any other text makes it a field."""
    ticks, boxes = set(), []
    height = median(word.rect[3 - word.turns % 2] - word.rect[1 - word.turns % 2] for word in words)
    for box in find_tick_boxes(background, 1.2 * height):
        inside = [word for word in words if overlap(word.rect, box.rect) > 0.5]
        is_a_field = any(word.text not in _TICKS for word in inside)
        if not is_a_field and box.has_label(word.rect for word in words if word not in inside):
            boxes.append(TickBox(box.rect, box.is_ticked or bool(inside)))
            ticks.update(inside)
    return [word for word in words if word not in ticks], boxes
