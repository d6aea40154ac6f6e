"""Takes the text of a born-digital PDF page from the file itself, as far as it shows on the page."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from statistics import median

import cv2
import numpy as np
import pypdfium2 as pdfium

from ocrmill.ocr import Barcode, Notice, PageTask, trace
from ocrmill.ocr.analyse.barcodes import areas_of_bars, find_barcodes
from ocrmill.ocr.analyse.binary_image import BinaryImage
from ocrmill.ocr.analyse.inked_areas import inked_areas
from ocrmill.ocr.analyse.page import Analysis, analyse_remainder
from ocrmill.ocr.analyse.tick_boxes import TickBox, find_tick_boxes
from ocrmill.ocr.decode.pdf_notes import unshown_content
from ocrmill.ocr.decode.pdfs import opened_page, pixel_size, render_pixels, render_scale
from ocrmill.ocr.decode.sniff import file_type
from ocrmill.ocr.image import (
    Frame,
    PageImage,
    Pixels,
    Rect,
    as_pixels,
    bounds,
    corners,
    enclosing,
    overlap,
    painted_over,
    scaled,
    to_grey,
)
from ocrmill.ocr.networks.ppocr.models import Models
from ocrmill.ocr.text.lines import Bookmark, PageText, with_word, word_at
from ocrmill.ocr.text.pdf_layer.blanks import without_filled_blanks
from ocrmill.ocr.text.pdf_layer.bookmarks import bookmarks_to
from ocrmill.ocr.text.pdf_layer.drawing import Drawing
from ocrmill.ocr.text.pdf_layer.drawn_signs import read_marks, with_signs
from ocrmill.ocr.text.pdf_layer.fields import Fields, flattened, shown_fields
from ocrmill.ocr.text.pdf_layer.glyphs import UNKNOWN, Glyph, in_shares, on_page_as_shown
from ocrmill.ocr.text.pdf_layer.lines import into_lines
from ocrmill.ocr.text.pdf_layer.marks import find_marks
from ocrmill.ocr.text.pdf_layer.structure_tree import tags_on
from ocrmill.ocr.text.pdf_layer.vertical import is_vertical_writing, turned_down
from ocrmill.ocr.text.pdf_layer.visibility import HIDDEN, visible_glyphs
from ocrmill.ocr.text.pdf_layer.word import PdfWord
from ocrmill.ocr.text.pdf_layer.words import into_words
from ocrmill.ocr.text.pdf_layer.wrong_signs import mend_wrong_signs
from ocrmill.ocr.text.tags import Tag
from ocrmill.timing.stages import stage

_MAX_UNKNOWN_SHARE = 0.02  # Bullets, large brackets and ligatures without Unicode do not spoil a page.
_MIN_PICTURE_CONTRAST = 8  # In grey levels. Under this, the place of a word is bare on the page as shown.
_MIN_CODE = 26  # In points, with the margins of its area. The code itself is then 3 mm high.
_CODE_SLACK = 3  # In points. A code's box may lack its first and last rows.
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
    tags: dict[int, Tag]
    is_vertical_writing: bool = False
    bookmarks: Sequence[Bookmark] = ()
    drawn_signs: Sequence[Rect] = ()
    warnings: Sequence[Notice] = ()

    @cached_property
    def text(self) -> PageText:
        trace.use_frame(self.frame)
        lines = into_lines(self.words, self.frame, self.scale, self.tags)
        for box in self.tick_boxes:
            lines = with_word(lines, word_at(box.rect, self.frame, box.text, "tick box"))
        trace.use_frame(self.frame, upright=True)
        trace.record("lines", (trace.Item(line.rect, "text layer", line.text) for line in lines))
        graphics = self._without(self.drawn_signs, self.background) if self.drawing.has_shapes else None
        return PageText(lines, self.frame, graphics, self.bookmarks)

    @cached_property
    def fine_picture(self) -> Pixels:
        return self.drawing.pixels(self.scale)

    @cached_property
    def _inked_areas(self) -> list[Rect]:
        return inked_areas(self.background, self.frame.size[0])

    @cached_property
    def barcodes(self) -> list[Barcode]:
        text = as_pixels(cv2.absdiff(to_grey(self.picture), to_grey(self.background)))
        in_a_font = [scaled(box, self.frame.size[0] / text.shape[1]) for box in areas_of_bars(text)]
        least = min(_MIN_CODE * self.scale, min(self.frame.size) / 2)  # A small label has no room for margins.
        areas = in_a_font + [area for area in self._inked_areas if min(area[2] - area[0], area[3] - area[1]) > least]
        if not areas:
            return []
        pixels = self.fine_picture if in_a_font else self._fine_background
        return find_barcodes(replace(self.image, highres=pixels), enclosing(areas))

    def read_drawn_signs(self, models: Models) -> None:
        """Adds to the words the signs that are shapes or pictures."""
        if self._inked_areas and (
            marks := find_marks(self.words, self._unexplained(self.background), self.frame, self.scale)
        ):
            trace.use_frame(self.frame, upright=True)
            signs = read_marks(models, marks, self.frame.upright_pixels(self._fine_background))
            self.words = with_signs(self.words, signs, self.frame)
            self.drawn_signs = [bounds(self.frame.from_upright(corners(mark.rect))) for mark in signs]

    @cached_property
    def _fine_background(self) -> Pixels:
        return self.drawing.without_text(self.scale)

    def analyse_remainder(self, models: Models) -> Analysis | None:
        """Finds the lines that the layer does not account for: those in pictures, and those drawn as outlines."""
        if not (self.drawing.may_show_letters and (areas := self._areas_besides_codes())):
            return None
        with stage("render"):
            image = replace(self.image, highres=self._unexplained(self._fine_background))
        return analyse_remainder(models, image, areas, self.frame)

    def _areas_besides_codes(self) -> list[Rect]:
        """Leaves out each area that has only a barcode, whose bars the detector may take for letters."""
        if not (self._inked_areas and self.barcodes):
            return self._inked_areas
        factor, slack = self.frame.size[0] / self.frame.shown[0], _CODE_SLACK * self.scale
        codes = [scaled(code.bbox, factor) for code in self.barcodes if code.bbox]
        grown = [(left - slack, top - slack, right + slack, bottom + slack) for left, top, right, bottom in codes]
        rest = inked_areas(self._without(grown, self.background), self.frame.size[0])
        return [area for area in self._inked_areas if any(overlap(area, other) for other in rest)]

    def _unexplained(self, pixels: Pixels) -> Pixels:
        """Paints over what is among the words already."""
        return self._without([*(box.rect for box in self.tick_boxes), *self.drawn_signs], pixels)

    def _without(self, rects: Sequence[Rect], pixels: Pixels) -> Pixels:
        factor = pixels.shape[1] / self.frame.size[0]
        return painted_over(pixels, [scaled(rect, factor) for rect in rects])

    @property
    def image(self) -> PageImage:
        """Gives the small drawing without the text, at the size of the page as shown."""
        return PageImage(self.background, *self.frame.shown, dpi=round(self.scale * 72, 1), warnings=[*self.warnings])


@contextmanager
def opened_text_layer(task: PageTask, models: Models) -> Iterator[TextLayer | None]:
    """Yields None if the task takes no text layer, or if the page shows no text that has a meaning in Unicode."""
    with ExitStack() as opened:
        layer = None
        if task.use_text_layer and not task.options.skip_text_detection and file_type(task.source.path) == "PDF":
            with stage("text_layer"):
                page = opened.enter_context(opened_page(task.source, task.number))
                warnings = unshown_content(page, task)  # The next step removes hidden annotations.
                fields = shown_fields(page)
                if not fields.has_text:
                    layer = _layer_of(page, task, models, fields)
                else:
                    as_shown = render_pixels(page, render_scale(page, at_scan_resolution=False) / 2)
                    flat = opened.enter_context(flattened(page, task.number))
                    layer = flat and _layer_of(flat, task, models, fields, as_shown)
                if layer:
                    layer.bookmarks = bookmarks_to(page, task.source, task.number)
                    layer.warnings = warnings
        yield layer


def _layer_of(
    page: pdfium.PdfPage, task: PageTask, models: Models, fields: Fields, as_shown: Pixels | None = None
) -> TextLayer | None:
    tags = tags_on(page)  # A drawing takes off the marks that have ActualText, and their IDs with them.
    drawing = Drawing(page)
    trace.use_coordinates(partial(in_shares, page))
    if not (glyphs := drawing.glyphs()):
        return None
    scale = render_scale(page, at_scan_resolution=True)
    size = pixel_size(page, scale)
    glyphs, hidden, picture, background = visible_glyphs(glyphs, page, drawing)
    # A browser draws text that is filled with a gradient as a mask, and the text itself as transparent.
    drawing.may_show_letters |= bool(hidden) and drawing.has_shapes
    if any(glyph.char == UNKNOWN for glyph in glyphs):
        from ocrmill.ocr.text.pdf_layer.glyph_names import (
            spell_by_names,  # It brings in pikepdf, which is slow to import.
        )

        spell_by_names(glyphs, task.source, task.number)
    glyphs = drawing.spelt(glyphs, hidden)
    for place, _ in fields.ticks:
        trace.drop("The mark in a form's tick box", ((g.char, g.box) for g in glyphs if _holds(place, g)))
        glyphs = [glyph for glyph in glyphs if not _holds(place, glyph)]
    characters = len(glyphs) + sum(bool(glyph.space_before) for glyph in glyphs)
    if sum(glyph.char == UNKNOWN for glyph in glyphs) > _MAX_UNKNOWN_SHARE * characters:
        trace.drop(
            "The text layer has too many glyphs without Unicode, so the picture is read", [("", page.get_bbox())]
        )
        return None
    mend_wrong_signs(models, drawing, glyphs)
    glyphs = without_filled_blanks(glyphs, drawing.order)
    _set_formulas_apart(glyphs, tags)
    is_vertical = is_vertical_writing(glyphs)
    words = into_words(turned_down(glyphs) if is_vertical else glyphs, page, size)
    if as_shown is not None:  # Flattening also draws the annotations of a layer that is switched off.
        shown = {word: _contrast(as_shown, word.rect, size) > _MIN_PICTURE_CONTRAST for word in words}
        trace.drop(HIDDEN, (("", word.box) for word in words if not shown[word]))
        words = [word for word in words if shown[word]]
    if not words:
        return None
    places = on_page_as_shown([box for box, _ in fields.ticks], page, size).tolist()
    boxes = [TickBox(tuple(rect), is_on) for rect, (_, is_on) in zip(places, fields.ticks, strict=True)]
    if drawing.has_small_squares:
        bare = painted_over(drawing.background(scale), [box.rect for box in boxes])
        words, drawn = _with_drawn_tick_boxes(words, bare)
        boxes += [box for box in drawn if not any(overlap(box.rect, field.rect) for field in boxes)]
    letters: Counter[int] = Counter()
    for word in words:
        letters[word.turns] += len(word.text)
    frame = Frame(size, size, max(letters, key=letters.__getitem__, default=0) * math.pi / 2)
    layer = TextLayer(words, boxes, frame, scale, drawing, picture, background, tags, is_vertical)
    if words and drawing.has_small_shapes:
        layer.read_drawn_signs(models)
    return layer


def _set_formulas_apart(glyphs: list[Glyph], tags: dict[int, Tag]) -> None:
    """Ends a word at the edge of a typed formula, which will take the place of its own words and of no others."""
    if any(tag.formula for tag in tags.values()):
        formulas = [tag.formula if (tag := tags.get(glyph.style.address)) else None for glyph in glyphs]
        for glyph, (before, own) in zip(glyphs[1:], pairwise(formulas), strict=True):
            if before is not own:
                glyph.space_before = "drawn"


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
    for box in find_tick_boxes(background, BinaryImage.of(background), 1.2 * height):
        inside = [word for word in words if overlap(word.rect, box.rect) > 0.5]
        is_a_field = any(word.text not in _TICKS for word in inside)
        if not is_a_field and box.has_label(word.rect for word in words if word not in inside):
            boxes.append(TickBox(box.rect, box.is_ticked or bool(inside)))
            ticks.update(inside)
            trace.drop("The mark in a form's tick box", ((word.text, word.box) for word in inside))
    return [word for word in words if word not in ticks], boxes
