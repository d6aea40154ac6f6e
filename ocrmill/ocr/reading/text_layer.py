"""Takes the text of a born-digital PDF page from the file itself, where it can be trusted."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ocrmill.ocr.geometry import Frame, Rect, corners, turned
from ocrmill.ocr.ink import Ink
from ocrmill.ocr.layout.blocks import lay_out
from ocrmill.ocr.layout.lines import TextLine, TextWord, enclosing, in_writing_order
from ocrmill.ocr.reading import pdfs
from ocrmill.ocr.reading.pdf_words import BLANK, PdfWord, UntrustedLayer, read_words
from ocrmill.ocr.reading.pixels import Pixels, paper_colour
from ocrmill.ocr.reading.sniff import file_type
from ocrmill.ocr.results import Page
from ocrmill.ocr.tasks import PageTask
from ocrmill.timing.stages import stage

_CHECK_PIXELS = 900_000
_MANY_PATH_SEGMENTS = 16  # more than a rule or a box has, so perhaps letters drawn as outlines
_WIDE_GAP = 0.85  # in line heights


@dataclass
class TextLayer:
    """`is_complete` is false where more text seems to be in pictures or outlines."""

    lines: list[TextLine]
    frame: Frame
    dpi: float
    shown_rects: list[Rect]
    is_complete: bool = True
    drawing: Pixels | None = None  # a small rendering, if the page has more than text

    def result(self, number: int) -> Page:
        width, height = self.frame.shown
        page = Page(
            number=number, status="ok", engine="text_layer", width=width, height=height,
            rotation=self.frame.rotation, dpi=self.dpi,
        )  # fmt: skip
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
    """None if the file is no PDF, or the page has no text that can be trusted."""
    if file_type(task.source.path) != "PDF":
        return None
    with stage("text_layer"), pdfs.opened_page(task.source, task.number) as page:
        try:
            return _layer_with_annotations(page, task.number) if _has_annotations(page) else _layer_of(page)
        except UntrustedLayer:
            return None


def _layer_with_annotations(page: pdfium.PdfPage, number: int) -> TextLayer | None:
    """Flattening, in memory, makes the values of form fields and typed notes the page's own text."""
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
    may_hide_text = any(map(_may_show_letters, objects))
    if may_hide_text and _lies_under_a_scan(page):
        raise UntrustedLayer
    letters: Counter[int] = Counter()
    for word in words:
        letters[word.turns] += len(word.text)
    turns = letters.most_common(1)[0][0]
    frame = Frame(size, size, turns * math.pi / 2)
    lines = _lines(_without_filled_blanks(words), frame, turns)
    layer = TextLayer(lines, frame, round(scale * 72, 1), [word.rect for word in words])
    if any(raw.FPDFPageObj_GetType(drawn) != raw.FPDF_PAGEOBJ_TEXT for drawn in objects):
        layer.drawing = pdfs.render_pixels(page, scale * min(1, math.sqrt(_CHECK_PIXELS / math.prod(size))))
        layer.is_complete = not (may_hide_text and _shows_text(layer.erased(layer.drawing)))
    return layer


def _without_filled_blanks(words: list[PdfWord]) -> list[PdfWord]:
    """A row of underscores or dots gives way to the value that is written on it."""
    runs = [(is_blank, list(run)) for is_blank, run in groupby(words, lambda word: not word.text.strip("_.…"))]
    written = np.array([word.rect for is_blank, run in runs if not is_blank for word in run]).reshape(-1, 4)
    x, y = written[:, ::2].mean(axis=1), written[:, 1::2].mean(axis=1)

    def is_filled(run: list[PdfWord]) -> bool:
        if not BLANK.fullmatch("".join(word.text for word in run)):
            return False
        left, top, right, bottom = enclosing([word.rect for word in run])
        return bool(((left < x) & (x < right) & (top < y) & (y < bottom)).any())

    return [word for is_blank, run in runs if not (is_blank and is_filled(run)) for word in run]


def _shows_text(pixels: Pixels) -> bool:
    ink = Ink.of(pixels)
    return len(ink.glyphs) > 30 or bool(ink.rows())


def _has_annotations(page: pdfium.PdfPage) -> bool:
    """Those that show text of their own: form fields, typed notes and stamps."""
    kinds = set()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kinds.add(raw.FPDFAnnot_GetSubtype(annotation))
        raw.FPDFPage_CloseAnnot(annotation)
    return bool(kinds & {raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_STAMP, raw.FPDF_ANNOT_INK})


def _lies_under_a_scan(page: pdfium.PdfPage) -> bool:
    """As an earlier OCR layer may."""
    text_count = covered_count = 0
    for drawn in page.get_objects(max_depth=6):
        if drawn.type == raw.FPDF_PAGEOBJ_TEXT:
            text_count += 1
        elif drawn.type == raw.FPDF_PAGEOBJ_IMAGE:
            left, bottom, right, top = pdfs.bounds_on_page(drawn)
            if (right - left) * (top - bottom) > 0.7 * math.prod(page.get_size()):
                covered_count = text_count
    return covered_count > text_count / 2


def _may_show_letters(drawn: ctypes.c_void_p) -> bool:
    kind = raw.FPDFPageObj_GetType(drawn)
    if kind == raw.FPDF_PAGEOBJ_PATH:
        return bool(raw.FPDFPath_CountSegments(drawn) > _MANY_PATH_SEGMENTS)
    return bool(kind != raw.FPDF_PAGEOBJ_TEXT)


def _lines(words: list[PdfWord], frame: Frame, page_turns: int) -> list[TextLine]:
    """Words follow the order in which they are drawn, for as long as they stay on a line."""
    quads = frame.to_upright(np.array([corners(word.rect) for word in words]))
    rects = np.hstack([quads.min(axis=1), quads.max(axis=1)]).tolist()
    groups: list[list[tuple[PdfWord, TextWord]]] = []
    for word, rect in zip(words, rects, strict=True):
        placed = TextWord(_composed(word.text), tuple(rect), space_before=word.space_before)
        if word.turns != page_turns:
            placed.quad = turned(corners(placed.rect), word.turns - page_turns)
        if not (groups and _continues(groups[-1][-1][0], word)):
            groups.append([])
            placed.space_before = True
        groups[-1].append((word, placed))
    lines = []
    for group in groups:
        drawn, sideways = [placed for _, placed in group], group[0][0].turns != page_turns
        lines.append(TextLine(drawn if sideways else in_writing_order(drawn), sideways, all(w.bold for w, _ in group)))
    return lines


def _continues(before: PdfWord, word: PdfWord) -> bool:
    along, across = word.turns % 2, 1 - word.turns % 2
    one, other = before.rect, word.rect
    size = max(one[across + 2] - one[across], other[across + 2] - other[across])
    shared = min(one[across + 2], other[across + 2]) - max(one[across], other[across])
    gap = max(other[along] - one[along + 2], one[along] - other[along + 2])
    return before.turns == word.turns and shared > 0.3 * size and gap < _WIDE_GAP * size


_LOOSE_ACCENTS = {
    "´": "\u0301",
    "¨": "\u0308",
    "ˆ": "\u0302",
    "˜": "\u0303",
    "ˇ": "\u030c",
    "¸": "\u0327",
    "˚": "\u030a",
}
_ACCENT_THEN_LETTER = re.compile(f"([{''.join(_LOOSE_ACCENTS)}])([A-Za-zı])")


def _composed(text: str) -> str:
    """Spells out ligatures, and joins the accents and quotation marks that TeX draws in parts."""
    if text.isascii():
        return text
    text = re.sub("[\ufb00-\ufb06]", lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = _ACCENT_THEN_LETTER.sub(lambda m: m[2].replace("ı", "i") + _LOOSE_ACCENTS[m[1]], text)
    return unicodedata.normalize("NFC", text).replace("‘‘", "“").replace("’’", "”")
