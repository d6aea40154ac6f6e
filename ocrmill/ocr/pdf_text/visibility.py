"""Tells which glyphs a person sees, by drawing the page with them and without.

That one test covers every way to hide text: the paper's colour, something on top, a clip, a layer that is off.
"""

import math
from collections import Counter, defaultdict
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from ocrmill.ocr.decode.pdfs import pixel_size, render_scale
from ocrmill.ocr.image import Pixels, Rect, as_pixels, sums_within
from ocrmill.ocr.pdf_text.drawing import Drawing
from ocrmill.ocr.pdf_text.glyphs import UNKNOWN, Glyph, on_page_as_shown
from ocrmill.ocr.pdf_text.shaping import is_shaped

_MIN_CHANGE = 10  # In grey levels. The palest watermark changes its pixels by more.
_MIN_PIXELS = 900_000
_MAX_PIXELS = 6_000_000
_TYPE_PIXELS = 8  # The drawing is fine enough for type to be this tall, where it can be.
_DESCENT, _ASCENT = 0.18, 0.75  # In type sizes. Every letter and sign has ink between these.
_MIDDLE = 0.42  # A letter that is clipped to the tip above this cannot be read.
_MAX_DEPTH = 3  # Each level of text on top of other text costs a drawing.


class Visible(NamedTuple):
    glyphs: list[Glyph]
    picture: Pixels
    background: Pixels  # This is the same picture without any text.


def visible_glyphs(glyphs: list[Glyph], page: pdfium.PdfPage, drawing: Drawing) -> Visible:
    area = math.prod(page.get_size())
    wanted = _TYPE_PIXELS / max(sorted(glyph.style.size for glyph in glyphs)[len(glyphs) // 10], 0.1)
    scale = min(max(wanted, math.sqrt(_MIN_PIXELS / area)), math.sqrt(_MAX_PIXELS / area), render_scale(page, True))
    picture, background = drawing.pixels(scale), drawing.pixels(scale, keep=())
    rects = on_page_as_shown(list(map(_ink_box, glyphs)), page, pixel_size(page, scale))
    depth_of = _depths(glyphs, rects, picture.shape[:2])
    if any(depth_of.values()) and not is_shaped("".join(glyph.char for glyph in glyphs)):
        glyphs = _with_twins_restored(glyphs, depth_of, drawing)
        rects = on_page_as_shown(list(map(_ink_box, glyphs)), page, pixel_size(page, scale))
    depths = np.array([depth_of[glyph.style.address] for glyph in glyphs])
    # A glyph of less than a few pixels changes them less, whatever its colour.
    is_tiny = (rects[:, 2:] - rects[:, :2]).max(axis=1) < 4
    # A neighbour blurs into the edge, and the sliver of a letter beside its cover is no letter.
    widths = rects[:, 2] - rects[:, 0]
    is_letter = np.array([glyph.char.isalnum() and glyph.char.isascii() for glyph in glyphs])
    inner = rects + np.outer(np.maximum(widths > 4, is_letter * widths / 4), [1, 0, -1, 0])
    shows = np.zeros(len(glyphs), bool)
    for depth in np.unique(depths):
        others = {address for address, other in depth_of.items() if other != depth}
        change = _change(picture, drawing.pixels(scale, keep=others) if others else background)
        for least, which in ((_MIN_CHANGE, ~is_tiny), (0, is_tiny)):
            if (chosen := which & (depths == depth)).any():
                shows[chosen] = sums_within(as_pixels(change > least), inner[chosen]) > 0
    return Visible(_shown(glyphs, shows.tolist()), picture, background)


def _with_twins_restored(glyphs: list[Glyph], depth_of: dict[int, int], drawing: Drawing) -> list[Glyph]:
    """Reads the text that lies on other text again, alone.

    PDFium drops a glyph that stands where the same one stood, so a new value would lose digits to the old one under it.
    """
    whole: dict[int, list[Glyph]] = defaultdict(list)
    for depth in set(depth_of.values()) - {0}:
        for glyph in drawing.glyphs({address for address, own in depth_of.items() if own == depth}):
            whole[glyph.style.address].append(glyph)
    counts, restored = Counter(glyph.style.address for glyph in glyphs), []
    lacking = {address for address, own in whole.items() if len(own) > counts[address]}
    for glyph in glyphs:
        if glyph.style.address not in lacking:
            restored.append(glyph)
        elif own := whole.pop(glyph.style.address, None):
            own[0].space_before = "drawn"
            restored += own
    return restored


def _ink_box(glyph: Glyph) -> Rect:
    """Trims a level glyph to where its own ink lies, for some fonts' boxes reach far into the next line."""
    style, (left, bottom, right, top) = glyph.style, glyph.box
    if style.angle or not glyph.char.isascii() or not bottom < style.baseline < top:
        return glyph.box
    ascent = _MIDDLE if glyph.char.isalnum() else _ASCENT
    lowest, highest = style.baseline - _DESCENT * style.size, style.baseline + ascent * style.size
    return left, max(bottom, lowest), right, min(top, highest)


def _shown(glyphs: list[Glyph], shows: list[bool]) -> list[Glyph]:
    kept: list[Glyph] = []
    for index, (glyph, is_shown) in enumerate(zip(glyphs, shows, strict=True)):
        if not is_shown and glyph.char != UNKNOWN and kept and kept[-1].style is glyph.style and shows[index - 1]:
            # An accent, a vowel sign or half a ligature may have no ink in its own box.
            has_no_width = glyph.box[2] - glyph.box[0] < glyph.style.size / 5
            is_inside = not (glyph.char.isascii() or glyph.space_before) and any(shows[index + 1 : index + 2])
            is_shown = is_inside or has_no_width
        if is_shown and not _is_a_placeholder(glyph):
            kept.append(glyph)
        elif index + 1 < len(glyphs) and glyph.space_before:
            glyphs[index + 1].space_before = "drawn"
    return kept


def _is_a_placeholder(glyph: Glyph) -> bool:
    """Tells whether a glyph has neither a meaning nor a size, as joiners and marks of direction may."""
    return glyph.char == UNKNOWN and min(np.subtract(glyph.box[2:], glyph.box[:2])) < glyph.style.size / 20


def _depths(glyphs: list[Glyph], rects: NDArray[np.float64], shape: tuple[int, ...]) -> dict[int, int]:
    """Gives text objects that lie on each other different depths, so that one cannot pass for the other.

    The same word drawn again in the same place, as for bold, keeps its depth: the two show or hide together.
    """
    depth_of = dict.fromkeys((glyph.style.address for glyph in glyphs), 0)
    starts = [
        i for i, glyph in enumerate(glyphs) if not i or glyph.space_before or glyph.style is not glyphs[i - 1].style
    ]
    words = np.hstack(
        [np.ceil(np.minimum.reduceat(rects[:, :2], starts)), np.floor(np.maximum.reduceat(rects[:, 2:], starts))]
    )
    spelt = ["".join(glyph.char for glyph in glyphs[start:end]) for start, end in pairwise([*starts, len(glyphs)])]
    owners = np.full(shape, -1, np.int32)
    for index, (left, top, right, bottom) in enumerate(words.clip(0).astype(int).tolist()):
        place, address = owners[top:bottom, left:right], glyphs[starts[index]].style.address
        if place.size and (owner := place.max()) >= 0:
            other = glyphs[starts[owner]].style.address
            if other != address and spelt[owner] != spelt[index]:
                depth_of[address] = min(max(depth_of[address], depth_of[other] + 1), _MAX_DEPTH - 1)
        place.fill(index)
    return depth_of


def _change(one: Pixels, other: Pixels) -> Pixels:
    if one.ndim != other.ndim:
        one, other = (as_pixels(cv2.cvtColor(p, cv2.COLOR_GRAY2RGB)) if p.ndim == 2 else p for p in (one, other))
    change = cv2.absdiff(one, other)
    return as_pixels(change if change.ndim == 2 else reduce(cv2.max, cv2.split(change)))
