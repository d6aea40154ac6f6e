"""Lays a page's words over it as invisible text. If they can be trusted, they replace any earlier such layer."""

import sys
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Self

import numpy as np
import pikepdf
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from pikepdf import Dictionary, Name

from ocrmill.ocr import Page, Source, Word
from ocrmill.ocr.decode.pdfs import opened_page
from ocrmill.ocr.formats.pdf.content import remove_invisible_text, set_resource
from ocrmill.ocr.formats.pdf.invisible_font import InvisibleFont
from ocrmill.ocr.formats.pdf.invisible_text import line_commands
from ocrmill.ocr.formats.placed_text import placed_lines, spaced_words
from ocrmill.ocr.image import Rect
from ocrmill.ocr.languages import script_of
from ocrmill.ocr.text.pdf_layer.drawing import Drawing
from ocrmill.ocr.text.pdf_layer.glyphs import is_invisible
from ocrmill.ocr.text.pdf_layer.words import into_words

_FONT_NAME = "/OcrmillInvisible"
_MIN_FOREIGN_LETTERS = 4
_SEARCHABLE_SHARE = 0.8  # Two readings of one page differ in some words, and a logo or a stamp adds a few.


@dataclass(frozen=True)
class Sheet:
    """Describes a PDF's page: its visible box, its quarter turns, and where it has good text of its own already."""

    box: tuple[float, ...]
    turns: int = 0
    own: Sequence[Rect] = ()
    needs_text: bool = True
    keeps_earlier_layer: bool = False

    @classmethod
    def of(cls, source: Source, page: Page, needs_text: bool) -> Self:
        """An earlier layer gives way only to a reading that we trust. One that is mostly missing is added to."""
        with opened_page(source, page.number) as sheet:
            drawing = Drawing(sheet)
            words = into_words(drawing.spelt(drawing.glyphs()), sheet, (page.width, page.height))
            is_good = sum(word.text in page.text for word in words) > len(words) / 2  # Or it is hidden, or wrong.
            earlier = _invisible_text(sheet) if needs_text else ""
            is_trusted = page.status == "ok" and not _lacks_a_script(page.text, earlier)
            kept_letters = 0 if is_trusted else sum(map(str.isalnum, earlier))
            needs_text &= kept_letters <= sum(map(str.isalnum, page.text)) / 2
            own = [word.rect for word in words if is_good]
            return cls(sheet.get_bbox(), sheet.get_rotation() // 90, own, needs_text, bool(kept_letters))


def _invisible_text(sheet: pdfium.PdfPage) -> str:
    with closing(sheet.get_textpage()) as text:
        objects = ((index, raw.FPDFText_GetTextObject(text, index)) for index in range(text.count_chars()))
        codes = [raw.FPDFText_GetUnicode(text, index) for index, drawn in objects if drawn and is_invisible(drawn)]
    return "".join(chr(code) for code in codes if code <= sys.maxunicode)


def _lacks_a_script(text: str, earlier: str) -> bool:
    """Tells whether a reading has nothing of a script in the earlier one. A name or two in it raise no doubt."""
    read, had = set(map(script_of, set(text))), Counter(filter(None, map(script_of, earlier)))
    return any(count >= _MIN_FOREIGN_LETTERS and script not in read for script, count in had.items())


def is_searchable(source: Source, page: Page) -> bool:
    """Tells whether the PDF's page holds most of these words already, visibly or not."""
    with opened_page(source, page.number) as sheet:
        held = "".join(sheet.get_textpage().get_text_range().split())
    found = Counter(word in held for word in page.text.split())
    return found[True] >= _SEARCHABLE_SHARE * found.total()


def add_text(pdf: pikepdf.Pdf, target: pikepdf.Page, sheet: Sheet, page: Page, font: InvisibleFont) -> bool:
    """Adds the words that the sheet lacks, and the corrected ones. Tells whether there were any."""
    left, bottom, right, top = sheet.box
    own_rects = np.array(sheet.own).reshape(-1, 4)

    def on_sheet(part: Word) -> np.ndarray:
        x, y = (np.array(part.polygon) / (page.width, page.height)).T
        for _ in range(sheet.turns):
            x, y = y, 1 - x
        return np.column_stack([left + x * (right - left), top - y * (top - bottom)])

    def is_new(part: Word) -> bool:
        x0, y0, x1, y1 = part.bbox or (0, 0, 0, 0)
        x, y = own_rects[:, ::2].mean(axis=1), own_rects[:, 1::2].mean(axis=1)
        return sheet.needs_text and bool(part.polygon) and not ((x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1)).any()

    replaces = sheet.needs_text and not sheet.keeps_earlier_layer
    name = _FONT_NAME
    while not replaces and name in target.obj.get("/Resources", Dictionary()).get("/Font", Dictionary()):
        name += "2"  # An earlier layer of ours needs its own font.
    commands: list[str] = []
    for block in page.blocks:
        for line in placed_lines(block) if block.lines or block.is_corrected or is_new(block) else []:
            is_corrected = line.read_as is not None if block.lines else block.is_corrected
            words = [
                (word.text, spaced, on_sheet(word))
                for word, spaced in spaced_words(line)
                if word.polygon and (is_corrected or is_new(word))
            ]
            if words:
                commands += line_commands(on_sheet(line), words, font, name, target.rotation // 90)
    if not commands:
        return False
    if replaces:
        remove_invisible_text(pdf, target.obj, seen=set())
    set_resource(target.obj, "/Font", name, font.object)
    # Ahead of the page's own content, which may leave any transformation behind.
    text = zlib.compress("\n".join(["q BT 3 Tr", *commands, "ET Q\n"]).encode())  # It stays in memory to the end.
    target.contents_add(pdf.make_stream(text, Filter=Name.FlateDecode), prepend=True)
    return True
