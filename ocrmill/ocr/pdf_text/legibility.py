"""Measures how much of each glyph's ink stands out from its ground, by drawing the page with its text and without.

That one test covers every way to hide text: the ground's colour, something on top, a clip, a layer that is off.
"""

import unicodedata
from collections import defaultdict
from functools import reduce

import cv2
import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from ocrmill.ocr.decode.pdfs import NEAR_BLACK, pixel_size
from ocrmill.ocr.image import Pixels, as_pixels, sums_within
from ocrmill.ocr.pdf_text.drawing import Drawing
from ocrmill.ocr.pdf_text.glyphs import Glyph, on_page_as_shown

Rects = NDArray[np.float64]

# The least contrast, in grey levels. A pale watermark can be read, but dark grey on black is a redaction.
_LARGE_CONTRAST, _SMALL_CONTRAST, _DARK_CONTRAST = 10, 20, NEAR_BLACK
_DARK, _LIGHT = 64, 160  # Between these levels of the lighter colour, the least contrast falls from dark's to light's.
_LARGE_POINTS = 24
_TINY_PIXELS = 4  # Smaller type changes its pixels little, whatever its colour.
# A glyph is legible if the first share of its ink shows. A letter needs only the last, if its word has the second.
_CLEAR, _WORD_SHARE, _PARTIAL = 0.8, 0.5, 0.25
_SOLID = 0.85  # Other text that fills this share of a glyph's box is its ground or its cover, as ● and █ are.
_MAX_DEPTH = 8  # Each level of text on top of other text costs two drawings.
_BARS = frozenset("-−–—_")


class Legibility:
    def __init__(self, page: pdfium.PdfPage, drawing: Drawing, scale: float) -> None:
        self._page, self._drawing, self._scale = page, drawing, scale
        self.picture, self.background = drawing.pixels(scale), drawing.pixels(scale, keep=())

    def judge(self, glyphs: list[Glyph]) -> tuple[list[bool], set[int]]:
        """Tells which glyphs are legible, and gives the addresses of the text objects that overlap another."""
        inked = [glyph for glyph in glyphs if not glyph.is_blank]
        if not inked:
            return [False] * len(glyphs), set()
        rects = on_page_as_shown([glyph.ink for glyph in inked], self._page, pixel_size(self._page, self._scale))
        sizes = np.array([glyph.style.size for glyph in inked])
        words = _word_numbers(inked, rects, sizes * self._scale)
        depth_of, overlapping = _depths(inked, rects, words, self.picture.shape[:2])
        ink, legible, middle, strong, dark = self._measure(inked, rects, sizes, depth_of)

        def in_word(values: NDArray[np.generic]) -> NDArray[np.float64]:
            return np.asarray(np.bincount(words, values.astype(float))[words])

        is_letter = np.array([unicodedata.category(glyph.char[0]) in ("Ll", "Lu", "Nd") for glyph in inked])
        is_alnum = np.array([glyph.char[0].isalnum() for glyph in inked])
        is_opaque = (in_word(strong) > 0) | (sizes * self._scale < _TINY_PIXELS)
        # A letter of which only a tip, a tail or a sliver shows cannot be read.
        peeks = is_opaque & (legible > _PARTIAL * ink) & ((middle > 0) | ~is_letter)
        is_in_a_word = (in_word(peeks & is_alnum) > 0) & (
            in_word(legible) >= _WORD_SHARE * in_word(ink * (legible > 0))
        )
        shows = peeks & (is_in_a_word | (legible >= _CLEAR * ink))
        # A comma that shows among the tails of covered letters is no text either.
        is_covered = (in_word(shows & is_alnum) == 0) & (in_word(is_alnum & (legible > 0)) > 1)
        shows &= ~is_covered
        # A minus that is struck out, or an underscore that is underlined, adds no ink to that line.
        is_bar = np.array([glyph.char in _BARS for glyph in inked])
        same_word = words[1:] == words[:-1]
        before, after = np.r_[True, shows[:-1] | ~same_word], np.r_[shows[1:] & same_word, False]
        shows |= is_bar & (dark > _WORD_SHARE * ink) & before & after
        verdicts = iter(shows.tolist())
        return [glyph.is_blank or next(verdicts) for glyph in glyphs], overlapping

    def _measure(
        self, glyphs: list[Glyph], rects: Rects, sizes: NDArray[np.float64], depth_of: dict[int, int]
    ) -> NDArray[np.float64]:
        """Gives the sums of `_sums` for each glyph. Each depth is drawn alone, so no text can pass for another."""
        depths = np.array([depth_of[glyph.style.address] for glyph in glyphs])
        levels = {depth: {key for key, own in depth_of.items() if own == depth} for depth in set(depth_of.values())}
        inks = {depth: self._drawing.text_coverage(self._scale, keep) for depth, keep in levels.items()}
        is_large, sums = sizes >= _LARGE_POINTS, np.zeros((5, len(glyphs)))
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
                        sums[:, chosen] = _sums(drawn, ground, inks[depth], contrast, rects[chosen])
        return sums


def _sums(drawn: Pixels, ground: Pixels, ink: Pixels, contrast: int, rects: Rects) -> list[NDArray[np.int32]]:
    """Adds up five things in each rectangle.

    They are its ink, the legible ink, the part of that in its middle, the pixels that change plainly,
    and the ink that lies on a dark ground.
    """
    if drawn.ndim != ground.ndim:
        drawn, ground = (as_pixels(cv2.cvtColor(p, cv2.COLOR_GRAY2RGB)) if p.ndim == 2 else p for p in (drawn, ground))
    change, lighter = _brightest(as_pixels(cv2.absdiff(drawn, ground))), _brightest(as_pixels(cv2.max(drawn, ground)))
    least = np.interp(np.arange(256), (_DARK, _LIGHT), (_DARK_CONTRAST, contrast)).astype(np.uint8)
    # A pixel that a thin stroke covers only in part changes by only that part of the contrast.
    needed = cv2.multiply(cv2.LUT(lighter, least), ink, scale=1 / 255)
    legible = as_pixels(ink * (change > needed))
    thirds = np.tile((rects[:, 2:] - rects[:, :2]) / 3, 2)
    across, down = rects + thirds * [0, 1, 0, -1], rects + thirds * [1, 0, -1, 0]
    whole, *middles = np.split(sums_within(legible, np.vstack([rects, across, down])), 3)
    strong, dark = as_pixels(change > _LARGE_CONTRAST), as_pixels(ink * (lighter < _LIGHT))
    return [sums_within(ink, rects), whole, np.minimum(*middles), sums_within(strong, rects), sums_within(dark, rects)]


def _brightest(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 2 else as_pixels(reduce(cv2.max, cv2.split(pixels)))


def _word_numbers(glyphs: list[Glyph], rects: Rects, sizes: NDArray[np.float64]) -> NDArray[np.intp]:
    """Gives each glyph the number of its word. On a page in a shaped script, only the gaps tell the words."""
    gaps = np.maximum(rects[1:, :2] - rects[:-1, 2:], rects[:-1, :2] - rects[1:, 2:]).max(axis=1)
    is_spaced = np.array([bool(glyph.space_before) for glyph in glyphs[1:]], bool)
    return np.cumsum(np.r_[False, is_spaced | (gaps > sizes[1:])])


def _depths(
    glyphs: list[Glyph], rects: Rects, words: NDArray[np.intp], shape: tuple[int, ...]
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
