"""Leaves out the glyphs of a PDF page that a person cannot read."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import pypdfium2 as pdfium

from ocrmill.ocr import trace
from ocrmill.ocr.decode.pdfs import render_scale
from ocrmill.ocr.image import Pixels, Rect, enclosing
from ocrmill.ocr.text.pdf_layer.drawing import Drawing
from ocrmill.ocr.text.pdf_layer.glyphs import Glyph
from ocrmill.ocr.text.pdf_layer.legibility import Legibility

# The trace gets the place of such text and no more, for it may have been blacked out.
HIDDEN = "Text that a person cannot see: covered, clipped, or in the colour of its ground"

_MIN_PIXELS = 900_000
_MAX_PIXELS = 6_000_000
_TYPE_PIXELS = 8  # The drawing is fine enough for type to be this tall, where it can be.
_MAX_READINGS = 4  # A value may have been patched several times.
_MIN_GAP = 0.25  # In type sizes. A hidden glyph that leaves such a gap parts its neighbours.


class Visible(NamedTuple):
    glyphs: list[Glyph]
    hidden: set[int]  # These are the addresses of the text objects that have a hidden glyph.
    picture: Pixels
    background: Pixels  # This is the same picture without any text.


def visible_glyphs(glyphs: list[Glyph], page: pdfium.PdfPage, drawing: Drawing) -> Visible:
    """Keeps the legible glyphs, and reads the page again if hidden text lies among them.

    PDFium sorts the glyphs that share a place into one line, and drops one that stands where the same one stood.
    So a new value would mix with the old one under its patch.
    """
    area = math.prod(page.get_size())
    wanted = _TYPE_PIXELS / max(sorted(glyph.style.size for glyph in glyphs)[len(glyphs) // 10], 0.1)
    scale = min(max(wanted, math.sqrt(_MIN_PIXELS / area)), math.sqrt(_MAX_PIXELS / area), render_scale(page, True))
    legibility, hidden = Legibility(page, drawing, scale), set[int]()
    for readings_left in reversed(range(_MAX_READINGS)):
        shows, overlapping = legibility.judge(glyphs)
        shown = {glyph.style.address for glyph, is_shown in zip(glyphs, shows, strict=True) if is_shown}
        found = {glyph.style.address for glyph, is_shown in zip(glyphs, shows, strict=True) if not is_shown} - hidden
        hidden |= found
        unseen = (glyph for glyph, is_shown in zip(glyphs, shows, strict=True) if not is_shown and glyph.has_ink)
        trace.drop(HIDDEN, _places(glyph for glyph in unseen if glyph.style.address in found))
        if not (readings_left and found and (found & overlapping or drawing.has_text_besides(shown | hidden))):
            break
        glyphs = drawing.glyphs(drawing.texts - hidden) + drawing.glyphs(hidden & shown)
    return Visible(_shown(glyphs, shows), hidden, legibility.picture, legibility.background)


def _places(glyphs: Iterable[Glyph]) -> Iterator[tuple[str, Rect]]:
    """Gives one box for each text object, since the widths of its letters would give them away."""
    for _, own in groupby(glyphs, lambda glyph: glyph.style):
        yield "", enclosing([glyph.box for glyph in own])


def _shown(glyphs: list[Glyph], shows: list[bool]) -> list[Glyph]:
    """Gives the glyphs that show, with a space wherever hidden ones part them."""
    kept: list[Glyph] = []
    left_out: list[Glyph] = []
    for glyph, is_shown in zip(glyphs, shows, strict=True):
        if not is_shown:
            left_out.append(glyph)
            continue
        if left_out and kept:
            is_apart = glyph.extent[0] - kept[-1].extent[1] > _MIN_GAP * glyph.style.size
            if is_apart or any(other.space_before for other in left_out):
                glyph.space_before = "drawn"
        kept.append(glyph)
        left_out = []
    return kept
