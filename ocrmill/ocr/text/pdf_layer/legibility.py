"""Measures how much of each glyph's ink stands out from its ground, by drawing the page with its text and without.

That one test covers every way to hide text: the ground's colour, something on top, a clip, a layer that is off.
"""

import math
import unicodedata
from collections import defaultdict
from functools import reduce
from typing import Any, NamedTuple

import cv2
import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from ocrmill.ocr.decode.pdfs import NEAR_BLACK, pixel_size
from ocrmill.ocr.image import Pixels, as_pixels, sums_within, to_grey
from ocrmill.ocr.text.pdf_layer.drawing import Drawing
from ocrmill.ocr.text.pdf_layer.glyphs import Glyph, on_page_as_shown

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

# The least contrast, in grey levels. A pale watermark can be read. Near-black on near-black is a redaction.
_LARGE_CONTRAST, _SMALL_CONTRAST = 10, 20
_LARGE_POINTS = 24
_TINY_PIXELS = 4  # Smaller type changes its pixels little, whatever its colour.
# A glyph is legible if the first share of its ink shows. A letter needs only the last, if its word has the second.
_CLEAR, _WORD_SHARE, _PARTIAL = 0.8, 0.5, 0.25
_SOLID = 0.85  # Other text that fills this share of a glyph's box is its ground or its cover, as ● and █ are.
_FLOATING = 0.08  # In type sizes above the baseline.
_MAX_DEPTH = 8  # Each level of text on top of other text costs two drawings.
_LINE_POINTS = 3  # A thinner line strikes text out or underlines it, and hides nothing.


class _Sums(NamedTuple):
    """Holds sums over each glyph's box."""

    ink: Floats  # This leaves out what lies on a line.
    on_a_line: Floats
    legible: Floats
    legible_in_the_middle: Floats  # This is of the middle third along the line.
    ink_at_half_height: Floats  # A clip may leave none.
    plain_pixels: Floats  # These change by more than the least contrast, which those of transparent text never do.


class Legibility:
    def __init__(self, page: pdfium.PdfPage, drawing: Drawing, scale: float) -> None:
        self._page, self._drawing, self._scale = page, drawing, scale
        self.picture, self.background = drawing.pixels(scale), drawing.background(scale)
        self._lines = _thin_lines(self.background, 2 * math.ceil(_LINE_POINTS * scale / 2) + 1)

    def judge(self, glyphs: list[Glyph]) -> tuple[list[bool], set[int]]:
        """Tells which glyphs are legible, and gives the addresses of the text objects that overlap another."""
        inked = [glyph for glyph in glyphs if glyph.has_ink]
        if not inked:
            return [False] * len(glyphs), set()
        rects = on_page_as_shown([glyph.ink for glyph in inked], self._page, pixel_size(self._page, self._scale))
        pixel_sizes = np.array([glyph.style.size for glyph in inked]) * self._scale
        words = _word_numbers(inked, rects, pixel_sizes)
        depth_of, overlapping = _depths(inked, rects, words, self.picture.shape[:2])
        shows = _verdicts(inked, words, self._measure(inked, rects, depth_of), pixel_sizes < _TINY_PIXELS).tolist()
        verdicts, index = [], 0
        for glyph in glyphs:  # One without ink, such as a joiner, goes with its neighbours.
            neighbours = shows[max(0, index - 1) : index + 1]
            verdicts.append(shows[index] if glyph.has_ink else glyph.char == " " or any(neighbours))
            index += glyph.has_ink
        return verdicts, overlapping

    def _measure(self, glyphs: list[Glyph], rects: Floats, depth_of: dict[int, int]) -> _Sums:
        """Draws each depth alone, so that no text can pass for another."""
        depths = np.array([depth_of[glyph.style.address] for glyph in glyphs])
        levels = {depth: {key for key, own in depth_of.items() if own == depth} for depth in set(depth_of.values())}
        inks = {depth: self._drawing.text_coverage(self._scale, keep) for depth, keep in levels.items()}
        is_large = np.array([glyph.style.size >= _LARGE_POINTS for glyph in glyphs])
        angles = np.array([glyph.style.angle for glyph in glyphs]) - math.radians(self._page.get_rotation())
        is_level, sums = abs(np.cos(angles)) > 0.5, np.zeros((len(_Sums._fields), len(glyphs)))
        for depth, keep in levels.items():
            is_own, is_on_solid = depths == depth, np.zeros(len(glyphs), bool)
            if others := [ink for other, ink in inks.items() if other != depth]:
                area = sums_within(np.ones_like(inks[depth]), rects)
                is_on_solid = is_own & (sums_within(np.maximum.reduce(others), rects) > _SOLID * 255 * area)
            is_all = len(levels) == 1 and not self._drawing.has_text_besides(keep)
            pairs = [(is_own, self.picture if is_all else self._drawing.pixels(self._scale, keep), self.background)]
            if is_on_solid.any():
                pairs.append((is_on_solid, self.picture, self._drawing.pixels(self._scale, depth_of.keys() - keep)))
            for which, drawn, ground in pairs:
                for contrast, chosen in ((_LARGE_CONTRAST, which & is_large), (_SMALL_CONTRAST, which & ~is_large)):
                    if chosen.any():
                        legible, plain = _legible_ink(drawn, ground, inks[depth], contrast)
                        sums[:, chosen] = self._sums(inks[depth], legible, plain, rects[chosen], is_level[chosen])
        return _Sums(*sums)

    def _sums(self, ink: Pixels, legible: Pixels, plain: Pixels, rects: Floats, is_level: Flags) -> list[Any]:
        thirds, on_a_line = np.tile((rects[:, 2:] - rects[:, :2]) / 3, 2), as_pixels((ink - legible) * self._lines)
        column, row = rects + thirds * [1, 0, -1, 0], rects + thirds * [0, 1, 0, -1]
        middle, half_height = np.where(is_level[:, None], column, row), np.where(is_level[:, None], row, column)
        whole_ink, ink_at_half_height = np.split(sums_within(ink, np.vstack([rects, half_height])), 2)
        whole_legible, in_the_middle = np.split(sums_within(legible, np.vstack([rects, middle])), 2)
        lined = sums_within(on_a_line, rects)
        return [whole_ink - lined, lined, whole_legible, in_the_middle, ink_at_half_height, sums_within(plain, rects)]


def _verdicts(glyphs: list[Glyph], words: NDArray[np.intp], sums: _Sums, is_tiny: Flags) -> Flags:
    def in_word(values: NDArray[Any]) -> Floats:
        return np.asarray(np.bincount(words, values.astype(float))[words])

    ink, legible = sums.ink, sums.legible
    is_letter = np.array([unicodedata.category(glyph.char[0]) in ("Ll", "Lu", "Nd") for glyph in glyphs])
    is_alnum = np.array([glyph.char[0].isalnum() for glyph in glyphs])
    # A letter of which only a tip, a tail or a sliver shows cannot be read.
    is_central = (sums.legible_in_the_middle > 0) & (sums.ink_at_half_height > 0)
    # But one that floats is a sign with a letter's Unicode, and = has no ink in its middle.
    for index in np.flatnonzero(is_letter & ~is_central):
        is_letter[index] = glyphs[index].heights[0] < _FLOATING
    peeks = ((in_word(sums.plain_pixels) > 0) | is_tiny) & (legible > _PARTIAL * ink) & (is_central | ~is_letter)
    is_in_a_word = (in_word(peeks & is_alnum) > 0) & (in_word(legible) >= _WORD_SHARE * in_word(ink * (legible > 0)))
    shows = peeks & (is_in_a_word | (legible >= _CLEAR * ink))
    # A comma that shows among the tails of covered letters is no text either.
    shows &= (in_word(shows & is_alnum) > 0) | (in_word(is_alnum & (legible > 0)) < 2)
    # A minus that is struck out, or an underscore that is underlined, may add no ink to that line.
    is_between = np.r_[False, shows[:-1]] & np.r_[shows[1:], False]
    is_lined = ~is_alnum & (sums.on_a_line > ink) & (is_between | (in_word(shows & is_alnum) > 0))
    return np.asarray(shows | is_lined)


def _legible_ink(drawn: Pixels, ground: Pixels, ink: Pixels, contrast: int) -> tuple[Pixels, Pixels]:
    """Gives the ink that stands out from its ground, and the pixels that change plainly."""
    if drawn.ndim != ground.ndim:
        drawn, ground = (as_pixels(cv2.cvtColor(p, cv2.COLOR_GRAY2RGB)) if p.ndim == 2 else p for p in (drawn, ground))
    change, ground_level = _brightest(as_pixels(cv2.absdiff(drawn, ground))), _brightest(ground)
    least = np.maximum(NEAR_BLACK - np.arange(256), contrast).astype(np.uint8)
    # A pixel that a thin stroke covers only in part changes by only that part of the contrast.
    needed = cv2.multiply(cv2.LUT(ground_level, least), ink, scale=1 / 255)
    is_blacked_out = (ground_level <= NEAR_BLACK) & (_brightest(drawn) <= ground_level)
    return as_pixels(ink * ((change > needed) & ~is_blacked_out)), as_pixels(change > _LARGE_CONTRAST)


def _thin_lines(ground: Pixels, side: int) -> Flags:
    """Finds what is thinner than `side`, and darker or lighter than all around it."""
    grey, square = to_grey(ground), np.ones((side, side))
    dark, light = (cv2.morphologyEx(grey, kind, square) for kind in (cv2.MORPH_BLACKHAT, cv2.MORPH_TOPHAT))
    return np.asarray(cv2.max(dark, light) > _SMALL_CONTRAST)


def _brightest(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 2 else as_pixels(reduce(cv2.max, cv2.split(pixels)))


def _word_numbers(glyphs: list[Glyph], rects: Floats, sizes: Floats) -> NDArray[np.intp]:
    """Gives each glyph the number of its word. On a page in a shaped script, only the gaps tell the words."""
    gaps = np.maximum(rects[1:, :2] - rects[:-1, 2:], rects[:-1, :2] - rects[1:, 2:]).max(axis=1)
    is_spaced = np.array([bool(glyph.space_before) for glyph in glyphs[1:]], bool)
    return np.cumsum(np.r_[False, is_spaced | (gaps > sizes[1:])])


def _depths(
    glyphs: list[Glyph], rects: Floats, words: NDArray[np.intp], shape: tuple[int, ...]
) -> tuple[dict[int, int], set[int]]:
    """Gives text objects whose ink may share a pixel different depths, and names those that overlap another."""
    addresses = np.array([glyph.style.address for glyph in glyphs])
    starts = np.flatnonzero(np.r_[True, (words[1:] != words[:-1]) | (addresses[1:] != addresses[:-1])])
    low, high = np.minimum.reduceat(rects[:, :2], starts), np.maximum.reduceat(rects[:, 2:], starts)
    boxes = np.hstack([np.round(low), np.maximum(np.round(high), np.round(low) + 1)]).clip(0, max(shape)).astype(int)
    places: dict[int, list[tuple[slice, slice]]] = defaultdict(list)
    for address, (left, top, right, bottom) in zip(addresses[starts].tolist(), boxes.tolist(), strict=True):
        places[address].append((slice(top, bottom), slice(left, right)))
    taken, depth_of = np.zeros(shape, np.uint8), {}  # Each pixel has a bit for each depth.
    for address, own in places.items():
        used = 0
        for place in own:
            used |= int(np.bitwise_or.reduce(taken[place], axis=None))
        depth_of[address] = next((depth for depth in range(_MAX_DEPTH) if not used >> depth & 1), _MAX_DEPTH - 1)
        for place in own:
            taken[place] |= 1 << depth_of[address]
    if not any(depth_of.values()):
        return depth_of, set()
    return depth_of, {key for key, own in places.items() if any((taken[p] != 1 << depth_of[key]).any() for p in own)}
